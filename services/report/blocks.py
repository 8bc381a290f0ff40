"""What a page is made of. Everything here is plain text, which the templates escape."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from skyseam.base.text import iso_time
from skyseam.base.units import DAY_S

MOST_ROWS = 300
PHONE_CHARACTERS = 38


@dataclass(frozen=True)
class Note:
    text: str
    is_warning: bool = False


@dataclass(frozen=True)
class Facts:
    values: dict[str, str]


@dataclass(frozen=True)
class Table:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Any]]
    rest: str = ""  # where to find the rows beyond MOST_ROWS

    @property
    def shown(self) -> Sequence[Sequence[Any]]:
        return self.rows[:MOST_ROWS]

    @property
    def is_wide(self) -> bool:
        """Whether it is too wide for a phone, which then shows each row as a paragraph."""
        return len(self.header) > 2 and any(len(" ".join(map(str, row))) > PHONE_CHARACTERS for row in self.shown)


@dataclass(frozen=True)
class Listing:
    title: str
    text: str


@dataclass(frozen=True)
class Section:
    title: str
    blocks: list[Any]
    headlines: list[Note] = field(default_factory=list)  # for the top of the page


@dataclass(frozen=True)
class Moment:
    """A table's cell that moves the time cursor."""

    utc_s: float

    def __str__(self) -> str:
        return when(self.utc_s)


def when(utc_s: float) -> str:
    return iso_time(round(utc_s), "seconds").replace("T", " ").removesuffix("Z")


def duration(seconds: float) -> str:
    for unit, size_s in (("days", DAY_S), ("h", 3600), ("min", 60)):
        if seconds >= 2 * size_s:
            return f"{seconds / size_s:.1f}".removesuffix(".0") + f" {unit}"
    return f"{seconds:.0f} s"


def number(value: float | None, form: str, unit: str = "") -> str:
    return f"{value:{form}}{unit}" if value is not None and np.isfinite(value) else "unknown"


def direction(azimuth_deg: float) -> str:
    return number(round(azimuth_deg, 1) % 360, ".1f", "°")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
