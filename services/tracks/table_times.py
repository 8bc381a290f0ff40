"""A track's times from a table: one column or two, spelt out, packed into digits, or counted from a start."""

import re
from dataclasses import replace

import numpy as np

from skyseam.base.arrays import Array
from skyseam.services.files import Table, is_empty
from skyseam.services.tracks.headings import ELAPSED_UNITS_S
from skyseam.services.tracks.log import Choices, past_midnights

_TIME_OF_DAY = re.compile(r"\d\d?:\d\d?(?!\d)")
_ZONE_AFTER_CLOCK = re.compile(r":.*[ZT+-]")
_SMALL_NUMBER = re.compile(r"(\d{1,8})(?:[.,]\d*)?")  # too small for a Unix time
_PACKED_CLOCK = re.compile(r"^(\d*?)(\d\d)(\d\d)(?=[.,]|$)")
_WITH_DATE = "Convert it with: skyseam track --date 2026-06-21"


def table_times(table: Table, choices: Choices, year_first: bool = False) -> Array:
    """NaN where a row has none. `year_first` says how to read a date of six digits."""
    cells, words = table.text("time"), table.headings["time"].split("_")
    if (first := next((row for row, cell in enumerate(cells) if not is_empty(cell)), None)) is None:
        return np.full(len(table), np.nan)
    if number := _SMALL_NUMBER.fullmatch(cells[first]):
        is_packed = len(number[1]) == 6 or (len(number[1]) < 6 and "date" in table)
        if choices.zero_utc_s is not None:
            return choices.zero_utc_s + table.numbers("time") * ELAPSED_UNITS_S.get(words[-1], 1.0)
        if not is_packed or (words[-1] in ELAPSED_UNITS_S and "hh" not in words):
            remedy = "Say when that was, as in: skyseam track --time-zero 2026-06-21T12:00:00Z"
            raise table.error(first, "time", f"seems to count from a start. {remedy}")
        cells = [_PACKED_CLOCK.sub(r"\1:\2:\3", _padded(cell)) for cell in cells]

    days = None
    names_zone = bool(_ZONE_AFTER_CLOCK.search(cells[first]))
    is_utc = bool({"utc", "gmt", "z"} & set(words))
    if needs_date := bool(_TIME_OF_DAY.match(cells[first])):
        if is_utc and "date" in table and {"local", "lcl"} & set(table.headings["date"].split("_")):
            raise table.error(
                first, "time", "is in UTC, and its date is local. Pick the local time with --column time="
            )
        days = _days(table, first, choices, year_first)
        cells = _joined(days or [str(choices.day)] * len(table), cells)
    if "utc_offset" in table and not names_zone and not is_utc:
        cells = _joined(cells, list(map(_signed_offset, table.text("utc_offset"))))
    utc_s = replace(table, columns={"time": cells}).times("time", choices.times)
    if needs_date and not days:
        utc_s[np.isfinite(utc_s)] = past_midnights(utc_s[np.isfinite(utc_s)])
    if "milliseconds" in table and not (np.nan_to_num(utc_s) % 1).any():
        fractions_s = np.nan_to_num(table.numbers("milliseconds")) / 1e3
        utc_s += fractions_s if fractions_s.max() < 1 else 0
    return utc_s


def _padded(cell: str) -> str:
    """A spreadsheet drops the leading zeros."""
    number = _SMALL_NUMBER.fullmatch(cell)
    return "0" * (6 - len(number[1])) + cell if number else cell


def _days(table: Table, first: int, choices: Choices, year_first: bool) -> list[str] | None:
    """None if they count on from `choices.day`."""
    if "date" not in table:
        if choices.day is None:
            raise table.error(first, "time", f"has no date. {_WITH_DATE}")
        return None
    cells = table.text("date")
    if re.fullmatch(r"(19|20)\d{6}", cells[first]):
        return [re.sub(r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3", cell) for cell in cells]
    if not re.fullmatch(r"\d{5,6}", cells[first]):
        return cells
    if year_first:
        return [re.sub(r"^(\d\d)(\d\d)(\d\d)$", r"20\1-\2-\3", _padded(cell)) for cell in cells]
    if choices.day is None:
        raise table.error(first, "date", f"is a number that could be several dates. {_WITH_DATE}")
    return None


def _signed_offset(cell: str) -> str:
    """As +HH:MM, also after a spreadsheet has made a time or a number of it."""
    parts = re.fullmatch(r"([+-]?)(\d\d?)(?::(\d\d)(?::00)?)?", cell)
    return f"{parts[1] or '+'}{parts[2]:0>2}:{parts[3] or '00'}" if parts else cell if cell[:1] in "+-" else f"+{cell}"


def _joined(heads: list[str], tails: list[str]) -> list[str]:
    return [
        "" if is_empty(head) or is_empty(tail) else f"{head} {tail}" for head, tail in zip(heads, tails, strict=True)
    ]
