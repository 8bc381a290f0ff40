"""A data folder in a few figures. Needs nothing but SQLite, so that `status` starts at once."""

import os
import sqlite3
from pathlib import Path
from typing import Any

from skyseam.services.store.catalogue import CATALOGUE, ORIGINAL

DAY_S = 86_400
LEAST_RECORDING_S = 60.0  # before a rate is worth giving
EMPTY_CATALOGUE_BYTES = 100_000


def summarise(database: sqlite3.Connection, folder: Path) -> dict[str, Any]:
    def one(query: str, *values: Any) -> Any:
        row = database.execute(query, values).fetchone()
        return row[0] if row else None

    last = database.execute("SELECT * FROM captures ORDER BY id DESC LIMIT 1").fetchone()
    runs = database.execute("SELECT mode, ending, simulated FROM runs ORDER BY id DESC LIMIT 2").fetchall()
    flags = last and one("SELECT flags FROM skylines WHERE edition = ? AND capture = ?", ORIGINAL, last["id"])
    skip = database.execute("SELECT utc_s, reason FROM skips ORDER BY rowid DESC LIMIT 1").fetchone()

    recorded_s = one("SELECT total(last_monotonic_s - monotonic_s) FROM runs")
    log_bytes = one("SELECT total(size) FROM files WHERE capture IS NULL AND kind LIKE 'nmea-%'")
    log_bytes += max((folder / CATALOGUE).stat().st_size - EMPTY_CATALOGUE_BYTES, 0)
    last_day = "SELECT total(size) FROM captures JOIN files ON capture = captures.id WHERE utc_s BETWEEN ? AND ?"
    image_bytes = one(last_day, last["utc_s"] - DAY_S, last["utc_s"]) if last else 0
    bytes_a_day = None
    if recorded_s >= LEAST_RECORDING_S:
        bytes_a_day = DAY_S * (log_bytes / recorded_s + image_bytes / min(recorded_s, DAY_S))

    disk = os.statvfs(folder)
    return {
        "captures": one("SELECT count(*) FROM captures"),
        "last_capture": last and {"utc_s": last["utc_s"], "note": last["note"], "flags": flags},
        "skipped": one("SELECT max(rowid) FROM skips") or 0,
        "last_skip": skip and dict(skip),
        "bearings": one("SELECT max(rowid) FROM bearings") or 0,
        "starts": one("SELECT count(*) FROM runs"),
        "mode": runs[0]["mode"] if runs else None,
        "simulated": runs[0]["simulated"].split(",") if runs and runs[0]["simulated"] else [],
        "endings": [run["ending"] for run in runs],  # of the last run and the one before
        "free_mb": disk.f_bavail * disk.f_frsize / 1e6,
        "mb_a_day": bytes_a_day and bytes_a_day / 1e6,
        "reserve_mb": one("SELECT json_extract(config, '$.storage.reserve_mb') FROM runs ORDER BY id DESC LIMIT 1"),
    }


def recent_events(database: sqlite3.Connection, count: int) -> list[dict[str, Any]]:
    """Oldest first."""
    rows = database.execute("SELECT * FROM events ORDER BY run DESC, number DESC LIMIT ?", (count,))
    return [dict(row) for row in reversed(rows.fetchall())]


def open_faults(database: sqlite3.Connection) -> list[dict[str, Any]]:
    return [
        dict(row) for row in database.execute("SELECT * FROM events WHERE run = (SELECT max(id) FROM runs) AND open")
    ]
