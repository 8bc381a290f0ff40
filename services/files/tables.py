"""Reading CSV as people save it: any common separator, decimal commas, title rows, empty rows, any letter case."""

import csv
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC
from functools import cached_property, partial
from itertools import chain, islice
from operator import itemgetter
from pathlib import Path
from typing import TextIO

import numpy as np

from skyseam.base.arrays import Array
from skyseam.base.errors import InputError
from skyseam.services.files.limits import MAX_LINE_CHARACTERS, check_file_size
from skyseam.services.files.numbers import decimal_marks, may_group_thousands, parse_coordinates, parse_numbers
from skyseam.services.files.text import open_text
from skyseam.services.files.times import NO_HINTS, BadCell, TimeHints, parse_times

HEADER_WITHIN_LINES = 50
ROWS_AT_ONCE = 500  # few enough that the garbage collector never walks through them twice
CELLS_SAMPLED = 200
_LINE_END = re.compile(r"\r\n?|\n")
# A spreadsheet's errors, and its ##### for a narrow column, are cells, though they begin as a comment does.
_NO_COMMENT = re.compile(r"#(?:N/A|NV|[A-Z/0]{3,10}[!?]|#{3,})")
_HEMISPHERES = {"lat": "NS", "lon": "EW"}
_SPACES_AND_SEPARATORS = " \t\r\n,;|"


class HeaderError(InputError):
    """A required column is missing or ambiguous."""


@dataclass(frozen=True)
class Table:
    path: Path
    columns: dict[str, list[str]]  # every column: by the name asked for, else by its own in lower_case
    lines: list[int]
    separator: str = ","
    headings: Mapping[str, str] = field(default_factory=dict)  # each column's own name, in lower_case

    def __len__(self) -> int:
        return len(self.lines)

    def __contains__(self, name: str) -> bool:
        return name in self.columns

    def text(self, name: str) -> list[str]:
        return self.columns[name]

    def numbers(self, name: str) -> Array:
        """NaN where a cell is empty or the column is absent. `lat` and `lon` may have minutes and hemispheres."""
        if name not in self:
            return np.full(len(self), np.nan)
        if name in _HEMISPHERES:
            return self._convert(name, lambda cells: parse_coordinates(cells, _HEMISPHERES[name]))
        return self._convert(name, lambda cells: parse_numbers(cells, self._decimal_mark(cells)))

    def times(self, name: str, hints: TimeHints = NO_HINTS) -> Array:
        """Unix seconds, NaN where a cell is empty. A heading that says UTC, or local, is believed."""
        words = set(self.headings.get(name, name).split("_"))
        if words & {"utc", "gmt", "z", "zulu"}:
            hints = replace(hints, zone=UTC)
        elif words & {"local", "lcl", "localtime", "lt"}:
            hints = hints.requiring_zone()
        return self._convert(name, lambda cells: parse_times(cells, hints, str(self.path)))

    def error(self, row: int, name: str, reason: str) -> InputError:
        return InputError(f"{self.path}, line {self.lines[row]}: {name} '{self.columns[name][row][:60]}' {reason}")

    def _convert(self, name: str, parse: Callable[[list[str]], Array]) -> Array:
        try:
            return parse(self.columns[name])
        except BadCell as bad:
            raise self.error(bad.index, name, str(bad)) from None

    def _decimal_mark(self, cells: list[str]) -> str | None:
        """Judged from the column, else from the whole table, else from the separator."""
        marks = decimal_marks(_sample(cells)) or self._marks_anywhere
        if len(marks) == 1:
            return next(iter(marks))
        if self.separator != ";":
            return None
        if any("," in cell for cell in cells):
            return ","
        pointed = [row for row, cell in enumerate(cells) if "." in cell]
        if pointed and not marks and all(may_group_thousands(cells[row]) for row in pointed):
            raise BadCell(pointed[0], "may have a decimal point or a thousands point. Save it without grouping")
        return None

    @cached_property
    def _marks_anywhere(self) -> set[str]:
        return decimal_marks([cell for cells in self.columns.values() for cell in _sample(cells)])


