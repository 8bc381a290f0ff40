"""A camera as the daemon sees it: opened when needed, restarted after a fault, never waited on for long."""

import asyncio
import math
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Generic

from skyseam.base.devices import SensorInfo
from skyseam.base.errors import DeviceFault, InputError, SkyseamError, describe
from skyseam.base.messages import Steering
from skyseam.device.config.schema import SkyCamera
from skyseam.device.daemon.context import Context
from skyseam.device.daemon.inputs import viewfinder
from skyseam.device.daemon.inputs.camera_process import Host, InlineHost, ProcessHost, Worker
from skyseam.device.daemon.inputs.camera_workers import CameraWorker, Shot, SkyWorker, TrailWorker
from skyseam.device.daemon.messages import Look, OpenCamera, Shoot
from skyseam.device.daemon.supervisor import Backoff
from skyseam.device.requests import BracketTest, CheckCamera, GetLiveFrame, GetRawFrames, LiveFrame, RawFrame, Restart
from skyseam.device.state import CameraState, NextSlot
from skyseam.drivers.protocols import Result

OPEN_S = 30.0  # a Pi takes several seconds just to import picamera2
CALL_S = 15.0
FRAMES_A_STEP = 6  # at worst, with lag and resubmitted steps
MOST_RAW_FRAMES = 4  # in one answer
SLOT_MARGIN_S = 1.0
NO_ENCODER = "Run `make install` again with a network"


def cameras(context: Context) -> None:
    for name, camera in context.devices.cameras.items():
        if isinstance(settings := context.config.cameras[name], SkyCamera):
            SkyCameraPart(context, name, SkyWorker(camera, context.devices.clock, name, settings.mono))
        else:
            from skyseam.services.trail import View

            view = View(settings.hfov_deg, settings.depression_deg, settings.height_m)
            encoder = None if name in context.devices.simulated else _scene_encoder(context)
            ForwardCameraPart(context, name, TrailWorker(camera, context.devices.clock, view, encoder))


def _scene_encoder(context: Context) -> Path | None:
    """The daemon never downloads it."""
    from skyseam.services.scene import find_encoder

    try:
        return find_encoder(download=False)
    except SkyseamError as error:
        context.events.hold("scene", f"steering is unchecked, as there is no scene encoder: {error}", NO_ENCODER)
        return None


class CameraPart(Generic[Worker]):
    def __init__(self, context: Context, name: str, worker: Worker) -> None:
        self._context, self._name = context, name
        self._host: Host[Worker] = ProcessHost(worker) if context.devices.isolates_cameras else InlineHost(worker)
        self._exposures_s = [milliseconds / 1e3 for milliseconds in context.mode.cameras[name]]
        self._bracket_s = CALL_S + FRAMES_A_STEP * len(self._exposures_s) * max(self._exposures_s)
        self._lock, self._backoff = asyncio.Lock(), Backoff()
        self._visitor = asyncio.Lock()
        self._retry_at_s = -math.inf
        self._set_sensor(None)
        context.bus.answer(OpenCamera, self._open, name)
        context.bus.answer(CheckCamera, self._check, name)
        context.bus.answer(Restart, self._restart, name)
        context.supervisor.closers.append(self._close)

    async def _open(self, request: OpenCamera) -> None:
        with suppress(DeviceFault):
            await self._once_open(lambda: asyncio.sleep(0), proves_it_works=False)

    async def _check(self, request: CheckCamera) -> BracketTest:
        return await self._once_open(lambda: self._host.call(self._bracket_s, CameraWorker.test, self._exposures_s))

    async def _restart(self, request: Restart) -> None:
        self._context.events.note("console", f"restarted {self._name}")
        await self._close()
        self._retry_at_s = -math.inf
        await self._check(CheckCamera(self._name))  # only a bracket shows that it is cured, and clears its fault

    async def _once_open(self, work: Callable[[], Awaitable[Result]], proves_it_works: bool = True) -> Result:
        """Raises only `DeviceFault`, which has been recorded. A camera that had been working gets a second try."""
        async with self._lock:
            events, time = self._context.events, self._context.time
            fault = events.open.get(self._name)
            if fault and self._sensor is None and time.monotonic_s() < self._retry_at_s:
                raise DeviceFault(fault.message, fault.remedy)
            tries = 1 if fault or self._sensor is None else 2
            while True:
                try:
                    if self._sensor is None:
                        self._set_sensor(await self._host.call(OPEN_S, CameraWorker.open))
                    result = await work()
                    break
                except asyncio.CancelledError:
                    self._set_sensor(None)
                    raise
                except Exception as error:
                    events.failure(self._name, error)
                    self._set_sensor(None)
                    await self._host.stop()
                    if not (tries := tries - 1):
                        self._retry_at_s = time.monotonic_s() + self._backoff.failed()
                        raise error if isinstance(error, DeviceFault) else DeviceFault(describe(error)) from None
            if proves_it_works:
                self._backoff.worked()
                events.clear(self._name)
            return result

    @asynccontextmanager
    async def _between_slots(self, exposures_s: list[float]) -> AsyncIterator[None]:
        """A turn at the camera for somebody outside: one at a time, and not close to a slot."""
        context = self._context
        if not all(0 < each <= max(self._exposures_s) for each in exposures_s) or len(exposures_s) > MOST_RAW_FRAMES:
            raise InputError(f"ask for up to {MOST_RAW_FRAMES} exposures, none longer than the bracket's longest")
        async with self._visitor:
            if (slot := context.bus.latest(NextSlot)) and (interval_s := context.mode.interval_s):
                needed_s = min(SLOT_MARGIN_S + FRAMES_A_STEP * sum(exposures_s), interval_s / 2)
                after_s = min(SLOT_MARGIN_S, interval_s / 10)  # by when the capture has taken the camera
                if (wait_s := (slot.utc_s + after_s - context.time.utc_s()) % interval_s) < needed_s + after_s:
                    await asyncio.sleep(wait_s)
            yield

    def _open_sensor(self) -> SensorInfo:
        assert self._sensor is not None
        return self._sensor

    async def _close(self) -> None:
        async with self._lock:
            self._set_sensor(None)
            await self._host.stop()

    def _set_sensor(self, sensor: SensorInfo | None) -> None:
        self._sensor = sensor
        self._sent_calibration: object = None  # a worker that has just started holds none
        self._context.bus.publish(CameraState(self._name, sensor))


