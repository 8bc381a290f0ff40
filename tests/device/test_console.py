"""The console over a simulated cable, in fast time. test_real_time.py has it talk to a running daemon."""

import asyncio
import base64
import hashlib
import io
import json
import re
import subprocess
import sys
import time
import zipfile
from importlib.resources import files

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from recordings import beside, fault, play, record, rows

from skyseam.base.messages import SkylineCells
from skyseam.device import assembly
from skyseam.device.config.load import load_config
from skyseam.device.console import bundle, session
from skyseam.device.console.drawing import skyline_lines
from skyseam.device.console.editor import LONGEST_LINE, LineEditor
from skyseam.device.console.session import Session
from skyseam.device.console.shell import HELP, Shell
from skyseam.device.daemon.outputs.control_socket import ControlSocket
from skyseam.device.link.state import LinkState
from skyseam.device.web.access import load_access
from skyseam.drivers.board import PiBoard
from skyseam.drivers.serial_link import list_ports
from skyseam.drivers.sim.time import run_fast

START = "2026-06-21T09:58:00Z"


class Cable:
    """Takes 11.5 kB a second, like the real one, or nothing while it is pulled."""

    def __init__(self):
        self.typed, self.screen, self.pulled = asyncio.Queue(), "", False

    async def read(self):
        return await self.typed.get()

    def write(self, data):
        taken = b"" if self.pulled else data[:230]
        self.screen += taken.decode("ascii")
        return len(taken)


def converse(shell, *typed, wait_s=30):
    """What the screen shows after each piece of typing."""

    async def main():
        cable, screens = Cable(), []
        talk = asyncio.create_task(Session(cable, shell).run())
        for piece in typed:
            if callable(piece):
                piece(cable)
                continue
            cable.screen = ""
            cable.typed.put_nowait(piece if isinstance(piece, bytes) else piece.encode() + b"\r")
            await asyncio.sleep(wait_s)
            screens.append(cable.screen)
        assert not talk.done()
        talk.cancel()
        return screens

    screens = run_fast(main())
    for screen in screens:
        assert re.fullmatch(r"[ -~\r\n\b]*", screen)
        assert all(len(line) <= 80 for line in screen.split("\r\n")[3 if "console" in screen[:20] else 1 :])
    return screens


def lines_of(data):
    return [key.line for key in LineEditor().feed(data) if key.line is not None]


@pytest.mark.parametrize(
    ("typed", "lines"),
    [
        (b"a\rb\nc\r\nd\r\0", ["a", "b", "c", "d"]),
        (b"statux\x7fs\rab\b\b\bc\r", ["status", "c"]),
        (b"one\rtwo\r\x1b[A\x1b[A\r\x1bOA\x1b[B\r", ["one", "two", "one", ""]),
        (b"junk\x03ok\rjunk\x15fine\r", ["ok", "fine"]),
        (b"\xff\xfe\0st\x1b[1;5Catus\x1b\r", ["status"]),
    ],
)
def test_line_editing(typed, lines):
    assert lines_of(typed) == lines


@given(st.lists(st.binary(max_size=600), max_size=6))
def test_any_bytes_leave_the_console_answering(tmp_path_factory, noise):
    assert all(len(line) <= LONGEST_LINE for line in lines_of(b"".join(noise) * 3 + b"\r"))

    async def main():
        cable = Cable()
        console = Session(cable, Shell(tmp_path_factory.getbasetemp() / "nothing", None))
        talk = asyncio.create_task(console.run())
        for piece in (*noise * 5, b"\x03status\r"):
            cable.typed.put_nowait(piece)
            await asyncio.sleep(0.001)
            assert len(console._unsent) < 3 * session.UNSENT_BYTES
        await asyncio.sleep(5)
        talk.cancel()
        return cable.screen

    assert "not running" in run_fast(main())


@pytest.fixture
def config(tmp_path):
    text = files("skyseam.device").joinpath("config.toml").read_text()
    (path := tmp_path / "etc/config.toml").parent.mkdir()
    path.write_text(text.replace("/var/lib/skyseam/data", "../data"))
    return path


