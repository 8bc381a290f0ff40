"""The moments that an observer marked: with the unit's button or console, or in a table of their own."""

from pathlib import Path

import numpy as np

from skyseam.base.arrays import Array
from skyseam.services.files import TimeHints, is_data_folder, read_table
from skyseam.services.store import StoredFolder
from skyseam.services.tracks import read_times

TEXT_COLUMNS = ("text", "mark", "note", "notes", "comment", "comments", "message", "species", "sighting", "event")


def read_marks(flight: Path, table: Path | None, hints: TimeHints) -> dict[str, Array]:
    """`time` and `text`."""
    marks: list[tuple[float, str]] = []
    if is_data_folder(flight):
        with StoredFolder(flight) as folder:
            marks += [(row["utc_s"], row["message"]) for row in folder.select().rows("events", kind="mark")]
    if table:
        times_s = read_times(table, hints)
        texts = read_table(table, ("text",), {"text": TEXT_COLUMNS[1:]}).text("text")
        marks += zip(times_s.tolist(), texts, strict=True)
    return {"time": np.array([each[0] for each in marks], float), "text": np.array([each[1] for each in marks], object)}
