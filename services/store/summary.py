"""A data folder in a few figures. Needs nothing but SQLite, so that `status` starts at once."""

import os
import sqlite3
from pathlib import Path
from typing import Any

from msgspec import Struct

from skyseam.base.messages import Capture, Event, Skip, SkylineCells
from skyseam.base.units import DAY_S
from skyseam.services.files import CATALOGUE
from skyseam.services.store.catalogue import ORIGINAL
from skyseam.services.store.tables import from_row

LEAST_RECORDING_S = 60.0  # before a rate is worth giving
EMPTY_CATALOGUE_BYTES = 100_000
LONG_DAY_SHARE = 0.7  # of the slots have the sun up, at midsummer in middle latitudes


class LastCapture(Struct, frozen=True):
    utc_s: float
    note: str | None
    flags: str | None


class FolderSummary(Struct, frozen=True):
    captures: int
    last_capture: LastCapture | None
    skipped: int
    last_skip: Skip | None
    bearings: int
    starts: int
    mode: str | None
    simulated: list[str]
    endings: list[str | None]  # of the last run and the one before
    free_mb: float
    mb_a_day: float | None
    reserve_mb: float | None


def summarise(database: sqlite3.Connection, folder: Path) -> FolderSummary:
    def one(query: str, *values: Any) -> Any:
        row = database.execute(query, values).fetchone()
        return row[0] if row else None

    last = database.execute("SELECT * FROM captures ORDER BY id DESC LIMIT 1").fetchone()
    runs = database.execute("SELECT mode, ending, simulated FROM runs ORDER BY id DESC LIMIT 2").fetchall()
    flags = last and one("SELECT flags FROM skylines WHERE edition = ? AND capture = ?", ORIGINAL, last["id"])
    skip = database.execute("SELECT * FROM skips ORDER BY rowid DESC LIMIT 1").fetchone()

    bytes_a_day = _bytes_a_day(database, folder)
    disk = os.statvfs(folder)
    return FolderSummary(
        captures=one("SELECT count(*) FROM captures"),
        last_capture=last and LastCapture(last["utc_s"], last["note"], flags),
        skipped=one("SELECT max(rowid) FROM skips") or 0,
        last_skip=skip and from_row(Skip, skip),
        bearings=one("SELECT max(rowid) FROM bearings") or 0,
        starts=one("SELECT count(*) FROM runs"),
        mode=runs[0]["mode"] if runs else None,
        simulated=runs[0]["simulated"].split(",") if runs and runs[0]["simulated"] else [],
        endings=[run["ending"] for run in runs],
        free_mb=disk.f_bavail * disk.f_frsize / 1e6,
        mb_a_day=bytes_a_day and bytes_a_day / 1e6,
        reserve_mb=one("SELECT json_extract(config, '$.storage.reserve_mb') FROM runs ORDER BY id DESC LIMIT 1"),
    )


def _bytes_a_day(database: sqlite3.Connection, folder: Path) -> float | None:
    """None until there is enough to go by."""
    (recorded_s,) = database.execute("SELECT total(last_monotonic_s - monotonic_s) FROM runs").fetchone()
    if recorded_s < LEAST_RECORDING_S:
        return None
    query = "SELECT total(size) FROM files WHERE capture IS NULL AND (kind LIKE 'nmea-%' OR kind = 'journal')"
    (logs,) = database.execute(query).fetchone()
    steady = DAY_S * (logs + max((folder / CATALOGUE).stat().st_size - EMPTY_CATALOGUE_BYTES, 0)) / recorded_s
    last_day = """SELECT total(size), count(DISTINCT capture) FROM captures JOIN files ON capture = captures.id
        WHERE utc_s BETWEEN :last - :day AND :last"""
    last = database.execute("SELECT utc_s FROM captures ORDER BY id DESC LIMIT 1").fetchone()
    images, captures = database.execute(last_day, {"last": last and last[0], "day": DAY_S}).fetchone()
    run = database.execute("SELECT * FROM runs ORDER BY id DESC LIMIT 1").fetchone()
    if run["interval_s"] is None:
        return float(steady + DAY_S * images / min(recorded_s, DAY_S))
    if not captures:
        return None
    # A few minutes of daylight, or of night, are not a fair sample of a day.
    if run["last_monotonic_s"] - run["monotonic_s"] < 2 * DAY_S:
        images *= max(LONG_DAY_SHARE * DAY_S / run["interval_s"] / captures, 1)
    return float(steady + images)


def recent_events(database: sqlite3.Connection, count: int) -> list[Event]:
    """Oldest first."""
    rows = database.execute("SELECT * FROM events ORDER BY run DESC, number DESC LIMIT ?", (count,))
    return [from_row(Event, row) for row in reversed(rows.fetchall())]


def open_faults(database: sqlite3.Connection) -> list[Event]:
    rows = database.execute("SELECT * FROM events WHERE run = (SELECT max(id) FROM runs) AND open")
    return [from_row(Event, row) for row in rows]


def last_skyline(database: sqlite3.Connection) -> Capture | None:
    """The last capture that has one."""
    query = "SELECT * FROM skylines JOIN captures ON id = capture WHERE edition = ? ORDER BY capture DESC LIMIT 1"
    row = database.execute(query, (ORIGINAL,)).fetchone()
    return from_row(Capture, {**row, "skyline": from_row(SkylineCells, row)}) if row else None


def last_rows(database: sqlite3.Connection, table: str, count: int) -> list[dict[str, Any]]:
    return [dict(row) for row in database.execute(f"SELECT * FROM {table} ORDER BY rowid DESC LIMIT ?", (count,))]
