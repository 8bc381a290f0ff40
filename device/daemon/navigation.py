"""From fixes to the live bearing, and what hangs on that: glare, and NMEA for survey software."""

import asyncio
import math
from collections import deque
from dataclasses import fields
from functools import partial
from typing import Any

from skyseam.base.errors import DeviceFault
from skyseam.base.sun import sun_position
from skyseam.device.daemon.context import Context
from skyseam.device.daemon.supervisor import wait_for
from skyseam.drivers.nmea import Fix
from skyseam.drivers.protocols import Link, Pulses
from skyseam.services.bearing.live import LiveBearing
from skyseam.services.bearing.nmea import bearing_sentences
from skyseam.services.bearing.rows import Bearing
from skyseam.services.bearing.wind import Wind
from skyseam.services.glare.foresee import GRADES, Mount, foresee, glare_ahead
from skyseam.services.store.records import Row, Stamp

WAITING_FIXES = 2000
FRESH_S = 5.0
TICK_S = 1.0


class Navigation:
    def __init__(self, context: Context, pulses: Pulses | None) -> None:
        config, flight = context.config, context.config.flight
        self._context, self._pulses = context, pulses
        self._wind = None
        if flight.wind_speed_mps is not None and flight.wind_from_deg is not None:
            self._wind = Wind(flight.wind_speed_mps, flight.wind_from_deg)
        self._mounts = [Mount(**mount.model_dump()) for mount in config.mounts] if config.mode == "flight" else []
        self._predictor: Any = foresee
        if flight.glare_model and self._mounts:
            from skyseam.services.glare.model import load_predictor

            self._predictor = context.load("flight.glare_model", partial(load_predictor, flight.glare_model)) or foresee
        self._live = self._new_filter()
        self._fixes: deque[tuple[str, Fix, float]] = deque(maxlen=WAITING_FIXES)
        self._has_fixes, self._has_bearing = asyncio.Event(), asyncio.Event()
        self._last: tuple[Bearing, float] | None = None
        self._glare: list[dict[str, Any]] = []
        site = config.site
        self._place = None if site.latitude_deg is None else (site.latitude_deg, site.longitude_deg or 0.0)
        self._placed_s = -math.inf

    @property
    def position(self) -> tuple[float, float] | None:
        """A station stays where it was last known to be; a vehicle does not."""
        is_fresh = self._context.time.monotonic_s() - self._placed_s < FRESH_S
        return self._place if is_fresh or self._context.config.mode == "station" else None

    @property
    def bearing(self) -> Bearing | None:
        """The latest, unless that is stale."""
        return self._last[0] if self._last and self._context.time.monotonic_s() - self._last[1] < FRESH_S else None

    def sun_elevation_deg(self, ago_s: float = 0.0) -> float | None:
        """None unless both the time and the place are known."""
        time = self._context.time
        return float(sun_position(time.utc_s() - ago_s, *self._place)[1]) if time.is_known and self._place else None

    def hear(self, role: str, fix: Fix, arrived_s: float) -> None:
        self._place, self._placed_s = (fix.lat, fix.lon), arrived_s
        self._context.time.hear(role, fix, arrived_s, self._last_pulse_s() if role == "outside" else None)
        self._fixes.append((role, fix, arrived_s))
        self._has_fixes.set()

    async def run(self) -> None:
        context = self._context
        self._live = self._new_filter()
        while True:
            if context.config.mode == "station":  # nobody is waiting for a row from a slow receiver
                await self._has_fixes.wait()
            await wait_for(self._has_fixes, TICK_S)
            context.supervisor.expect("bearing", FRESH_S)
            rows = [row for _ in range(len(self._fixes)) for row in self._live.feed(*self._fixes.popleft())]
            for row in rows or self._live.tick(context.time.monotonic_s()):
                self._publish(row)
            context.supervisor.rest("bearing")
            context.events.clear("bearing")

    async def send(self, link: Link) -> None:
        """A line that is not keeping up gets the newest bearing when it is free, and never half of one."""
        try:
            await link.open(self._context.config.gps.output.baud)
            self._context.events.clear("output")
            unsent = b""
            while True:
                await self._has_bearing.wait()
                self._has_bearing.clear()
                unsent = unsent[link.write(unsent) :] if unsent else b""
                if not unsent and self._last:
                    unsent = bearing_sentences(self._last[0])
                    sent = link.write(unsent)
                    unsent = unsent[sent:] if sent else b""
        finally:
            link.close()

    def state(self) -> dict[str, Any]:
        bearing = self.bearing
        return {
            "bearing": bearing and _plain(bearing),
            "glare": self._glare if bearing else [],
            "offset_s": self._live.offset_s,
            "separation_m": self._live.separation_m,
        }

    def _new_filter(self) -> LiveBearing:
        if self._context.config.mode == "flight":
            return LiveBearing(self._wind)
        return LiveBearing(flying_mps=math.inf)  # wheels go where they point, whatever the wind

    def _last_pulse_s(self) -> float | None:
        try:
            pulse_s = self._pulses.last_pulse_s() if self._pulses else None
        except DeviceFault as fault:
            self._context.events.hold("pps", fault.cause, fault.remedy)
            return None
        self._context.events.clear("pps")
        return pulse_s

    def _publish(self, row: Bearing) -> None:
        now_s = self._context.time.monotonic_s()
        values = _plain(row)
        stamp = Stamp(now_s, values.pop("utc_s"), "gps")
        self._context.recorder.add(Row("bearings", stamp, values))
        self._last = row, now_s
        self._has_bearing.set()
        try:
            self._glare = self._foresee_glare(row)
            self._context.events.clear("glare")
        except Exception as error:  # restarting would lose the filter's wind and clock offset
            self._glare = []
            self._context.events.failure("glare", error)
        for glare in self._glare:
            self._context.recorder.add(Row("glare", stamp, glare))

    def _foresee_glare(self, row: Bearing) -> list[dict[str, Any]]:
        if not self._mounts or row.heading_deg is None:
            return []
        known = {name: math.nan if value is None else value for name, value in _plain(row).items()}
        aircraft = known["utc_s"], known["lat"], known["lon"], known["heading_deg"]
        air = known["wind_mps"], known["wind_from_deg"], self._context.config.flight.cloud_cover
        glare = glare_ahead(*aircraft, self._mounts, known["bank_deg"], *air, predictor=self._predictor)
        graded = zip(self._mounts, glare.level.tolist(), glare.grade.tolist(), strict=True)
        return [
            {"camera": mount.name, "level": level, "glare": grade} for mount, level, grade in graded if grade in GRADES
        ]


def _plain(row: Bearing) -> dict[str, Any]:
    return {field.name: getattr(row, field.name) for field in fields(row)}
