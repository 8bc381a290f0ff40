"""The straight legs of a flight, and its gaps."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from skyseam.base.arrays import Array, known_median, wrap_deg
from skyseam.services.bearing.plane import azimuth_of, towards
from skyseam.services.bearing.rows import Bearings

TURN_DEG = 10.0  # a larger change of course from one reach before to one reach after is a turn
REACH_S_PER_MPS, REACHES_S = 0.2, (2.0, 10.0)  # a drone turns in a fraction of an aeroplane's time
SHORTEST_LEG_REACHES = 3
LEAST_STRAIGHTNESS = 0.99  # the distance made good over the distance flown


@dataclass(frozen=True)
class Leg:
    start_utc_s: float
    end_utc_s: float
    course_deg: float
    heading_deg: float
    length_m: float


@dataclass(frozen=True)
class Gap:
    start_utc_s: float
    end_utc_s: float


def find_gaps(bearings: Bearings) -> list[Gap]:
    utc_s = bearings.utc_s
    return [Gap(float(utc_s[one.stop - 1]), float(utc_s[other.start])) for one, other in pairwise(bearings.stretches())]


def find_legs(bearings: Bearings) -> list[Leg]:
    speed_mps = known_median(bearings.speed_mps[np.isfinite(bearings.course_deg)])
    reach_s = float(np.clip(np.round(REACH_S_PER_MPS * np.nan_to_num(speed_mps)), *REACHES_S))
    return [leg for rows in bearings.stretches() for leg in _legs(bearings[rows], reach_s)]


def _legs(bearings: Bearings, reach_s: float) -> list[Leg]:
    utc_s, course_deg = bearings.utc_s, bearings.course_deg
    before, after = (np.searchsorted(utc_s[:-1], utc_s + way * reach_s) for way in (-1, 1))
    straight = (abs(wrap_deg(course_deg[after] - course_deg[before])) < TURN_DEG) & np.isfinite(course_deg)
    legs = []
    for start, stop in np.flatnonzero(np.diff(straight, prepend=False, append=False)).reshape(-1, 2):
        if (duration_s := utc_s[stop - 1] - utc_s[start]) < SHORTEST_LEG_REACHES * reach_s:
            continue
        rows = bearings[start:stop]
        course, heading = _mean_direction(rows.course_deg), _mean_direction(rows.heading_deg)
        if abs(course) >= LEAST_STRAIGHTNESS:
            length_m = rows.speed_mps.mean() * duration_s
            legs.append(
                Leg(*map(float, (utc_s[start], utc_s[stop - 1], azimuth_of(course), azimuth_of(heading), length_m)))
            )
    return legs


def _mean_direction(azimuths_deg: Array) -> complex:
    return complex(towards(azimuths_deg).mean())
