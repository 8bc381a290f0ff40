"""The tables of stored messages, made from their declarations."""

import sqlite3
from typing import Any, TypeVar, get_args

import msgspec

from skyseam.base.messages import STORED, Stamped, Stored

Kind = TypeVar("Kind")

STAMP_COLUMNS = (
    "run INTEGER NOT NULL REFERENCES runs, monotonic_s REAL NOT NULL, utc_s REAL NOT NULL, time_source TEXT NOT NULL"
)
_SQL_TYPES = {float: "REAL", int: "INTEGER", bool: "INTEGER", str: "TEXT", bytes: "BLOB"}


def column_types(kind: type[Stored]) -> dict[str, type]:
    """All but the stamp's. `X | None` counts as X."""
    fields = (field for field in msgspec.structs.fields(kind) if field.name not in Stamped.__struct_fields__)
    return {field.name: (get_args(field.type) or [field.type])[0] for field in fields}


def create_message_tables(database: sqlite3.Connection, temporary: bool = False) -> None:
    """Those that the catalogue lacks. A reader makes `temporary` ones, and so finds them empty."""
    present = {name for (name,) in database.execute("SELECT name FROM sqlite_master")}
    for name in STORED.keys() - present:
        kind = STORED[name]
        columns = [STAMP_COLUMNS, *(f"{column} {_SQL_TYPES[held]}" for column, held in column_types(kind).items())]
        if kind.table.key:
            columns.append(f"PRIMARY KEY (run, {kind.table.key})")
        database.execute(f"CREATE TABLE IF NOT EXISTS {'temp' if temporary else 'main'}.{name} ({', '.join(columns)})")


def from_row(kind: type[Kind], row: Any) -> Kind:
    """A message from its row, in which SQLite has turned booleans into integers."""
    return msgspec.convert(dict(row), kind, strict=False)