class SkyCameraPart(CameraPart[SkyWorker]):
    def __init__(self, context: Context, name: str, worker: SkyWorker) -> None:
        super().__init__(context, name, worker)
        context.bus.answer(Shoot, self._shoot, name)
        context.bus.answer(GetLiveFrame, self._live_frame, name)
        context.bus.answer(GetRawFrames, self._raw_frames, name)
        self._live_exposure_s = sorted(self._exposures_s)[len(self._exposures_s) // 2]

    async def _live_frame(self, request: GetLiveFrame) -> LiveFrame:
        exposure_s, clock = request.exposure_s or self._live_exposure_s, self._context.devices.clock

        def take() -> Awaitable[tuple[LiveFrame, float]]:
            return self._host.call(self._bracket_s, viewfinder.sky, self._open_sensor(), clock, exposure_s, request)

        async with self._between_slots([exposure_s]):
            frame, fitting_s = await self._once_open(take, proves_it_works=False)
        fitting = [each for each in self._exposures_s if each <= fitting_s]
        self._live_exposure_s = max(fitting, default=min(self._exposures_s))
        return frame

    async def _raw_frames(self, request: GetRawFrames) -> list[RawFrame]:
        def take() -> Awaitable[list[RawFrame]]:
            clock = self._context.devices.clock
            return self._host.call(self._bracket_s, viewfinder.raw_frames, self._open_sensor(), clock, request)

        async with self._between_slots(request.exposures_s):
            return await self._once_open(take, proves_it_works=False)

    async def _shoot(self, request: Shoot) -> Shot:
        async def shoot() -> Shot:
            if self._sent_calibration is not request.calibration:  # it is large, so it crosses only once
                await self._host.call(CALL_S, SkyWorker.use, request.calibration)
                self._sent_calibration = request.calibration
            return await self._host.call(self._bracket_s, SkyWorker.shoot, self._exposures_s, request.keep_raw)

        return await self._once_open(shoot)


class ForwardCameraPart(CameraPart[TrailWorker]):
    def __init__(self, context: Context, name: str, worker: TrailWorker) -> None:
        super().__init__(context, name, worker)
        context.bus.answer(Look, self._look, name)
        context.bus.answer(GetLiveFrame, self._live_frame, name)

    async def _live_frame(self, request: GetLiveFrame) -> LiveFrame:
        async with self._between_slots([]):
            return await self._once_open(
                lambda: self._host.call(CALL_S, viewfinder.forward, self._open_sensor(), request), proves_it_works=False
            )

    async def _look(self, request: Look) -> Steering:
        return await self._once_open(lambda: self._host.call(CALL_S, TrailWorker.look))
