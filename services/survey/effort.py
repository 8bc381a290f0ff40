"""Which transect the aircraft was on at each moment: one of the plan's, or else a straight leg of its own track."""

from dataclasses import dataclass

import numpy as np

from skyseam.base.arrays import Array, known_median, wrap_deg
from skyseam.services.bearing import Bearings, Plane, find_legs, towards
from skyseam.services.survey.gis import load_shapely
from skyseam.services.survey.transects import Survey

CORRIDOR_S = 5.0  # of flight: how far to either side of a transect still counts, unless the user says
ALONG_DEG = 30.0  # a course further than this from the line only crosses it
SETTLED_DEG = 10.0  # a straight leg begins and ends where the course is this near to its own, and the wings to level
OFF = -1


@dataclass(frozen=True, eq=False)
class Transects:
    names: Array
    ends: Array  # on the plane
    plane: Plane
    corridor_m: float = np.nan
    spans_s: Array | None = None  # of legs found in the track, which are told apart by time

    @classmethod
    def planned(cls, survey: Survey, plane: Plane, track: Bearings, corridor_m: float | None) -> "Transects":
        names = [line.name or f"L{number}" for number, line in enumerate(survey.lines, 1)]
        ends = plane.project(*survey.plane.locate(survey.legs.ends))[0]
        speed_mps = np.nan_to_num(known_median(track.speed_mps[np.isfinite(track.course_deg)]))
        return cls(np.array(names, object), ends, plane, corridor_m or CORRIDOR_S * max(speed_mps, 2.0))

    @classmethod
    def found(cls, plane: Plane, track: Bearings) -> "Transects":
        spans_s: list[tuple[float, float]] = []
        for leg in find_legs(track):
            first, last = np.searchsorted(track.utc_s, [leg.start_utc_s, leg.end_utc_s])
            strays = ~(abs(wrap_deg(track.course_deg - leg.course_deg)) < SETTLED_DEG) | (
                abs(track.bank_deg) > SETTLED_DEG / 2
            )
            before, after = np.flatnonzero(strays[:first]), last + 1 + np.flatnonzero(strays[last + 1 :])
            start_s, end_s = track.utc_s[[before.max(initial=-1) + 1, after.min(initial=len(track)) - 1]]
            if spans_s and start_s <= spans_s[-1][1]:  # a wobble, or a slight bend, had cut one leg in two
                start_s = spans_s.pop()[0]
            spans_s.append((start_s, end_s))
        spans = np.array(spans_s).reshape(-1, 2)
        ends = track.at(spans.ravel())
        names = np.array([f"L{number}" for number in range(1, len(spans) + 1)], object)
        return cls(names, plane.project(ends.lat, ends.lon)[0].reshape(-1, 2), plane, spans_s=spans)

    def __len__(self) -> int:
        return len(self.names)

    def names_of(self, indices: Array) -> Array:
        return np.append(self.names, "")[indices]

    def lines(self) -> Array:
        return np.asarray(load_shapely().linestrings(np.stack([self.ends.real, self.ends.imag], axis=-1)))

    def along(self, indices: Array, positions: Array) -> Array:
        """From 0 at each transect's start to 1 at its end, and across it in the imaginary part."""
        return np.asarray((positions - self.ends[indices, 0]) / np.diff(self.ends)[indices, 0])

    def at(self, rows: Bearings) -> Array:
        """The transect that each row is on, or OFF: the nearest that it is abeam of and flying along, either way."""
        if self.spans_s is not None:
            index = np.searchsorted(self.spans_s[:, 0], rows.utc_s, side="right") - 1
            return np.where(rows.utc_s <= np.append(self.spans_s[:, 1], -np.inf)[index], index, OFF)
        shapely, placed = load_shapely(), np.flatnonzero(np.isfinite(rows.lat))
        positions, north = self.plane.project(rows.lat[placed], rows.lon[placed])
        points = shapely.points(positions.real, positions.imag)
        row, index = shapely.STRtree(self.lines()).query(points, "dwithin", self.corridor_m * abs(north))
        along, moves = self.along(index, positions[row]), np.diff(self.ends)[index, 0]
        off_deg = abs(np.angle((towards(rows.course_deg[placed[row]]) * north[row] * moves.conj()) ** 2, deg=True)) / 2
        near = np.flatnonzero((along.real >= 0) & (along.real <= 1) & ~(off_deg > ALONG_DEG))
        near = near[np.argsort(abs(along.imag * moves)[near], kind="stable")]
        near = near[np.unique(row[near], return_index=True)[1]]
        found = np.full(len(rows), OFF)
        found[placed[row[near]]] = index[near]
        return found


def passes(track: Bearings, on: Array) -> list[tuple[int, slice]]:
    """Each unbroken run of rows on one transect, with that transect."""
    breaks = {rows.start for rows in track.stretches()} | set((np.flatnonzero(np.diff(on)) + 1).tolist())
    starts = sorted(breaks)
    runs = map(slice, starts, [*starts[1:], len(track)])
    return [(int(on[rows.start]), rows) for rows in runs if on[rows.start] != OFF and rows.stop - rows.start > 1]
