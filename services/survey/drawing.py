"""What a file of transects holds, whatever its format: named lines and areas in WGS 84."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import TYPE_CHECKING, Literal

import numpy as np

from skyseam.base.arrays import Array
from skyseam.services.files import folded

if TYPE_CHECKING:
    from skyseam.services.survey.missions import Item, Mission

Above = Literal["sea", "home", "terrain"]

# What tells the points of one transect apart: 7A and 7B, "7 start" and "7 end", 7N and 7S; or 7.1N and 7.2N.
_POINT_MARKERS = (
    re.compile(r"[ _.-]?(?:start|begin|end|finish|stop|[AB])$|(?<=\d)[ _.-]?[NSEW]$", re.I),
    re.compile(r"(?<=\d)[._-]\d+(?=\D*$)"),
)


@dataclass(frozen=True, eq=False)
class Line:
    points: Array  # rows of longitude, latitude and altitude, which may be NaN
    name: str = ""
    above: Above = "sea"  # what the altitudes are measured from
    point_names: Sequence[str] = ()
    camera_on: "Item | None" = None  # the mission command that starts its photos

    @property
    def is_closed(self) -> bool:
        return len(self.points) > 3 and bool((self.points[0, :2] == self.points[-1, :2]).all())

    def in_pairs(self) -> list["Line"]:
        if len(self.points) % 2:
            raise ValueError("waypoints are read in pairs, as the ends of transects, and their number is odd")
        return [
            Line(self.points[first : first + 2], self.name, self.above, self.point_names[first : first + 2])
            for first in range(0, len(self.points), 2)
        ]


@dataclass
class Drawing:
    lines: list[Line] = field(default_factory=list)
    areas: list[list[Line]] = field(default_factory=list)  # each is an outline and its holes
    spacing_m: float | None = None  # if the file says
    mission: "Mission | None" = None
    notes: list[str] = field(default_factory=list)

    def note_unit(self, altitude_field: str) -> None:
        note = f"The altitudes in '{altitude_field}' are taken as metres. For feet, name it alt_ft."
        if not altitude_field.endswith(("_m", "metres", "meters", "ft", "feet")) and note not in self.notes:
            self.notes.append(note)

    def add_waypoints(self, route: Line, in_pairs: bool = False) -> None:
        """As the transects that their names show. Failing that they are pairs, or one line."""
        if not len(route.points):
            return
        if transects := _named_transects(route):
            self.lines += transects
            if left_out := len(route.points) - sum(len(each.points) for each in transects):
                self.notes.append(f"{left_out} waypoints at the ends of the route belong to no transect, by name.")
        else:
            self.lines += route.in_pairs() if in_pairs else [route]


def with_altitudes(coordinates: Sequence[Sequence[float]], alt_m: float = np.nan) -> Array:
    """Programs that have no altitude write zeros, so those give way to `alt_m`."""
    points = np.array([(*point[:3], 0.0)[:3] for point in coordinates], float).reshape(-1, 3)
    if not np.nan_to_num(points[:, 2]).any():
        points[:, 2] = alt_m
    return points


def runs_of(route: Line, names: Sequence[str]) -> Iterator[Line]:
    """A line for each run of points with the same name, in any letter case."""
    start = 0
    for _, run in groupby(names, folded):
        rows = slice(start, start := start + len(list(run)))
        yield Line(route.points[rows], names[rows.start], route.above, route.point_names[rows])


def _named_transects(route: Line) -> list[Line]:
    """A lone point at either end, such as the airfield, is allowed."""
    if not route.point_names or not all(route.point_names):
        return []
    for marker in _POINT_MARKERS:
        runs = list(runs_of(route, [marker.sub("", name, count=1) for name in route.point_names]))
        inner = runs[len(runs[0].points) == 1 : len(runs) - (len(runs[-1].points) == 1)]
        is_marked = all(len(set(run.point_names)) == len(run.points) > 1 for run in inner)
        if inner and is_marked and (len(inner) > 1 or len(runs) == 1):
            return inner
    return []