def test_config_changes_ask_first_keep_comments_and_roll_back(config):
    before, shell = config.read_text(), Shell(None, config)
    asked, declined = converse(shell, "config set capture.interval_s 60", "no")
    assert ("Type yes" in asked, "Nothing was changed" in declined, config.read_text()) == (True, True, before)
    *_, shown = converse(shell, "config set capture.interval_s 60", "yes", "config get capture")
    assert "capture.interval_s = 60.0" in shown
    assert config.read_text() == before.replace("interval_s = 300", "interval_s = 60")
    converse(shell, "config rollback", "y")
    assert config.read_text() == before
    assert "expired" in converse(shell, "config set mode flight", "yes", wait_s=90)[1]


def test_a_broken_config_is_reported_and_can_be_mended(config):
    config.write_text(config.read_text().replace("gain = 1", "gain = 0", 1).replace("seed = 0", "sead = 0") + "oops\n")
    last = config.read_text().count("\n")
    steps = (
        "status",
        f"config drop {last}",
        "yes",
        "config set cameras.uv.gain 2",
        "yes",
        "config unset sim.sead",
        "yes",
    )
    first, *_, checked = converse(Shell(None, config), *steps, "config check")
    assert f"line {last}" in " ".join(first.split())
    assert "valid" in checked
    assert load_config(config).cameras.uv.gain == 2


@pytest.mark.parametrize(
    "line",
    [
        "config set storage.data /tmp/elsewhere",
        'config set storage {data = "/tmp/elsewhere"}',
        "config unset storage",
        "config set gps.output.port /etc/passwd",
        "config set gps.output.port /dev/serial/by-id/../../sda",
        'config set gps.inside {driver = "replay", port = "notes.txt"}',
        "config set capture.interval_s -1",
        "restart daemon; reboot",
        "!sh",
        "execute status",
    ],
)
def test_nothing_can_be_run_or_written_elsewhere(config, line):
    before = config.read_text()
    refusal, _ = converse(Shell(None, config), line, "yes")
    assert "Type yes" not in refusal
    assert (config.read_text(), list(config.parent.iterdir())) == (before, [config])


def test_restarting_the_daemon_goes_through_systemd_after_a_yes(tmp_path):
    (systemctl := tmp_path / "systemctl").write_text(f'#!/bin/sh\necho "$@" >> {tmp_path}/calls\n')
    systemctl.chmod(0o755)
    converse(Shell(tmp_path, None, PiBoard(systemctl=str(systemctl))), "restart daemon", "", "restart daemon", "yes")
    assert (tmp_path / "calls").read_text() == "--no-ask-password --no-block restart skyseam.service\n"


@pytest.fixture(scope="module")
def dead_unit(tmp_path_factory):
    record(folder := tmp_path_factory.mktemp("unit"), START, 500, fault("green", "hang", 300), killed=True)
    return folder


def test_a_dead_daemons_history_and_last_skyline_are_still_there(dead_unit):
    state, events, skyline, gps = converse(Shell(dead_unit, None), "STATUS", "events", "skyline", "gps")
    assert state.count("PROBLEM") == 1
    assert "2 stored" in state
    assert "without warning" in state
    assert re.search(r"fault green: .*\(x2,\s+not\s+cleared\)", events, re.DOTALL)
    assert "2026-06-21T10:05:00Z" in skyline
    assert "not running" in gps


def test_the_history_is_found_through_a_config_that_is_not_toml(dead_unit, config):
    config.write_text(config.read_text().replace("../data", str(dead_unit)).replace("gain = 1", "gain = 1,5"))
    (state,) = converse(Shell(None, config), "status")
    assert all(words in " ".join(state.split()) for words in ("not valid TOML", "2 stored", "free memory"))


