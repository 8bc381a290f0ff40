"""The moments that an observer marked: with the unit's button or console, or in a table of their own."""

from pathlib import Path

import numpy as np

from skyseam.base.arrays import Array
from skyseam.services.files import TimeHints, is_data_folder, read_table
from skyseam.services.store import StoredFolder
from skyseam.services.tracks import ALIASES, read_times


def read_marks(flight: Path, table: Path | None, hints: TimeHints) -> dict[str, Array]:
    """`time` and `text`. A table's text is all of its columns but those of a track."""
    marks: list[tuple[float, str]] = []
    if is_data_folder(flight):
        with StoredFolder(flight) as folder:
            marks += [(row["utc_s"], row["message"]) for row in folder.select().rows("events", kind="mark")]
    if table:
        times_s = read_times(table, hints)
        columns = read_table(
            table, ("time",), ALIASES, None, lambda name: name not in ALIASES, ("time", "date")
        ).columns
        labels = {name: f"{name}: " if len(columns) > 1 else "" for name in columns}
        for row, utc_s in enumerate(times_s.tolist(), -len(times_s)):  # from the end, past any row of units
            marks.append((utc_s, "; ".join(labels[name] + cells[row] for name, cells in columns.items() if cells[row])))
    return {"time": np.array([each[0] for each in marks], float), "text": np.array([each[1] for each in marks], object)}
