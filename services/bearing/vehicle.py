"""What carries the receivers, told from how it moves. It decides what the motion says of the heading.

An aircraft points into the air that it moves through, a ground vehicle points where it goes, and a multicopter may
point anywhere. A car that is faster northwards moves just as a slow aeroplane in a south wind does, so only what the
others cannot do counts as a sign, and the answer may be "unknown".
"""

import math
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from skyseam.base.arrays import Array
from skyseam.services.bearing.plane import cartesian_m

AUTO, AIRCRAFT, MULTICOPTER, GROUND = VEHICLES = ("auto", "aircraft", "multicopter", "ground")
UNKNOWN = "unknown"
STEP_S = 3  # between the samples that are looked at
FLYING_MPS = 20.0  # faster than any aeroplane taxis
FLYING_SHARE = 0.4  # of the fastest steady ground speed, which a tailwind raises well above the stall
TAXI_MPS = 12.0
MULTICOPTER_MPS, MULTICOPTER_RANGE_M = 24.0, 5000.0  # beyond a survey multicopter
MOTORWAY_MPS, FASTEST_CAR_MPS = 45.0, 70.0


@dataclass(frozen=True)
class Vehicle:
    kind: str = AUTO
    flying_mps: float | None = None  # slower than this through the air, an aircraft is on the ground
    presumed: str = UNKNOWN  # what AUTO becomes if the motion shows nothing

    def settled(self, signs: "Signs", has_wind: bool = False) -> "Vehicle":
        """With a kind and a flying speed. A user who gives a wind or a flying speed means an aircraft."""
        kind = self.kind
        if kind == AUTO and self.flying_mps:
            kind = AIRCRAFT if math.isfinite(self.flying_mps) else GROUND
        elif kind == AUTO:
            kind = signs.kind() or (AIRCRAFT if has_wind else self.presumed)
        has_flown = signs.cruise_mps > TAXI_MPS or signs.soars
        own_mps = min(FLYING_SHARE * signs.cruise_mps, FLYING_MPS) if has_flown else FLYING_MPS
        return Vehicle(kind, self.flying_mps or own_mps)


def given_vehicle(config: Mapping[str, Any], kind: str | None = None, flying_mps: float | None = None) -> Vehicle:
    """Flags come first, then the config's [flight] section and its mode."""
    flight, mode = config.get("flight", {}), config.get("mode")
    if mode == "route" and not kind and not flying_mps:
        return Vehicle(GROUND)
    if not kind and not flying_mps:
        kind, flying_mps = flight.get("vehicle"), flight.get("flying_speed_mps")
    return Vehicle(kind or AUTO, flying_mps, AIRCRAFT if mode == "flight" else UNKNOWN)


class _Recurring:
    """Something that must happen twice, well apart, to count. Seeing one time again changes nothing."""

    def __init__(self) -> None:
        self._first_s, self._last_s = math.inf, -math.inf

    def add(self, utc_s: Array) -> None:
        self._first_s, self._last_s = utc_s.min(initial=self._first_s), utc_s.max(initial=self._last_s)

    def __bool__(self) -> bool:
        return bool(self._last_s - self._first_s > 120)


class Signs:
    """What the vehicle has been seen to do. Stretches may overlap."""

    def __init__(self) -> None:
        self.cruise_mps = 0.0  # the fastest steady ground speed
        self.soars = False  # it climbs as no road does, or circles on and on
        self._turns_at_speed = self._rises_on_the_spot = self._roams = False
        self._stops, self._turns_back = _Recurring(), _Recurring()
        self._origin_m: Array | None = None

    @property
    def is_conclusive(self) -> bool:
        """Whether nothing more can change the kind or the flying speed."""
        return self._turns_at_speed and FLYING_SHARE * self.cruise_mps >= FLYING_MPS

    def kind(self) -> str | None:
        roams = self._roams or self.cruise_mps > MULTICOPTER_MPS
        if self._turns_at_speed or self.cruise_mps > FASTEST_CAR_MPS or (self.soars and roams):
            return AIRCRAFT
        if self._stops and roams:
            return GROUND
        if self._rises_on_the_spot and not roams:
            return MULTICOPTER
        if not self._stops and (self.soars or self._turns_back or self.cruise_mps > MOTORWAY_MPS):
            return AIRCRAFT
        return None

    def see(self, utc_s: Array, lat: Array, lon: Array, alt_m: Array, velocity: Array, fix_step_s: float = 1.0) -> None:
        """Samples that are STEP_S apart, except in gaps. The velocity is 0 while standing."""
        if len(utc_s) < 3:
            return
        points_m = cartesian_m(lat, lon)
        self._origin_m = points_m[0] if self._origin_m is None else self._origin_m
        range_m = np.linalg.norm(points_m - self._origin_m, axis=1)
        self._roams |= bool((range_m[velocity != 0] > MULTICOPTER_RANGE_M).any())

        unbroken = np.where(abs(np.diff(utc_s) - STEP_S) < 1, 1, np.nan)
        speed = abs(velocity[1:]) * unbroken
        steady = _throughout(abs(np.diff(abs(velocity))) * unbroken < 1, 6)
        self.cruise_mps = float(speed[steady].max(initial=self.cruise_mps))

        turn_deg = np.angle(velocity[1:] * velocity[:-1].conj(), deg=True)
        turned_deg = abs(_summed(turn_deg, 60))
        self._turns_at_speed |= bool((_throughout(speed > 33, 60) & (turned_deg > 120)).any())
        self._turns_back.add(utc_s[1:][_throughout(speed > 10, 60) & (turned_deg > 170)])
        circles = _throughout(speed > 0, 90) & (abs(_summed(turn_deg, 90)) > 700) & (_summed(speed, 90) > 7 * 30)
        was_under_way = _summed(speed > 2, 90) > 3
        self._stops.add(utc_s[1:][(speed < 1) & was_under_way & (_summed(speed[::-1] > 2, 90)[::-1] > 3)])

        climb = np.diff(alt_m) / STEP_S * unbroken
        rise = _summed(climb, 60) / 20
        is_steep = (rise > 3) | ((rise > 1.5) & (rise > 0.15 * _summed(speed, 60) / 20))
        self.soars |= bool((circles | (is_steep & _throughout((climb > 0) & (climb < 30) & (speed > 5), 60))).any())
        if fix_step_s <= STEP_S:  # between sparser fixes, one jump of the altitude would pass for a climb
            self._rises_on_the_spot |= bool(_throughout((climb > np.maximum(speed, 0.8)) & (climb < 8), 12).any())


def _summed(values: Array, seconds: int) -> Array:
    """Over the samples of the last so many seconds, with 0 for NaN."""
    return np.convolve(np.nan_to_num(values * 1.0), np.ones(seconds // STEP_S))[: len(values)]


def _throughout(holds: Array, seconds: int) -> Array:
    return np.asarray(_summed(holds, seconds) == seconds // STEP_S)


class LiveSigns(Signs):
    def __init__(self) -> None:
        super().__init__()
        self._recent: deque[tuple[float, float, float, float, complex]] = deque(maxlen=180 // STEP_S)

    def add(self, utc_s: float, lat: float, lon: float, alt_m: float | None, velocity: complex) -> None:
        if not self._recent or abs(utc_s - self._recent[-1][0]) > STEP_S - 0.01:
            self._recent.append((utc_s, lat, lon, math.nan if alt_m is None else alt_m, velocity))
            times_s, lats, lons, alts_m, velocities = map(np.array, zip(*self._recent, strict=True))
            self.see(times_s, lats, lons, alts_m, velocities)
