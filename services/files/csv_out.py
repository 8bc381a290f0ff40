"""Writing CSV: ISO times, empty cells for unknowns, and text that stays text in a spreadsheet."""

import csv
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from skyseam.base.arrays import Array
from skyseam.services.files.atomic import writing

Columns: TypeAlias = Mapping[str, Array | Sequence[Any]]
ROWS_AT_ONCE = 5000
STREAMED_ROWS_AT_ONCE = 256


def write_table(path: Path, columns: Columns) -> int:
    """Write named columns and return the count of rows. Numeric columns `time` and `end_time` hold Unix seconds."""
    return write_chunks(path, list(columns), [columns])


def write_rows(path: Path, header: Sequence[str], rows: Iterable[Mapping[str, Any]]) -> int:
    """`write_table` for a stream of rows, which may leave names out."""
    stream = iter(rows)
    blocks = iter(lambda: list(islice(stream, STREAMED_ROWS_AT_ONCE)), [])
    return write_chunks(path, header, ({name: [row.get(name) for row in block] for name in header} for block in blocks))


def write_chunks(path: Path, header: Sequence[str], chunks: Iterable[Columns]) -> int:
    """`write_table` for a stream of blocks of columns."""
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
    if name in ("time", "end_time") and not any(isinstance(value, str) for value in values):
        return iso_times(np.array(values, dtype=float))
    decimals = 8 if name in ("lat", "lon", "end_lat", "end_lon") else 6
    if isinstance(values, np.ndarray) and values.dtype.kind == "f":
        rounded = values.astype(float).round(decimals) + 0.0  # which turns -0.0 into 0.0
        return list(np.where(np.isfinite(values), rounded.astype(object), "").tolist())
    return [_cell(value, decimals) for value in (values.tolist() if isinstance(values, np.ndarray) else values)]


def _cell(value: object, decimals: int = 6) -> str:
    if isinstance(value, str):
        text = value.replace("\r", "\n")
        return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    if isinstance(value, float | np.floating):
        return str(round(float(value), decimals) + 0.0) if np.isfinite(value) else ""
    if isinstance(value, int | np.integer):
        return str(value)
    return "" if value is None else _cell(str(value))