def _sample(cells: list[str]) -> list[str]:
    return cells[:: 1 + len(cells) // CELLS_SAMPLED]


def column_name(heading: str) -> str:
    return re.sub(r"[\W_]+", "_", heading.lower()).strip("_")


def read_table(
    path: Path,
    required: Iterable[str],
    aliases: Mapping[str, Sequence[str]] | None = None,
    chosen: Mapping[str, str] | None = None,
    keep: Callable[[str], bool] = bool,
    ranked: Collection[str] = (),
) -> Table:
    """The header is the first line that has every required column, under its name or one of its aliases.

    `chosen` gives the heading that the user picked for a name. Only columns whose names pass `keep` are stored.
    Of several columns that could be a `ranked` name, that name is taken, else the alias that is listed first.
    """
    check_file_size(path)
    with open_text(path) as file:
        lines = chain.from_iterable(_bounded_lines(file, path))
        head, naming = list(islice(lines, HEADER_WITHIN_LINES)), _Naming(aliases or {}, chosen or {}, ranked)
        header = _find_header(path, head, [*required, *(chosen or ())], naming)
        places = {name: at for name, at in header.places.items() if keep(name)}
        columns: dict[str, list[str]] = {name: [] for name in places}
        numbers: list[int] = []
        for block_numbers, block in _blocks(path, chain(head[header.line :], lines), header):
            numbers += block_numbers
            for name, at in places.items():
                columns[name] += map(str.strip, block[at])
    headings = {name: column_name(header.cells[at]) for name, at in places.items()}
    return Table(path, columns, numbers, header.separator, headings)


def _bounded_lines(file: TextIO, path: Path) -> Iterator[list[str]]:
    lines = iter(partial(file.readline, MAX_LINE_CHARACTERS + 1), "")
    for count, block in enumerate(iter(lambda: list(islice(lines, ROWS_AT_ONCE)), [])):
        is_binary = count == 0 and "\0" in block[0]
        if "\0" in "".join(block):  # loggers pad their cells with it, and a power cut leaves a run of it
            block = [line.replace("\0", "") for line in block]
        if is_binary or max(map(len, block)) > MAX_LINE_CHARACTERS:
            raise InputError(f"{path}: not text with lines under {MAX_LINE_CHARACTERS} characters. Save it as CSV")
        yield block


@dataclass(frozen=True)
class _Header:
    line: int
    separator: str
    cells: list[str]
    places: dict[str, int]


def _blocks(path: Path, lines: Iterable[str], header: _Header) -> Iterator[tuple[Sequence[int], list[tuple[str, ...]]]]:
    """The line numbers and the columns, for some rows at a time."""
    reader = csv.reader(lines, delimiter=header.separator, skipinitialspace=True)
    start = header.line + 1
    try:
        while rows := list(islice(reader, ROWS_AT_ONCE)):
            numbers: Sequence[int] = range(start, start := header.line + reader.line_num + 1)
            if len(numbers) != len(rows) or not _are_all_data(rows, header.cells):
                kept = dict(_data_rows(path, rows, numbers[0], header.cells))
                numbers, rows = list(kept), list(kept.values())
            if numbers:
                yield numbers, list(zip(*rows, strict=False))
    except csv.Error as error:
        raise InputError(f"{path}, line {header.line + reader.line_num}: {error}. Is a quote left open?") from None


def _are_all_data(rows: list[list[str]], headings: list[str]) -> bool:
    """Whether `_data_rows` would leave these as they are."""
    is_even = set(map(len, rows)) == {len(headings)}
    if not is_even or headings in rows:
        return False
    firsts = list(map(itemgetter(0), rows))
    return all(map(str.strip, firsts)) and "#" not in "".join(firsts)


def _data_rows(path: Path, rows: list[list[str]], line: int, headings: list[str]) -> Iterator[tuple[int, list[str]]]:
    """Skips empty rows, comments and the repeated headers of joined logs, and pads short rows."""
    width = len(headings)
    for row in rows:
        text = "".join(row)
        breaks = len(_LINE_END.findall(text))
        if breaks > 1 and row[-1].endswith("\n"):
            raise InputError(f"{path}, line {line}: a quotation mark opens here and never closes")
        if text.strip() and not _is_comment(row) and row != headings:
            if "".join(row[width:]).strip():
                reason = f"{len(row)} cells under {width} headings. Is a comma also the decimal mark?"
                raise InputError(f"{path}, line {line}: {reason}")
            yield line, row + [""] * (width - len(row))
        line += 1 + breaks


def _is_comment(row: list[str]) -> bool:
    return row[0].startswith("#") and not (_NO_COMMENT.fullmatch(row[0].strip()) and "".join(row[1:]).strip())


class _Naming:
    """Which column goes by which name: the user's choice first, then the name itself, then an alias."""

    def __init__(
        self, aliases: Mapping[str, Sequence[str]], chosen: Mapping[str, str], ranked: Collection[str]
    ) -> None:
        self._ranked = {name: [name, *aliases[name]] for name in ranked if name not in chosen}
        self._aliases = {alias: name for name, others in aliases.items() for alias in others}
        self._chosen = {column_name(heading): name for name, heading in chosen.items()}

    def names(self, cells: list[str]) -> list[str]:
        own = list(map(column_name, cells))
        free = set(own) - set(self._chosen)
        best = {next((each for each in order if each in free), ""): name for name, order in self._ranked.items()}
        chosen = {heading: name for heading, name in best.items() if heading} | self._chosen
        taken = {*own, *chosen.values()}

        def name(heading: str) -> str:
            if heading in chosen:
                return chosen[heading]
            if heading in chosen.values():
                return ""
            return heading if self._aliases.get(heading) in taken else self._aliases.get(heading, heading)

        return list(map(name, own))


def _find_header(path: Path, head: list[str], required: list[str], naming: _Naming) -> _Header:
    missing = required
    for number, line in enumerate(head, 1):
        if not line.strip(_SPACES_AND_SEPARATORS) or line.lower().startswith("sep="):
            continue
        for separator in sorted(",;\t|", key=line.count, reverse=True):
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
            names = naming.names(cells)
            if not (absent := [name for name in required if name not in names]):
                for name in required:
                    if len(rivals := [cell for cell, each in zip(cells, names, strict=True) if each == name]) > 1:
                        which = " and ".join(f"'{cell.strip()}'" for cell in rivals)
                        raise HeaderError(f"{path}, line {number}: two columns could be '{name}': {which}. Rename one")
                return _Header(number, separator, cells, {name: names.index(name) for name in names if name})
            missing = min(missing, absent, key=len)
    needs = ", ".join(dict.fromkeys(required))
    raise HeaderError(f"{path}: no column named {', '.join(dict.fromkeys(missing))}. The header needs {needs}")
