"""Choosing which images to delete for room: first those with a checked copy off site, and the oldest first."""

import sqlite3
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from skyseam.services.store.aside import waiting_catalogues
from skyseam.services.store.catalogue import reading
from skyseam.services.store.ledger import LEDGER


class Image(NamedTuple):
    id: int
    path: str
    size: int
    utc_s: float
    is_copied: bool


def images_to_delete(folder: Path, wanted_bytes: float, link_state: Path | None = None) -> list[Image]:
    """Whole captures. None during a repair, when the catalogue knows only the newest."""
    if waiting_catalogues(folder):
        return []
    chosen: dict[int, Image] = {}
    query = """SELECT files.id, path, size, utc_s, capture FROM files INDEXED BY files_kept
        JOIN captures ON captures.id = capture WHERE NOT deleted {} ORDER BY files.id"""
    has_copy = "AND EXISTS (SELECT 1 FROM ledger.copied WHERE path = files.path AND sha256 = files.sha256)"
    with reading(folder) as database:
        for is_copied in (True, False) if link_state and _attach(database, link_state / LEDGER) else (False,):
            last_capture = None
            for file, path, size, utc_s, capture in database.execute(query.format(has_copy if is_copied else "")):
                if wanted_bytes <= 0 and capture != last_capture:
                    break
                if file not in chosen:
                    chosen[file], last_capture = Image(file, path, size, utc_s, is_copied), capture
                    wanted_bytes -= size
    return list(chosen.values())


def _attach(database: sqlite3.Connection, ledger: Path) -> bool:
    with suppress(sqlite3.DatabaseError):
        database.execute("ATTACH ? AS ledger", (f"{ledger.absolute().as_uri()}?mode=ro",))
        return bool(database.execute("SELECT 1 FROM ledger.copied").fetchone())
    return False
