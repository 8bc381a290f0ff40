"""The clock, board, PPS line, panel and notify socket, each over files or stand-ins made here."""

import os
import pickle
import queue
import socket
import sys
import threading
import uuid
from types import SimpleNamespace

import pytest
from simulated_gpio import Pins
from simulated_sysfs import put, vcgencmd

from skyseam.base.errors import DeviceFault
from skyseam.drivers import board as board_driver
from skyseam.drivers import clock as clock_driver
from skyseam.drivers import gpio_panel
from skyseam.drivers.board import PiBoard
from skyseam.drivers.disk import LocalDisk
from skyseam.drivers.notify import Notifier
from skyseam.drivers.pps import PpsPulses
from skyseam.drivers.protocols import BoardHealth
from skyseam.drivers.sim.time import SimClock


def test_the_clock_keeps_its_boot_in_another_process():
    clock = clock_driver.SystemClock()
    assert (
        pickle.loads(pickle.dumps(clock)).boot_id == clock_driver.SystemClock().boot_id == uuid.UUID(clock.boot_id).hex
    )


@pytest.mark.parametrize(("status", "error_us", "expected"), [(0, 5000, True), (5, 16_000_000, False), (-1, 0, False)])
def test_synchronised_follows_the_kernels_error_bound(monkeypatch, status, error_us, expected):
    def adjtimex(reference):
        assert reference._obj.modes == 0, "this would set the clock"
        reference._obj.maxerror = error_us
        return status

    monkeypatch.setattr(clock_driver, "_LIBC", SimpleNamespace(adjtimex=adjtimex))
    assert clock_driver.SystemClock().synchronised() is expected


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("0", (False,) * 4),
        ("50005", (True,) * 4),
        ("50000", (False, True, False, True)),
        ("2", (False, False, True, True)),
    ],
)
def test_throttle_flags_tell_now_from_since_boot(tmp_path, flags, expected):
    assert PiBoard(tmp_path, vcgencmd=vcgencmd(tmp_path, flags)).health() == BoardHealth(None, *expected, None)


def test_a_dip_between_two_readings_is_seen_and_none_is_denied_for_the_time_before_them(tmp_path, monkeypatch):
    board = PiBoard(tmp_path, vcgencmd=str(tmp_path / "absent"))
    assert board.health() == BoardHealth()
    alarm = "sys/class/hwmon/hwmon3/in0_lcrit_alarm"
    put(tmp_path, {"sys/class/hwmon/hwmon0/name": "cpu_thermal", "sys/class/hwmon/hwmon3/name": "rpi_volt", alarm: "0"})
    put(
        tmp_path,
        {"sys/class/thermal/thermal_zone0/temp": "-5250", "proc/meminfo": "MemFree: 1 kB\nMemAvailable: 1000 kB"},
    )
    polled, may_poll = queue.SimpleQueue(), threading.Semaphore(0)
    monkeypatch.setattr(board_driver, "time", SimpleNamespace(sleep=lambda s: (polled.put(s), may_poll.acquire())))
    assert board.health() == BoardHealth(-5.25, False, None, None, None, 1.024)
    assert polled.get(timeout=10) < 2, "the kernel holds the alarm for 2 s"
    put(tmp_path, {alarm: "1"})
    may_poll.release()
    polled.get(timeout=10)
    put(tmp_path, {alarm: "0"})
    assert board.health() == BoardHealth(-5.25, True, True, None, None, 1.024)
    assert board.health() == BoardHealth(-5.25, False, True, None, None, 1.024)


def test_reboots_are_counted_across_boots_and_none_is_asked_for_uncounted(tmp_path):
    assert PiBoard(tmp_path).reboots() is None
    for count in (1, 2):
        board = PiBoard(tmp_path, "true", reboots_file=tmp_path / "reboots")
        board.reboot()
        assert board.reboots() == count
    board.forget_reboots()
    assert board.reboots() == 0
    with pytest.raises(FileNotFoundError):
        PiBoard(tmp_path, "false", reboots_file=tmp_path / "absent/reboots").reboot()


def test_a_disk_that_is_away_does_not_show_the_cards_free_space(tmp_path):
    assert LocalDisk(tmp_path / "data", mount=tmp_path).free_bytes() == 0 < LocalDisk(tmp_path / "data").free_bytes()


def test_power_off_and_restart_go_through_systemctl(tmp_path):
    stand_in = tmp_path / "stand-in"
    board = PiBoard(tmp_path, str(stand_in))
    with pytest.raises(DeviceFault, match="No such file"):
        board.power_off()
    stand_in.write_text('#!/bin/sh\necho "$@" >> "$0.log"\n')
    stand_in.chmod(0o755)
    board.power_off()
    board.restart_daemon()
    asked = (tmp_path / "stand-in.log").read_text().replace("--no-ask-password --no-block ", "")
    assert asked == "poweroff\nrestart skyseam.service\n"
    stand_in.write_text("#!/bin/sh\necho Access denied. >&2\nexit 1\n")
    with pytest.raises(DeviceFault, match=r"Access denied.*polkit"):
        board.power_off()


