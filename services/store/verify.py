"""Checking a data folder, and copying it with the same checks."""

import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from skyseam.drivers.errors import InputError
from skyseam.services.files.whole import writing
from skyseam.services.store.catalogue import CATALOGUE, reading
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


def copy_folder(folder: Path, out: Path) -> Iterator[str | None]:
    """Copy a snapshot of the catalogue and what it names, skipping what has already arrived sound.

    Yields, for each file, None or what is wrong with it.
    """
    if (out / CATALOGUE).exists() and not _tokens(out) <= _tokens(folder):
        raise InputError(f"{out} holds another recording. Copy into a new folder")
    with writing(out / CATALOGUE) as snapshot:
        with reading(folder) as source, closing(sqlite3.connect(snapshot)) as copy:
            source.backup(copy)
            copy.execute("PRAGMA journal_mode = DELETE")
        with closing(sqlite3.connect(snapshot)) as copy:
            copy.row_factory = sqlite3.Row
            for file in copy.execute("SELECT * FROM files WHERE NOT deleted"):
                yield _copy_file(folder, out, file)
        for suffix in ("-wal", "-shm"):
            (out / f"{CATALOGUE}{suffix}").unlink(missing_ok=True)


def _copy_file(folder: Path, out: Path, file: sqlite3.Row) -> str | None:
    source, target = folder / file["path"], out / file["path"]
    if not target.resolve().is_relative_to(out.resolve()):
        return f"{source}: lies outside the data folder"
    if not damage(out, file):
        return None
    if source.exists():
        with writing(target) as scratch:
            shutil.copyfile(source, scratch)
    return f"{source}: {fault}" if (fault := damage(out, file)) else None


def _files(folder: Path) -> Iterator[sqlite3.Row]:
    """In pages: a view held open for an hour would stop a running daemon from trimming its WAL."""
    last = 0
    while True:
        with reading(folder) as database:
            page = database.execute("SELECT * FROM files WHERE id > ? AND NOT deleted LIMIT 500", (last,)).fetchall()
        if not page:
            return
        yield from page
        last = page[-1]["id"]


def _deleted_since(folder: Path, file: sqlite3.Row) -> bool:
    with reading(folder) as database:
        return bool(database.execute("SELECT deleted FROM files WHERE id = ?", (file["id"],)).fetchone()[0])


def _tokens(folder: Path) -> set[str]:
    with reading(folder) as database:
        return {row["token"] for row in database.execute("SELECT token FROM runs")}
