"""Looking each view up among the places seen before."""

import asyncio
import math

from skyseam.base.errors import DeviceFault, describe
from skyseam.base.messages import Revisit
from skyseam.device.daemon.context import Context
from skyseam.device.daemon.messages import View
from skyseam.device.daemon.work.handedness import HandednessWatch
from skyseam.device.daemon.work.schedule import CAPTURE_S
from skyseam.device.requests import Flush
from skyseam.device.state import MapSize
from skyseam.services.recording import DataFolder
from skyseam.services.store import DISK_ERRORS, waiting_catalogues

WAITING_VIEWS = 2
JUDGED_VIEWS, MOST_DROPPED_SHARE = 200, 0.25
RETRY_S = 10.0  # between tries at reading the earlier places


class Places:
    def __init__(self, context: Context) -> None:
        from skyseam.services.places import PlaceMap, RouteRecogniser

        self._context, path = context, context.config.route.map
        given = context.load("route.map", lambda: RouteRecogniser.restored((), PlaceMap.load(path))) if path else None
        self._recogniser, self._map_file = given or RouteRecogniser(), path if given else None
        self._restore_at_s = -math.inf  # infinite once the earlier places are on the map
        self._is_restoring = self._has_learnt = False
        self._handedness = HandednessWatch(context.events)
        self._views = context.bus.inbox(View, WAITING_VIEWS)
        self._offered = self._taken = 0  # views, since their share was last judged
        context.bus.subscribe(View, self._count)
        context.bus.publish(MapSize(0))
        context.supervisor.start("places", self._run)

    def _count(self, view: View) -> None:
        self._offered += 1
        if self._offered >= JUDGED_VIEWS:
            dropped, events = 1 - self._taken / self._offered, self._context.events
            if dropped <= MOST_DROPPED_SHARE:
                events.settle("views")
            elif not self._is_restoring and "places" not in events.open:
                cause = f"{dropped:.0%} of the views are not looked up among the places, for lack of time"
                events.hold("views", cause, "Raise route.interval_s, or choose a smaller sensor mode")
            self._offered = self._taken = 0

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
        if context.time.monotonic_s() >= self._restore_at_s:
            await self._restore()
        seen = (view.panorama, skyline.elevation_deg, skyline.confidence, capture.monotonic_s, name, view.heading_deg)
        self._taken, share = self._taken + 1, self._recogniser.share
        found = await asyncio.to_thread(self._recogniser.observe, *seen)
        match = (found.place, found.score, found.accepted, found.rotation_deg, found.rotation_confidence)
        compass_deg = self._handedness.checked(found.heading_deg, found.rotation_deg, view.heading_deg)
        revisit = Revisit(name, *match, compass_deg, view.heading_deg, capture.lat, capture.lon, found.record)
        context.publish(revisit, capture.monotonic_s)
        self._has_learnt |= found.record is not None
        context.bus.publish(MapSize(len(self._recogniser.map), self._recogniser.share))
        if self._recogniser.share < share:
            context.events.note("places", f"the map is full, and now keeps {self._recogniser.share:.1%} of the views")

    async def _restore(self) -> None:
        """Make the map anew from the folder, which by then also holds the places that this run has learnt."""
        from skyseam.services.places import PlaceMap, RouteRecogniser

        context, data = self._context, self._context.config.storage.data

        def from_folder() -> RouteRecogniser:
            if waiting_catalogues(data):
                raise DeviceFault("the catalogue is being rebuilt")
            with DataFolder(data) as folder:
                given = PlaceMap.load(self._map_file) if self._map_file else None  # the one in use has grown
                return RouteRecogniser.restored(folder.place_records(), given)

        self._restore_at_s, self._is_restoring = context.time.monotonic_s() + RETRY_S, True
        try:
            if self._has_learnt and ("disk" in context.events.open or not await context.bus.ask(Flush())):
                return
            self._recogniser = await context.devices.disk.perform(from_folder)
        except DISK_ERRORS as error:
            remedy = "They are recognised again once the disk and the catalogue are sound"
            context.events.hold("map", f"the earlier places cannot be read: {describe(error)}", remedy)
            return
        finally:
            self._is_restoring = False
        self._restore_at_s = math.inf
        context.events.clear("map")
        if skipped := self._recogniser.skipped_records:
            context.events.loss("map", f"{skipped} earlier places are damaged", "They will not be recognised")
