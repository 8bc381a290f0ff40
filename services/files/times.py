"""Times as people write them, to Unix seconds."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo

import numpy as np
from dateutil import parser

from skyseam.drivers.arrays import Array

_UNIX_SECONDS = re.compile(r"\d{9,10}([.,]\d*)?")
_DAY_AND_MONTH = re.compile(r"(\d{1,2})([/.-])(\d{1,2})\2\d{2,4}\b")


@dataclass(frozen=True)
class TimeHints:
    """What a file may leave unsaid."""

    zone: tzinfo = UTC  # of times that name none
    day_first: bool | None = None  # None: the dates themselves must show it


NO_HINTS = TimeHints()


class BadCell(ValueError):
    def __init__(self, index: int, reason: str) -> None:
        super().__init__(reason)
        self.index = index


def parse_times(cells: Sequence[str], hints: TimeHints = NO_HINTS) -> Array:
    """Unix seconds, NaN for empty cells."""
    seconds = np.full(len(cells), np.nan)
    day_first = hints.day_first
    for index, cell in enumerate(cells):
        if not cell:
            continue
        if _UNIX_SECONDS.fullmatch(cell):
            seconds[index] = float(cell.replace(",", "."))
            continue
        try:
            when = datetime.fromisoformat(cell)
        except ValueError:
            leads_with_day_or_month = bool(_DAY_AND_MONTH.match(cell))
            if leads_with_day_or_month and day_first is None:
                day_first = _day_comes_first(cells, index)
            when = _parse_spelt_out(cell, index, leads_with_day_or_month and bool(day_first))
        seconds[index] = (when if when.tzinfo else when.replace(tzinfo=hints.zone)).timestamp()
    return seconds


def _parse_spelt_out(cell: str, index: int, day_first: bool) -> datetime:
    try:
        when = parser.parse(cell, dayfirst=day_first, default=datetime.min)  # noqa: DTZ901
    except (ValueError, OverflowError):
        raise BadCell(index, "is not a time such as 2026-06-21T12:00:00Z") from None
    if when.year == 1:
        raise BadCell(index, "has no date. Write times such as 2026-06-21T12:00:00Z")
    return when


def _day_comes_first(cells: Sequence[str], index: int) -> bool:
    dates = {(int(m[1]), m[2], int(m[3])) for cell in cells if (m := _DAY_AND_MONTH.match(cell))}
    if any(first > 12 or separator == "." for first, separator, _ in dates):
        return True
    if any(second > 12 for *_, second in dates) or all(first == second for first, _, second in dates):
        return False
    raise BadCell(index, "may be day/month or month/day. Say which with --date-order")
