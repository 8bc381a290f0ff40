"""A blocking reading of a device that may hang."""

import asyncio
from collections.abc import Callable
from typing import Generic

from skyseam.drivers.protocols import Result

TIMEOUT_S = 10.0


class Probe(Generic[Result]):
    """A call that hangs is waited for again and not repeated, so it never holds more than one thread."""

    def __init__(self, call: Callable[[], Result]) -> None:
        self._call = call
        self._pending: asyncio.Future[Result] | None = None

    async def read(self) -> Result:
        """Raises `TimeoutError`, or what the call does."""
        if self._pending is None or self._pending.done():
            self._pending = asyncio.get_running_loop().run_in_executor(None, self._call)
        async with asyncio.timeout(TIMEOUT_S):
            return await asyncio.shield(self._pending)
