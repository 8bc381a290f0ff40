"""Route mode: captures one after another, each looked up among the places seen before, and the trail ahead."""

import asyncio
from contextlib import suppress
from functools import partial
from typing import Any

from skyseam.base.errors import DeviceFault
from skyseam.device.daemon.cameras import CameraService
from skyseam.device.daemon.captures import Captured, Capturer
from skyseam.device.daemon.context import Context
from skyseam.device.daemon.navigation import FRESH_S, Navigation
from skyseam.device.daemon.recorder import DISK_ERRORS
from skyseam.device.daemon.schedule import CAPTURE_S, Pause
from skyseam.services.places.place_map import PlaceMap
from skyseam.services.places.route import RouteRecogniser
from skyseam.services.store.reader import DataFolder

IDLE_S = 1.0


class Route:
    def __init__(self, context: Context, capturer: Capturer, navigation: Navigation, pause: Pause) -> None:
        self._context, self._capturer, self._navigation, self._pause = context, capturer, navigation, pause
        self._given_map: PlaceMap | None = None
        if path := context.config.route.map:
            self._given_map = context.load("route.map", partial(PlaceMap.load, path))
        self._recogniser: RouteRecogniser | None = None
        self._latest: dict[str, tuple[float, dict[str, Any]]] = {}

    async def capture_and_recognise(self) -> None:
        context = self._context
        while True:
            context.supervisor.expect("scheduler", CAPTURE_S)
            context.events.clear("scheduler")
            next_s = context.time.monotonic_s() + context.config.route.interval_s
            try:
                if not self._pause.left_s():
                    await self._recognise(await self._capturer.capture("route"))
            except DeviceFault:  # the cameras have recorded it
                await asyncio.sleep(IDLE_S)
            await asyncio.sleep(next_s - context.time.monotonic_s())

    async def reopen_cameras(self) -> None:
        """Beside the captures: starting a failed camera takes seconds, for which the other must not wait."""
        while True:
            await self._capturer.retest()
            self._context.events.clear("reopening")
            await asyncio.sleep(IDLE_S)

    async def follow_trail(self, camera: CameraService) -> None:
        context = self._context
        while True:
            next_s = context.time.monotonic_s() + context.config.cameras.forward.interval_s
            try:
                trail = await camera.call("look")
            except DeviceFault:
                await asyncio.sleep(IDLE_S)
                continue
            bearing = self._navigation.bearing
            self._record("trail", trail.pop("monotonic_s"), **trail, course_deg=bearing and bearing.course_deg)
            context.events.clear("trail")
            await asyncio.sleep(next_s - context.time.monotonic_s())

    def state(self) -> dict[str, Any]:
        now_s = self._context.time.monotonic_s()
        fresh = {table: values for table, (at_s, values) in self._latest.items() if now_s - at_s < FRESH_S}
        return {"places": len(self._recogniser.map) if self._recogniser else 0, **fresh}

    async def _recognise(self, captured: Captured) -> None:
        if captured.panorama is None or captured.skyline is None:
            return
        heading_deg, skyline = captured.heading_deg, captured.skyline
        try:
            self._context.supervisor.expect("places", CAPTURE_S)
            self._recogniser = self._recogniser or await self._restore()
            seen = (captured.panorama, skyline.elevation_deg, skyline.confidence, captured.monotonic_s, captured.name)
            sighting = await asyncio.to_thread(self._recogniser.observe, *seen, heading_deg)
        except Exception as error:  # captures go on without it
            self._context.events.failure("places", error)
            return
        finally:
            self._context.supervisor.rest("places")
        self._context.events.clear("places")
        kept = ("place", "score", "accepted", "rotation_deg", "rotation_confidence", "record")
        lat, lon = captured.position or (None, None)
        self._record(
            "revisits",
            captured.monotonic_s,
            **{name: getattr(sighting, name) for name in kept},
            name=captured.name,
            compass_heading_deg=sighting.heading_deg,
            gps_heading_deg=heading_deg,
            lat=lat,
            lon=lon,
        )

    async def _restore(self) -> RouteRecogniser:
        def from_folder() -> RouteRecogniser:
            with DataFolder(self._context.recorder.folder) as folder:
                return RouteRecogniser.restored(folder.place_records(), self._given_map)

        with suppress(*DISK_ERRORS):
            return await self._context.recorder.read(from_folder)
        return RouteRecogniser.restored((), self._given_map)

    def _record(self, table: str, monotonic_s: float, **values: Any) -> None:
        self._context.record(table, monotonic_s, **values)
        self._latest[table] = monotonic_s, {name: value for name, value in values.items() if name != "record"}
