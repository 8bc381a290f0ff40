"""What is to be surveyed: transect lines, or an area to lay them over, from GeoJSON or GPX."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from skyseam.base.arrays import Array
from skyseam.base.errors import InputError
from skyseam.services.bearing import Plane, azimuth_of, cartesian_m, geodetic_deg, towards
from skyseam.services.files import GpxFile, check_file_size, open_text

MAX_BYTES = 20 * 2**20
MAX_LEGS = 500
MAX_LINES = 20 * MAX_LEGS  # a narrow area may be flown along its length, though not across it
MAX_RADIUS_M = 1_500_000
STRAIGHT_M = 100.0  # a line that strays no further from straight is one leg, and nothing shorter is a leg


@dataclass(frozen=True, eq=False)
class Survey:
    """Points are complex numbers on `plane`: metres north + i east of the centre."""

    lat: float
    lon: float
    plane: Plane
    legs: Array  # start and end of each; empty for an area
    rings: list[Array]  # an area's outlines and holes

    @property
    def long_axis_deg(self) -> float:
        """Of the smallest rectangle around the area: the orientation that needs the fewest turns."""
        corners = cv2.boxPoints(cv2.minAreaRect(_pairs(np.concatenate(self.rings)))) @ [1, 1j]
        return round(float(azimuth_of(max(np.diff(corners[:3]), key=abs))), 1) % 180

    def transects(self, orientation_deg: float, spacing_m: float) -> Array:
        """Parallel lines clipped to the area, in the order of a lawnmower pattern. They stop once over MAX_LEGS."""
        turn = towards(orientation_deg)
        starts = np.concatenate(self.rings) / turn  # along the lines + i across them
        ends = np.concatenate([np.roll(ring, -1) for ring in self.rings]) / turn
        count = max(round(np.ptp(starts.imag) / spacing_m), 1)
        if count > MAX_LINES:
            raise InputError(f"{count} lines would cross the area. Widen --spacing-m, or split the area")
        middle = (starts.imag.min() + starts.imag.max()) / 2
        legs: list[Array] = []
        for line, across in enumerate(middle + spacing_m * (np.arange(count) - (count - 1) / 2)):
            crossed = (starts.imag <= across) != (ends.imag <= across)
            start, edge = starts[crossed], (ends - starts)[crossed]
            along = np.sort(start.real + edge.real * (across - start.imag) / edge.imag)[:: (-1) ** line]
            legs += [(pair + 1j * across) * turn for pair in along.reshape(-1, 2) if np.ptp(pair) >= STRAIGHT_M]
            if len(legs) > MAX_LEGS:
                break
        return np.array(legs).reshape(-1, 2)


def read_survey(path: Path) -> Survey:
    """Lines if the file has any, else its polygons. A closed GPX route or track is a polygon."""
    check_file_size(path, MAX_BYTES)
    with open_text(path) as file:
        text = file.read().strip()
    try:
        found = _gpx_shapes(path) if text.startswith("<") else _geojson_shapes(json.loads(text))
        shapes = [(is_ring, np.array([point[:2] for point in points], float)) for is_ring, points in found if points]
        shapes = [shape for shape in shapes if not shape[0]] or shapes
        if not shapes:
            raise ValueError("it has no line and no polygon")
        lon, lat = np.concatenate([points for _, points in shapes]).T
    except InputError:
        raise
    except (ValueError, LookupError, TypeError, RecursionError) as error:
        reason = f"a member {error} is missing" if isinstance(error, KeyError) else str(error)[:200]
        raise InputError(f"{path}: not GeoJSON or GPX with lines or an area ({reason})") from error
    if not ((np.abs(lat) <= 90) & (np.abs(lon) <= 360)).all():
        raise InputError(f"{path}: positions must be longitude and latitude in degrees. Export it as WGS 84")

    centre = tuple(map(float, geodetic_deg(cartesian_m(lat, lon).mean(axis=0))))
    plane = Plane.about(*centre)
    paths = [plane.project(points[:, 1], points[:, 0])[0] for _, points in shapes]
    if max(np.abs(points).max() for points in paths) > MAX_RADIUS_M:
        raise InputError(f"{path}: it reaches over {MAX_RADIUS_M // 1000} km from its centre. Plan a flight at a time")
    if shapes[0][0]:
        return Survey(centre[0], centre[1], plane, np.empty((0, 2), complex), paths)
    legs = [leg for points in paths for leg in _straight_legs(points)]
    if not legs:
        raise InputError(f"{path}: no line is as long as {STRAIGHT_M:.0f} m")
    return Survey(centre[0], centre[1], plane, np.array(legs), [])


def _pairs(points: Array) -> Array:
    return np.column_stack([points.real, points.imag]).astype(np.float32)


def _straight_legs(points: Array) -> Iterator[tuple[complex, complex]]:
    """The line is first cut where it turns back, since simplifying it would lose a leg that retraces another."""
    points = points[np.diff(points, prepend=np.inf) != 0]
    steps = np.diff(points)
    turns_back = np.flatnonzero((steps[1:] * steps[:-1].conj()).real < 0) + 1
    for first, last in pairwise([0, *turns_back, len(points) - 1]):
        corners = cv2.approxPolyDP(_pairs(points[first : last + 1]), STRAIGHT_M, closed=False)[:, 0] @ np.array([1, 1j])
        yield from (leg for leg in pairwise(corners) if abs(leg[1] - leg[0]) >= STRAIGHT_M)


def _geojson_shapes(node: Any) -> Iterator[tuple[bool, Any]]:
    """Whether each is a ring, and its points as longitude and latitude."""
    match node and node["type"]:
        case "FeatureCollection" | "GeometryCollection":
            for member in node.get("features") or node.get("geometries") or ():
                yield from _geojson_shapes(member)
        case "Feature":
            yield from _geojson_shapes(node["geometry"])
        case "LineString":
            yield False, node["coordinates"]
        case "MultiLineString" | "Polygon":
            yield from ((node["type"] == "Polygon", points) for points in node["coordinates"])
        case "MultiPolygon":
            yield from ((True, ring) for polygon in node["coordinates"] for ring in polygon)


def _in_pairs(points: list[Any]) -> list[list[Any]]:
    return [points[first : first + 2] for first in range(0, len(points), 2)]


def _route_lines(points: list[Any]) -> list[list[Any]]:
    """Names that end in A and B by turns, as a written plan's do, mark the transects. The rest is transit."""
    ends = "".join((name or " ")[-1] for _, _, name in points).upper()
    return _in_pairs(points) if ends == "AB" * (len(points) // 2) else [points]


def _gpx_shapes(path: Path) -> Iterator[tuple[bool, Any]]:
    gpx = GpxFile(path, ("lon", "lat", "name"))
    if gpx.cut_short_at_line:
        raise ValueError(f"it is cut short at line {gpx.cut_short_at_line}")
    points = {
        kind: list(zip(table.numbers("lon"), table.numbers("lat"), table.text("name"), strict=True))
        for kind, table in gpx.points.items()
    }
    routes, segments = (
        [points[kind][start:end] for start, end in pairwise([0, *gpx.line_ends[kind]])] for kind in ("rtept", "trkpt")
    )
    lines = [line for route in routes for line in _route_lines(route)] or segments
    if not lines and len(points["wpt"]) % 2:
        raise ValueError("waypoints alone are read in pairs, as the ends of transects, and their number is odd")
    for line in lines or _in_pairs(points["wpt"]):
        yield len(line) > 3 and line[0][:2] == line[-1][:2], line
