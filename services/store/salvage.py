"""Every readable row of a catalogue, however damaged."""

import sqlite3
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, Self

from skyseam.services.store.catalogue import first_damage, is_damage, open_for_reading
from skyseam.services.store.journal import Row
from skyseam.services.store.migrations import upgrade
from skyseam.services.store.pages import Pages

ROWS_AT_ONCE = 2000
_TYPES = {"INTEGER": (int,), "REAL": (int, float), "TEXT": (str,), "BLOB": (bytes,)}
_NONE = type(None)

IsKnown = Callable[[Row, Row], bool]  # whether the rows from this one to that one can be passed over


class Shape(NamedTuple):
    columns: tuple[str, ...]
    types: tuple[tuple[type, ...], ...]  # that each can hold on a page

    def fits(self, values: list[Any]) -> bool:
        """A row of an earlier format lacks the last columns."""
        if not 4 < len(values) <= len(self.columns):
            return False
        return all(type(value) in allowed for value, allowed in zip(values, self.types, strict=False))


@cache
def shapes() -> dict[str, Shape]:
    with closing(sqlite3.connect(":memory:")) as current:
        upgrade(current)
        found = {}
        for (table,) in current.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall():
            columns = current.execute('SELECT name, type, "notnull" FROM pragma_table_info(?)', (table,)).fetchall()
            # An `id` is the rowid, and a page holds NULL in its place.
            types = [
                (_NONE,) if name == "id" else _TYPES[kind] + (() if required else (_NONE,))
                for name, kind, required in columns
            ]
            found[table] = Shape(tuple(name for name, _, _ in columns), tuple(types))
        return found


class Salvage:
    """A sound catalogue is read by SQLite, and a damaged one page by page."""

    def __init__(self, path: Path, is_trusted: bool = False) -> None:
        self._database: sqlite3.Connection | None = None
        self._leaves: dict[str, list[int]] = defaultdict(list)
        self.is_sound = False
        with ExitStack() as stack:
            try:
                if path.stat().st_size:  # SQLite would delete the write-ahead log of an empty one
                    self._database = stack.enter_context(closing(open_for_reading(path)))
                    self.is_sound = is_trusted or not first_damage(self._database)
            except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
                if is_trusted or (isinstance(error, sqlite3.OperationalError) and not _is_the_files(error)):
                    raise
            if not self.is_sound:
                self._pages = stack.enter_context(Pages(path))
                for number in self._pages.leaves():
                    if table := next(filter(None, (_table_of(row) for _, row in self._pages.rows(number))), None):
                        self._leaves[table].append(number)
            self._held = stack.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: Any) -> None:
        self._held.close()

    def rows(self, table: str, is_known: IsKnown | None = None) -> Iterator[Row]:
        return self._queried(table, is_known) if self.is_sound else self._scanned(table, is_known)

    def arrivals(self, file_id: int) -> Iterator[tuple[int, float]]:
        """Their table has no rowids, and so no leaves of the kind that `Pages` reads."""
        if self._database:
            with suppress(sqlite3.DatabaseError):
                query = "SELECT size, monotonic_s FROM arrivals WHERE file = ? AND size NOT NULL"
                yield from self._database.execute(query, (file_id,))

    def _queried(self, table: str, is_known: IsKnown | None) -> Iterator[Row]:
        assert self._database
        database, query = self._database, f"SELECT {', '.join(shapes()[table].columns)} FROM {table}"
        if is_known is None:
            yield from map(dict, database.execute(query))
            return
        (last,) = database.execute(f"SELECT max(rowid) FROM {table}").fetchone()
        for start in range(1, (last or 0) + 1, ROWS_AT_ONCE):
            span = start, min(start + ROWS_AT_ONCE - 1, last)
            ends = [dict(row) for row in database.execute(f"{query} WHERE rowid IN (?, ?)", span)]
            if len(ends) < 2 or not is_known(*ends):
                yield from map(dict, database.execute(f"{query} WHERE rowid BETWEEN ? AND ?", span))

    def _scanned(self, table: str, is_known: IsKnown | None) -> Iterator[Row]:
        shape = shapes()[table]

        def rows_of(number: int, only_ends: bool = False) -> Iterator[Row]:
            for rowid, values in self._pages.rows(number, only_ends):
                if shape.fits(values):
                    row = dict(zip(shape.columns, values, strict=False))
                    yield row | {"id": rowid} if "id" in row else row

        for number in self._leaves[table]:
            if not (is_known and len(ends := list(rows_of(number, True))) == 2 and is_known(*ends)):
                yield from rows_of(number)


def _table_of(values: list[Any]) -> str | None:
    """Of those that could hold the row, the one with the fewest columns to spare."""
    fitting = sorted((len(shape.columns), table) for table, shape in shapes().items() if shape.fits(values))
    return fitting[0][1] if fitting and (len(fitting) == 1 or fitting[0][0] < fitting[1][0]) else None


def _is_the_files(error: sqlite3.OperationalError) -> bool:
    """A spoilt header or schema, or a bad sector; not a passing want of memory or of permission."""
    return is_damage(error) or error.sqlite_errorcode & 0xFF in (sqlite3.SQLITE_ERROR, sqlite3.SQLITE_IOERR)
