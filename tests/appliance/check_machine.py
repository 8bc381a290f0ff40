"""One emulated machine on Trixie, taken through its faults in order."""

import time

import pytest
from appliance.guest import UNITS, wait_for
from appliance.machine import PORTS, Machine
from appliance.roots import fresh_root

DATA = "/mnt/disk/skyseam"
CONFIG = f"""
storage = {{data = "{DATA}", reserve_mb = 10}}
capture = {{interval_s = 30, min_sun_elevation_deg = -90}}
cameras = {{uv = {{driver = "sim", exposures_ms = [0.25, 2, 16]}}, green.driver = "none"}}
gps.outside = {{port = "/dev/outside", silence_s = 60}}
gps.inside = {{port = "/dev/inside", silence_s = 60}}
panel.driver = "none"
sim = {{size = [160, 120]}}
"""


@pytest.fixture(scope="module")
def machine():
    with fresh_root("trixie", "amd64") as root:
        root.install()
        root.write("/etc/skyseam/config.toml", CONFIG)
        root.write("/etc/default/skyseam", "CONSOLE_PORT=/dev/ttyS1\n")
        root.write("/etc/fstab", "LABEL=data /mnt/disk ext4 defaults,nofail 0 2\n")
        names = (f'SUBSYSTEM=="tty", ATTRS{{devpath}}=="{n}", SYMLINK+="{role}"\n' for role, n in PORTS.items())
        root.write("/etc/udev/rules.d/70-receivers.rules", "".join(names))
        # Emulation is slower than any Pi.
        root.write("/etc/systemd/system/skyseam.service.d/slow.conf", "[Service]\nTimeoutStartSec=900\n")
        machine = Machine(root)
        try:
            machine.boot()
            wait_for("the disk", lambda: machine.succeeds("mountpoint /mnt/disk"))
            machine.run(f"install -d -o skyseam -g skyseam {DATA}")
            yield machine
        finally:
            machine.cut_power()


def unlogged(machine, first_s, last_s):
    """The times of the outside receiver's sentences that are not on the data disk."""
    logged = machine.execute(f"cat {DATA}/nmea/*-outside.nmea")[1]
    sent = [(utc_s, sentence) for utc_s, sentence in machine.sent if first_s <= utc_s <= last_s]
    assert sent
    return [utc_s for utc_s, sentence in sent if sentence not in logged]


def wait_until_recording(machine):
    """Until a fix and a capture from after this call are on the disk."""
    captures, sent = machine.count(DATA, "captures"), len(machine.sent)
    newest = f"cat {DATA}/nmea/*-outside.nmea | grep RMC | tail -n 1"
    wait_for("a fix", lambda: machine.execute(newest)[1].strip() in dict(machine.sent[sent:]).values(), every_s=5)
    wait_for("a capture", lambda: machine.count(DATA, "captures") > captures, every_s=10)


def test_every_unit_starts_and_two_receivers_are_recorded(machine):
    machine.wait_until_active(*UNITS)
    wait_until_recording(machine)
    status = machine.skyseam("status")
    assert {role: each["satellites"] for role, each in status["receivers"].items()} == {"outside": 12, "inside": 6}
    assert [machine.show(each, "NRestarts") for each in UNITS] == ["0"] * len(UNITS), machine.journal()


def test_the_console_answers_on_its_serial_port(machine):
    machine.lines["console"].ask("\r", "> $", 300)
    machine.lines["console"].ask("gps outside\r", r"GPRMC", 300)


def test_a_disk_that_is_pulled_stops_nothing_and_loses_no_fix(machine):
    pid = machine.show("skyseam", "MainPID")
    for _ in range(2):
        pulled_s = time.time()
        machine.pull_disk()
        wait_for("the fault", lambda: "disk" in machine.problems())
        assert machine.skyseam("status")["receivers"]["outside"]["fix"]["utc_s"] > pulled_s, "the daemon is blocked"
        assert machine.succeeds("mountpoint /mnt/disk") or not machine.run("ls /mnt/disk"), "it wrote to the card"
        machine.plug_disk()
        back_s = time.time()
        wait_for("the disk", lambda: "disk" not in machine.problems())
        wait_until_recording(machine)
        assert unlogged(machine, pulled_s - 10, back_s) == []
    assert machine.show("skyseam", "MainPID") == pid
    assert machine.skyseam(f"verify {DATA}")["sound"]


def test_a_power_cut_costs_only_the_last_seconds(machine):
    captures, cut_s = machine.count(DATA, "captures"), time.time()
    machine.cut_power()
    machine.boot()
    machine.wait_until_active(*UNITS)
    wait_for("the disk", lambda: machine.succeeds("mountpoint /mnt/disk"))
    assert machine.count(DATA, "captures") >= captures > 0
    assert unlogged(machine, cut_s - 30, cut_s - 10) == []  # 2 s, but for the emulation
    wait_until_recording(machine)
    assert machine.skyseam(f"verify {DATA}")["sound"]
    assert "started in station mode" in machine.run("journalctl --boot=-1 --unit=skyseam")


def test_the_boards_watchdog_resets_a_kernel_that_hangs(machine):
    assert machine.run("cat /sys/class/watchdog/watchdog0/state /sys/class/watchdog/watchdog0/timeout") == "active\n15"
    machine.monitor("watchdog_action reset")  # not before, since a busy host can stall the machine for as long
    machine.run("sysctl=/proc/sys/kernel; echo 0 >$sysctl/panic; (sleep 3; echo c >/proc/sysrq-trigger) &")
    assert machine.process.wait(300) == 0  # QEMU exits at a reset
    assert b"Kernel panic" in machine.lines["kernel"].heard
