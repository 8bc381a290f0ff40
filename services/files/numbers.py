"""Numbers and coordinates as people write them."""

import re
from collections.abc import Callable, Sequence
from math import nan

import numpy as np

from skyseam.base.arrays import Array
from skyseam.services.files.times import BadCell, is_empty

_RAISED_POINTS = dict.fromkeys("\N{MIDDLE DOT}\N{DOT OPERATOR}\N{BULLET OPERATOR}\N{ARABIC DECIMAL SEPARATOR}", ".")
_TYPOGRAPHY = str.maketrans({"\N{MINUS SIGN}": "-", "\N{EN DASH}": "-", "\N{DEGREE SIGN}": None} | _RAISED_POINTS)
_SPACED_THOUSANDS = re.compile(r"(?<=\d)[\s'\N{RIGHT SINGLE QUOTATION MARK}](?=\d{3}(?!\d))")
_THOUSANDS = {mark: re.compile(rf"[+-]?[1-9]\d{{0,2}}(\{mark}\d{{3}})+(?:[^\d{mark}]\d*)?") for mark in ".,"}
_DECIMAL = re.compile(r"[+-]?\d*([.,])\d+")
_PART = r"(\d+(?:\.\d*)?)"
# Only these part degrees from minutes. Any other mark between two numbers may be someone's decimal point.
_DEGREES = r"[\s:D*\N{MASCULINE ORDINAL INDICATOR}\N{RING ABOVE}\N{REPLACEMENT CHARACTER}]+"
_COORDINATE = re.compile(rf"([NSEW+-]?) *{_PART}(?:{_DEGREES}{_PART}(?:[^\dNSEW.+-]+{_PART})?)?[^\w.+-]*([NSEW]?)")


def decimal_marks(cells: Sequence[str]) -> set[str]:
    """The marks that these cells prove to be decimal. 1,234 proves nothing, but 1,23 and 1.234,5 do."""
    marks = set()
    for cell in cells:
        if (decimal := _DECIMAL.fullmatch(cell)) and not _THOUSANDS[decimal[1]].fullmatch(cell):
            marks.add(decimal[1])
        elif "," in cell and "." in cell and any(grouped.fullmatch(cell) for grouped in _THOUSANDS.values()):
            marks.add(max(".,", key=cell.rfind))
    return marks


def may_group_thousands(cell: str) -> bool:
    return bool(_THOUSANDS["."].fullmatch(cell))


def parse_numbers(cells: Sequence[str], decimal_mark: str | None = ".") -> Array:
    """NaN for empty cells. With no known `decimal_mark`, a cell such as 1,234 is refused."""
    return _parse(cells, lambda cell: _number(cell, decimal_mark), is_plain=decimal_mark != ",")


def parse_coordinates(cells: Sequence[str], hemispheres: str) -> Array:
    """Degrees, also from 51°30'12" N and the like. `hemispheres` is "NS" or "EW"."""
    return _parse(cells, lambda cell: _coordinate(cell, hemispheres), is_plain=True)


def _parse(cells: Sequence[str], parse_one: Callable[[str], float], is_plain: bool) -> Array:
    filled = cells if all(cells) else [cell or "nan" for cell in cells]
    try:
        values = np.fromiter(map(float if is_plain else _with_decimal_comma, filled), float, len(cells))
    except ValueError:
        values = np.full(len(cells), nan)
        for index, cell in enumerate(cells):
            try:
                values[index] = nan if is_empty(cell) else parse_one(cell)
            except ValueError as error:
                raise BadCell(index, str(error)) from None
    if np.isinf(values).any():
        raise BadCell(int(np.isinf(values).argmax()), "is not a finite number")
    return values


def _with_decimal_comma(cell: str) -> float:
    return float(cell.replace(".", "?").replace(",", "."))  # a point needs a closer look


def _number(cell: str, decimal_mark: str | None) -> float:
    text = _SPACED_THOUSANDS.sub("", cell.translate(_TYPOGRAPHY))
    grouping = "." if decimal_mark == "," else ","
    if _THOUSANDS[grouping].fullmatch(text):
        if decimal_mark is None and _DECIMAL.fullmatch(text):
            raise ValueError("may have a decimal comma or a thousands comma. Save the file with decimal points")
        text = text.replace(grouping, "")
    try:
        return float(text.replace(",", "."))
    except ValueError:
        raise ValueError("is not a number") from None


def _coordinate(cell: str, hemispheres: str) -> float:
    text = cell.upper().replace(",", ".").replace("DEG", " ").replace("\N{DEGREE SIGN}", " ").translate(_TYPOGRAPHY)
    try:
        return float(text)
    except ValueError:
        parts = _COORDINATE.fullmatch(text)
    if parts and (side := parts[1] + parts[5]) in ("", "+", "-", *hemispheres):
        degrees, minutes, seconds = (float(part or 0) for part in parts.group(2, 3, 4))
        if max(minutes, seconds) <= 60 and (parts[3] is None or degrees.is_integer()):
            return (degrees + minutes / 60 + seconds / 3600) * (-1 if side in ("-", hemispheres[1]) else 1)
    raise ValueError(f"is not a number of degrees, such as -12.5 or 12 30 00 {hemispheres[1]}")
