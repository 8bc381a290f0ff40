"""Harming a catalogue, and comparing what it holds."""

import os
from pathlib import Path

from recordings import rows

from skyseam.base.messages import STORED

START, LATER = "2026-06-21T09:58Z", "2026-06-21T10:13Z"  # slots come 120, 420, 720 ... seconds later
TABLES = ("runs", "captures", "skylines", *STORED)
PAGE = 4096


def contents(folder, tables=TABLES):
    found = {table: rows(folder, f"SELECT * FROM {table} ORDER BY rowid") for table in tables}
    query = "SELECT path, kind, capture, size, sha256, details FROM files WHERE NOT deleted ORDER BY path"
    return found | {"files": rows(folder, query)}


def spoil(path, offset, data):
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(data)


def root_page(folder, table):
    return rows(folder, f"SELECT rootpage FROM sqlite_master WHERE name = '{table}'")[0]["rootpage"]


HARMS = {
    "emptied": lambda path: path.write_bytes(b""),
    "deleted": Path.unlink,
    "cut short": lambda path: os.truncate(path, path.stat().st_size // 2),
    "header": lambda path: spoil(path, 0, bytes(PAGE)),
    **{
        table: lambda path, table=table: spoil(path, (root_page(path.parent, table) - 1) * PAGE, b"\xa5" * PAGE)
        for table in ("runs", "captures", "files", "skylines", "bearings", "events")
    },
}


def records_of(folder):
    return [
        rows(folder, f"SELECT {columns} ORDER BY rowid")
        for columns in (
            "utc_s, lat FROM bearings",
            "utc_s, number FROM captures",
            "utc_s FROM health",
            "flags FROM skylines",
        )
    ]
