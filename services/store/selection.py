"""Queries on the catalogue's timed tables, limited to a period and to some runs."""

import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from skyseam.base.arrays import Array
from skyseam.base.errors import InputError
from skyseam.services.store.period import Period

ROWS_AT_ONCE = 20_000


class Selection:
    """Keyword arguments keep only the rows in which that column has that value."""

    def __init__(self, database: sqlite3.Connection, period: Period, runs: Iterable[int] | None = None) -> None:
        self._database = database
        self._where = f"utc_s BETWEEN {period.start_utc_s:f} AND {period.end_utc_s:f}"
        if runs is not None:
            self._where += f" AND run IN ({', '.join(map(str, runs))})"

    def rows(self, table: str, *columns: str, **equal: Any) -> sqlite3.Cursor:
        """In time order. All columns, unless some are named."""
        return self._query(", ".join(columns) or "*", table, "ORDER BY utc_s", equal)

    def count(self, table: str, column: str = "*") -> int:
        """The rows, or those in which `column` is known."""
        return int(self._query(f"count({column})", table, "", {}).fetchone()[0])

    def tally(self, table: str, *columns: str) -> Counter[tuple[Any, ...]]:
        """How many rows have each combination of values, in the order of those values."""
        names = ", ".join(columns)
        return Counter({row[:-1]: row[-1] for row in self._query(f"{names}, count(*)", table, f"GROUP BY {names}", {})})

    def binned(self, table: str, columns: Iterable[str], start_utc_s: float, bin_s: float, **equal: Any) -> Array:
        """For each bin with rows: their mean time, then each column's minimum, mean and maximum."""
        figures = "".join(f", min({column}), avg({column}), max({column})" for column in columns)
        bins = f"GROUP BY CAST((utc_s - {start_utc_s:f}) / {bin_s:f} AS INTEGER) ORDER BY 1"
        found = self._query(f"avg(utc_s){figures}", table, bins, equal)
        return np.array([tuple(row) for row in found], float).reshape(-1, len(found.description))

    def table(self, name: str) -> dict[str, Array]:
        blocks = list(self.blocks(name))
        return {column: np.concatenate([block[column] for block in blocks]) for column in blocks[0]}

    def blocks(self, name: str) -> Iterator[dict[str, Array]]:
        """There is always one block, which may be empty."""
        query = "SELECT name, type FROM pragma_table_info(?) WHERE type != 'BLOB' AND name != 'rowid'"
        if "utc_s" not in (kinds := dict(self._database.execute(query, (name,)).fetchall())):
            raise InputError(f"the catalogue has no table '{name}' with times")
        cells = (f"coalesce({column}, '')" if kind == "TEXT" else column for column, kind in kinds.items())
        cursor = self.rows(name, *cells)
        cursor.row_factory = None
        while True:
            rows = cursor.fetchmany(ROWS_AT_ONCE)
            columns = zip(kinds.items(), zip(*rows, strict=True) if rows else [()] * len(kinds), strict=True)
            yield {column: np.array(values, str if kind == "TEXT" else float) for (column, kind), values in columns}
            if len(rows) < ROWS_AT_ONCE:
                return

    def _query(self, cells: str, table: str, ending: str, equal: dict[str, Any]) -> sqlite3.Cursor:
        where = self._where + "".join(f" AND {column} = :{column}" for column in equal)
        return self._database.execute(f"SELECT {cells} FROM {table} WHERE {where} {ending}", equal)
