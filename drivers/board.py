"""The board's health as Linux and the firmware report it, and powering it off or rebooting it."""

import os
import re
import subprocess
import threading
import time
import weakref
from pathlib import Path

from skyseam.base.errors import DeviceFault, describe
from skyseam.drivers.protocols import BoardHealth
from skyseam.drivers.sysfs import read_number, read_text

SYSTEMCTL_TIMEOUT_S = 20.0
FIRMWARE_TIMEOUT_S = 5.0
ALARM_POLL_S = 0.5  # the kernel shows a dip, however short, for 2 s
_UNDERVOLTAGE = 0b001
_SLOWED = 0b110  # frequency capped, or throttled
_HAS_OCCURRED_SHIFT = 16


class PiBoard:
    """`root` holds sys/ and proc/. Off a Pi, whatever Linux does not report is None.

    `reboots_file` keeps the count of reboots. Without one the board may not be rebooted.
    """

    def __init__(
        self,
        root: Path = Path("/"),
        systemctl: str = "systemctl",
        vcgencmd: str = "vcgencmd",
        reboots_file: Path | None = None,
    ) -> None:
        self._root, self._systemctl, self._vcgencmd, self._reboots_file = root, systemctl, vcgencmd, reboots_file
        self._alarm: _VoltageAlarm | None = None
        self._undervoltage_seen = False

    def health(self) -> BoardHealth:
        millidegrees = read_number(self._root / "sys/class/thermal/thermal_zone0/temp")
        available_kb = read_number(self._root / "proc/meminfo", r"MemAvailable:\s*(\d+)")
        flags = self._throttle_flags()
        history = None if flags is None else flags | flags >> _HAS_OCCURRED_SHIFT
        self._alarm = self._alarm or _VoltageAlarm.find(self._root)
        undervoltage = self._alarm.take() if self._alarm else _has(flags, _UNDERVOLTAGE)
        self._undervoltage_seen |= bool(undervoltage)
        return BoardHealth(
            temperature_c=None if millidegrees is None else millidegrees / 1000,
            undervoltage=undervoltage,
            undervoltage_since_boot=self._undervoltage_seen or _has(history, _UNDERVOLTAGE),
            throttled=_has(flags, _SLOWED),
            throttled_since_boot=_has(history, _SLOWED),
            memory_available_mb=None if available_kb is None else available_kb * 1024 / 1e6,
        )

    def power_off(self) -> None:
        self._ask_systemd("poweroff")

    def restart_daemon(self) -> None:
        self._ask_systemd("restart", "skyseam.service")

    def reboots(self) -> int | None:
        if self._reboots_file is None:
            return None
        return self._reboots_file.stat().st_size if self._reboots_file.exists() else 0

    def reboot(self) -> None:
        assert self._reboots_file
        # A byte for each reboot, so that a power cut cannot leave a count that is unreadable or too low.
        with self._reboots_file.open("ab", buffering=0) as tally:
            tally.write(b"|")
            os.fsync(tally.fileno())
        self._ask_systemd("reboot")

    def forget_reboots(self) -> None:
        if self._reboots_file:
            self._reboots_file.unlink(missing_ok=True)

    def _ask_systemd(self, *arguments: str) -> None:
        try:
            done = _run([self._systemctl, "--no-ask-password", "--no-block", *arguments], SYSTEMCTL_TIMEOUT_S)
        except (OSError, subprocess.TimeoutExpired) as error:
            raise _refused(arguments[0], describe(error)) from error
        if done.returncode:
            raise _refused(arguments[0], " ".join(done.stderr.split()).rstrip("."))

    def _throttle_flags(self) -> int | None:
        """Not from sysfs, whose get_throttled is deprecated and holds only the last 2 s."""
        try:
            answer = _run([self._vcgencmd, "get_throttled"], FIRMWARE_TIMEOUT_S).stdout
        except (OSError, subprocess.TimeoutExpired):
            return None
        found = re.search(r"throttled=0x([0-9a-f]+)", answer)
        return int(found[1], 16) if found else None


class _VoltageAlarm:
    """The kernel's alarm, polled by a thread for as long as this object lives, so that no dip is missed."""

    def __init__(self, file: Path) -> None:
        self._file, self._lock, self._dipped = file, threading.Lock(), False
        threading.Thread(target=self._poll, args=(weakref.ref(self),), name="voltage", daemon=True).start()

    @classmethod
    def find(cls, root: Path) -> "_VoltageAlarm | None":
        monitors = (each for each in root.glob("sys/class/hwmon/hwmon*") if read_text(each / "name") == "rpi_volt")
        return next((cls(each / "in0_lcrit_alarm") for each in monitors), None)

    def take(self) -> bool | None:
        """Whether it has been raised since the last call."""
        is_raised = self.sample()
        with self._lock:
            dipped, self._dipped = self._dipped, False
        return dipped or is_raised

    def sample(self) -> bool | None:
        with self._lock:
            is_raised = _has(read_number(self._file), 1)
            self._dipped |= bool(is_raised)
        return is_raised

    @staticmethod
    def _poll(reference: "weakref.ref[_VoltageAlarm]") -> None:
        while alarm := reference():
            alarm.sample()
            del alarm
            time.sleep(ALARM_POLL_S)


def _run(command: list[str], timeout_s: float) -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, errors="replace", timeout=timeout_s)


def _refused(verb: str, reason: str) -> DeviceFault:
    return DeviceFault(f"systemctl {verb} failed: {reason}", "Run sudo make install, whose polkit rule allows it")


def _has(flags: int | None, mask: int) -> bool | None:
    return None if flags is None else bool(flags & mask)
