"""Whether the daemon can go on in the catalogue that it finds, and whether that is still the one that it opened."""

import sqlite3
from contextlib import suppress
from pathlib import Path

from skyseam.base.errors import DeviceFault
from skyseam.services.files import CATALOGUE, PARTIAL_PREFIX
from skyseam.services.store.adopt import adopt, fill_in_captures
from skyseam.services.store.aside import REPAIR_WANTED, set_aside, waiting_catalogues
from skyseam.services.store.catalogue import reading
from skyseam.services.store.description import is_whole_png
from skyseam.services.store.merge import Merger
from skyseam.services.store.names import files_under, parse_name
from skyseam.services.store.stored import JOURNAL
from skyseam.services.store.unknown import likeliest_unknown, lost_files, name_some, recent_days, unknown_files

QUICKLY_CHECKED_BYTES = 8_000_000  # a smaller catalogue is checked whole at every start
OTHER_WRITER_S = 600.0  # for this long after `reprocess` has committed, it may be the one that changes the file


class CatalogueChanged(DeviceFault):
    def __init__(self, cause: str, needs_check: bool = False) -> None:
        super().__init__(f"the catalogue {cause}", "The daemon opens it again, and restores what it lacks")
        self.needs_check = needs_check


class Watch:
    """SQLite goes on writing to a file that has been deleted, replaced or unmounted, and trusts its cache of it."""

    def __init__(self, database: sqlite3.Connection, folder: Path, token: str) -> None:
        self._token = token
        self._database, self._path, self._log = database, folder / CATALOGUE, folder / f"{CATALOGUE}-wal"
        self._file_id, self._log_id = _identity(self._path), _identity(self._log)
        self._data_version, self._shared_until_s = self._commits_by_others(), 0.0
        self.note_own_write()

    def note_own_write(self) -> None:
        self._written, self._run = self._size_and_time(), self._own_run()

    def check(self, now_s: float) -> None:
        if (self._path.parent / REPAIR_WANTED).exists() and not waiting_catalogues(self._path.parent):
            raise CatalogueChanged("is to be repaired")
        if _identity(self._path) != self._file_id:
            raise CatalogueChanged("was replaced or removed")
        if _identity(self._log) != self._log_id:
            raise CatalogueChanged("lost its write-ahead log", needs_check=True)
        if self._own_run() != self._run:
            raise CatalogueChanged("was put back to an earlier state")
        written = self._size_and_time()
        if (version := self._commits_by_others()) != self._data_version:
            self._data_version, self._shared_until_s = version, now_s + OTHER_WRITER_S
        if written != self._written and now_s > self._shared_until_s:
            raise CatalogueChanged("was written over", needs_check=True)

    def end(self) -> None:
        self._log_id = None

    def remove_stray_log(self) -> None:
        """Ours would corrupt another catalogue that has taken this one's name."""
        if _identity(self._path) != self._file_id and self._log_id and _identity(self._log) == self._log_id:
            set_aside(self._path, suffixes=("-wal", "-shm"))

    def _own_run(self) -> list[tuple[int, float]]:
        query = "SELECT id, last_monotonic_s FROM runs WHERE token = ?"
        return [(run, last_s) for run, last_s in self._database.execute(query, (self._token,))]

    def _commits_by_others(self) -> int:
        return int(self._database.execute("PRAGMA data_version").fetchone()[0])

    def _size_and_time(self) -> tuple[int, int] | None:
        with suppress(FileNotFoundError):
            status = self._path.stat()
            return status.st_size, status.st_mtime_ns
        return None


def why_behind(database: sqlite3.Connection, folder: Path, token: str, last_written_s: float | None) -> str | None:
    """What shows that a sound catalogue is an earlier state of this folder's, if anything does."""
    run = database.execute("SELECT last_monotonic_s FROM runs WHERE token = ?", (token,)).fetchone()
    if run and last_written_s and run[0] < last_written_s:
        return "lacked the latest records"
    if waiting_catalogues(folder):  # it is already being repaired
        return None
    if (folder / REPAIR_WANTED).exists():
        return "was to be repaired"
    return f"did not know {name_some(lost)}" if (lost := lost_files(folder, likeliest_unknown)) else None


def missed_its_check(folder: Path, every_s: float) -> bool:
    """A large catalogue is checked once in each such period, even if no run lasts that long."""
    with reading(folder) as database:
        periods = {utc_s // every_s for (utc_s,) in database.execute("SELECT utc_s FROM runs ORDER BY id DESC LIMIT 2")}
    return len(periods) > 1 and (folder / CATALOGUE).stat().st_size >= QUICKLY_CHECKED_BYTES


def take_up_unfinished(database: sqlite3.Connection, folder: Path, token: str) -> None:
    """Catalogue what a run that was cut off had written. Only a file that is torn is deleted."""
    days = recent_days(folder)
    for path in [folder / path for path in files_under(folder, *days) if PARTIAL_PREFIX in path and token in path]:
        whole = path.with_name(path.name.removeprefix(PARTIAL_PREFIX).partition("-")[2])
        path.replace(whole) if is_whole_png(path.read_bytes()) else path.unlink()
    ours = [
        path
        for path in files_under(folder, JOURNAL, "nmea", *days)
        if (name := parse_name(path)) and name.token == token
    ]
    newest_logs = {path.rpartition(token)[2]: path for path in ours if not path.startswith("captures")}
    unknown = list(unknown_files(database, ours))
    adopt(Merger(database), folder, [*unknown, *newest_logs.values()])
    if unknown:
        fill_in_captures(database)


def _identity(path: Path) -> tuple[int, int] | None:
    with suppress(FileNotFoundError):
        status = path.stat()
        return status.st_dev, status.st_ino
    return None
