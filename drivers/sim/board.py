"""The simulated board, its LED and button, and a data disk that can be made to fail."""

import asyncio
import errno
import os
from collections.abc import Callable

from skyseam.drivers.disk import not_mounted
from skyseam.drivers.protocols import BoardHealth, Disk, Result
from skyseam.drivers.sim.faults import Faults

SLOW_WRITE_S = 20.0


class SimBoard:
    def __init__(self, true_utc_s: Callable[[], float], faults: Faults) -> None:
        self.powered = True
        self.rebooted_utc_s: list[float] = []
        self._true_utc_s, self._faults = true_utc_s, faults
        self._seen: set[str | None] = set()

    def health(self) -> BoardHealth:
        self._seen.add(fault := self._faults.active("board", self._true_utc_s()))
        return BoardHealth(
            temperature_c=86.0 if fault == "heat" else 48.0,
            undervoltage=fault == "undervoltage",
            undervoltage_since_boot="undervoltage" in self._seen,
            throttled=fault is not None,
            throttled_since_boot=bool(self._seen - {None}),
            memory_available_mb=1500.0,
        )

    def power_off(self) -> None:
        self.powered = False

    def reboots(self) -> int | None:
        return len(self.rebooted_utc_s)

    def reboot(self) -> None:
        """Only counted: the daemon goes on."""
        self.rebooted_utc_s.append(self._true_utc_s())

    def forget_reboots(self) -> None:
        self.rebooted_utc_s.clear()


class SimPanel:
    def __init__(self) -> None:
        self.lit = False
        self.flashes = 0
        self.set_button: Callable[[bool], None] = lambda pressed: None

    def open(self, on_button: Callable[[bool], None]) -> None:
        self.set_button = on_button

    def set_led(self, lit: bool) -> None:
        self.flashes += lit and not self.lit
        self.lit = lit

    def close(self) -> None:
        self.lit = False


class FaultyDisk:
    """A real disk, with a timetable of faults in front of it."""

    def __init__(self, disk: Disk, true_utc_s: Callable[[], float], faults: Faults) -> None:
        self._disk, self._true_utc_s, self._faults = disk, true_utc_s, faults

    def _fault(self) -> str | None:
        return self._faults.active("disk", self._true_utc_s())

    def free_bytes(self) -> int:
        return 0 if self._fault() == "full" else self._disk.free_bytes()

    async def perform(self, work: Callable[[], Result]) -> Result:
        match self._fault():
            case "slow":
                await asyncio.sleep(SLOW_WRITE_S)
            case "unmounted":
                raise not_mounted("its simulated mount point")
            case "full" | "read_only" as fault:
                number = errno.ENOSPC if fault == "full" else errno.EROFS
                raise OSError(number, os.strerror(number))
        return await self._disk.perform(work)
