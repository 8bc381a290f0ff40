"""Looking each view up among the places seen before."""

import asyncio
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

from skyseam.base.messages import Revisit
from skyseam.device.daemon.context import Context
from skyseam.device.daemon.messages import View
from skyseam.device.daemon.work.schedule import CAPTURE_S
from skyseam.device.state import MapSize
from skyseam.services.recording import DataFolder
from skyseam.services.store import DISK_ERRORS

if TYPE_CHECKING:
    from skyseam.services.places import RouteRecogniser

WAITING_VIEWS = 2


class Places:
    def __init__(self, context: Context) -> None:
        from skyseam.services.places import PlaceMap

        self._context, path = context, context.config.route.map
        self._given_map = context.load("route.map", partial(PlaceMap.load, path)) if path else None
        self._recogniser: RouteRecogniser | None = None
        self._views = context.bus.inbox(View, WAITING_VIEWS)
        context.bus.publish(MapSize(0))
        context.supervisor.start("places", self._run)

    async def _run(self) -> None:
        while True:
            for view in await self._views.take():
                self._context.supervisor.expect("places", CAPTURE_S)
                await self._recognise(view)
                self._context.supervisor.rest("places")
                self._context.events.clear("places")

    async def _recognise(self, view: View) -> None:
        context, capture, skyline = self._context, view.capture, view.skyline
        name = f"{context.run.token}-{capture.number}"  # unique in the data folder
        self._recogniser = self._recogniser or await self._restore()
        seen = (view.panorama, skyline.elevation_deg, skyline.confidence, capture.monotonic_s, name, view.heading_deg)
        found = await asyncio.to_thread(self._recogniser.observe, *seen)
        match = (found.place, found.score, found.accepted, found.rotation_deg, found.rotation_confidence)
        revisit = Revisit(name, *match, found.heading_deg, view.heading_deg, capture.lat, capture.lon, found.record)
        context.publish(revisit, capture.monotonic_s)
        context.bus.publish(MapSize(len(self._recogniser.map)))

    async def _restore(self) -> "RouteRecogniser":
        from skyseam.services.places import RouteRecogniser

        def from_folder() -> RouteRecogniser:
            with DataFolder(self._context.config.storage.data) as folder:
                return RouteRecogniser.restored(folder.place_records(), self._given_map)

        with suppress(*DISK_ERRORS):
            return await self._context.devices.disk.perform(from_folder)
        return RouteRecogniser.restored((), self._given_map)
