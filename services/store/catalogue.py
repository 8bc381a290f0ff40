"""Opening the catalogue."""

import os
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from skyseam.base.errors import InputError
from skyseam.services.files import CATALOGUE
from skyseam.services.store.migrations import VERSION, stored_version, upgrade, view_as_current

ORIGINAL = "original"  # the edition of skylines that the daemon made

MOST_IDLE_WAL_BYTES = 8 * 2**20  # it grows for as long as a reader holds a view, and would never shrink
_INDEX_BYTES = 32_768
_NO_SHARED_INDEX = "&vfs=unix-none"  # with exclusive locking, which keeps the WAL's index in memory


class NothingStored(InputError):
    """No daemon has recorded in this folder."""


@contextmanager
def reading(folder: Path) -> Iterator[sqlite3.Connection]:
    """One consistent view of the catalogue, even beside a running daemon or on a write-protected card."""
    path = folder / CATALOGUE
    if not path.is_file():
        raise NothingStored(f"{folder}: not a data folder (it has no {CATALOGUE})")
    access = _access(path)
    try:
        with closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro{access}", uri=True)) as database:
            if access == _NO_SHARED_INDEX:
                database.execute("PRAGMA locking_mode = EXCLUSIVE")
            database.row_factory = sqlite3.Row
            database.execute("BEGIN")
            if _supported_version(database, path) == 0:
                raise NothingStored(f"{folder}: nothing is stored yet")
            view_as_current(database)
            yield database
    except sqlite3.DatabaseError as error:
        raise InputError(f"{path}: cannot be read ({error})") from error


def open_for_writing(folder: Path) -> sqlite3.Connection:
    """Each `with` block on the connection is a transaction that is on the disk when the block ends."""
    path = folder / CATALOGUE
    path.touch()  # for the system's own words if it cannot be written
    database = sqlite3.connect(path, timeout=30, check_same_thread=False)
    try:
        database.row_factory = sqlite3.Row
        _supported_version(database, path)
        database.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON")
        database.execute(f"PRAGMA journal_size_limit = {MOST_IDLE_WAL_BYTES}")
        upgrade(database)
    except BaseException:
        database.close()
        raise
    return database


def insert(database: sqlite3.Connection, table: str, row: Mapping[str, Any], clause: str = "") -> sqlite3.Cursor:
    marks = ", ".join("?" * len(row))
    return database.execute(f"INSERT INTO {table} ({', '.join(row)}) VALUES ({marks}) {clause}", list(row.values()))


def _access(path: Path) -> str:
    """The URI options for a reader, which normally creates the WAL's index file (-shm) if it is missing.

    A missing one means that nobody is writing. So the reader does without it if it cannot create the file, or if the
    catalogue's owner could not write to the file afterwards.
    """
    log_bytes, index_bytes = (_size(Path(f"{path}{suffix}")) for suffix in ("-wal", "-shm"))
    if index_bytes >= _INDEX_BYTES:
        return ""
    disk, is_owner = os.statvfs(path), os.geteuid() in (0, path.stat().st_uid)
    if is_owner and os.access(path.parent, os.W_OK) and disk.f_bavail * disk.f_frsize > 2 * _INDEX_BYTES:
        return ""
    return _NO_SHARED_INDEX if log_bytes else "&immutable=1"


def _size(path: Path) -> int:
    with suppress(FileNotFoundError):
        return path.stat().st_size
    return 0


def _supported_version(database: sqlite3.Connection, path: Path) -> int:
    if (version := stored_version(database)) > VERSION:
        raise InputError(f"{path}: format {version} is from a newer skyseam, and this one reads {VERSION}. Upgrade")
    return version
