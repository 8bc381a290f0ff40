"""The daemon as real processes, in real time: what fast time cannot show. Tests wait for outcomes, never for a time."""

import asyncio
import os
import re
import select
import signal
import socket
import subprocess
import sys
import time
import tty
from contextlib import contextmanager
from pathlib import Path

import pytest
from hung_camera import HungCamera
from recordings import rows

from skyseam.base.errors import DeviceFault
from skyseam.device import control, requests
from skyseam.device.console.shell import Shell
from skyseam.device.daemon import real_time
from skyseam.device.daemon.inputs.camera_process import ProcessHost
from skyseam.drivers.nmea_out import rmc

SKYSEAM = Path(sys.executable).with_name("skyseam")
MORNING = "sim.start=2026-06-21T10:01:00Z"
PATIENCE_S = 60


@contextmanager
def daemon(folder, *settings):
    """Entered when the daemon has told systemd that it is ready."""
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind("")
        systemd.settimeout(PATIENCE_S)
        environment = {
            **os.environ,
            "NOTIFY_SOCKET": "@" + systemd.getsockname()[1:].decode(),
            "WATCHDOG_USEC": "400000",
        }
        arguments = [word for setting in (MORNING, *settings) for word in ("--set", setting)]
        with subprocess.Popen([SKYSEAM, "run", "--simulate", "--data", folder, *arguments], env=environment) as process:
            try:
                while systemd.recv(999) != b"READY=1":
                    pass
                yield process, lambda holds: until(holds, systemd)
            finally:
                process.kill()


def until(holds, systemd):
    """Looks again each time that the watchdog is fed."""
    deadline = time.monotonic() + PATIENCE_S
    while not holds():
        assert time.monotonic() < deadline
        while systemd.recv(999) != b"WATCHDOG=1":
            pass


def children(process):
    return [
        int(pid)
        for task in Path(f"/proc/{process.pid}/task").iterdir()
        for pid in (task / "children").read_text().split()
    ]


def serial_line():
    ours, theirs = os.openpty()
    tty.setraw(theirs)
    return ours, os.ttyname(theirs)


@pytest.fixture(scope="module")
def unit(tmp_path_factory):
    with daemon(folder := tmp_path_factory.mktemp("unit"), "capture.interval_s=86400") as (process, wait):
        wait(lambda: control.answers(folder) and control.ask(folder, requests.GetStatus()).separation_m is not None)
        yield folder, process


def test_the_console_commands_reach_the_daemon(unit):
    folder, _ = unit
    shell = Shell(folder, None)

    def say(line):
        reply = shell.execute(line)
        return "\n".join(reply if isinstance(reply, list) else shell.carry_out(reply))

    assert say("capture now") == "Stored."
    assert say("mark =whale, <b>") == "Stored."
    assert rows(folder, "SELECT message FROM events WHERE kind = 'mark'") == [{"message": "=whale, <b>"}]
    assert "|" + "#" * 72 in say("skyline").replace(":", "#")
    asked_ms, actual_ms = zip(
        *(map(float, line.split()[:2]) for line in say("camera uv").splitlines()[2:]), strict=True
    )
    assert asked_ms == tuple(2.0**k for k in range(-3, 8))
    assert actual_ms == pytest.approx(asked_ms, abs=0.016)  # whole lines of the sensor
    assert "$GNRMC" in say("gps outside")
    assert "none while standing still" in say("bearing")
    assert (say("time 2026-01-01T00:00"), "from override" in say("time")) == ("Done.", True)
    say("time 2026-06-21T10:02")  # near enough to bear the receivers out
    assert "from gps" in say("time")
    assert (say("pause 5"), "PAUSED" in say("status")) == ("Done.", True)
    assert (say("resume"), "PAUSED" in say("status")) == ("Done.", False)
    assert (say("restart green"), say("restart inside")) == ("Done.", "Done.")
    assert "restarted inside" in say("events")
    for number in range(20):
        say(f"mark {number}")
    assert re.findall(r"console: (\d+)", say("events 6"))[-3:] == ["17", "18", "19"]
    assert re.search(r"ok +agreement.*ok +simulated", say("check"), re.DOTALL)


def test_a_killed_camera_process_costs_no_capture(unit):
    folder, process = unit
    control.ask(folder, requests.TakeCapture(), PATIENCE_S)
    for pid in children(process):
        os.kill(pid, signal.SIGKILL)
    assert control.ask(folder, requests.TakeCapture(), PATIENCE_S).note == ""
    control.ask(folder, requests.Flush(), PATIENCE_S)
    assert {row["part"] for row in rows(folder, "SELECT * FROM events WHERE message LIKE '%died'")} == {"uv", "green"}


def test_a_second_daemon_is_refused(unit, cli):
    assert "another daemon" in cli.error("run", "--simulate", "--data", unit[0])


