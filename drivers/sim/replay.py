"""A recorded NMEA log, played at its own pace."""

import asyncio
import re
from collections.abc import Iterator
from pathlib import Path

from skyseam.base.errors import DeviceFault, describe
from skyseam.base.units import DAY_S

LONGEST_PAUSE_S = 600.0  # a longer jump is a clock being set or two logs joined, and is not waited for
_TIME = re.compile(rb"\$[A-Z]{2}(?:RMC|GGA|GNS|ZDA|GLL(?:,[^,$]*){4}),(\d\d)(\d\d)(\d\d(?:\.\d+)?),")


class ReplayLink:
    """A `Link` that sends a log's bytes unchanged, at any baud rate, and is silent after the last.

    The log starts at the first `open`. Closing and opening again does not rewind it.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self._bursts: Iterator[tuple[float, bytes]] | None = None
        self._next: tuple[float, bytes] | None = None
        self._start_s = 0.0
        self._is_open = False

    async def open(self, baud: int) -> None:
        if self._bursts is None:
            try:
                log = await asyncio.to_thread(self.path.read_bytes)
            except OSError as error:
                raise DeviceFault(describe(error), "Name an NMEA log to replay.") from error
            if not _TIME.search(log):
                raise DeviceFault(f"{self.path}: no NMEA sentence with a time", "Name an NMEA log to replay.")
            self._bursts, self._start_s = _bursts(log), asyncio.get_running_loop().time()
            self._next = next(self._bursts)
        self._is_open = True

    async def read(self) -> bytes:
        if not self._is_open or self._bursts is None:
            raise DeviceFault(f"The replay of {self.path} is not open")
        loop = asyncio.get_running_loop()
        while self._next is None:
            await loop.create_future()
        elapsed_s, burst = self._next
        await asyncio.sleep(self._start_s + elapsed_s - loop.time())
        self._next = next(self._bursts, None)
        return burst

    def write(self, data: bytes) -> int:
        return len(data)

    def close(self) -> None:
        self._is_open = False


def _bursts(log: bytes) -> Iterator[tuple[float, bytes]]:
    """The log cut wherever its time moves on, each piece with the seconds since the first."""
    start, elapsed_s, latest_s = 0, 0.0, None
    for found in _TIME.finditer(log):
        of_day_s = int(found[1]) * 3600 + int(found[2]) * 60 + float(found[3])
        step_s = 0.0 if latest_s is None else (of_day_s - latest_s) % DAY_S
        if step_s > DAY_S - 2:  # some receivers stamp one kind of sentence a little behind the others
            continue
        latest_s = of_day_s
        if step_s:
            yield elapsed_s, log[start : found.start()]
            start = found.start()
            elapsed_s += step_s if step_s <= LONGEST_PAUSE_S else 1.0
    yield elapsed_s, log[start:]