def test_the_drawing_puts_ground_where_it_is():
    elevation = np.repeat(np.array([0, 24, np.nan, 45], "<f4"), 90)
    cells = {"elevation_deg": elevation.tobytes(), "confidence": bytes([255] * 360), "flags": "", "calibration": ""}
    cells |= {"at_least": np.packbits(elevation == 45).tobytes(), "method": "default", "north_known": True}
    picture = [line[6:].ljust(72) for line in list(skyline_lines(SkylineCells(**cells), 0))[1:14]]
    columns = ["".join(row[column] for row in picture).strip() for column in (9, 27, 45, 63)]
    assert columns == ["#", "#" * 7, "?", "^" + "#" * 12]


def test_the_bundle_unpacks_and_matches_its_checksum(dead_unit, config):
    (screen,) = converse(Shell(dead_unit, config), "bundle")
    data = base64.b64decode(screen.partition(bundle.BEGIN)[2].partition(bundle.END)[0])
    assert f"sha256 {hashlib.sha256(data).hexdigest()}" in screen
    archive = zipfile.ZipFile(io.BytesIO(data))
    assert json.loads(archive.read("status.json"))["captures"] == 2
    assert archive.read("config.toml").decode() == config.read_text()


def test_ctrl_c_stops_the_output_and_a_pulled_cable_does_no_harm(dead_unit, config):
    shell = Shell(dead_unit, config)
    begun, stopped = converse(shell, "bundle", b"\x03", wait_s=0.1)
    assert bundle.BEGIN in begun
    assert stopped.endswith("^C\r\nskyseam> ")
    assert len(stopped) < 250

    def pull(cable):
        cable.pulled = not cable.pulled

    assert "2 stored" in converse(shell, pull, "bundle", "bundle", pull, "status")[-1]


def test_help_lists_only_commands_that_exist(tmp_path):
    (screen,) = converse(Shell(tmp_path, None), "help")
    assert {name.removeprefix("do_") for name in dir(Shell) if name.startswith("do_")} == set(HELP)
    assert all(f"\n{name} " in screen for name in HELP)


def change(config, *lines):
    """Answers yes to each, and gives the last question."""
    return converse(Shell(None, config), *(typed for line in lines for typed in (line, "yes")))[-2]


def test_keys_that_belong_together_are_set_and_unset_in_one_line(config):
    assert "give both" in change(config, "config set flight.wind_from_deg 270")
    change(config, "config set name The east roof flight.wind_from_deg=270 flight.wind_speed_mps 5")
    loaded = load_config(config)
    assert (loaded.name, loaded.flight.wind_from_deg, loaded.flight.wind_speed_mps) == ("The east roof", 270, 5)
    change(config, "config unset flight.wind_from_deg flight.wind_speed_mps")
    assert load_config(config).flight.wind_speed_mps is None


@pytest.mark.parametrize("text", [None, 'mode = "flight"\n[capture]\nin_flight = true\n'], ids=["listed", "default"])
def test_mounts_are_changed_added_and_removed_by_name(config, text):
    config.write_text(text or config.read_text())
    change(config, "config set mounts.left.azimuth_deg 280 mounts.nose.azimuth_deg 0", "config unset mounts.right")
    assert [(each.name, each.azimuth_deg) for each in load_config(config).mounts] == [("left", 280), ("nose", 0)]
    assert "mounts.nose.azimuth_deg = 0" in converse(Shell(None, config), "config get mounts.nose")[0]
    change(config, "config unset mounts.left mounts.nose")
    assert load_config(config).mounts == []
    change(config, "config set mounts.tail.azimuth_deg 180")
    assert [each.name for each in load_config(config).mounts] == ["tail"]


def test_the_receivers_are_swapped_with_their_speeds_whatever_their_ports_are_called(config):
    config.write_text('[gps.outside]\nport = "/dev/gps0"\n')
    change(config, "config set gps.inside.baud 115200")
    before = load_config(config).gps
    change(config, "config swap")
    after = load_config(config).gps
    assert (dict(after.outside), dict(after.inside)) == (dict(before.inside), dict(before.outside))


