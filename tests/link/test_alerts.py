"""Alerts from the real daemon in simulated time, to a real server."""

import asyncio
import base64
import io
import logging
import subprocess
import zipfile
from pathlib import Path
from types import SimpleNamespace

import msgspec
import pytest
from PIL import Image
from rclone_server import PASSWORD, RcloneServer
from recordings import beside, rows, simulated_config, unix
from system_programs import require_programs

from skyseam.device.console.shell import Shell
from skyseam.device.daemon.outputs.control_socket import ControlSocket
from skyseam.device.daemon.simulated_time import boot, running
from skyseam.device.link import alerts, run
from skyseam.device.link.incidents import Incidents
from skyseam.device.link.offsite import OffsiteResult
from skyseam.device.link.run import Link
from skyseam.device.link.settings import Copy, load_settings
from skyseam.device.link.state import LinkState, link_lines, read_state
from skyseam.device.status import Status, problem
from skyseam.drivers.sim.faults import Fault, Faults
from skyseam.drivers.sim.time import run_fast

pytest.importorskip("apprise")

START_S, HOUR_S, DAY_S = unix("2026-06-21T08:00Z"), 3600, 86_400
SECRET = "s3cr3t-t0ken"


def notices(seen_at_minutes, minutes, is_whole=lambda minute: True):
    incidents, problems = Incidents({}), {"uv": ("it hung", "Reseat it")}
    return [
        (minute, notice.title, notice.body)
        for minute in range(minutes)
        for notice in incidents.update(
            problems if minute in seen_at_minutes else {}, is_whole(minute), 60 * minute, 60 * minute
        )
    ]


def test_a_problem_that_comes_and_goes_is_told_once_and_its_end_once():
    assert notices({*range(2, 5), *range(10, 12), 20}, 60) == [
        (3, "uv: it hung", "Since 1970-01-01T00:02:00Z. Reseat it"),
        (36, "uv: working again", "It was: it hung, from 1970-01-01T00:02:00Z to 1970-01-01T00:21:00Z, 3 times."),
    ]


def test_a_moments_fault_wakes_nobody_and_a_dead_daemon_cures_nothing():
    assert notices({2, 30}, 60) == []
    assert len(notices({2, 3}, 60, is_whole=lambda minute: minute < 4)) == 1


def test_a_warning_does_not_hide_the_loss_that_follows_it():
    incidents = Incidents({})
    causes = [f"room for {days} more days" for days in range(6, 0, -1)] + ["a moment's", *["no room"] * 3] * 2
    told = [
        (minute, notice.title)
        for minute, cause in enumerate(causes)
        for notice in incidents.update({"space": (cause, "")}, True, 60 * minute, 60 * minute)
    ]
    assert told == [(1, "space: room for 5 more days"), (8, "space: no room")]


@pytest.fixture
def settings(settings_file, desk, tmp_path):
    url, heartbeat = f"json://{desk.address}/{SECRET}", f"http://{desk.address}/ping/{SECRET}"
    text = f'[alerts]\nurls = ["{url}"]\nheartbeat_url = "{heartbeat}"\nsummary_hour_utc = 18\nsummary_picture = true\n'
    return load_settings(settings_file(text), tmp_path / "data")


def test_the_disk_is_warned_of_days_ahead_and_held_alerts_are_bounded(settings, desk, tmp_path):
    alerter = alerts.Alerter(settings, LinkState(tmp_path), lambda: None)
    for now_s in (0, 60):
        alerter.observe(Status("", True, [], days_left=6.5), {}, now_s, START_S)
    alerter.send(60)
    assert [each["title"] for each in desk.alerts] == ["roof: space: room for 6.5 more days"]
    for now_s in (100, 200):
        alerter.observe(Status("", True, [problem(f"part {n}", "bad", "") for n in range(150)]), {}, now_s, START_S)
    for now_s in range(200, 240):
        alerter.send(now_s)
    titles = [each["title"] for each in desk.alerts[1:]]
    assert (len(titles), titles[0]) == (alerts.MOST_HELD, "roof: older alerts were dropped")


def test_a_picture_that_is_refused_holds_up_no_alert(settings, desk, tmp_path):
    desk.most_bytes = 10_000
    alerter = alerts.Alerter(settings, LinkState(tmp_path), lambda: bytes(20_000))
    for minute in range(2):
        alerter.observe(Status("", True, [problem("uv", "it hung", "")]), {}, 60 * minute, START_S + DAY_S * minute)
        alerter.observe(Status("", True, []), {}, 60 * minute, START_S + DAY_S)
    alerter.send(60)
    assert [each["title"] for each in desk.alerts] == ["roof: daily summary", "roof: uv: it hung"]


def test_a_link_that_cannot_see_the_unit_says_so_or_stops_its_heartbeat(settings, desk, tmp_path, monkeypatch):
    def damaged(folder):
        raise ValueError("a damaged row")

    monkeypatch.setattr(run, "gather_status", damaged)
    clock = SimpleNamespace(monotonic_s=lambda: now_s, system_utc_s=lambda: START_S)
    link = Link(tmp_path, settings, LinkState(tmp_path), clock)
    for now_s in (0, 300, 900):
        if now_s < 900:  # by then it hangs
            link.look()
        link.send()
    (alert,) = desk.alerts
    assert "a damaged row" in alert["title"] and len(desk.beats) == 2