def test_pulses_are_on_the_monotonic_clock_even_across_a_step(tmp_path):
    now = SimpleNamespace(s=50.0)
    clock = SimClock(1_700_000_000.0, lambda: now.s)
    pulses = PpsPulses(clock, root=tmp_path)
    with pytest.raises(DeviceFault, match="pps-gpio"):
        pulses.last_pulse_s()
    put(tmp_path / "sys/class/pps", {"pps0/name": "ptp0", "pps0/assert": "1.0#9", "pps1/name": "pps@12.-1"})

    def pulse(stamp):
        now.s += 1
        put(tmp_path, {"sys/class/pps/pps1/assert": stamp})
        return pulses.last_pulse_s()

    assert pulse("0.000000000#0") is None
    assert pulse("1700000001.250000000#1") == 51.25
    clock.error_s = 3600.0
    assert pulse("1700000002.250000000#2") == 51.25
    assert pulse("1700003603.250000000#3") == 53.25
    for name in ("/dev/pps1", "pps0"):  # the Ethernet's source is passed over even when named
        assert PpsPulses(clock, name, tmp_path).last_pulse_s() == 53.25


def test_fixes_without_pulses_are_a_fault_and_a_time_without_fixes_is_not(tmp_path):
    now = SimpleNamespace(s=0.0)
    put(tmp_path / "sys/class/pps", {"pps0/name": "pps@12.-1", "pps0/assert": "0.000000000#0"})
    pulses = PpsPulses(SimClock(1_700_000_000.0, lambda: now.s), root=tmp_path)
    for now.s in range(600, 661):
        assert pulses.last_pulse_s() is None
    now.s += 1
    with pytest.raises(DeviceFault, match="does not pulse"):
        pulses.last_pulse_s()
    put(tmp_path, {"sys/class/pps/pps0/assert": "1700000660.500000000#1"})
    assert pulses.last_pulse_s() == 660.5


@pytest.mark.parametrize(
    ("levels", "edges"),
    [("1101000010111", [True, False]), ("1101101", []), ("00000111", []), ("0011001", [True, False])],
)
def test_the_button_ignores_bounce_and_a_pin_that_starts_low(monkeypatch, levels, edges):
    pins, seen = Pins(levels + "11"), queue.SimpleQueue()
    monkeypatch.setitem(sys.modules, "RPi", SimpleNamespace(GPIO=pins))
    monkeypatch.setattr(gpio_panel, "POLL_S", 0.0001)
    panel = gpio_panel.GpioPanel(17, 27)
    panel.open(seen.put)
    panel.set_led(True)
    assert pins.played.wait(10) and pins.claimed == {17: True, 27: "up"}
    panel.close()
    assert [seen.get() for _ in range(seen.qsize())] == edges and not pins.claimed


@pytest.mark.parametrize(
    ("module", "message"), [(None, "rpi-lgpio"), (SimpleNamespace(GPIO=Pins(busy=27)), "GPIO busy")]
)
def test_a_panel_that_cannot_open_holds_no_pin(monkeypatch, module, message):
    monkeypatch.setitem(sys.modules, "RPi", module)
    with pytest.raises(DeviceFault, match=message):
        gpio_panel.GpioPanel(17, 27).open(print)
    assert module is None or not module.GPIO.claimed


@pytest.mark.parametrize("abstract", [False, True])
def test_notifications_reach_a_real_socket_and_never_wait(tmp_path, monkeypatch, abstract):
    monkeypatch.chdir(tmp_path)  # a socket's path must be short
    address = f"@skyseam-test-{uuid.uuid4().hex}" if abstract else "notify"
    notifier = Notifier({"NOTIFY_SOCKET": address})
    notifier.ready()  # nobody listens yet
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(address.replace("@", "\0"))
        notifier.ready()
        notifier.status("12 captures\nMAINPID=1")
        notifier.stopping()
        for _ in range(2000):  # more than the socket holds
            notifier.watchdog()
        heard = [systemd.recv(999) for _ in range(4)]
    assert heard == [b"READY=1", b"STATUS=12 captures MAINPID=1", b"STOPPING=1", b"WATCHDOG=1"]


def test_the_watchdog_is_due_at_half_its_timeout_and_only_from_the_main_process():
    assert Notifier({"WATCHDOG_USEC": "120000000", "WATCHDOG_PID": str(os.getpid())}).watchdog_interval_s == 60
    assert Notifier({"WATCHDOG_USEC": "120000000", "WATCHDOG_PID": "0"}).watchdog_interval_s is None
    assert Notifier({}).watchdog_interval_s is None
