"""The board's health as Linux reports it, and powering it off."""

import re
import subprocess
from pathlib import Path

from skyseam.base.errors import DeviceFault, describe
from skyseam.drivers.protocols import BoardHealth

SYSTEMCTL_TIMEOUT_S = 20.0
_UNDERVOLTAGE = 0b001
_SLOWED = 0b110  # frequency capped, or throttled
_SINCE_BOOT_SHIFT = 16


class PiBoard:
    """`root` holds sys/ and proc/. Off a Pi, whatever Linux does not report is None."""

    def __init__(self, root: Path = Path("/"), systemctl: str = "systemctl") -> None:
        self._root = root
        self._systemctl = systemctl
        self._undervoltage_seen = False

    def health(self) -> BoardHealth:
        millidegrees = _number(self._root / "sys/class/thermal/thermal_zone0/temp")
        available_kb = _number(self._root / "proc/meminfo", r"MemAvailable:\s*(\d+)")
        flags = self._throttle_flags()
        history = None if flags is None else flags | flags >> _SINCE_BOOT_SHIFT
        undervoltage = _has(self._voltage_alarm(), 1)
        if undervoltage is None:
            undervoltage = _has(flags, _UNDERVOLTAGE)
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

    def _ask_systemd(self, *arguments: str) -> None:
        command = [self._systemctl, "--no-ask-password", "--no-block", *arguments]
        try:
            done = subprocess.run(
                command, stdin=subprocess.DEVNULL, capture_output=True, errors="replace", timeout=SYSTEMCTL_TIMEOUT_S
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            raise _refused(arguments[0], describe(error)) from error
        if done.returncode:
            raise _refused(arguments[0], " ".join(done.stderr.split()).rstrip("."))

    def _throttle_flags(self) -> int | None:
        files = self._root.glob("sys/devices/platform/soc*/*firmware/get_throttled")
        return next((_number(file, r"(?:0x)?([0-9a-f]+)", base=16) for file in files), None)

    def _voltage_alarm(self) -> int | None:
        monitors = self._root.glob("sys/class/hwmon/hwmon*")
        return next((_number(m / "in0_lcrit_alarm") for m in monitors if _text(m / "name") == "rpi_volt"), None)


def _refused(verb: str, reason: str) -> DeviceFault:
    return DeviceFault(f"systemctl {verb} failed: {reason}", "Run sudo make install, whose polkit rule allows it")


def _has(flags: int | None, mask: int) -> bool | None:
    return None if flags is None else bool(flags & mask)


def _number(file: Path, pattern: str = r"(-?\d+)", base: int = 10) -> int | None:
    found = re.search(pattern, _text(file))
    return int(found[1], base) if found else None


def _text(file: Path) -> str:
    try:
        return file.read_text(errors="replace").strip()
    except OSError:
        return ""
