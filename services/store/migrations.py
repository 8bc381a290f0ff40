"""The catalogue's formats: upgrading an old one for a writer, and presenting it as the current one to a reader."""

import sqlite3
from contextlib import closing

from skyseam.services.store.tables import STAMP_COLUMNS, create_message_tables

_FORMAT_1 = f"""
CREATE TABLE runs (
    id INTEGER PRIMARY KEY, token TEXT UNIQUE NOT NULL, boot_id TEXT NOT NULL,
    monotonic_s REAL, utc_s REAL, time_source TEXT, last_monotonic_s REAL, last_utc_s REAL,
    mode TEXT, interval_s REAL, version TEXT, config TEXT, simulated TEXT, ending TEXT);
CREATE TABLE captures (
    id INTEGER PRIMARY KEY, {STAMP_COLUMNS}, number INTEGER, cause TEXT, simulated INTEGER,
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
CREATE TABLE arrivals (
    file INTEGER REFERENCES files, size INTEGER, monotonic_s REAL, PRIMARY KEY (file, size)) WITHOUT ROWID;
"""
# The index spares freeing space a scan of every image that was deleted before.
_FORMAT_2 = """
CREATE INDEX files_kept ON files (id) WHERE NOT deleted;
ALTER TABLE captures ADD COLUMN original_utc_s REAL; ALTER TABLE captures ADD COLUMN original_time_source TEXT
"""

# Step n is the SQL, with semicolons between statements, that turns format n - 1 into n. Never edit a released one.
# A step may add tables, indexes and columns with constant defaults, all of which `view_as_current` can imitate.
# Messages' tables follow their classes: a new class needs no step, and a new field needs only an empty one.
STEPS = (_FORMAT_1, _FORMAT_2)
VERSION = len(STEPS)


def stored_version(database: sqlite3.Connection) -> int:
    return int(database.execute("PRAGMA user_version").fetchone()[0])


def upgrade(database: sqlite3.Connection) -> None:
    """Each step commits together with its version number, so a power cut leaves one whole format or the next."""
    for version in range(stored_version(database), len(STEPS)):
        with database:
            database.execute("BEGIN IMMEDIATE")
            if stored_version(database) == version:  # another process may have upgraded it since
                for statement in STEPS[version].split(";"):
                    database.execute(statement)
                _add_message_fields(database)
                create_message_tables(database)
                database.execute(f"PRAGMA user_version = {version + 1}")
    create_message_tables(database)


def view_as_current(database: sqlite3.Connection) -> None:
    """Supply missing tables and columns as temporary objects. Nothing is copied, and the file is not changed."""
    if stored_version(database) < len(STEPS):
        with closing(sqlite3.connect(":memory:")) as current:
            upgrade(current)
            for (table,) in current.execute("SELECT name FROM sqlite_master WHERE type = 'table'"):
                _view_table(database, table, _columns(current, table))
    create_message_tables(database, temporary=True)


def _view_table(database: sqlite3.Connection, table: str, wanted: dict[str, str]) -> None:
    present = _columns(database, table)
    if not (missing := {name: definition for name, definition in wanted.items() if name not in present}):
        return
    defaults = f"{table}_defaults" if present else table
    database.execute(f"CREATE TEMP TABLE {defaults} ({', '.join(missing.values())})")
    if present:
        database.execute(f"INSERT INTO {defaults} DEFAULT VALUES")
        cells = ["*", *(f"(SELECT {name} FROM {defaults}) AS {name}" for name in missing)]
        if "utc_s" in present:  # a view has no rowid of its own, and queries find the latest timed row by it
            cells.append("rowid AS rowid")
        database.execute(f"CREATE TEMP VIEW {table} AS SELECT {', '.join(cells)} FROM main.{table}")


def _add_message_fields(database: sqlite3.Connection) -> None:
    with closing(sqlite3.connect(":memory:")) as current:
        create_message_tables(current)
        for (table,) in current.execute("SELECT name FROM sqlite_master WHERE type = 'table'"):
            present = _columns(database, table)
            for name, definition in _columns(current, table).items():
                if present and name not in present:
                    database.execute(f"ALTER TABLE {table} ADD COLUMN {definition}")


def _columns(database: sqlite3.Connection, table: str) -> dict[str, str]:
    """Each column's definition, by name. Empty if there is no such table."""
    rows = database.execute("SELECT name, type, dflt_value FROM pragma_table_info(?)", (table,))
    return {name: f"{name} {kind} DEFAULT {default or 'NULL'}" for name, kind, default in rows}
