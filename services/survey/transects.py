"""What is to be surveyed, on a plane: straight legs, or areas to lay them over."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

import cv2
import numpy as np

from skyseam.base.arrays import Array
from skyseam.base.errors import InputError
from skyseam.services.bearing import Plane, azimuth_of, cartesian_m, geodetic_deg, towards
from skyseam.services.survey.drawing import Drawing, Line
from skyseam.services.survey.read import read_drawing

MAX_LEGS = 2000
MAX_LINES = 5 * MAX_LEGS  # a narrow area may be flown along its length, though not across it
MAX_RADIUS_M = 1_500_000
MAX_ALTITUDE_M = 30_000
# A line is one leg while it strays from straight by less than this share of its extent, and these limits.
STRAIGHT_SHARE, STRAIGHT_M = 0.002, (0.2, 100.0)
CORNER_DEG = 30.0


@dataclass(frozen=True, eq=False)
class Legs:
    """In the order of flight."""

    ends: Array  # each leg's start and end, as metres north + i east
    line: Array  # its index in the survey's `lines`; -1 if it was laid over an area
    flipped: Array  # whether it is flown from that line's end to its start

    @classmethod
    def of(cls, ends: Array, line: Array | None = None) -> "Legs":
        return cls(ends, np.full(len(ends), -1) if line is None else line, np.zeros(len(ends), bool))

    def __len__(self) -> int:
        return len(self.ends)

    def __getitem__(self, rows: Array | slice) -> "Legs":
        return Legs(self.ends[rows], self.line[rows], self.flipped[rows])

    def flip(self, which: Array) -> "Legs":
        return Legs(np.where(which[:, None], self.ends[:, ::-1], self.ends), self.line, self.flipped ^ which)

    def backwards(self) -> "Legs":
        return self[::-1].flip(np.ones(len(self), bool))


@dataclass(frozen=True, eq=False)
class Survey:
    """Points are complex numbers on `plane`, about the centre at `lat` and `lon`."""

    lat: float
    lon: float
    plane: Plane
    legs: Legs  # none for areas
    lines: list[Line]  # the straight piece that each leg stands for, with all of its points
    areas: list[list[Array]]  # each is an outline and its holes
    drawing: Drawing

    @property
    def rings(self) -> list[Array]:
        return [ring for area in self.areas for ring in area]

    @property
    def long_axis_deg(self) -> float:
        """Of the smallest rectangle around the areas: the orientation that needs the fewest turns."""
        corners = cv2.boxPoints(cv2.minAreaRect(_pairs(np.concatenate(self.rings)))) @ [1, 1j]
        return round(float(azimuth_of(max(np.diff(corners[:3]), key=abs))), 2) % 180

    def transects(self, orientation_deg: float, spacing_m: float) -> Legs:
        """Parallel lines over each area, in the order of a lawnmower pattern."""
        turn = towards(orientation_deg)
        return Legs.of(turn * np.concatenate([_mown([ring / turn for ring in area], spacing_m) for area in self.areas]))


def _mown(rings: list[Array], spacing_m: float) -> Array:
    """Lines along the real axis, enough that no point is over half the spacing across from one."""
    starts, ends = np.concatenate(rings), np.concatenate([np.roll(ring, -1) for ring in rings])
    count = max(math.ceil(np.ptp(starts.imag) / spacing_m - 0.01), 1)
    if count > MAX_LINES:
        raise InputError(f"{count} lines would cross the area. Widen --spacing-m, or split the area")
    middle = (starts.imag.min() + starts.imag.max()) / 2
    legs = []
    for line, across in enumerate(middle + spacing_m * (np.arange(count) - (count - 1) / 2)):
        crossed = (starts.imag <= across) != (ends.imag <= across)
        start, edge = starts[crossed], (ends - starts)[crossed]
        along = np.sort(start.real + edge.real * (across - start.imag) / edge.imag)[:: (-1) ** line]
        legs.append(along.reshape(-1, 2) + 1j * across)
    found = np.concatenate(legs)
    return np.asarray(found[abs(found[:, 1] - found[:, 0]) > STRAIGHT_M[0]])


def read_survey(path: Path, read_as: str | None = None, crs: str | None = None, layer: str | None = None) -> Survey:
    """Lines if the file has any, else its areas. `read_as` may say "lines", "pairs" or "area" instead."""
    drawing = read_drawing(path, crs, layer)
    lines, areas = _chosen(path, drawing, read_as)
    if not (shapes := lines or [ring for area in areas for ring in area]):
        raise InputError(f"{path}: it has no line and no polygon")
    lon, lat, alt_m = np.concatenate([shape.points for shape in shapes]).T
    if not ((np.abs(lat) <= 90) & (np.abs(lon) <= 360)).all():
        raise InputError(f"{path}: its positions are not degrees of WGS 84. Say what they are, as in --crs EPSG:32620")
    if (abs(alt_m) > MAX_ALTITUDE_M).any():
        raise InputError(f"{path}: it has an altitude of {np.nanmax(abs(alt_m)):g} m")
    centre_lat, centre_lon = map(float, geodetic_deg(cartesian_m(lat, lon).mean(axis=0)))
    plane = Plane.about(centre_lat, centre_lon)
    if np.abs(plane.project(lat, lon)[0]).max() > MAX_RADIUS_M:
        raise InputError(f"{path}: it reaches over {MAX_RADIUS_M // 1000} km from its centre. Plan a part at a time")

    def projected(line: Line) -> Array:
        return np.asarray(plane.project(line.points[:, 1], line.points[:, 0])[0])

    pieces: list[Line] = []
    for number, line in enumerate(lines, 1):
        if not (straight := list(_straight_pieces(line, projected(line)))):
            raise InputError(f"{path}: its line {line.name or number} has no length")
        if len(pieces := pieces + straight) > MAX_LEGS:
            raise InputError(f"{path}: over the limit of {MAX_LEGS} legs. Plan a part at a time")
    ends = np.array([projected(piece)[[0, -1]] for piece in pieces]).reshape(-1, 2)
    rings = [[projected(ring) for ring in area] for area in areas]
    return Survey(centre_lat, centre_lon, plane, Legs.of(ends, np.arange(len(ends))), _named(pieces), rings, drawing)


def _chosen(path: Path, drawing: Drawing, read_as: str | None) -> tuple[list[Line], list[list[Line]]]:
    if read_as == "area":
        return [], drawing.areas or [[line] for line in drawing.lines]
    lines = drawing.lines or ([ring for area in drawing.areas for ring in area] if read_as else [])
    if read_as == "pairs":
        try:
            return [pair for line in lines for pair in line.in_pairs()], []
        except ValueError as error:
            raise InputError(f"{path}: {error}") from None
    if not read_as and any(len(line.point_names) > 2 and len(line.points) % 2 == 0 for line in lines):
        drawing.notes.append("All of the route is surveyed. If its points are ends of transects: --read-as pairs.")
    if lines and drawing.areas and not read_as:
        drawing.notes.append("The file has both lines and areas, and the lines are used. See --read-as.")
    return lines, [] if lines else drawing.areas


def _pairs(points: Array) -> Array:
    return np.column_stack([points.real, points.imag]).astype(np.float32)


def _straight_pieces(line: Line, points: Array) -> Iterator[Line]:
    """The line is first cut at its sharp corners, since simplifying it would lose a leg that runs beside another."""
    rows = np.flatnonzero(np.diff(points, prepend=np.inf) != 0)
    points = points[rows] - points[0]
    steps = np.diff(points)
    stray_m = float(np.clip(STRAIGHT_SHARE * abs(points).max(), *STRAIGHT_M))
    turn_deg = abs(np.angle(steps[1:] / steps[:-1], deg=True))
    is_deliberate = np.maximum(abs(steps[1:]), abs(steps[:-1])) > 10 * stray_m  # not a receiver's noise
    sharp = np.flatnonzero((turn_deg > 90) | ((turn_deg > CORNER_DEG) & is_deliberate)) + 1
    corners = [0]
    for first, last in pairwise([0, *sharp.tolist(), len(points) - 1]):
        part = _pairs(points[first : last + 1])
        if len(part) > 2:
            kept = cv2.approxPolyDP(part, stray_m, closed=False)[1:-1, 0]
            corners += sorted(first + int((part == corner).all(axis=1).argmax()) for corner in kept)
        corners.append(last)
    for start, end in pairwise(corners):
        if abs(points[end] - points[start]) > stray_m / 10:
            names = [line.point_names[rows[at]] for at in (start, end)] if line.point_names else [""]
            name = "-".join(names) if all(names) and (not line.name or len(corners) > 3) else line.name
            yield replace(line, points=line.points[rows[start : end + 1]], name=name, point_names=())


def _named(pieces: list[Line]) -> list[Line]:
    """Pieces that share a name are numbered: 17/1, 17/2."""
    counts, seen = Counter(piece.name for piece in pieces), Counter[str]()
    named = []
    for piece in pieces:
        seen[piece.name] += 1
        is_shared = piece.name and counts[piece.name] > 1
        named.append(replace(piece, name=f"{piece.name}/{seen[piece.name]}") if is_shared else piece)
    return named
