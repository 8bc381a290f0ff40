"""Checking a data folder against its checksums."""

import sqlite3
from collections.abc import Iterator
from pathlib import Path

from skyseam.services.files import CATALOGUE
from skyseam.services.store.catalogue import reading
from skyseam.services.store.stored import damage
from skyseam.services.store.writer import SET_ASIDE


def count_files(folder: Path) -> int:
    with reading(folder) as database:
        return int(database.execute("SELECT count(*) FROM files WHERE NOT deleted").fetchone()[0])


def check_catalogue(folder: Path) -> list[str]:
    with reading(folder) as database:
        faults = [row[0] for row in database.execute("PRAGMA integrity_check(5)") if row[0] != "ok"]
    earlier = [f"{path}: an earlier catalogue, damaged and set aside" for path in folder.glob(f"{SET_ASIDE}*.sqlite")]
    return [f"{folder / CATALOGUE}: damaged ({fault})" for fault in faults] + earlier


def check_files(folder: Path) -> Iterator[str | None]:
    """For each file, None or what is wrong with it."""
    for file in _files(folder):
        fault = damage(folder, file)
        yield f"{folder / file['path']}: {fault}" if fault and not _deleted_since(folder, file) else None


def _files(folder: Path) -> Iterator[sqlite3.Row]:
    """In pages: a view held open for an hour would stop a running daemon from trimming its WAL."""
    last, query = 0, "SELECT * FROM files WHERE id > ? AND NOT deleted ORDER BY id LIMIT 500"
    while True:
        with reading(folder) as database:
            page = database.execute(query, (last,)).fetchall()
        if not page:
            return
        yield from page
        last = page[-1]["id"]


def _deleted_since(folder: Path, file: sqlite3.Row) -> bool:
    with reading(folder) as database:
        return bool(database.execute("SELECT deleted FROM files WHERE id = ?", (file["id"],)).fetchone()[0])