def test_lines_are_numbered_and_a_rollback_says_what_it_undoes(config):
    config.write_text('mode = "route"\noops\nname = "a"\n')
    assert converse(Shell(None, config), "config lines 2 3")[0].split("\r\n")[-3:-1] == ["  2 oops", '  3 name = "a"']
    asked = change(config, "config drop 2", "config set mode flight", "config rollback")
    assert '- mode = "flight"\r\n+ mode = "route"\r\nUndo' in asked


def test_a_change_is_not_made_over_one_that_came_meanwhile(config):
    typed = ("config set mode flight", lambda cable: config.write_text('name = "edited"\n'), "yes")
    assert "meanwhile" in converse(Shell(None, config), *typed)[1]
    assert config.read_text() == 'name = "edited"\n'


def test_the_operations_do_not_load_numpy(dead_unit, config):
    calls = "unit.board, unit.status(), unit.bundle(), unit.last_skyline(), unit.settings.set({'mode': 'route'})"
    script = f"""import sys, pathlib, skyseam.device.operations as operations
unit = operations.Unit(*map(pathlib.Path, sys.argv[1:])); {calls}; sys.exit("numpy" in sys.modules)"""
    assert subprocess.run([sys.executable, "-c", script, dead_unit, config]).returncode == 0


def test_ports_are_listed_with_their_lasting_names_and_their_use(config, tmp_path, monkeypatch):
    (by_id := tmp_path / "serial/by-id").mkdir(parents=True)
    for name in ("ttyUSB0", "ttyACM0", "tty1"):
        (tmp_path / name).touch()
    (by_id / "usb-u-blox").symlink_to("../../ttyACM0")
    monkeypatch.setattr(assembly, "list_ports", lambda: list_ports(tmp_path))
    config.write_text(f'[gps.outside]\nport = "{by_id}/usb-u-blox"\n')
    assert Shell(None, config).execute("ports") == [
        f"{tmp_path}/ttyACM0: gps.outside.port",
        f"  {by_id}/usb-u-blox",
        f"{tmp_path}/ttyUSB0: not in the config",
        "gps.inside.port is /dev/ttyUSB1: not here",
    ]


def test_cameras_are_listed_by_a_child_process_which_also_says_why_it_cannot(config, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    (tmp_path / "picamera2.py").write_text("""class Picamera2:
    global_camera_info = lambda: [{"Id": "/base/axi/i2c@88000/imx296@1a", "Model": "imx296"}]""")
    assert Shell(None, config).execute("cameras") == [
        "imx296: cameras.uv.id",
        "  /base/axi/i2c@88000/imx296@1a",
        "cameras.green.id is i2c@80000: not here",
    ]
    (tmp_path / "picamera2.py").write_text("import no_libcamera")
    assert "sudo make install" in Shell(None, config).execute("cameras")[0]


def test_the_links_state_and_the_pages_address_are_shown(config, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    config.write_text(f'[storage]\nlink_state = "{tmp_path}"\n')
    (state := LinkState(tmp_path)).report("mqtt", "connected")
    state.save(time.time())
    link, page = converse(Shell(None, config), "link", "page")
    assert "mqtt: connected" in link
    assert load_access().url in page


def test_free_says_what_it_will_delete_and_then_deletes_only_the_oldest_images(tmp_path, cli):
    async def script(daemon, simulation):
        ControlSocket(daemon.context)
        await asyncio.sleep(500)
        shell, images = Shell(tmp_path, None), sorted(tmp_path.glob("captures/*/*.png"))
        question = await beside(shell.execute, "free 0.000001")
        assert "Delete 3 images (0 MB), the newest from 2026-06-21T10:00:00Z? 3 of them have no" in question.text
        assert sorted(tmp_path.glob("captures/*/*.png")) == images
        assert await beside(shell.carry_out, question) == ["Done."]
        assert sorted(tmp_path.glob("captures/*/*.png")) == images[3:]

    play(tmp_path, START, script)
    assert len(rows(tmp_path, "SELECT * FROM skylines")) == 2
    cli("verify", tmp_path)
