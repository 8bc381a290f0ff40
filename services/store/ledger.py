"""The sender's record of an off-site copy: what has arrived and been checked, and what has been spent today."""

import hashlib
import sqlite3
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from skyseam.services.store.stored import StoredFile

LEDGER = "offsite.sqlite"  # the daemon reads it too, to delete copied images first
_TABLES = """
CREATE TABLE IF NOT EXISTS copied (path TEXT PRIMARY KEY, size INTEGER, sha256 TEXT, utc_s REAL) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS facts (name TEXT PRIMARY KEY, value) WITHOUT ROWID"""


class Copied(NamedTuple):
    size: int
    sha256: str
    utc_s: float


class Ledger:
    def __init__(self, state: Path, remote: str) -> None:
        """One that is damaged, or of another remote, begins again: files that are already there are only checked."""
        state.mkdir(parents=True, exist_ok=True)
        self._database = sqlite3.connect(path := state / LEDGER, timeout=30)
        try:
            self._database.executescript(_TABLES)
            self.copied = {row[0]: Copied(*row[1:]) for row in self._database.execute("SELECT * FROM copied")}
        except sqlite3.DatabaseError as error:
            if isinstance(error, sqlite3.OperationalError):
                raise
            self._database.close()
            path.unlink()
            self._database, self.copied = sqlite3.connect(path, timeout=30), {}
            self._database.executescript(_TABLES)
        path.chmod(0o644)
        if self.fact("remote") != (name := hashlib.sha256(remote.encode()).hexdigest()):
            self.forget(list(self.copied))
            self.note(remote=name, complete_utc_s=None)

    def close(self) -> None:
        self._database.close()

    def fact(self, name: str) -> Any:
        row = self._database.execute("SELECT value FROM facts WHERE name = ?", (name,)).fetchone()
        return row[0] if row else None

    def note(self, **facts: object) -> None:
        with self._database as database:
            database.executemany("INSERT OR REPLACE INTO facts VALUES (?, ?)", facts.items())

    def add(self, files: Iterable[StoredFile], utc_s: float) -> None:
        new = {file.path: Copied(file.size, file.sha256, utc_s) for file in files}
        with self._database as database:
            rows = [(path, *copied) for path, copied in new.items()]
            database.executemany("INSERT OR REPLACE INTO copied VALUES (?, ?, ?, ?)", rows)
        self.copied |= new

    def forget(self, paths: list[str]) -> None:
        with self._database as database:
            database.executemany("DELETE FROM copied WHERE path = ?", [(path,) for path in paths])
        for path in paths:
            del self.copied[path]
