"""Times as people write them, to Unix seconds."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta, tzinfo
from itertools import repeat
from math import nan
from operator import sub

import numpy as np

from skyseam.base.arrays import Array

_EXAMPLE = "such as 2026-06-21T12:00:00Z"
_UNIX_EPOCH = datetime.fromtimestamp(0, UTC)
_NUMBER = re.compile(r"[+-]?(\d+)(?:[.,]\d*)?")
_UNITS_A_SECOND = {9: 1.0, 10: 1.0, 13: 1e3, 16: 1e6, 19: 1e9}  # by the digits in a Unix time
_DAY_AND_MONTH = re.compile(r"(?:[A-Za-z]+,? )?(\d{1,2})([/.-]) ?(\d{1,2})\2 ?(\d{4}|\d{2})(?!\d)")
_EXIF_DATE = re.compile(r"^(\d{4}):(\d\d):(\d\d)")
_CLOCK = re.compile(r"(?<![\d:+])(\d\d?):(\d\d|\d(?=:))(?::(\d\d?(?:[.,]\d+)?))?(?![\d:])(?:\s*([ap])\.?m\b\.?)?", re.I)
_ZONE_NAME = re.compile(r"\s*\(?\b(?![AP]M\b)([A-Z]{1,4}T|UTC)\)?$")
_NAME_BEFORE_OFFSET = re.compile(r"\(?(?:UTC|GMT) ?([+-][\d:]+)\)?.*", re.I)
_EMPTY = frozenset({"", "na", "n/a", "#n/a", "nan", "nat", "null", "none", "-"})


@dataclass(frozen=True)
class TimeHints:
    """The time zone and date order, for files that do not state them."""

    zone: tzinfo | None = None  # of times that name none. None: UTC is assumed
    day_first: bool | None = None  # None: the dates themselves must show it
    notes: list[str] | None = field(default=None, compare=False)  # gathers a sentence for each such assumption
    may_assume_utc: bool = True

    def requiring_zone(self) -> "TimeHints":
        """For a clock that is probably on local time: without a zone, its times are refused."""
        return replace(self, may_assume_utc=False)


NO_HINTS = TimeHints()


class BadCell(ValueError):
    def __init__(self, index: int, reason: str) -> None:
        super().__init__(reason)
        self.index = index


def is_empty(cell: str) -> bool:
    return cell.lower() in _EMPTY


def parse_times(cells: Sequence[str], hints: TimeHints = NO_HINTS, source: str = "") -> Array:
    """Unix seconds, NaN for empty cells. If UTC is assumed, `hints.notes` says so of `source`."""
    with suppress(ValueError, TypeError):  # the usual column: ISO 8601, with the zone that subtraction needs
        since_1970 = map(sub, map(datetime.fromisoformat, cells), repeat(_UNIX_EPOCH))
        return np.fromiter(map(timedelta.total_seconds, since_1970), float, len(cells))
    reader = _Reader(cells, hints)
    seconds = []
    for index, cell in enumerate(cells):
        try:
            # The hyphen matters: some Unix times are also ISO dates written without one.
            when = datetime.fromisoformat(cell) if cell[4:5] == "-" else None
        except ValueError:
            when = None
        if when is None:
            seconds.append(reader.read(index))
        else:
            seconds.append(when.timestamp() if when.tzinfo else reader.localise(when, index))
    note = f"{source}: times name no zone, and are taken as UTC. If they are not, say where with --timezone."
    if reader.assumed_utc and source and hints.notes is not None and note not in hints.notes:
        hints.notes.append(note)
    return reader.settle_repeated_hours(np.array(seconds, dtype=float))


class _Reader:
    """The cells that are not ISO 8601 with a zone. dateutil is slow, so it sees each day's spelling only once."""

    def __init__(self, cells: Sequence[str], hints: TimeHints) -> None:
        self._cells = cells
        self._hints, self._zone = hints, hints.zone or UTC
        self._zone_is_fixed = self._zone.utcoffset(None) is not None
        self.assumed_utc = False
        self._day_first = hints.day_first
        self._days: dict[str, tuple[datetime, str]] = {}
        self._second_reading_s: dict[int, float] = {}

    def read(self, index: int) -> float:
        cell = self._cells[index]
        if is_empty(cell):
            return nan
        if number := _NUMBER.fullmatch(cell):
            if units := _UNITS_A_SECOND.get(len(number[1])):
                return float(cell.replace(",", ".")) / units
            if len(number[1]) != 14:  # 20260621120000
                raise BadCell(index, f"is a number, but no Unix time. Write times {_EXAMPLE}")
        spelling, since_midnight_s = _split_off_clock(cell, index)
        if spelling not in self._days:
            self._days[spelling] = self._parse(spelling, index)
        start, zone_name = self._days[spelling]
        try:
            when = start + timedelta(0, since_midnight_s)
        except OverflowError:
            raise BadCell(index, f"is not a time {_EXAMPLE}") from None
        if zone_name:
            return self._in_named_zone(when, zone_name, index)
        return when.timestamp() if when.tzinfo else self.localise(when, index)

    def localise(self, when: datetime, index: int) -> float:
        if self._hints.zone is None:
            if not self._hints.may_assume_utc:
                raise BadCell(index, "names no zone. Say where with --timezone, as in --timezone Europe/Rome")
            self.assumed_utc = True
        first_s = datetime.combine(when, when.time(), self._zone).timestamp()
        if not self._zone_is_fixed and (second_s := when.replace(tzinfo=self._zone, fold=1).timestamp()) != first_s:
            if second_s < first_s:
                raise BadCell(index, f"is a time that the clocks skipped in {self._zone}. Give --timezone an offset")
            self._second_reading_s[index] = second_s
        return first_s

    def settle_repeated_hours(self, seconds: Array) -> Array:
        """When clocks go back an hour comes twice, and only a single step back in the rows tells which is which."""
        rows = np.array(list(self._second_reading_s), dtype=int)
        for night in np.unique(seconds[rows] // 1e7):  # years apart, if there are several
            repeated = rows[seconds[rows] // 1e7 == night]
            steps_back = np.flatnonzero(np.diff(seconds[repeated]) < 0)
            if not steps_back.size:  # rows an hour apart
                steps_back = np.flatnonzero(np.diff(seconds[repeated]) == 0)
            if steps_back.size != 1:
                raise BadCell(repeated[0], f"came twice in {self._zone}. Give --timezone an offset such as +01:00")
            for index in repeated[steps_back[0] + 1 :]:
                seconds[index] = self._second_reading_s[index]
        return seconds

    def _in_named_zone(self, when: datetime, name: str, index: int) -> float:
        """Abbreviations are not unique (IST, CST, BST), so one is trusted only if the user's zone has it."""
        for fold in (0, 1):
            if (local := when.replace(tzinfo=self._zone, fold=fold)).tzname() == name:
                return local.timestamp()
        raise BadCell(index, f"is in '{name}', which may mean several zones. Say which, as in --timezone Europe/Berlin")

    def _parse(self, spelling: str, index: int) -> tuple[datetime, str]:
        from dateutil import parser

        # dateutil reads UTC+2 the POSIX way, as two hours behind.
        text = _NAME_BEFORE_OFFSET.sub(r"\1", _EXIF_DATE.sub(r"\1-\2-\3", spelling))
        zone_name = ""
        if (named := _ZONE_NAME.search(text)) and named[1] not in ("UTC", "GMT", "OCT", "SEPT", "SAT"):
            text, zone_name = text[: named.start()], named[1]
        day_and_month = _DAY_AND_MONTH.match(text)
        if day_and_month and self._day_first is None:
            self._day_first = _day_comes_first(self._cells, index)
        day_first = bool(day_and_month and self._day_first)
        try:
            # Whatever the text leaves out differs between the two.
            when, again = (
                parser.parse(text, default=datetime(n, n, n), dayfirst=day_first, tzinfos=_fixed_offset)  # noqa: DTZ001
                for n in (1, 3)
            )
            when.utcoffset()  # raises if that is a day or more
        except (ValueError, ArithmeticError):
            raise BadCell(index, f"is not a time {_EXAMPLE}") from None
        if when.date() != again.date():
            raise BadCell(index, f"has no full date. Write times {_EXAMPLE}")
        if day_and_month and when.day != int(day_and_month[1 if day_first else 3]):
            raise BadCell(index, f"is not {'day/month' if day_first else 'month/day'}. Check it and --date-order")
        return when, "" if when.tzinfo else zone_name


def _fixed_offset(name: str | None, offset_s: int | None) -> int | None:
    if name and offset_s is None:
        raise ValueError(name)
    return offset_s


def _split_off_clock(cell: str, index: int) -> tuple[str, float]:
    """The same text at midnight, and the seconds that were taken out."""
    if not (clock := _CLOCK.search(cell)):
        return cell, 0.0
    hours, minutes, seconds = int(clock[1]), int(clock[2]), float((clock[3] or "0").replace(",", "."))
    if clock[4] and hours <= 12:
        hours = hours % 12 + (12 if clock[4] in "pP" else 0)
    since_midnight_s = 3600 * hours + 60 * minutes + seconds
    if minutes >= 60 or seconds >= 61 or since_midnight_s >= 86_401:
        raise BadCell(index, "is not a time of day")
    return f"{cell[: clock.start()]}00:00:00{cell[clock.end() :]}", since_midnight_s


def _day_comes_first(cells: Sequence[str], index: int) -> bool:
    dates = {match.groups() for cell in cells if (match := _DAY_AND_MONTH.match(cell))}
    year_may_lead = any(separator == "-" and len(year) == 2 for _, separator, _, year in dates)
    if not year_may_lead:
        if any(int(first) > 12 or separator == "." for first, separator, *_ in dates):
            return True
        if any(int(date[2]) > 12 for date in dates) or all(int(date[0]) == int(date[2]) for date in dates):
            return False
    raise BadCell(index, "may be day/month or month/day. Say which with --date-order")
