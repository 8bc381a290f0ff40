"""Tracks in CSV, as loggers, apps and people write them."""

import re
from collections.abc import Iterable
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np

from skyseam.base.arrays import Array
from skyseam.base.errors import InputError
from skyseam.services.files import NO_HINTS, HeaderError, Table, TimeHints, column_name, is_empty, read_table
from skyseam.services.tracks.headings import ALIASES, BARE_ALTITUDES, DIALECTS, PLAIN, RANKED, UNITS, Dialect
from skyseam.services.tracks.log import Choices, Log, ascii_chunks, check_course, settle_speed_unit
from skyseam.services.tracks.table_times import table_times
from skyseam.services.tracks.track import Track

HEADER_BYTES = 16_384
_NAMES = {alias: name for name, aliases in ALIASES.items() for alias in (name, *aliases)}
_NO_FIX = frozenset({"nosoln", "no fix", "nofix", "no_fix", "none", "void", "v", "false", "0"})
_UNIT_IN_CELL = re.compile(r"[-\d., ]*\d ?([A-Za-z][A-Za-z/]*)")


def read_csv(path: Path, choices: Choices) -> Log:
    headings = _possible_headings(path)
    dialect = next((each for each in DIALECTS if headings.issuperset(each.marks.split())), PLAIN)
    taken = set(map(column_name, choices.columns.values()))
    known = {name: each for name, each in dialect.columns.items() if each in headings and each not in taken}
    choices = replace(choices, columns=known | dict(choices.columns))
    named = {_NAMES.get(heading) for heading in headings} | set(choices.columns)
    in_one_cell = "position" in named and not {"lat", "lon"} & named
    table = _read(path, ("time", "position") if in_one_cell else ("time", "lat", "lon"), choices)
    table = _with_fixes_only(_with_position_split(table) if in_one_cell else table, dialect)

    lat, lon = _degrees(table, "lat", 90, "north_south", "S"), _degrees(table, "lon", 360, "east_west", "W")
    others = {name: _in_our_unit(table, units) for name, units in UNITS.items()}
    notes = _turn_to_true_north(others, table, dialect)
    track = Track.of(table_times(table, choices, dialect.year_first), lat, lon, **others)
    if _first_present(table, UNITS["speed_mps"]) == "speed":
        track, unit_notes = settle_speed_unit(track)
        notes += unit_notes
    if table.headings.get("alt_m") in BARE_ALTITUDES and "alt_m" in table and "alt_m" not in choices.columns:
        notes += ("Altitudes name no unit, and are taken as metres. For feet: skyseam track --column alt_ft=HEADING",)
    track = replace(track, vehicle=dialect.vehicle, heading_sigma_deg=dialect.heading_sigma_deg)
    return check_course(Log.of(track, f"{dialect.name} CSV".lstrip(), len(table), notes))


def read_times(path: Path, hints: TimeHints = NO_HINTS) -> Array:
    """The time of each row of a CSV, which needs no other column. NaN where it is empty."""
    return table_times(_read(path, ("time",), Choices(hints)), Choices(hints))


def _possible_headings(path: Path) -> set[str]:
    with closing(ascii_chunks(path)) as chunks:
        head = next(chunks, b"")[:HEADER_BYTES].decode(errors="replace")
    return set(map(column_name, {cell for cell in re.split(r"[,;\t|\r\n]", head) if not cell.strip()[:1].isdigit()}))


def _read(path: Path, required: tuple[str, ...], choices: Choices) -> Table:
    try:
        table = read_table(path, required, ALIASES, choices.columns, ALIASES.__contains__, RANKED)
    except HeaderError as error:
        remedy = ". For other headings: skyseam track --column NAME=HEADING" if len(required) > 1 else ""
        raise InputError(f"{error}{remedy}") from None
    first = [cells[0] for cells in table.columns.values() if cells and not is_empty(cells[0])]
    if first and not re.search(r"\d", "".join(first)):  # a row of units
        units = {name: cells[0] for name, cells in table.columns.items()}
        columns = {name: cells[1:] for name, cells in table.columns.items()}
        table = _with_units(replace(table, columns=columns, lines=table.lines[1:]), units)
    for name in (*UNITS["alt_m"], *UNITS["speed_mps"]):
        if name in table and (found := _UNIT_IN_CELL.fullmatch(next(filter(None, table.text(name)), ""))):
            unit, heading = column_name(found[1]), table.headings[name]
            if f"{heading}_{unit}" not in _NAMES and not heading.endswith(f"_{unit}"):
                continue
            cells = [cell.removesuffix(found[1]).rstrip() for cell in table.text(name)]
            table = _with_units(replace(table, columns=table.columns | {name: cells}), {name: found[1]})
    return table