@pytest.mark.skipif(os.getuid() != 0, reason="only root can be another user")
def test_the_control_socket_is_closed_to_other_users(unit):
    with socket.socket(socket.AF_UNIX) as line:
        name = control.address(unit[0])
        os.seteuid(65_534)
        try:
            line.connect(name)
        finally:
            os.seteuid(0)
        assert line.recv(1) == b""


def test_the_console_serves_a_serial_port_and_a_pipe(unit):
    ours, port = serial_line()
    with subprocess.Popen([SKYSEAM, "console", "--port", port, "--data", unit[0]]) as console:
        screen = b""
        for typed, awaited in ((b"", b"skyseam> "), (b"status\n", b"starts")):
            os.write(ours, typed)
            while awaited not in screen:
                assert select.select([ours], [], [], PATIENCE_S)[0]
                screen += os.read(ours, 4096)
        console.terminate()
    assert (console.returncode, b"running in station mode" in screen) == (0, True)
    piped = subprocess.run([SKYSEAM, "console", "--data", unit[0]], input=b"time\n", capture_output=True, check=True)
    assert b"from gps" in piped.stdout


def test_no_sentence_is_dropped_at_two_times_ten_hertz_beside_image_work(tmp_path):
    lines = {role: serial_line() for role in ("outside", "inside")}
    ports = [s for role, (_, port) in lines.items() for s in (f"gps.{role}.driver=serial", f"gps.{role}.port={port}")]
    busy = ("mode=flight", "capture.in_flight=true", "capture.interval_s=0.5", "capture.min_sun_elevation_deg=-90")
    with daemon(
        tmp_path, *ports, *busy, "sim.size=[1456, 1088]", "gps.outside.silence_s=99", "gps.inside.silence_s=99"
    ) as (process, wait):
        wait(lambda: rows(tmp_path, "SELECT * FROM captures"))
        sent = b""
        while len(rows(tmp_path, "SELECT * FROM captures")) < 4:
            for _ in range(2):  # the watchdog is fed every tenth of a second
                sent += (sentence := rmc(1.8e9 + sent.count(b"\n") / 10, 45 + len(sent) / 1e6, 8.0, 50.0, 0.0))
                for ours, _ in lines.values():
                    os.set_blocking(ours, False)
                    assert os.write(ours, sentence) == len(sentence)
                wait(iter([False, True]).__next__)
        wait(lambda: [path.read_bytes() for path in tmp_path.glob("nmea/*")] == [sent, sent])
        cameras = children(process)
        process.terminate()
        assert process.wait(PATIENCE_S) == 0
    assert len(cameras) == 2
    assert not any(Path(f"/proc/{pid}").exists() for pid in cameras)
    assert rows(tmp_path, "SELECT ending FROM runs") == [{"ending": "stopped"}]


def test_a_folder_that_cannot_be_made_is_named(tmp_path, cli):
    (tmp_path / "file").touch()
    assert str(tmp_path / "file") in cli.error("run", "--simulate", "--data", tmp_path / "file/data")


def test_under_systemd_such_a_folder_is_a_fault_that_the_console_can_show(tmp_path):
    (tmp_path / "file").touch()
    with daemon(folder := tmp_path / "file/data", "mode=flight") as (_, wait):
        wait(lambda: control.answers(folder))
        assert str(tmp_path / "file") in control.ask(folder, requests.GetStatus()).problems[0].message
        (tmp_path / "file").unlink()
        wait(lambda: control.answers(folder) and not control.ask(folder, requests.GetStatus()).problems)
        assert rows(folder, "SELECT mode FROM runs") == [{"mode": "flight"}]


def test_a_trial_on_the_simulator_cannot_spoil_the_installed_folder(tmp_path, cli, monkeypatch):
    monkeypatch.setattr(real_time, "SYSTEM_DATA", tmp_path / "data")
    assert "kept for real data" in cli.error("run", "--simulate", "--data", tmp_path / "data")


def test_a_long_script_through_a_pipe_is_obeyed_to_its_end(tmp_path):
    typed = b"gps\n" * 100
    piped = subprocess.run(
        [SKYSEAM, "console", "--data", tmp_path], input=typed, capture_output=True, timeout=PATIENCE_S
    )
    assert piped.stdout.count(b"not running") == 100


def test_a_call_that_hangs_is_ended_by_killing_its_process(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[1]))

    async def main():
        host = ProcessHost(HungCamera())
        first = await host.call(PATIENCE_S, HungCamera.pid)
        with pytest.raises(DeviceFault, match=r"hung.*Kick it"):
            await host.call(0.05, HungCamera.hang)
        second = await host.call(PATIENCE_S, HungCamera.pid)
        await host.stop()
        return first, second

    first, second = asyncio.run(main())
    assert first != second
    assert not Path(f"/proc/{first}").exists()
