"""One receiver's fixes, as arrays."""

from collections.abc import Iterable
from dataclasses import dataclass, fields, replace
from itertools import islice
from operator import attrgetter
from typing import Any

import numpy as np

from skyseam.base.arrays import Array, wrap_deg
from skyseam.drivers.nmea import Decoder, Fix
from skyseam.services.tracks.series import Series

FIXES_AT_ONCE = 10_000
HEADING_SIGMA_DEG = 1.0  # HDT and THS give none of their own


@dataclass(frozen=True, eq=False)
class Track(Series):
    """Float arrays of one length, NaN where unknown, in time order. Every position is real.

    A time can occur twice, as when a receiver sets its clock back on learning the leap seconds.
    """

    heading_deg: Array  # true
    hdop: Array
    satellites: Array
    pitch_deg: Array  # nose up
    roll_deg: Array  # right wing down
    vehicle: str = ""  # "aircraft", "multicopter" or "ground", if the log says
    heading_sigma_deg: float = HEADING_SIGMA_DEG

    @classmethod
    def of(cls, utc_s: Array, lat: Array, lon: Array, **others: Array) -> "Track":
        """Sorts by time, and drops rows that lack a time or a real position, or that repeat the row before."""
        unknown = dict.fromkeys(COLUMNS[3:], np.full(len(utc_s), np.nan))
        given = unknown | others | {"utc_s": utc_s, "lat": lat, "lon": lon}
        arrays: dict[str, Any] = {name: np.asarray(values, float) for name, values in given.items()}
        track = cls(**arrays)
        on_earth = (abs(track.lat) <= 90) & (abs(track.lon) <= 360) & ((track.lat != 0) | (track.lon != 0))
        real = np.flatnonzero(on_earth & np.isfinite(track.utc_s))
        rows = real[np.argsort(track.utc_s[real], kind="stable")]
        changes = [np.diff(values[rows], prepend=np.inf) != 0 for values in (track.utc_s, track.lat, track.lon)]
        track = track[rows[np.any(changes, axis=0)]]
        return replace(track, lon=np.where(abs(track.lon) > 180, wrap_deg(track.lon), track.lon))

    @classmethod
    def decoded(cls, chunks: Iterable[bytes], decoder: Decoder) -> "Track":
        """A whole NMEA log through a new decoder, whose `dated` and `reception` then tell what it found."""

        def fixes() -> Iterable[Fix]:
            for chunk in chunks:
                yield from decoder.feed(chunk)
            yield from decoder.flush()

        rows, blocks = map(attrgetter(*_OF_A_FIX), fixes()), [np.empty((0, len(_OF_A_FIX)))]
        while block := list(islice(rows, FIXES_AT_ONCE)):
            blocks.append(np.array(block, float))
        utc_s, *others = np.concatenate(blocks).T
        return cls.of(decoder.redate(utc_s), **dict(zip(_OF_A_FIX[1:], others, strict=True)))

    @classmethod
    def joined(cls, tracks: Iterable["Track"]) -> "Track":
        pieces = list(tracks)
        return cls.of(**{name: np.concatenate([[], *(getattr(piece, name) for piece in pieces)]) for name in COLUMNS})


def within(utc_s: Array, fixes_s: Array, reach_s: float) -> Array:
    """Which times have a fix this near."""
    return np.searchsorted(fixes_s, utc_s + reach_s, side="right") > np.searchsorted(fixes_s, utc_s - reach_s)


def angles_at(utc_s: Array, logged_s: Array, logged_deg: Array, reach_s: float) -> Array:
    """Interpolated the short way round, within -180..180. NaN where no logged angle is this near."""
    if not (known := np.isfinite(logged_deg)).any():
        return np.full(len(utc_s), np.nan)
    between_deg = np.interp(utc_s, logged_s[known], np.unwrap(logged_deg[known], period=360))
    return np.where(within(utc_s, logged_s[known], reach_s), wrap_deg(between_deg), np.nan)


COLUMNS = tuple(column.name for column in fields(Track) if column.type is Array)
_OF_A_FIX = tuple(name for name in COLUMNS if hasattr(Fix, name))
