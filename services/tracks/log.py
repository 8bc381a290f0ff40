"""What every reader takes and gives, and the repairs that several formats need."""

import codecs
from collections.abc import Generator, Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, date, datetime, time
from functools import partial
from pathlib import Path

import numpy as np

from skyseam.base.arrays import Array, azimuth_deg, direction, wrap_deg
from skyseam.base.units import DAY_S, KNOT_MPS
from skyseam.services.files import NO_HINTS, TimeHints, encoding_of
from skyseam.services.tracks.track import Track

CHUNK_BYTES = 1 << 18
SNIFFED_BYTES = 1 << 12
GPS_EPOCH_S = 315_964_800
PLAUSIBLE_UTC_S = 6e9  # two centuries either side of 1970; some programs write the year 1 for "no time"
EARTH_RADIUS_M = 6_371_000.0
SPEED_UNITS_MPS = {"m/s": 1.0, "km/h": 1 / 3.6, "knots": KNOT_MPS, "mph": 0.44704}
UNIT_TOLERANCE = 0.06  # knots and mph, the closest two, are 15% apart
MOVING_MPS = 1.0
LONGEST_CHORD_S = 15.0  # beyond this, a straight line between fixes is much shorter than the path
MOST_COURSE_BIAS_DEG = 2.0


@dataclass(frozen=True)
class Choices:
    """The user's options for what a file leaves out."""

    times: TimeHints = NO_HINTS
    day: date | None = None  # on which a log with no dates begins
    columns: Mapping[str, str] = field(default_factory=dict)  # a CSV's own heading for each name
    zero_utc_s: float | None = None  # from which a CSV's elapsed times count


@dataclass(frozen=True)
class Log:
    track: Track
    format: str
    skipped: int  # records that gave no fix: damaged, repeated, or without a time or a position
    notes: tuple[str, ...] = ()

    @classmethod
    def of(cls, track: Track, format: str, records: int, notes: tuple[str, ...] = ()) -> "Log":
        """Keeps the first fix at each time. Where times were cut to the second or minute, only that one is true."""
        track = track[abs(track.utc_s) < PLAUSIBLE_UTC_S]
        first = track[np.diff(track.utc_s, prepend=-np.inf) > 0]
        if repeats := len(track) - len(first):
            notes += (f"{repeats} fixes have the time of an earlier one, and are left out",)
        # Phones write -1 for a speed or a course that they do not know.
        speed_mps = np.where(first.speed_mps < 0, np.nan, first.speed_mps)
        course_deg = np.where(first.course_deg == -1, np.nan, first.course_deg % 360)
        return cls(replace(first, speed_mps=speed_mps, course_deg=course_deg), format, records - len(first), notes)


def ascii_chunks(path: Path) -> Generator[bytes, None, None]:
    """The bytes of a log that was written in ASCII, though an editor or a shell may have saved it again as UTF-16."""
    with path.open("rb") as file:
        encoding = encoding_of(file.read(SNIFFED_BYTES))
        file.seek(0)
        chunks = iter(partial(file.read, CHUNK_BYTES), b"")
        yield from map(str.encode, codecs.iterdecode(chunks, encoding, "replace")) if "16" in encoding else chunks


def midnight_s(day: date) -> float:
    return datetime.combine(day, time(), UTC).timestamp()


def past_midnights(time_of_day_s: Array) -> Array:
    """Times of day in the order recorded, counted on from the first day's midnight."""
    return np.asarray(np.unwrap(time_of_day_s, period=DAY_S))


def distances_m(track: Track) -> Array:
    """From each fix to the next, on a sphere."""
    chords = np.linalg.norm(np.diff(direction(track.lon, track.lat), axis=0), axis=1)
    return np.asarray(2 * EARTH_RADIUS_M * np.arcsin(np.minimum(chords / 2, 1)))


def settle_speed_unit(track: Track, presumed: str | None = None) -> tuple[Track, tuple[str, ...]]:
    """Convert speeds from the unit that matches the positions, else from `presumed`, else drop them. Adds a note."""
    if np.isnan(track.speed_mps).all():
        return track, ()
    unit = _unit_shown(track) or presumed
    track = replace(track, speed_mps=track.speed_mps * (SPEED_UNITS_MPS[unit] if unit else np.nan))
    if unit is None:
        return track, ("Speeds name no unit and the positions bear none out, so they are left out",)
    return track, () if unit == presumed else (f"The positions show that speeds are in {unit}",)


def check_course(log: Log) -> Log:
    """Leaves out a course that the positions contradict on straight stretches, as a magnetic one does."""
    track = log.track
    steps_s, turned_deg = np.diff(track.utc_s), wrap_deg(np.diff(track.course_deg))
    straight = (abs(turned_deg) < 1) & (steps_s <= LONGEST_CHORD_S) & (distances_m(track) > 10)
    if straight.sum() < 15:
        return log
    east_deg = wrap_deg(np.diff(track.lon)) * np.cos(np.radians(track.lat[1:]))
    errors_deg = wrap_deg(track.course_deg[1:] - azimuth_deg(east_deg, np.diff(track.lat)))[straight]
    bias_deg = np.median(errors_deg)
    if abs(bias_deg) < MOST_COURSE_BIAS_DEG + 4 * np.median(abs(errors_deg - bias_deg)) / np.sqrt(straight.sum()):
        return log
    note = f"The course is {bias_deg:+.0f} degrees from the way that the positions go, and is left out. Is it magnetic?"
    return replace(log, track=replace(track, course_deg=np.full(len(track), np.nan)), notes=(*log.notes, note))


def _unit_shown(track: Track) -> str | None:
    steps_s, moved_m = np.diff(track.utc_s), distances_m(track)
    logged = (track.speed_mps[1:] + track.speed_mps[:-1]) / 2
    usable = (steps_s > 0) & (steps_s <= LONGEST_CHORD_S) & (moved_m > MOVING_MPS * steps_s) & (logged > 0)
    if not usable.any():
        return None
    usable &= logged >= np.median(logged[usable])  # noise in the positions matters least at speed
    ratio = np.median(moved_m[usable] / (steps_s * logged)[usable])
    return next((name for name, mps in SPEED_UNITS_MPS.items() if abs(ratio / mps - 1) < UNIT_TOLERANCE), None)
