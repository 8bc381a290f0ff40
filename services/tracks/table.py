"""Tracks in CSV, under the headings and in the units that loggers and people use."""

import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np

from skyseam.base.arrays import Array
from skyseam.base.errors import InputError
from skyseam.services.files import NO_HINTS, HeaderError, Table, TimeHints, column_name, is_empty, read_table
from skyseam.services.tracks.log import SPEED_UNITS_MPS, Choices, Log, past_midnights, settle_speed_unit
from skyseam.services.tracks.track import Track

FOOT_M = 0.3048
_TIME_OF_DAY = re.compile(r"\d\d?:\d\d(?!\d)")
_ZONE_AFTER_CLOCK = re.compile(r":.*[ZT+-]")


def _spellings(stems: str, units: str = "") -> list[str]:
    """Every stem with every unit, with and without a leading gps. A lone underscore stands for no unit."""
    endings = [f"_{unit}".rstrip("_") for unit in units.split() or ["_"]]
    return [start + stem + end for start in ("", "gps", "gps_") for stem in stems.split() for end in endings]


_DEGREES = "_ deg degree degrees dd wgs84 decimal_degrees"
_ALTITUDE = "alt altitude ele elev elevation height altmsl alt_msl altitude_msl"
_SPEED = "speed spd groundspeed ground_speed gndspd gs sog velocity"
_TIME = "time timestamp time_stamp datetime date_time datetimeoriginal"
ALIASES = {
    "time": [
        *_spellings(_TIME, "_ utc gmt z iso s ms local unix"),
        *_spellings("utc_time utc_timestamp utc_datetime utc_date_time utc local_time lcl_time unix_time epoch"),
        *("t", "zeit", "uhrzeit", "heure", "hora"),
    ],
    "date": [*_spellings("date", "_ utc local"), "utc_date", "local_date", "lcl_date", "datum", "fecha"],
    "utc_offset": ["utcofst"],
    "lat": _spellings("lat latitude position_lat breite breitengrad latitud", _DEGREES + " n"),
    "lon": _spellings("lon long lng longitude position_long länge längengrad longitud", _DEGREES + " e"),
    "north_south": ["n_s", "ns", "lat_ref", "latitude_ref", "gpslatituderef"],
    "east_west": ["e_w", "ew", "lon_ref", "longitude_ref", "gpslongituderef"],
    "alt_m": _spellings(_ALTITUDE, "_ m meters metres"),
    "alt_ft": _spellings(_ALTITUDE, "ft feet"),
    "speed_mps": _spellings(_SPEED, "mps m_s ms"),
    "speed_kmh": _spellings(_SPEED, "kmh km_h kph"),
    "speed_kt": _spellings(_SPEED, "kt kts kn knots"),
    "speed_mph": _spellings(_SPEED, "mph"),
    "speed": _spellings(_SPEED),
    "course_deg": [*_spellings("course cog trk bearing ground_track true_track", _DEGREES), "track_deg"],
    # Many loggers call the course "heading", so that word alone is not believed.
    "heading_deg": _spellings("true_heading heading_true hdt", _DEGREES),
    "hdop": [],
    "satellites": ["sats", "sat", "num_sats", "numsv"],
}
_UNITS = {
    "alt_m": {"alt_m": 1.0, "alt_ft": FOOT_M},
    "speed_mps": {
        "speed_mps": 1.0,
        "speed_kmh": SPEED_UNITS_MPS["km/h"],
        "speed_kt": SPEED_UNITS_MPS["knots"],
        "speed_mph": SPEED_UNITS_MPS["mph"],
        "speed": 1.0,  # until the positions have shown its unit
    },
} | {name: {name: 1.0} for name in ("course_deg", "heading_deg", "hdop", "satellites")}


