"""Journals for runs that have none, so that what format 1 recorded no longer depends on the catalogue alone."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path

from skyseam.base.messages import STORED
from skyseam.services.files import writing
from skyseam.services.store.catalogue import open_for_writing, reading
from skyseam.services.store.journal import SUFFIX, encode_line, encode_member
from skyseam.services.store.names import files_under, parse_name, time_in_name
from skyseam.services.store.salvage import shapes
from skyseam.services.store.stored import JOURNAL, catalogue_file, measured

LINES_A_MEMBER = 200


def runs_without_journal(folder: Path) -> list[sqlite3.Row]:
    """Of those that have ended."""
    tokens = {name.token for path in files_under(folder, JOURNAL) if (name := parse_name(path))}
    with reading(folder) as database:
        runs = database.execute("SELECT id, token, utc_s FROM runs WHERE ending NOT NULL").fetchall()
    return [run for run in runs if run["token"] not in tokens]


def write_missing_journals(folder: Path) -> int:
    """They are numbered 0, and have no bearings or glare: the raw NMEA stands for those. Returns how many."""
    for run in (runs := runs_without_journal(folder)):
        path = f"{JOURNAL}/00000-{time_in_name(run['utc_s'])}-{run['token']}{SUFFIX}"
        with reading(folder) as database, writing(folder / path) as scratch:
            lines = _lines(database, run["id"])
            with scratch.open("wb") as file:
                while member := list(islice(lines, LINES_A_MEMBER)):
                    file.write(encode_member(member))
                file.flush()
                os.fsync(file.fileno())
        with closing(open_for_writing(folder)) as database, database:
            catalogue_file(database, measured(folder, path, JOURNAL))
    return len(runs)


def _lines(database: sqlite3.Connection, run: int) -> Iterator[bytes]:
    def lines(table: str, rest: str, **replaced: str) -> Iterator[bytes]:
        names = [name for name in shapes()[table].columns if name not in ("id", "run")]
        cells = ", ".join(replaced.get(name, f"{table}.{name}") for name in names)
        for row in database.execute(f"SELECT {cells} FROM {table} {rest}"):
            yield encode_line(table, dict(zip(names, row, strict=True)))

    of_captures = f"JOIN captures ON captures.id = capture WHERE run = {run}"
    yield from lines("runs", f"WHERE id = {run}")
    yield from lines("files", "WHERE capture IS NULL AND kind LIKE 'calibration%'")
    yield from lines("captures", f"WHERE run = {run}")
    yield from lines("files", of_captures, capture="number")
    yield from lines("skylines", of_captures, capture="number")
    for table, kind in STORED.items():
        if not kind.table.on_receiver_clock:
            yield from lines(table, f"WHERE run = {run}")
