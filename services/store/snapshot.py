"""A copy of the catalogue as it stands at one moment."""

import sqlite3
from contextlib import closing
from pathlib import Path

from skyseam.services.store.catalogue import open_scratch, reading
from skyseam.services.store.migrations import upgrade
from skyseam.services.store.salvage import shapes

# A station's bearings are nearly all of a catalogue, and all alike. Those of a run's last minutes may be in no journal.
_FEWER_BEARINGS = """
SELECT {columns} FROM bearings WHERE rowid % 60 = 0 OR run NOT IN ({journalled})
    OR monotonic_s > (SELECT last_monotonic_s - 120 FROM runs WHERE id = run)"""
_JOURNALLED_STATIONS = """
SELECT id FROM runs WHERE mode = 'station'
    AND EXISTS (SELECT 1 FROM files WHERE path > 'journal/00001' AND path < 'journal0' AND instr(path, token))"""


def take_snapshot(folder: Path, out: Path) -> sqlite3.Connection:
    copy = sqlite3.connect(out)
    try:
        copy.row_factory = sqlite3.Row
        with reading(folder) as source:
            source.backup(copy)
        copy.execute("PRAGMA journal_mode = DELETE")
        upgrade(copy)
    except BaseException:
        copy.close()
        raise
    return copy


def take_light_snapshot(folder: Path, out: Path) -> sqlite3.Connection:
    """With one bearing a minute where a station's journal has the rest, and no `arrivals`."""
    with closing(open_scratch(out)) as copy, reading(folder) as source:
        journalled = ", ".join(str(run) for (run,) in source.execute(_JOURNALLED_STATIONS))
        for table, shape in shapes().items():
            query = _FEWER_BEARINGS if table == "bearings" else f"SELECT {{columns}} FROM {table}"
            if table != "arrivals":
                rows = source.execute(query.format(columns=", ".join(shape.columns), journalled=journalled))
                copy.executemany(f"INSERT INTO {table} VALUES ({', '.join('?' * len(shape.columns))})", rows)
        copy.commit()
    return open_scratch(out)
