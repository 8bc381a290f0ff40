"""A file of transects to a drawing. The format is told by content."""

import csv
import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np

from skyseam.base.arrays import Array
from skyseam.base.errors import InputError
from skyseam.services.files import (
    GpxFile,
    HeaderError,
    Table,
    check_file_size,
    column_name,
    folded,
    open_text,
    read_table,
)
from skyseam.services.survey import gis, missions
from skyseam.services.survey.drawing import Above, Drawing, Line, runs_of, with_altitudes
from skyseam.services.tracks import ALIASES

MAX_BYTES = 100 * 2**20
FOOT_M = 0.3048
FORMATS = "shapefile, GeoPackage, KML, GeoJSON, GPX, CSV, .plan, .waypoints or .fpl"
TRANSECT_FIELDS = ("transect", "transect_id", "transectid", "transect_name", "line", "line_id", "line_no", "leg")
NAME_FIELDS = ("name", "label", "waypoint", "wpt", "ident", "id")


def read_drawing(path: Path, crs: str | None = None, layer: str | None = None) -> Drawing:
    """`crs` is for a file that names no coordinate system."""
    check_file_size(path, MAX_BYTES)
    try:
        if gis.is_gis_file(path):
            notes: list[str] = []
            drawing = _features(gis.read_features(path, crs, layer, notes))
            drawing.notes += notes
            return drawing
        with open_text(path) as file:
            text = file.read().strip()
        if not text:
            raise InputError(f"{path}: the file is empty")
        if text.startswith("QGC WPL"):
            return missions.read_waypoints(text)
        if text.startswith("<"):
            return _garmin(text) if "<flight-plan" in text[:1000] else _gpx(path)
        if not text.startswith(("{", "[")):
            return _csv(path, text, crs)
        document = json.loads(text)
        return missions.read_plan(document) if "mission" in document else _geojson(document, crs)
    except InputError:
        raise
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError, SyntaxError, csv.Error) as error:
        reason = f"a member {error} is missing" if isinstance(error, KeyError) else str(error)[:200]
        raise InputError(f"{path}: cannot be read as a {FORMATS} ({reason})") from error


def _geojson(document: dict[str, Any], crs: str | None) -> Drawing:
    features = document["features"] if document["type"] == "FeatureCollection" else [document]
    drawing = _features(each if each["type"] == "Feature" else {"geometry": each} for each in features)
    named = (document.get("crs") or {}).get("properties", {}).get("name", "")  # as GDAL and QGIS write it
    if (crs := named or crs) and not crs.endswith(("CRS84", ":4326")):
        for line in [*drawing.lines, *(ring for area in drawing.areas for ring in area)]:
            line.points[:, :2] = gis.to_degrees(line.points[:, :2], crs)
    return drawing


def _features(features: Iterable[Mapping[str, Any]]) -> Drawing:
    """GeoJSON's features. Points count only if there is nothing else."""
    drawing = Drawing()
    waypoints: list[Line] = []
    transects: list[str] = []
    for feature in features:
        given = {column_name(key): each for key, each in (feature.get("properties") or {}).items() if _is_given(each)}
        count = len(waypoints)
        _add_geometry(drawing, waypoints, feature["geometry"], given)
        transects += [_first_text(given, TRANSECT_FIELDS)] * (len(waypoints) - count)
    if waypoints and not drawing.lines and not drawing.areas:
        points, names = np.concatenate([each.points for each in waypoints]), [each.name for each in waypoints]
        _add_points(drawing, Line(points, "", waypoints[0].above, names), transects)
    return drawing


def _add_geometry(drawing: Drawing, waypoints: list[Line], geometry: Any, given: Mapping[str, Any]) -> None:
    def line(coordinates: Any) -> Line:
        above: Above = "terrain" if given.get("altitudemode") == "relativeToGround" else "sea"
        points = with_altitudes(() if coordinates is None else coordinates)
        if given.get("altitudemode") == "clampToGround":
            points[:, 2] = np.nan
        if np.isnan(points[:, 2]).all():
            points[:, 2], above = _altitude_m(given, drawing), "home"
        if given.get("alt_above") in ("sea", "home", "terrain"):  # as a written plan says
            points[:, 2], above = _altitude_m(given, drawing), given["alt_above"]
        return Line(points, _first_text(given, TRANSECT_FIELDS + NAME_FIELDS), above)

    kind = geometry["type"] if geometry else ""
    if kind == "GeometryCollection":
        for member in geometry["geometries"]:
            _add_geometry(drawing, waypoints, member, given)
    elif kind:
        for part in filter(None, geometry["coordinates"] if kind.startswith("Multi") else [geometry["coordinates"]]):
            if kind.endswith("Polygon"):
                drawing.areas.append([line(ring) for ring in part])
            elif kind.endswith("Point"):
                waypoints.append(line([part]))
            else:
                drawing.lines.append(line(part))


def _is_given(value: object) -> bool:
    return value is not None and str(value).strip() not in ("", "nan")


def _first_text(given: Mapping[str, Any], fields: Iterable[str]) -> str:
    value = next((given[name] for name in fields if name in given), "")
    return str(int(value) if isinstance(value, float) and value.is_integer() else value).strip()


def _altitude_m(given: Mapping[str, Any], drawing: Drawing) -> float:
    for name, unit_m in (("alt_m", 1.0), ("alt_ft", FOOT_M)):
        if field := next(filter(given.__contains__, (name, *ALIASES[name])), None):
            drawing.note_unit(field)
            return unit_m * float(given[field])
    return np.nan


def _add_points(drawing: Drawing, route: Line, transects: list[str]) -> None:
    if transects and all(transects) and len(set(map(folded, transects))) < len(transects):
        drawing.lines += runs_of(route, transects)
    else:
        drawing.add_waypoints(route)


