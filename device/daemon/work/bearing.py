"""From both receivers' fixes to the live bearing."""

import asyncio
from contextlib import suppress

from msgspec import structs

from skyseam.device.daemon.context import Context
from skyseam.device.daemon.messages import FixHeard
from skyseam.device.daemon.whereabouts import FRESH_S
from skyseam.device.state import Agreement
from skyseam.services.bearing import LiveBearing, Vehicle, given_vehicle, given_wind

WAITING_FIXES = 2000
TICK_S = 1.0


def bearing_filter(context: Context) -> None:
    fixes = context.bus.inbox(FixHeard, WAITING_FIXES)

    async def run() -> None:
        live = _new_filter(context)
        while True:
            heard = []
            # On the move, rows are due between a slow receiver's fixes too.
            with suppress(TimeoutError):
                async with asyncio.timeout(TICK_S if context.mode.moves else None):
                    heard = await fixes.take()
            context.supervisor.expect("bearing", FRESH_S)
            now_s = context.time.monotonic_s()
            rows = [row for each in heard for row in live.feed(each.role, each.fix, each.arrived_s)]
            for row in rows or live.tick(now_s):
                context.bus.publish(structs.replace(row, monotonic_s=now_s, time_source="gps"))
            context.bus.publish(Agreement(live.offset_s, live.separation_m))
            context.supervisor.rest("bearing")
            context.events.clear("bearing")

    context.supervisor.start("bearing", run)


def _new_filter(context: Context) -> LiveBearing:
    if context.mode.motion == "air":
        flight = context.config.flight.model_dump()
        return LiveBearing(given_wind(flight), vehicle=given_vehicle({"mode": "flight", "flight": flight}))
    return LiveBearing(vehicle=Vehicle("ground"))  # wheels go where they point, whatever the wind