def read_csv(path: Path, choices: Choices) -> Log:
    table = _read(path, ("time", "lat", "lon"), choices)
    lat, lon = _degrees(table, "lat", 90, "north_south", "S"), _degrees(table, "lon", 360, "east_west", "W")
    others = {name: _in_our_unit(table, units) for name, units in _UNITS.items()}
    track, notes = Track.of(_times(table, choices), lat, lon, **others), tuple[str, ...]()
    if _first_present(table, _UNITS["speed_mps"]) == "speed":
        track, notes = settle_speed_unit(track)
    if table.headings.get("alt_m") in _spellings(_ALTITUDE) and "alt_m" not in choices.columns:
        notes += ("Altitudes name no unit, and are taken as metres. For feet: skyseam track --column alt_ft=HEADING",)
    return Log.of(track, "CSV", len(table), notes)


def read_times(path: Path, hints: TimeHints = NO_HINTS) -> Array:
    """The time of each row of a CSV, which needs no other column. NaN where it is empty."""
    return _times(_read(path, ("time",), Choices(hints)), Choices(hints))


def _read(path: Path, required: tuple[str, ...], choices: Choices) -> Table:
    try:
        table = read_table(path, required, ALIASES, choices.columns, keep=ALIASES.__contains__)
    except HeaderError as error:
        remedy = ". For other headings: skyseam track --column NAME=HEADING" if "lat" in required else ""
        raise InputError(f"{error}{remedy}") from None
    first = [cells[0] for cells in table.columns.values() if cells and not is_empty(cells[0])]
    is_units = bool(first) and not re.search(r"\d", "".join(first))
    return _with_units_in_headings(table) if is_units else table


def _with_units_in_headings(table: Table) -> Table:
    """For a row of units under the header: "alt" over "ft" is read as "alt_ft" would be."""
    names = {alias: name for name, aliases in ALIASES.items() for alias in aliases}
    columns, headings = {}, {}
    for name, cells in table.columns.items():
        heading = column_name(f"{table.headings[name]} {cells[0]}")
        name = names.get(heading, name)
        columns[name], headings[name] = cells[1:], heading
    return replace(table, columns=columns, lines=table.lines[1:], headings=headings)


def _first_present(table: Table, names: Iterable[str]) -> str | None:
    return next((name for name in names if name in table), None)


def _in_our_unit(table: Table, units: dict[str, float]) -> Array:
    name = _first_present(table, units)
    return table.numbers(name) * units[name] if name else np.full(len(table), np.nan)


def _degrees(table: Table, name: str, limit_deg: float, side: str, negative: str) -> Array:
    degrees = table.numbers(name)
    beyond = abs(degrees) > limit_deg
    if beyond.sum() > np.isfinite(degrees).sum() / 2:  # a few are a logger's marks for no fix
        remedy = "Give decimal degrees. If the columns are swapped, use: skyseam track --column lat=HEADING"
        raise table.error(int(beyond.argmax()), name, f"is beyond {limit_deg} degrees. {remedy}")
    if side in table:
        return np.where([cell[:1].upper() == negative for cell in table.text(side)], -abs(degrees), degrees)
    return degrees


def _times(table: Table, choices: Choices) -> Array:
    cells = table.text("time")
    if (first := next((row for row, cell in enumerate(cells) if not is_empty(cell)), None)) is None:
        return np.full(len(table), np.nan)
    needs_date = bool(_TIME_OF_DAY.match(cells[first]))
    names_zone = bool(_ZONE_AFTER_CLOCK.search(cells[first]))
    if needs_date:
        if "date" not in table and choices.day is None:
            raise table.error(first, "time", "has no date. Convert it with: skyseam track --date 2026-06-21")
        cells = _joined(table.text("date") if "date" in table else [str(choices.day)] * len(table), cells)

    is_utc = bool({"utc", "gmt", "z"} & set(table.headings["time"].split("_")))
    if "utc_offset" in table and not names_zone and not is_utc:
        cells = _joined(cells, [offset if offset[:1] in "+-" else f"+{offset}" for offset in table.text("utc_offset")])

    utc_s = replace(table, columns={"time": cells}).times("time", choices.times)
    if needs_date and "date" not in table:
        utc_s[np.isfinite(utc_s)] = past_midnights(utc_s[np.isfinite(utc_s)])
    return utc_s


def _joined(heads: list[str], tails: list[str]) -> list[str]:
    return [
        "" if is_empty(head) or is_empty(tail) else f"{head} {tail}" for head, tail in zip(heads, tails, strict=True)
    ]