def _gpx(path: Path) -> Drawing:
    """Routes; failing those, tracks; failing those, waypoints. A closed route or track is an area."""
    gpx = GpxFile(path, ("lon", "lat", "ele", "name"))
    if gpx.cut_short_at_line:
        raise ValueError(f"it is cut short at line {gpx.cut_short_at_line}")
    drawing = Drawing()
    kind = next((kind for kind in ("rtept", "trkpt") if len(gpx.points[kind])), "wpt")
    table = gpx.points[kind]
    points = with_altitudes(np.column_stack([table.numbers(name) for name in ("lon", "lat", "ele")]).tolist())
    for index, (start, end) in enumerate(pairwise([0, *gpx.line_ends.get(kind, [len(table)])])):
        name = gpx.line_names[kind][index] if kind in gpx.line_names else ""
        line = Line(points[start:end], name, "sea", () if kind == "trkpt" else table.text("name")[start:end])
        if line.is_closed and kind != "wpt":
            drawing.areas.append([line])
        elif end > start:
            drawing.add_waypoints(line, in_pairs=kind == "wpt")
    return drawing


def _garmin(text: str) -> Drawing:
    root = ElementTree.fromstring(text)
    places = {
        point.findtext("{*}identifier"): [float(point.findtext(f"{{*}}{name}", "")) for name in ("lon", "lat")]
        for point in root.iterfind("{*}waypoint-table/{*}waypoint")
    }
    names = [each.text or "" for each in root.iterfind("{*}route/{*}route-point/{*}waypoint-identifier")]
    drawing = Drawing()
    drawing.add_waypoints(Line(with_altitudes([places[name] for name in names]), point_names=names))
    return drawing


def _ends(axis: str, end: str) -> list[str]:
    words = ("start", "begin", "from", "1", "a") if end == "start" else ("end", "stop", "to", "2", "b")
    names = ("lat", "latitude") if axis == "lat" else ("lon", "long", "longitude")
    pairs = [pair for word in words for name in names for pair in ((word, name), (name, word))]
    return [joint.join(pair) for pair in pairs for joint in ("", "_") if pair != (end, axis) or not joint]


_COLUMNS = {
    **{name: ALIASES[name] for name in ("lat", "lon", "alt_m", "alt_ft")},
    **{f"{end}_{axis}": _ends(axis, end) for end in ("start", "end") for axis in ("lat", "lon")},
    "x": ["easting", "x_m"],
    "y": ["northing", "y_m"],
}
_LAYOUTS = (("lat", "lon"), ("start_lat", "start_lon", "end_lat", "end_lon"), ("x", "y"))


def _csv(path: Path, text: str, crs: str | None) -> Drawing:
    """A row for each waypoint, or for each transect with both of its ends."""
    drawing = Drawing()
    table = _table(path, text, drawing)
    alt_m = table.numbers("alt_m") if "alt_m" in table else FOOT_M * table.numbers("alt_ft")
    transects, names = (
        next((table.text(name) for name in fields if name in table), [""] * len(table))
        for fields in (TRANSECT_FIELDS, NAME_FIELDS)
    )
    above: Any = table.text("alt_above")[0] if "alt_above" in table and len(table) else "home"
    above = above if above in ("sea", "terrain") else "home"
    if "alt_m" in table:
        drawing.note_unit(table.headings["alt_m"])
    if "start_lat" in table or "end_lat" in table:
        start = "start_" if "start_lat" in table else ""  # as in the transects.csv of a survey
        ends = [np.column_stack([_places(table, f"{end}lon", f"{end}lat"), alt_m]) for end in (start, "end_")]
        rows = zip(np.stack(ends, axis=1), transects, names, strict=True)
        drawing.lines = [Line(points, transect or name, above) for points, transect, name in rows]
        return drawing
    places = _places(table, "lon", "lat") if "lat" in table else _places(table, "x", "y")
    if crs and "lat" not in table:
        places = gis.to_degrees(places, crs)
    _add_points(drawing, Line(np.column_stack([places, alt_m]), "", above, names), transects)
    return drawing


def _places(table: Table, *axes: str) -> Array:
    """Columns such as start_lat are read as lat is, with minutes and hemispheres."""
    places = np.column_stack(
        [replace(table, columns={each[-3:]: table.text(each)}).numbers(each[-3:]) for each in axes]
    )
    if (unplaced := np.isnan(places)).any():
        row, axis = np.argwhere(unplaced)[0]
        raise table.error(row, axes[axis], "is no position")
    return places


def _table(path: Path, text: str, drawing: Drawing) -> Table:
    errors = []
    for required in _LAYOUTS:
        try:
            return read_table(path, required, _COLUMNS)
        except HeaderError as error:
            errors.append(error)
    lines = {number: line for number, line in enumerate(text.splitlines(), 1) if re.search(r"\d[.,]\d", line)}
    separator = next((each for each in "\t;|" if all(each in line for line in lines.values())), ",")
    rows = [[cell.strip() for cell in row] for row in csv.reader(lines.values(), delimiter=separator)]
    others = [line for number, line in enumerate(text.splitlines(), 1) if number not in lines]
    has_header = any(sum(bool(cell.strip()) for cell in line.split(separator)) > 2 for line in others)
    if has_header or not rows or any(len(row) < 3 or any(row[3:]) for row in rows):
        raise InputError(f"{errors[0]}. Or give a {FORMATS}")
    drawing.notes.append("The CSV has no header, so its columns are taken as name, latitude and longitude.")
    return Table(path, {name: [row[at] for row in rows] for at, name in enumerate(("name", "lat", "lon"))}, list(lines))
