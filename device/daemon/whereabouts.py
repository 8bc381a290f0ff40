"""Where the unit is, from the sources that agree, and so where the sun is."""

import math
from dataclasses import replace
from typing import TypeAlias

from skyseam.base.fix import Fix
from skyseam.base.sun import sun_position
from skyseam.device.config.schema import Site
from skyseam.device.daemon.timekeeper import Timekeeper
from skyseam.device.daemon.witnesses import BOTH_WEIGHT, EARLIER, RECEIVER_WEIGHTS, Claim, Ruling, weigh

Position: TypeAlias = tuple[float, float]
Place: TypeAlias = Claim[Position]

FRESH_S = 5.0
EARTH_RADIUS_M = 6_371_000.0
MULTIPATH_M = 2000.0  # a receiver indoors can be this far out, and work
SAME_SUN_M = 100_000.0  # the sun is within a degree; and a typed site may be only roughly right
FASTEST_MPS = 350.0
SITE_WEIGHT, EARLIER_WEIGHT = 2.0, 4.5


class Whereabouts:
    def __init__(self, site: Site, time: Timekeeper, moves: bool) -> None:
        self._time, self._moves = time, moves
        self._claims: dict[str, Place] = {}  # by witness
        self._origin = ""  # the receiver whose claim EARLIER remembers
        if site.latitude_deg is not None:
            self._claims["site"] = Claim("site", (site.latitude_deg, site.longitude_deg or 0.0), SITE_WEIGHT, -math.inf)
        self.ruling: Ruling[Position] = weigh(self._claims.values(), self._agree)

    @property
    def is_known(self) -> bool:
        """Well enough to skip a slot by."""
        return self._trusted() is not None

    def hear(self, role: str, fix: Fix, arrived_s: float) -> None:
        claim, before = Claim(role, (fix.lat, fix.lon), RECEIVER_WEIGHTS[role], arrived_s), self._claims.get(role)
        if before and self._agree(before, claim):
            before.value, before.heard_s = claim.value, arrived_s
            if not self.ruling.dissent:
                return
        else:
            if before and role in self.ruling.camp and EARLIER not in self.ruling.camp:
                weight = BOTH_WEIGHT if len(self._receivers(self.ruling.camp)) == 2 else EARLIER_WEIGHT
                self._claims[EARLIER], self._origin = replace(before, witness=EARLIER, weight=weight), role
            self._claims[role] = claim
        if self._moves:
            self._claims.pop("site", None)
        self.weigh()

    def weigh(self) -> None:
        """Anew, which also finds a receiver that has crept away."""
        if earlier := self._claims.get(EARLIER):
            agreeing = [each for each in self._receivers(self._claims) if self._agree(each, earlier)]
            if any(each.witness == self._origin for each in agreeing):
                del self._claims[EARLIER]  # it is back
            elif agreeing and agreeing[0].heard_s > earlier.heard_s:  # the steady receiver carries the memory along
                earlier.value, earlier.heard_s = agreeing[0].value, agreeing[0].heard_s
        self.ruling = weigh(self._claims.values(), self._agree)
        if forgotten := [name for name in self.ruling.forgotten(self._time.monotonic_s()) if name != "site"]:
            self._claims = {name: claim for name, claim in self._claims.items() if name not in forgotten}
            self.ruling = weigh(self._claims.values(), self._agree)

    def is_overruled(self, role: str) -> bool:
        """Its fixes are then of no use. A lone receiver may have been wrong before its jump, so it never is."""
        return role in self.ruling.dissent and (self.ruling.is_sure or bool(self._receivers(self.ruling.camp)))

    def errors_m(self) -> dict[str, float]:
        """How far from the kept place each dissenting witness is."""
        kept = self._kept()
        return {name: _apart_m(claim.value, kept.value) for name, claim in self.ruling.dissent.items()} if kept else {}

    def position(self) -> Position | None:
        """A station stays where it was last known to be; a vehicle does not."""
        kept = self._trusted()
        return None if not kept or (self._moves and not self._is_fresh(kept)) else kept.value

    def sun_elevation_deg(self, ago_s: float = 0.0) -> float | None:
        """None unless both the time and the place are beyond doubt."""
        time, kept = self._time, self._trusted()
        return float(sun_position(time.utc_s() - ago_s, *kept.value)[1]) if time.is_known and kept else None

    def _trusted(self) -> Place | None:
        return self._kept() if self.ruling.is_sure or max(self.errors_m().values()) < SAME_SUN_M else None

    def _kept(self) -> Place | None:
        """The outside receiver's, or else the newest."""
        camp = self.ruling.camp
        if (outside := camp.get("outside")) and self._is_fresh(outside):
            return outside
        return max(camp.values(), key=lambda claim: claim.heard_s, default=None)

    def _is_fresh(self, claim: Place) -> bool:
        return self._time.monotonic_s() - claim.heard_s < FRESH_S

    def _receivers(self, claims: dict[str, Place]) -> list[Place]:
        return [claims[role] for role in RECEIVER_WEIGHTS if role in claims]

    def _agree(self, one: Place, other: Place) -> bool:
        """Even a station may be carried about, but its memory of a jump must not fade."""
        witnesses = (one.witness, other.witness)
        reach_m = SAME_SUN_M if "site" in witnesses else MULTIPATH_M
        if "site" not in witnesses and (self._moves or EARLIER not in witnesses):
            reach_m += FASTEST_MPS * abs(one.heard_s - other.heard_s)
        return _apart_m(one.value, other.value) <= reach_m


def _apart_m(one: Position, other: Position) -> float:
    """By the haversine formula."""
    lat, other_lat, east = math.radians(one[0]), math.radians(other[0]), math.radians(other[1] - one[1])
    haversine = math.sin((other_lat - lat) / 2) ** 2 + math.cos(lat) * math.cos(other_lat) * math.sin(east / 2) ** 2
    return 2 * EARTH_RADIUS_M * math.asin(min(math.sqrt(haversine), 1.0))
