"""One camera as the daemon sees it: opened when needed, restarted after a fault, never waited on for long."""

import asyncio
from collections.abc import Sequence
from typing import Any

from skyseam.base.errors import DeviceFault, describe
from skyseam.device.daemon.camera_process import Host
from skyseam.device.daemon.context import Context
from skyseam.device.daemon.supervisor import Backoff
from skyseam.drivers.protocols import SensorInfo

OPEN_S = 30.0  # a Pi takes several seconds just to import picamera2
CALL_S = 15.0
FRAMES_A_STEP = 6  # at worst, with lag and resubmitted steps


def bracket_timeout_s(exposures_s: Sequence[float]) -> float:
    return CALL_S + FRAMES_A_STEP * len(exposures_s) * max(exposures_s)


class CameraService:
    def __init__(self, context: Context, name: str, host: Host) -> None:
        self.name = name
        self.sensor: SensorInfo | None = None  # None while it is closed
        self._context, self._host = context, host
        self._turn, self._backoff = asyncio.Lock(), Backoff()
        self._retry_at_s = -float("inf")
        self._settings: dict[str, Any] = {}
        self._unsent: set[str] = set()

    def set(self, method: str, value: Any) -> None:
        """A call that the worker gets before the next one, and again after each restart."""
        if method not in self._settings or self._settings[method] is not value:
            self._settings[method] = value
            self._unsent.add(method)

    async def ready(self) -> bool:
        try:
            await self.call(None)
        except DeviceFault:
            return False
        return True

    async def call(self, method: str | None, *arguments: Any, timeout_s: float = CALL_S) -> Any:
        """Raises only `DeviceFault`, which has been recorded. A camera that had been working gets a second try."""
        async with self._turn:
            events, time = self._context.events, self._context.time
            if self.sensor is None and time.monotonic_s() < self._retry_at_s and self.name in events.open:
                raise DeviceFault(events.open[self.name].message, events.open[self.name].remedy)
            tries = 1 if self.sensor is None or self.name in events.open else 2
            while True:
                try:
                    return await self._attempt(method, arguments, timeout_s)
                except asyncio.CancelledError:
                    self.sensor = None
                    raise
                except Exception as error:
                    events.failure(self.name, error)
                    await self._close()
                    if not (tries := tries - 1):
                        self._retry_at_s = time.monotonic_s() + self._backoff.failed()
                        raise error if isinstance(error, DeviceFault) else DeviceFault(describe(error)) from None

    async def test(self, exposures_s: Sequence[float]) -> dict[str, Any]:
        return dict(await self.call("test", exposures_s, timeout_s=bracket_timeout_s(exposures_s)))

    async def restart(self) -> None:
        await self.close()
        self._retry_at_s = -float("inf")
        await self.call(None)

    async def close(self) -> None:
        async with self._turn:
            await self._close()

    async def _attempt(self, method: str | None, arguments: tuple[Any, ...], timeout_s: float) -> Any:
        if self.sensor is None:
            self.sensor = await self._host.call("open", timeout_s=OPEN_S)
            self._unsent = set(self._settings)
        if method is None:
            return None
        while self._unsent:
            setting = self._unsent.pop()
            await self._host.call(setting, self._settings[setting], timeout_s=CALL_S)
        result = await self._host.call(method, *arguments, timeout_s=timeout_s)
        self._backoff.worked()
        self._context.events.clear(self.name)
        return result

    async def _close(self) -> None:
        self.sensor = None
        await self._host.stop()
