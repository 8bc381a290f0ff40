"""Writing CSV: ISO times, empty cells for unknowns, and text that stays text in a spreadsheet."""

import csv
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from skyseam.drivers.arrays import Array
from skyseam.services.files.whole import writing

Columns: TypeAlias = Mapping[str, Array | Sequence[Any]]
ROWS_AT_ONCE = 20_000


def write_table(path: Path, columns: Columns) -> int:
    """Write named columns and return the count of rows. A numeric column named `time` holds Unix seconds."""
    return write_chunks(path, list(columns), [columns])


def write_rows(path: Path, header: Sequence[str], rows: Iterable[Mapping[str, Any]]) -> int:
    """The same from a stream of rows, which may leave names out."""
    return write_chunks(path, header, ({name: [row.get(name)] for name in header} for row in rows))


def write_chunks(path: Path, header: Sequence[str], chunks: Iterable[Columns]) -> int:
    """The same from a stream of blocks of columns."""
    count = 0
    with writing(path) as scratch, scratch.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(map(_cell, header))
        for chunk in chunks:
            length = len(chunk[header[0]])
            for start in range(0, length, ROWS_AT_ONCE):
                cells = [_cells(name, chunk[name][start : start + ROWS_AT_ONCE]) for name in header]
                writer.writerows(zip(*cells, strict=True))
            count += length
    return count


def iso_times(utc_s: Array) -> list[str]:
    known = np.isfinite(utc_s)
    stamps = np.rint(np.where(known, utc_s, 0) * 1e3).astype(np.int64).astype("datetime64[ms]")
    return list(np.where(known, np.datetime_as_string(stamps, timezone="UTC"), "").tolist())


def _cells(name: str, values: Array | Sequence[Any]) -> list[Any]:
    if name == "time" and not isinstance(values[0], str):
        return iso_times(np.array(values, dtype=float))
    decimals = 8 if name in ("lat", "lon") else 6
    if isinstance(values, np.ndarray) and values.dtype.kind == "f":
        return list(np.where(np.isfinite(values), values.astype(float).round(decimals).astype(object), "").tolist())
    return [_cell(value, decimals) for value in (values.tolist() if isinstance(values, np.ndarray) else values)]


def _cell(value: object, decimals: int = 6) -> object:
    if isinstance(value, str):
        return f"'{value}" if value.startswith(("=", "+", "-", "@", "\t", "\r")) else value
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    if isinstance(value, float | np.floating):
        return round(float(value), decimals) if np.isfinite(value) else ""
    return value
