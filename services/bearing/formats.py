"""Bearings as CSV, GPX, GeoJSON and KML: a whole track, or any table of times and places as points."""

import json
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from skyseam.base.arrays import Array
from skyseam.base.text import printable
from skyseam.services.bearing.rows import Bearings
from skyseam.services.files import ROWS_AT_ONCE, gpx, iso_times, write_table, writing, xml_text

Row = dict[str, Any]


@dataclass(frozen=True)
class _Sheet:
    columns: Mapping[str, Array]
    stretches: list[slice] | None  # None for separate points

    def rows(self, part: slice = slice(None)) -> Iterator[Row]:
        """The rows that have a position, without their empty cells."""
        placed = np.arange(*part.indices(len(self.columns["lat"])))
        placed = placed[np.isfinite(self.columns["lat"][placed])]
        for start in range(0, len(placed), ROWS_AT_ONCE):
            cells = [
                _cells(name, values[placed[start : start + ROWS_AT_ONCE]]) for name, values in self.columns.items()
            ]
            for row in zip(*cells, strict=True):
                yield {name: cell for name, cell in zip(self.columns, row, strict=True) if cell != ""}


def _cells(name: str, values: Array) -> list[Any]:
    if name == "time":
        return iso_times(values)
    if values.dtype.kind != "f":
        shown = {text: printable(text) for text in set(values.tolist())}
        return [shown[text] for text in values.tolist()]
    return list(np.where(np.isfinite(values), values.round(8 if name in ("lat", "lon") else 3).astype(object), ""))


def _gpx(sheet: _Sheet) -> Iterator[str]:
    """Version 1.0, which has course and speed of its own."""
    if sheet.stretches is None:
        waypoints = (_gpx_point("wpt", row, alt_m="ele", time="time", file="name") for row in sheet.rows())
        return gpx.document("1.0", waypoints)
    return gpx.document("1.0", _gpx_track(sheet))


def _gpx_track(sheet: _Sheet) -> Iterator[str]:
    yield "<trk>\n"
    for part in sheet.stretches or ():
        yield "<trkseg>\n"
        for row in sheet.rows(part):
            yield _gpx_point("trkpt", row, alt_m="ele", time="time", course_deg="course", speed_mps="speed")
        yield "</trkseg>\n"
    yield "</trk>\n"


def _gpx_point(kind: str, row: Row, **standard: str) -> str:
    lat, lon = row.pop("lat"), row.pop("lon")
    fields = {tag: row.pop(name) for name, tag in standard.items() if name in row}
    return gpx.point(kind, lat, lon, fields | {f"skyseam:{name}": cell for name, cell in row.items()})


def _geojson(sheet: _Sheet) -> Iterator[str]:
    yield '{"type": "FeatureCollection", "features": ['
    for index, (geometry, coordinates, properties) in enumerate(_features(sheet)):
        feature = {"type": "Feature", "geometry": {"type": geometry, "coordinates": coordinates}}
        yield (",\n" if index else "\n") + json.dumps(feature | {"properties": properties})
    yield "\n]}\n"


def _features(sheet: _Sheet) -> Iterator[tuple[str, list[Any], Row]]:
    """Lines are cut at the date line, or a map would draw them round the world."""
    for part in sheet.stretches or ():
        places = np.column_stack([sheet.columns["lon"][part], sheet.columns["lat"][part]]).round(8)
        for line in np.split(places, np.flatnonzero(abs(np.diff(places[:, 0])) > 180) + 1):
            if len(line) > 1:
                yield "LineString", line.tolist(), {}
    for row in sheet.rows():
        yield "Point", [row.pop("lon"), row.pop("lat")], row


def _kml(sheet: _Sheet) -> Iterator[str]:
    yield '<?xml version="1.0" encoding="UTF-8"?>\n<kml xmlns="http://www.opengis.net/kml/2.2"'
    yield ' xmlns:gx="http://www.google.com/kml/ext/2.2"><Document>\n'
    if sheet.stretches is None:
        yield from map(_kml_point, sheet.rows())
    for part in sheet.stretches or ():
        yield from _kml_track(sheet, part)
    yield "</Document></kml>\n"


def _kml_point(row: Row) -> str:
    data = "".join(f'<Data name="{name}"><value>{xml_text(cell)}</value></Data>' for name, cell in row.items())
    stamp = f"<TimeStamp><when>{row['time']}</when></TimeStamp>" if "time" in row else ""
    return (
        f"<Placemark><name>{xml_text(row.get('file', row.get('time', '')))}</name>"
        f"{stamp}<ExtendedData>{data}</ExtendedData>"
        f"<Point><coordinates>{row['lon']:.8f},{row['lat']:.8f}</coordinates></Point></Placemark>\n"
    )


def _kml_track(sheet: _Sheet, part: slice) -> Iterator[str]:
    """A plain line that any reader draws, and a timed track with headings for Google Earth."""
    utc_s, lat, lon, alt_m, heading_deg = (sheet.columns[name][part] for name in _TRACK_COLUMNS)
    places = list(zip(lon.tolist(), lat.tolist(), np.nan_to_num(alt_m).tolist(), strict=True))
    mode = f"<altitudeMode>{'absolute' if np.isfinite(alt_m).all() else 'clampToGround'}</altitudeMode>"
    if len(places) > 1:
        yield f"<Placemark><name>path</name><LineString>{mode}<coordinates>\n"
        yield from ("{:.8f},{:.8f},{:.1f}\n".format(*place) for place in places)
        yield "</coordinates></LineString></Placemark>\n"
    yield f"<Placemark><name>bearings</name><gx:Track>{mode}\n"
    yield from (f"<when>{time}</when>\n" for time in iso_times(utc_s))
    yield from ("<gx:coord>{:.8f} {:.8f} {:.1f}</gx:coord>\n".format(*place) for place in places)
    yield from (f"<gx:angles>{'' if cell == '' else f'{cell} 0 0'}</gx:angles>\n" for cell in _cells("", heading_deg))
    yield "</gx:Track></Placemark>\n"


_TRACK_COLUMNS = ("time", "lat", "lon", "alt_m", "heading_deg")
_WRITERS: dict[str, Callable[[_Sheet], Iterator[str]]] = {".gpx": _gpx, ".geojson": _geojson, ".kml": _kml}


def write_bearings(path: Path, bearings: Bearings, more: Mapping[str, Array], as_points: bool = False) -> None:
    """`more` has further columns."""
    write_places(path, bearings.columns() | dict(more), None if as_points else bearings.stretches())


def write_places(path: Path, columns: Mapping[str, Array], stretches: list[slice] | None = None) -> None:
    """The suffix picks the format. Rows are points, unless `stretches` joins them; only CSV keeps one with no place."""
    if (writer := _WRITERS.get(path.suffix.lower())) is None:
        write_table(path, columns)
        return
    with writing(path) as scratch, scratch.open("w", encoding="utf-8") as file:
        file.writelines(writer(_Sheet(columns, stretches)))