def _with_units(table: Table, units: dict[str, str]) -> Table:
    """For units that stand apart: "alt" over "ft" is read as "alt_ft" would be."""
    columns, headings = {}, {}
    for name, cells in table.columns.items():
        heading = column_name(f"{table.headings[name]} {units.get(name, '')}")
        name = _NAMES.get(heading, name) if units.get(name) else name
        columns[name], headings[name] = cells, heading
    return replace(table, columns=columns, headings=headings)


def _with_position_split(table: Table) -> Table:
    pairs = [re.split(r"\s*;\s*|,?\s+|,", cell.strip("()[] ")) if cell else ["", ""] for cell in table.text("position")]
    for row, pair in enumerate(pairs):
        if len(pair) != 2:
            raise table.error(row, "position", "is not a latitude and a longitude, such as 51.5,-0.1")
    return replace(table, columns=table.columns | {"lat": [a for a, _ in pairs], "lon": [b for _, b in pairs]})


def _with_fixes_only(table: Table, dialect: Dialect) -> Table:
    """Empties the rows that have no fix, since their times may be unset or torn."""
    columns = {name: cells for name, cells in table.columns.items() if table.headings.get(name) not in dialect.ignored}
    void = [row for row, cell in enumerate(columns["lon"]) if not cell] if not all(columns["lon"]) else []
    if fixes := columns.get("fix"):
        void += [row for row, cell in enumerate(fixes) if cell.lower() in _NO_FIX]
        if not fixes[-1] and any(fixes):  # the power went in the middle of the last row
            void.append(len(fixes) - 1)
    for cells in columns.values():
        for row in void:
            cells[row] = ""
    return replace(table, columns=columns)


def _turn_to_true_north(others: dict[str, Array], table: Table, dialect: Dialect) -> tuple[str, ...]:
    if "magnetic_heading_deg" not in table and not dialect.course_is_magnetic:
        return ()
    variation_deg = dialect.variation_sign * table.numbers("variation_deg")
    if (abs(variation_deg) > 1).any():  # a G3X writes 0 until it has worked the variation out
        known = np.flatnonzero(abs(variation_deg) > 0)
        variation_deg = np.interp(np.arange(len(table)), known, variation_deg[known])
    if "heading_deg" not in table:
        others["heading_deg"] = (table.numbers("magnetic_heading_deg") + variation_deg) % 360
    if dialect.course_is_magnetic:
        others["course_deg"] = others["course_deg"] + variation_deg
    if np.isnan(variation_deg).all():
        return ("Magnetic directions are left out, since no column gives the variation",)
    return ("Magnetic directions are turned to true north by the log's own variation",)


def _first_present(table: Table, names: Iterable[str]) -> str | None:
    return next((name for name in names if name in table), None)


def _in_our_unit(table: Table, units: dict[str, float]) -> Array:
    name = _first_present(table, units)
    return table.numbers(name) * units[name] if name else np.full(len(table), np.nan)


def _degrees(table: Table, name: str, limit_deg: float, side: str, negative: str) -> Array:
    degrees = table.numbers(name)
    if table.headings.get(name, "").startswith("position_l") and (abs(degrees) > 360).any():
        return np.asarray(degrees * 180 / 2**31)  # the semicircles of Garmin's FIT
    if side in table:
        degrees = np.where([cell[:1].upper() == negative for cell in table.text(side)], -abs(degrees), degrees)
        if (abs(table.numbers("lat")) > 90).mean() > 0.5 and not (abs(degrees) % 100 >= 60).any():
            degrees = np.trunc(degrees / 100) + np.fmod(degrees, 100) / 60  # degrees and minutes, as in NMEA
    beyond = abs(degrees) > limit_deg
    if beyond.sum() > np.isfinite(degrees).sum() / 2:  # a few are a logger's marks for no fix
        remedy = "Give decimal degrees. If the columns are swapped, use: skyseam track --column lat=HEADING"
        raise table.error(int(beyond.argmax()), name, f"is beyond {limit_deg} degrees. {remedy}")
    return degrees
