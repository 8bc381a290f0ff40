"""Opening the catalogue."""

import os
import shlex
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


class CatalogueDamaged(InputError):
    def __init__(self, folder: Path, cause: object) -> None:
        super().__init__(f"{folder / CATALOGUE}: {cause}. {repair_remedy(folder)}")


def repair_remedy(folder: Path) -> str:
    return f"Run: skyseam repair {shlex.quote(str(folder))}"


@contextmanager
def reading(folder: Path) -> Iterator[sqlite3.Connection]:
    """One consistent view of the catalogue, even beside a running daemon or on a write-protected card."""
    path = folder / CATALOGUE
    if not _size(path):  # SQLite would delete the write-ahead log of an empty one
        if holds_recorded_files(folder):
            raise CatalogueDamaged(folder, "empty" if path.exists() else "missing")
        cause = "nothing is stored yet" if path.exists() else f"not a data folder (it has no {CATALOGUE})"
        raise NothingStored(f"{folder}: {cause}")
    try:
        with closing(open_for_reading(path)) as database:
            if not stored_version(database):
                raise NothingStored(f"{folder}: nothing is stored yet")
            yield database
    except sqlite3.DatabaseError as error:
        if is_damage(error):
            raise CatalogueDamaged(folder, f"cannot be read ({error})") from error
        raise InputError(f"{path}: cannot be read ({error})") from error


def open_for_reading(path: Path) -> sqlite3.Connection:
    """Any catalogue, seen as the current format."""
    access = _access(path)
    database = sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro{access}", uri=True)
    try:
        if access == _NO_SHARED_INDEX:
            database.execute("PRAGMA locking_mode = EXCLUSIVE")
        database.row_factory = sqlite3.Row
        database.execute("BEGIN")
        _supported_version(database, path)
        view_as_current(database)
    except BaseException:
        database.close()
        raise
    return database


def holds_recorded_files(folder: Path) -> bool:
    patterns = ("journal/[0-9]*.jsonl.gz", "nmea/[0-9]*Z-*.nmea", "captures/*/[0-9]*Z-*")
    return any(any(folder.glob(pattern)) for pattern in patterns)


def is_damage(error: BaseException) -> bool:
    """Whether a failure is the catalogue's own, which trying again cannot mend."""
    return getattr(error, "sqlite_errorcode", 0) & 0xFF in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def first_damage(database: sqlite3.Connection) -> str | None:
    """Reads every page."""
    try:
        (verdict,) = database.execute("PRAGMA main.integrity_check(1)").fetchone()
    except sqlite3.DatabaseError as error:
        if not is_damage(error):
            raise
        return str(error)
    return None if verdict == "ok" else str(verdict).splitlines()[-1]


def open_scratch(path: Path) -> sqlite3.Connection:
    """A catalogue that is being built. It is fast, and worthless after a power cut until it has been synced."""
    database = sqlite3.connect(path)
    database.row_factory = sqlite3.Row
    database.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA secure_delete = OFF")
    upgrade(database)
    return database


def open_for_writing(folder: Path) -> sqlite3.Connection:
    """Each `with` block on the connection is a transaction that is on the disk when the block ends."""
    path = folder / CATALOGUE
    if not os.access(path, os.W_OK):
        path.open("ab").close()  # for the system's own words if it cannot be written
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
    with suppress(FileNotFoundError, NotADirectoryError):
        return path.stat().st_size
    return 0


def _supported_version(database: sqlite3.Connection, path: Path) -> int:
    if (version := stored_version(database)) > VERSION:
        raise InputError(f"{path}: format {version} is from a newer skyseam, and this one reads {VERSION}. Upgrade")
    return version
