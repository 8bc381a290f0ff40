"""The bearings log as arrays, with the columns of the live `Bearing` message."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from skyseam.base.arrays import Array, wrap_deg
from skyseam.services.tracks import Series

MEASURED, COURSE = "receiver", "course"  # sources of a heading
GIVEN_WIND, FORECAST_WIND, LEARNT_WIND = "given wind", "forecast wind", "learnt wind"
RECEIVERS = ("", "outside", "inside", "outside+inside")  # by a bit for each role
MAX_STEP_S = 5.5  # rows that are further apart have a gap between them
TEXT_COLUMNS = ("heading_source", "receivers")
_DIRECTIONS = ("course_deg", "heading_deg", "wind_from_deg", "lon")


@dataclass(frozen=True, eq=False)
class Bearings(Series):
    """The columns of `Bearing`, and the logged attitude, in time order, with NaN for unknown numbers."""

    course_sigma_deg: Array
    heading_deg: Array
    heading_sigma_deg: Array
    heading_source: Array
    wind_mps: Array
    wind_from_deg: Array
    turn_rate_deg_s: Array
    bank_deg: Array
    offset_s: Array
    receivers: Array
    pitch_deg: Array  # as logged, nose up
    roll_deg: Array  # as logged, right wing down

    @classmethod
    def of(cls, columns: Mapping[str, Any]) -> "Bearings":
        """From columns by name, of which those left out are unknown."""
        length = len(columns["utc_s"])
        return cls(*(_column(name, columns.get(name), length) for name in COLUMNS))

    def stretches(self) -> list[slice]:
        """The runs of rows between gaps."""
        starts = np.flatnonzero(np.diff(self.utc_s, prepend=-np.inf) > MAX_STEP_S).tolist()
        return list(map(slice, starts, [*starts[1:], len(self)]))

    def at(self, utc_s: Array) -> "Bearings":
        """A row for each time, in the order given. Outside the log and in its gaps, all but the time is unknown."""
        utc_s = np.asarray(utc_s, float)
        if not len(self):
            return Bearings.of({"utc_s": utc_s})
        before = np.searchsorted(self.utc_s, utc_s, side="right") - 1
        after = np.searchsorted(self.utc_s, utc_s, side="left")
        known = (before >= 0) & (after < len(self))
        before, after = np.where(known, before, 0), np.where(known, after, 0)
        step_s = self.utc_s[after] - self.utc_s[before]
        known &= step_s <= MAX_STEP_S
        share = np.where(known, (utc_s - self.utc_s[before]) / np.where(step_s > 0, step_s, 1), np.nan)
        nearest = np.where(share > 0.5, after, before)
        columns = {name: np.where(known, getattr(self, name)[nearest], "") for name in TEXT_COLUMNS}
        for name in set(COLUMNS[1:]) - set(TEXT_COLUMNS):
            values = getattr(self, name)
            change = values[after] - values[before]
            if name in _DIRECTIONS:
                between = values[before] + share * wrap_deg(change)
                columns[name] = wrap_deg(between) if name == "lon" else between % 360
            else:
                columns[name] = values[before] + share * change
        columns["heading_source"][np.isnan(columns["heading_deg"])] = ""
        return Bearings.of(columns | {"utc_s": utc_s})


COLUMNS = tuple(column.name for column in fields(Bearings))


def _column(name: str, values: Any, length: int) -> Array:
    if name in TEXT_COLUMNS:
        return np.full(length, "", object) if values is None else np.asarray(values, object)
    return np.full(length, np.nan) if values is None else np.asarray(values, float)
