"""Against a real `rclone serve` on loopback."""

import asyncio
import shutil
import subprocess
import threading

import pytest
from rclone_server import PASSWORD, RcloneServer, wait_until
from recordings import play, record, rows
from system_programs import require_programs

from skyseam.device import requests
from skyseam.device.link.offsite import OffsiteSettings, check_remote, copy_offsite
from skyseam.services.store import Remote, send

START, LATER = "2026-06-21T09:58Z", "2026-06-21T10:13Z"
DAY_S = 86_400


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    require_programs("rclone", "ssh-keygen")
    folder = tmp_path_factory.mktemp("keys")
    for name in ("host", "id_ed25519"):
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / name], check=True)
    return folder


@pytest.fixture(scope="module")
def obscured(keys):
    return subprocess.run(["rclone", "obscure", PASSWORD], capture_output=True, text=True, check=True).stdout.strip()


@pytest.fixture
def server(tmp_path, keys, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    for name in ("SSH_AUTH_SOCK", "XDG_CONFIG_HOME", "RCLONE_CONFIG"):
        monkeypatch.delenv(name, raising=False)
    sftp = RcloneServer(
        tmp_path / "far", "sftp", f"--key={keys / 'host'}", f"--authorized-keys={keys / 'id_ed25519.pub'}"
    )
    sftp.start()
    yield sftp
    sftp.kill()


@pytest.fixture
def settings(tmp_path, server, obscured):
    config = tmp_path / "rclone.conf"
    config.touch(0o600)
    config.write_text(f"[far]\ntype = sftp\nhost = 127.0.0.1\nport = {server.port}\nuser = roof\npass = {obscured}\n")
    return lambda **more: OffsiteSettings("far:roof", config, tmp_path / "link", **more)


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    record(folder := tmp_path_factory.mktemp("recorded"), START, 800)
    (folder / "calibration.npz").write_bytes(min(folder.glob("calibrations/*")).read_bytes())
    return folder


@pytest.fixture
def unit(recorded, tmp_path):
    return shutil.copytree(recorded, tmp_path / "my données?#")


def recorded_files(folder):
    paths = (*folder.glob("[cjn]*/**/*.*"), folder / "calibration.npz")
    return {path.relative_to(folder): path.read_bytes() for path in paths}


def test_a_copy_cut_off_in_the_middle_of_a_file_opens_and_resumes(unit, server, settings, cli, tmp_path, obscured):
    def cut():
        wait_until(lambda: any(path.stat().st_size for path in server.root.glob("roof/.partial*/captures/*/*")))
        server.kill()

    record(unit, LATER, 200, "sim.size=[400, 300]", "optics.calibration=/nowhere")
    for image in sorted(unit.glob("captures/*/*"))[:9]:  # so that a large one goes first
        image.unlink()
    cli("repair", unit)
    (cutter := threading.Thread(target=cut)).start()
    first = copy_offsite(unit, settings(kb_s=100))
    cutter.join()
    assert first.error and first.left_files == 3 and first.complete_utc_s is None
    copy = server.root / "roof"
    cli("verify", copy)
    assert cli.json("report", copy, "--out", tmp_path / "report.html")["captures"] == 4
    assert not list(copy.glob("captures/*/*"))

    server.start()
    second = copy_offsite(unit, settings(), lambda: 1e9)
    assert (second.error, second.left_files, second.complete_utc_s) == (None, 0, 1e9)
    assert second.copied_files == 3 + 1  # and the catalogue that lists them
    assert cli.json("verify", copy)["files"] == cli.json("verify", unit)["files"]
    assert recorded_files(copy) == recorded_files(unit)
    server.kill()
    assert copy_offsite(unit, settings()).error is None  # nothing is due, so nothing is asked
    everything = b"".join(
        path.read_bytes() for top in (copy, tmp_path / "link") for path in top.rglob("*.*") if path.is_file()
    )
    assert not any(
        secret in each for secret in (PASSWORD, obscured) for each in (first.error, everything.decode("latin-1"))
    )


def test_it_keeps_to_a_days_allowance_and_copied_images_are_deleted_first(unit, server, settings, cli, tmp_path):
    async def free(daemon, simulation):
        await daemon.bus.ask(requests.Flush())
        assert (await daemon.bus.ask(requests.FreeSpace(1e3, dry_run=True))).not_copied == 9 - len(arrived)
        return await daemon.bus.ask(requests.FreeSpace(1e-6))

    small_bytes = sum(
        path.stat().st_size for path in (*unit.glob("[jn]*/*"), *unit.glob("ca[lt]*.*"), *unit.glob("cal*/*"))
    )
    images = sorted(unit.glob("captures/*/*"))
    (spoilt := images[0]).write_bytes(b"rot")
    allowance_mb = (small_bytes + images[-1].stat().st_size * 4) / 1e6 * 4 / 3
    results = [copy_offsite(unit, settings(mb_a_day=allowance_mb), lambda: DAY_S * 10.5) for _ in range(2)]
    arrived = sorted(server.root.glob("roof/captures/*/*"))
    assert sum(each.copied_mb for each in results) <= allowance_mb and results[1].allowance_spent
    assert 2 < len(arrived) < 8 and spoilt.name in results[0].error and arrived[0].name == images[1].name
    cli("verify", server.root / "roof")

    freed = play(unit, "2026-06-21T10:11:30Z", free, f"storage.link_state={tmp_path / 'link'}")
    assert (freed.images, freed.not_copied) == (2, 0) and [path.exists() for path in images[:4]] == [1, 0, 0, 1]
    for day in (11, 12):
        last = copy_offsite(unit, settings(mb_a_day=2 * allowance_mb), lambda day=day: DAY_S * day)
    assert last.left_files == 1
    assert cli.json("verify", server.root / "roof")["files"] == cli.json("verify", unit, status=1)["files"] + 2 - 1


def test_a_running_units_light_copy_is_whole_once_collected(tmp_path, server, settings, cli, monkeypatch):
    async def script(daemon, simulation):
        for wait_s in (500, 300):
            await asyncio.sleep(wait_s)
            results.append(copy_offsite(unit, settings(), simulation.clock.true_utc_s))
            cli("verify", server.root / "roof")

    monkeypatch.setattr(send, "LIGHT_FROM_BYTES", 0)
    results, unit = [], tmp_path / "unit"
    play(unit, START, script)
    assert [each.error for each in results] == [None] * 2 and results[1].copied_files == 3  # only the new images
    copy_offsite(unit, settings())
    bearings = rows(unit, "SELECT * FROM bearings")
    assert len(rows(server.root / "roof", "SELECT * FROM bearings")) < len(bearings) / 4
    monkeypatch.setenv("RCLONE_CONFIG", str(settings().rclone_config))
    assert cli.json("collect", "far:roof", "--out", tmp_path / "desk")["notes"] == []
    assert rows(tmp_path / "desk", "SELECT * FROM bearings") == bearings
    assert cli.json("verify", tmp_path / "desk")["files"] == cli.json("verify", unit)["files"]
    assert not list(tmp_path.glob("desk/catalogue.*.sqlite"))

    record(other := tmp_path / "other", LATER, 5)
    assert "another recording" in copy_offsite(other, settings()).error
    assert "another recording" in cli.error("collect", "far:roof", "--out", other)


def test_collect_goes_to_and_from_a_host_that_ssh_knows(unit, server, keys, tmp_path, cli, monkeypatch):
    async def script(daemon, simulation):
        await asyncio.sleep(200)
        cli("collect", f"{host}/live", "--out", "desk")

    monkeypatch.chdir(tmp_path)
    (ssh := tmp_path / "home/.ssh").mkdir(parents=True)
    shutil.copy(keys / "id_ed25519", ssh)
    (ssh / "known_hosts").touch()
    host = f"sftp://roof@127.0.0.1:{server.port}"
    assert "key is unknown" in cli.error("collect", unit, "--out", f"{host}/roof")
    (ssh / "known_hosts").write_text(f"[127.0.0.1]:{server.port} {(keys / 'host.pub').read_text()}")
    cli("collect", unit, "--out", f"{host}/roof")
    assert cli.json("verify", server.root / "roof") == cli.json("verify", unit)
    assert recorded_files(server.root / "roof") == recorded_files(unit) and not list(tmp_path.glob("sftp*"))

    play(shutil.copytree(unit, server.root / "live"), LATER, script)
    cli("verify", "desk")
    assert len(rows(tmp_path / "desk", "SELECT * FROM captures")) == 4
    assert Remote.named_by_user("pi@host:roof")._at("x").startswith(":sftp,user='pi',host='host',known_hosts_file=")
    assert "./NAME" in cli.error("collect", unit, "--out", "https://host/roof")


def test_webdav_has_no_checksums_so_files_are_read_back(unit, tmp_path, obscured, cli):
    (dav := RcloneServer(tmp_path / "far", "webdav")).start()
    try:
        (config := tmp_path / "rclone.conf").touch(0o600)
        text = f"[far]\ntype = webdav\nurl = http://127.0.0.1:{dav.port}/\nuser = roof\npass = {obscured}\n"
        config.write_text(text)
        settings = OffsiteSettings("far:roof", config, tmp_path / "link")
        assert check_remote(settings) is None
        assert copy_offsite(unit, settings).error is None
        assert recorded_files(dav.root / "roof") == recorded_files(unit)
        cli("verify", dav.root / "roof")
        config.write_text(text.replace("user = roof", "user = other"))
        assert "401" in check_remote(settings)
    finally:
        dav.kill()


@pytest.mark.parametrize(
    ("text", "mode", "remote", "complaint"),
    [
        (f"pass = {PASSWORD}", 0o600, "far:roof", "not an unencrypted rclone config"),
        ("[far]", 0o640, "far:roof", "chmod 600"),
        ("[far]", 0o600, f"far,pass={PASSWORD}:roof", "must be NAME:PATH"),
    ],
)
def test_settings_that_could_leak_are_refused(tmp_path, text, mode, remote, complaint):
    (config := tmp_path / "rclone.conf").write_text(text)
    config.chmod(mode)
    error = copy_offsite(tmp_path, OffsiteSettings(remote, config, tmp_path / "link")).error
    assert complaint in error and PASSWORD not in error
    assert PASSWORD.encode() not in b"".join(path.read_bytes() for path in tmp_path.glob("link/*"))
