"""Where the unit is, and so where the sun is."""

import math

from skyseam.base.fix import Fix
from skyseam.base.sun import sun_position
from skyseam.device.config.schema import Site
from skyseam.device.daemon.timekeeper import Timekeeper

FRESH_S = 5.0


class Whereabouts:
    def __init__(self, site: Site, time: Timekeeper, moves: bool) -> None:
        self._time, self._moves = time, moves
        self._place = None if site.latitude_deg is None else (site.latitude_deg, site.longitude_deg or 0.0)
        self._placed_s = -math.inf

    def hear(self, fix: Fix, arrived_s: float) -> None:
        self._place, self._placed_s = (fix.lat, fix.lon), arrived_s

    def position(self) -> tuple[float, float] | None:
        """A station stays where it was last known to be; a vehicle does not."""
        return None if self._moves and self._time.monotonic_s() - self._placed_s >= FRESH_S else self._place

    def sun_elevation_deg(self, ago_s: float = 0.0) -> float | None:
        """None unless both the time and the place are known."""
        time = self._time
        return float(sun_position(time.utc_s() - ago_s, *self._place)[1]) if time.is_known and self._place else None