def test_a_copy_that_is_too_slow_ever_to_catch_up_is_told(settings, desk, tmp_path, monkeypatch):
    def slow(*arguments):
        for _ in range(26):
            clock.now_s += HOUR_S
            link.look()
        return OffsiteResult(1, 1, 0, 0, START_S, False, None)

    monkeypatch.setattr(run, "copy_offsite", slow)
    clock = SimpleNamespace(now_s=0, monotonic_s=lambda: clock.now_s, system_utc_s=lambda: START_S + clock.now_s)
    link = Link(tmp_path, msgspec.structs.replace(settings, copy=Copy("far:roof")), LinkState(tmp_path), clock)
    link.copy()
    link.send()
    assert f"roof: copy: {run.COPY_IS_BEHIND}" in [each["title"] for each in desk.alerts]


def test_a_week_with_the_network_down_for_two_days(tmp_path, settings, desk, caplog, cli, request):
    require_programs("rclone")
    (rclone_config := tmp_path / "rclone.conf").touch(0o600)
    far = RcloneServer(tmp_path / "far", "webdav")
    far.start()
    request.addfinalizer(far.kill)
    obscured = subprocess.run(["rclone", "obscure", PASSWORD], capture_output=True, text=True, check=True).stdout
    rclone_config.write_text(f"[far]\ntype = webdav\nurl = http://127.0.0.1:{far.port}\nuser = roof\npass = {obscured}")
    settings = msgspec.structs.replace(settings, copy=Copy("far:roof", str(rclone_config)))
    caplog.set_level(logging.DEBUG)
    slow = ("capture.interval_s=14400", "sim.fix_interval_s=600", "gps.outside.silence_s=900", "gps.inside.driver=none")
    config = simulated_config(folder := tmp_path / "data", *slow, "sim.size=[400, 300]", "storage.reserve_mb=0")
    timetable = [("green", "vanish", 0.1), ("outside", "unplugged", 2.5), ("board", "heat", 3.9), ("uv", "hang", 5.1)]
    faults = Faults(
        tuple(Fault(*what, START_S + day * DAY_S, START_S + (day + 0.3) * DAY_S) for *what, day in timetable)
    )

    async def week():
        simulation = boot(config, START_S, faults)

        async def until(day):
            link = Link(folder, settings, LinkState(tmp_path / "state"), simulation.clock)  # restarted each time
            hours = 0
            while (now := (simulation.clock.true_utc_s() - START_S) / DAY_S) < day:
                await asyncio.sleep(HOUR_S)
                if desk.is_down != (2 <= now < 4):
                    desk.is_down = not desk.is_down
                    far.kill() if desk.is_down else far.start()
                hours += 1
                for step in (link.copy, link.look, link.send)[0 if hours % 12 == 1 else 1 :]:
                    await beside(step)
            await beside(link.copy)

        async with running(config, simulation) as daemon:
            ControlSocket(daemon.context)
            await until(3)
            assert "FAILED" in (shown := "\n".join(link_lines(tmp_path / "state")))
            assert "2 held" in shown  # the receiver's fault, and a summary
            await until(6.5)
        await until(7)

    run_fast(week())
    titles = [each["title"].removeprefix("roof: ") for each in desk.alerts]
    assert [(title.split(":")[0], "working again" in title) for title in titles if title != "daily summary"] == [
        *(("green", False), ("green", True)),
        ("outside", True),  # it began and ended while the network was down, and so is one alert
        *(("copy", False), ("heat", False), ("copy", True), ("heat", True)),
        *(("uv", False), ("uv", True), ("daemon", False)),
    ]
    assert titles.count("daily summary") == 6  # two that were held are one
    (attached,) = desk.alerts[titles.index("daily summary")]["attachments"]
    assert Image.open(io.BytesIO(base64.b64decode(attached["base64"]))).format == "JPEG"
    assert len(desk.beats) == pytest.approx(5 * 24, abs=2)
    assert not any(read_state(tmp_path / "state").held.values())
    cli("verify", copy := tmp_path / "far/roof")
    for table in ("captures", "events", "health", "bearings"):
        assert rows(copy, f"SELECT * FROM {table}") == rows(folder, f"SELECT * FROM {table}") != []
    cli("report", copy, "--out", tmp_path / "report.html")
    bundle = base64.b64decode("".join(Shell(folder, None).execute("bundle")[2:-2]))
    with zipfile.ZipFile(io.BytesIO(bundle)) as archive:
        archive.extractall(tmp_path / "bundle")
    for file in set(filter(Path.is_file, tmp_path.rglob("*"))) - {rclone_config, tmp_path / "link.toml"}:
        assert not any(secret.encode() in file.read_bytes() for secret in (SECRET, PASSWORD, obscured.strip()))
    assert not [each for each in caplog.records if each.levelno >= logging.WARNING and SECRET in each.getMessage()]
