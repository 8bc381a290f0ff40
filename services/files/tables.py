"""Reading CSV as people save it: any common separator, decimal commas, title rows, empty rows, any letter case."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import TextIO

import numpy as np

from skyseam.drivers.arrays import Array
from skyseam.drivers.errors import InputError
from skyseam.services.files.limits import MAX_LINE_CHARACTERS, check_file_size
from skyseam.services.files.times import NO_HINTS, BadCell, TimeHints, parse_times

HEADER_WITHIN_LINES = 50
_EMPTY = frozenset({"", "na", "n/a", "#n/a", "null", "none", "-"})


@dataclass(frozen=True)
class Table:
    path: Path
    columns: dict[str, list[str]]  # every column: by the name asked for, else by its own in lower_case
    lines: list[int]

    def __len__(self) -> int:
        return len(self.lines)

    def __contains__(self, name: str) -> bool:
        return name in self.columns

    def text(self, name: str) -> list[str]:
        return self.columns[name]

    def numbers(self, name: str) -> Array:
        """NaN where a cell is empty or the column is absent."""
        return self._convert(name, _parse_numbers) if name in self else np.full(len(self), np.nan)

    def times(self, name: str, hints: TimeHints = NO_HINTS) -> Array:
        """Unix seconds, NaN where a cell is empty."""
        return self._convert(name, lambda cells: parse_times(cells, hints))

    def error(self, row: int, name: str, reason: str) -> InputError:
        return InputError(f"{self.path}, line {self.lines[row]}: {name} '{self.columns[name][row][:60]}' {reason}")

    def _convert(self, name: str, parse: Callable[[list[str]], Array]) -> Array:
        try:
            return parse(self.columns[name])
        except BadCell as bad:
            raise self.error(bad.index, name, str(bad)) from None


def read_table(path: Path, required: Iterable[str], aliases: Mapping[str, Sequence[str]] | None = None) -> Table:
    """The header is the first line that has every required column, under its name or one of its aliases."""
    check_file_size(path)
    known = {alias: name for name, others in (aliases or {}).items() for alias in others}
    with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        lines = _bounded_lines(file, path)
        head = list(islice(lines, HEADER_WITHIN_LINES))
        header_line, separator, names = _find_header(path, head, list(required), known)
        reader = csv.reader(chain(head[header_line:], lines), delimiter=separator, skipinitialspace=True)
        rows, numbers = [], []
        try:
            for row in reader:
                if "".join(row).strip() and not row[0].startswith("#"):
                    if len(row) > len(names) and "".join(row[len(names) :]).strip():
                        raise csv.Error(
                            f"{len(row)} cells under {len(names)} headings. Is a comma also the decimal mark?"
                        )
                    rows.append(row + [""] * (len(names) - len(row)))
                    numbers.append(header_line + reader.line_num)
        except csv.Error as error:
            raise InputError(f"{path}, line {header_line + reader.line_num}: {error}") from None
    return Table(path, {name: [row[i].strip() for row in rows] for i, name in enumerate(names) if name}, numbers)


def _bounded_lines(file: TextIO, path: Path) -> Iterator[str]:
    while line := file.readline(MAX_LINE_CHARACTERS + 1):
        if len(line) > MAX_LINE_CHARACTERS or "\0" in line:
            raise InputError(f"{path}: not UTF-8 CSV with lines under {MAX_LINE_CHARACTERS} characters. Save it so")
        yield line


def _find_header(path: Path, head: list[str], required: list[str], known: dict[str, str]) -> tuple[int, str, list[str]]:
    missing = required
    for number, line in enumerate(head, 1):
        for separator in sorted(",;\t|", key=line.count, reverse=True):
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
            own = [re.sub(r"\W+", "_", cell.lower()).strip("_") for cell in cells]
            names = [name if known.get(name) in own else known.get(name, name) for name in own]
            absent = [name for name in required if name not in names]
            if not absent:
                if twice := [name for name in required if names.count(name) > 1]:
                    raise InputError(f"{path}, line {number}: two columns could be '{twice[0]}'. Rename one")
                return number, separator, names
            missing = min(missing, absent, key=len)
    raise InputError(f"{path}: no column named {', '.join(missing)}. The header needs {', '.join(required)}")


def _parse_numbers(cells: list[str]) -> Array:
    try:
        return np.array(cells, dtype=float)
    except ValueError:
        return np.array([_parse_number(cell, index) for index, cell in enumerate(cells)])


def _parse_number(cell: str, index: int) -> float:
    try:
        return np.nan if cell.lower() in _EMPTY else float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        raise BadCell(index, "is not a number") from None
