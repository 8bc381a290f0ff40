"""The operating system's clocks."""

import ctypes
import time
from dataclasses import dataclass, field
from pathlib import Path

_NEVER_SYNCHRONISED_US = 16_000_000  # the kernel's error bound starts here, and climbs back when NTP falls silent


class _Timex(ctypes.Structure):
    """The head of `struct timex`. With `modes` zero, adjtimex only reads."""

    _fields_ = (
        ("modes", ctypes.c_uint),
        ("offset", ctypes.c_long),
        ("freq", ctypes.c_long),
        ("maxerror", ctypes.c_long),
        ("rest", ctypes.c_long * 64),
    )


_LIBC = ctypes.CDLL(None)


def _read_boot_id() -> str:
    return Path("/proc/sys/kernel/random/boot_id").read_text().strip().replace("-", "")


@dataclass(frozen=True)
class SystemClock:
    boot_id: str = field(default_factory=_read_boot_id)

    def monotonic_s(self) -> float:
        return time.monotonic()

    def system_utc_s(self) -> float:
        return time.time()

    def synchronised(self) -> bool:
        """By the kernel's error bound, which timesyncd, chrony and ntpd all keep."""
        state = _Timex()
        return bool(_LIBC.adjtimex(ctypes.byref(state)) >= 0 and state.maxerror < _NEVER_SYNCHRONISED_US)
