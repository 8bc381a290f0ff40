"""The catalogue's tables, and opening it."""

import os
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from skyseam.base.errors import InputError

CATALOGUE = "catalogue.sqlite"
RECORDED = (CATALOGUE, "captures", "nmea", "calibrations", "editions")  # what a data folder holds
VERSION = 1
ORIGINAL = "original"  # the edition of skylines that the daemon made

MOST_IDLE_WAL_BYTES = 8 * 2**20  # it grows for as long as a reader holds a view, and would never shrink
_INDEX_BYTES = 32_768
_ALONE = "&vfs=unix-none"  # with exclusive locking, which keeps the WAL's index in memory

_STAMP = (
    "run INTEGER NOT NULL REFERENCES runs, monotonic_s REAL NOT NULL, utc_s REAL NOT NULL, time_source TEXT NOT NULL"
)
# Stamped by the daemon's clock, and so corrected when that turns out to have been wrong.
CLOCKED_TABLES = ("captures", "skips", "events", "health", "revisits", "trail")

_SCHEMA = f"""
CREATE TABLE runs (
    id INTEGER PRIMARY KEY, token TEXT UNIQUE NOT NULL, boot_id TEXT NOT NULL,
    monotonic_s REAL, utc_s REAL, time_source TEXT, last_monotonic_s REAL, last_utc_s REAL,
    mode TEXT, interval_s REAL, version TEXT, config TEXT, simulated TEXT, ending TEXT);
CREATE TABLE captures (
    id INTEGER PRIMARY KEY, {_STAMP}, number INTEGER, cause TEXT, simulated INTEGER,
    lat REAL, lon REAL, note TEXT, cameras TEXT, UNIQUE (run, number));
CREATE INDEX captures_by_time ON captures (utc_s);
CREATE TABLE files (
    id INTEGER PRIMARY KEY, path TEXT UNIQUE NOT NULL, kind TEXT NOT NULL, capture INTEGER REFERENCES captures,
    size INTEGER NOT NULL, sha256 TEXT NOT NULL, details TEXT, deleted INTEGER NOT NULL DEFAULT 0);
CREATE INDEX files_by_capture ON files (capture, kind);
CREATE TABLE skylines (
    edition TEXT NOT NULL, capture INTEGER NOT NULL REFERENCES captures, method TEXT, calibration TEXT,
    north_known INTEGER, flags TEXT, elevation_deg BLOB, confidence BLOB, at_least BLOB,
    PRIMARY KEY (edition, capture));
CREATE TABLE skips ({_STAMP}, reason TEXT);
CREATE TABLE events (
    {_STAMP}, number INTEGER, kind TEXT, part TEXT, message TEXT, remedy TEXT, count INTEGER, lasted_s REAL,
    open INTEGER, PRIMARY KEY (run, number));
CREATE TABLE health (
    {_STAMP}, temperature_c REAL, undervoltage INTEGER, throttled INTEGER, memory_available_mb REAL, free_mb REAL,
    outside_satellites INTEGER, inside_satellites INTEGER, outside_bad_share REAL, inside_bad_share REAL);
CREATE TABLE arrivals (
    file INTEGER REFERENCES files, size INTEGER, monotonic_s REAL, PRIMARY KEY (file, size)) WITHOUT ROWID;
CREATE TABLE bearings (
    {_STAMP}, lat REAL, lon REAL, alt_m REAL, speed_mps REAL, course_deg REAL, course_sigma_deg REAL,
    heading_deg REAL, heading_sigma_deg REAL, heading_source TEXT, wind_mps REAL, wind_from_deg REAL,
    turn_rate_deg_s REAL, bank_deg REAL, offset_s REAL, receivers TEXT);
CREATE TABLE glare ({_STAMP}, camera TEXT, level REAL, glare TEXT);
CREATE TABLE revisits (
    {_STAMP}, name TEXT, place TEXT, score REAL, accepted INTEGER, rotation_deg REAL, rotation_confidence REAL,
    compass_heading_deg REAL, gps_heading_deg REAL, lat REAL, lon REAL, record BLOB);
CREATE TABLE trail ({_STAMP}, steering_deg REAL, confidence REAL, branches INTEGER, course_deg REAL, dropped INTEGER);
"""


def is_data_folder(path: Path) -> bool:
    return (path / CATALOGUE).exists()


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
            if access == _ALONE:
                database.execute("PRAGMA locking_mode = EXCLUSIVE")
            database.row_factory = sqlite3.Row
            database.execute("BEGIN")
            if _version(database, path) == 0:
                raise NothingStored(f"{folder}: nothing is stored yet")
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
        is_new = _version(database, path) == 0
        database.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON")
        database.execute(f"PRAGMA journal_size_limit = {MOST_IDLE_WAL_BYTES}")
        if is_new:
            database.executescript(f"BEGIN; {_SCHEMA} PRAGMA user_version = {VERSION}; COMMIT")
    except BaseException:
        database.close()
        raise
    return database


def insert(database: sqlite3.Connection, table: str, row: Mapping[str, Any], clause: str = "") -> sqlite3.Cursor:
    marks = ", ".join("?" * len(row))
    return database.execute(f"INSERT INTO {table} ({', '.join(row)}) VALUES ({marks}) {clause}", list(row.values()))


def _access(path: Path) -> str:
    """A reader of a WAL makes an index file, unless a writer has. If there is none, nobody is writing.

    Then it does without, where it cannot make one, or would leave one that the catalogue's owner could not write.
    """
    log_bytes, index_bytes = (_size(Path(f"{path}{suffix}")) for suffix in ("-wal", "-shm"))
    if index_bytes >= _INDEX_BYTES:
        return ""
    disk, is_owner = os.statvfs(path), os.geteuid() in (0, path.stat().st_uid)
    if is_owner and os.access(path.parent, os.W_OK) and disk.f_bavail * disk.f_frsize > 2 * _INDEX_BYTES:
        return ""
    return _ALONE if log_bytes else "&immutable=1"


def _size(path: Path) -> int:
    with suppress(FileNotFoundError):
        return path.stat().st_size
    return 0


def _version(database: sqlite3.Connection, path: Path) -> int:
    version: int = database.execute("PRAGMA user_version").fetchone()[0]
    if version > VERSION:
        raise InputError(f"{path}: format {version} is from a newer skyseam, and this one reads {VERSION}. Upgrade")
    return version
