"""What every reader takes and gives, and the repairs that several formats need."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, time

import numpy as np

from skyseam.drivers.arrays import Array, direction
from skyseam.drivers.nmea import KNOT_MPS
from skyseam.services.files.times import NO_HINTS, TimeHints
from skyseam.services.tracks.track import Track

DAY_S = 86_400.0
EARTH_RADIUS_M = 6_371_000.0
SPEED_UNITS_MPS = {"m/s": 1.0, "km/h": 1 / 3.6, "knots": KNOT_MPS, "mph": 0.44704}
UNIT_TOLERANCE = 0.06  # knots and mph, the closest two, are 15% apart
MOVING_MPS = 1.0
LONGEST_CHORD_S = 15.0  # beyond this, a straight line between fixes is much shorter than the path


@dataclass(frozen=True)
class Choices:
    """What the user says where a file does not."""

    times: TimeHints = NO_HINTS
    day: date | None = None  # on which a log with no dates begins
    columns: Mapping[str, str] = field(default_factory=dict)  # a CSV's own heading for each name


@dataclass(frozen=True)
class Log:
    track: Track
    format: str
    skipped: int  # records that gave no fix: damaged, repeated, or without a time or a position
    notes: tuple[str, ...] = ()

    @classmethod
    def of(cls, track: Track, format: str, records: int, notes: tuple[str, ...] = ()) -> "Log":
        """Keeps the first fix at each time. Where times were cut to the second or minute, only that one is true."""
        first = track[np.diff(track.utc_s, prepend=-np.inf) > 0]
        if repeats := len(track) - len(first):
            notes += (f"{repeats} fixes have the time of an earlier one, and are left out",)
        return cls(first, format, records - len(first), notes)


def midnight_s(day: date) -> float:
    return datetime.combine(day, time(), UTC).timestamp()


def past_midnights(time_of_day_s: Array) -> Array:
    """Times of day in the order recorded, counted on from the first day's midnight."""
    return np.asarray(np.unwrap(time_of_day_s, period=DAY_S))


def distances_m(track: Track) -> Array:
    """From each fix to the next, on a sphere."""
    chords = np.linalg.norm(np.diff(direction(track.lon, track.lat), axis=0), axis=1)
    return np.asarray(2 * EARTH_RADIUS_M * np.arcsin(np.minimum(chords / 2, 1)))


def speed_in_mps(track: Track) -> tuple[Array, tuple[str, ...]]:
    """For speeds logged in an unstated unit: the unit that the positions bear out, else no speeds. Also a note."""
    if np.isnan(track.speed_mps).all():
        return track.speed_mps, ()
    steps_s = np.diff(track.utc_s)
    moved_m = distances_m(track)
    logged = (track.speed_mps[1:] + track.speed_mps[:-1]) / 2
    usable = (steps_s > 0) & (steps_s <= LONGEST_CHORD_S) & (moved_m > MOVING_MPS * steps_s) & (logged > 0)
    if usable.any():
        ratios = moved_m[usable] / (steps_s * logged)[usable]
        ratio = np.median(ratios[logged[usable] >= np.median(logged[usable])])  # noise matters least at speed
        for name, unit_mps in SPEED_UNITS_MPS.items():
            if abs(ratio / unit_mps - 1) < UNIT_TOLERANCE:
                return track.speed_mps * unit_mps, (f"Speeds name no unit. The positions show that it is {name}",)
    return np.full(len(track), np.nan), ("Speeds name no unit and the positions bear none out, so they are left out",)
