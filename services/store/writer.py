"""The daemon's side of the data folder. A file is on the disk before the catalogue names it."""

import shutil
import sqlite3
import threading
from contextlib import ExitStack, closing
from pathlib import Path

from msgspec import structs

from skyseam.base.errors import InputError, SkyseamError, describe
from skyseam.base.messages import Stored
from skyseam.base.text import iso_time
from skyseam.services.files import CATALOGUE, PARTIAL_PREFIX, sync_folder
from skyseam.services.store.catalogue import ORIGINAL, insert, open_for_writing
from skyseam.services.store.lock import take_lock
from skyseam.services.store.nmea_log import NmeaLogs
from skyseam.services.store.records import (
    ClockChange,
    NewCapture,
    NewFile,
    Received,
    Record,
    Run,
    Stamp,
)
from skyseam.services.store.restamp import restamp
from skyseam.services.store.stored import catalogue_file, damage, make_folder, store_file

POWER_CUT, CRASH = "power cut or reset", "crashed or killed"
SET_ASIDE = "catalogue.damaged-"
DISK_ERRORS = (OSError, sqlite3.DatabaseError, SkyseamError)


def capture_stem(run: Run, number: int, utc_s: float) -> str:
    """The time is only for people: the token and the number make the name unique."""
    day, time = iso_time(utc_s, "seconds").replace(":", "").split("T")
    return f"captures/{day}/{time}-{run.token}-{number:06}"


class StoreWriter:
    """Safe to call from several threads. After any failure, close it and open another."""

    def __init__(
        self,
        folder: Path,
        run: Run,
        started: Stamp,
        simulated_cameras: bool | None,
        suspect: bool = False,
        logs: NmeaLogs | None = None,
    ) -> None:
        """`simulated_cameras` is None for a run without any. `suspect` has the whole catalogue checked first."""
        self.folder, self.notes, self._run = folder, list[str](), run
        self.refused: str | None = None
        self.last_offset_s: float | None = None  # UTC minus monotonic time, if this boot's last run knew it
        self._logs = logs or NmeaLogs(folder, run.token)
        self._lock = threading.Lock()
        make_folder(folder)
        with ExitStack() as stack:
            stack.enter_context(take_lock(folder))
            self._database = stack.enter_context(closing(self._open_catalogue(suspect)))
            sync_folder(folder)
            self._refuse_to_mix(simulated_cameras)
            with self._database:
                self._settle_last_run()
                row = {**vars(run), **vars(started), "last_monotonic_s": started.monotonic_s}
                clause = "ON CONFLICT (token) DO UPDATE SET ending = NULL RETURNING id"
                self._id = insert(self._database, "runs", {**row, "last_utc_s": started.utc_s}, clause).fetchone()[0]
            self._held = stack.pop_all()

    def write(self, records: list[Record], now: Stamp, ending: str | None = None) -> None:
        """All of them are on the disk when this returns. If it raises, those still in the list are to be sent again."""
        with self._lock:
            (self.folder / CATALOGUE).stat()  # SQLite would go on writing to one that has been deleted
            for received in [record for record in records if isinstance(record, Received)]:
                self._logs.append(received, now.utc_s)
                records.remove(received)
            with self._database as database:
                for file, monotonic_s in self._logs.uncatalogued.values():
                    if (self.folder / file.path).exists():
                        arrival = {"file": catalogue_file(database, file), "size": file.size}
                        insert(database, "arrivals", {**arrival, "monotonic_s": monotonic_s}, "ON CONFLICT DO NOTHING")
                for record in records:
                    try:
                        self._catalogue(record)
                    except Exception as error:
                        if _is_the_disks(error):
                            raise
                        self.refused = f"a {type(record).__name__} cannot be stored, and was dropped: {describe(error)}"
                database.execute(
                    "UPDATE runs SET last_monotonic_s = ?, last_utc_s = ?, ending = ? WHERE id = ?",
                    (now.monotonic_s, now.utc_s, ending, self._id),
                )
            self._logs.uncatalogued.clear()

    def delete_oldest_images(self, wanted_bytes: float) -> int:
        """Return how many went. The catalogue forgets a file first, so a power cut leaves none missing."""
        with self._lock, self._database as database:
            doomed, query = [], "SELECT * FROM files WHERE capture IS NOT NULL AND NOT deleted ORDER BY id LIMIT 1000"
            for file in database.execute(query).fetchall():
                if wanted_bytes > 0:
                    database.execute("UPDATE files SET deleted = 1 WHERE id = ?", (file["id"],))
                    doomed.append(self.folder / file["path"])
                    wanted_bytes -= file["size"]
        for path in doomed:
            path.unlink(missing_ok=True)
        return len(doomed)

    def close(self) -> None:
        with self._lock:
            self._held.close()

    def _open_catalogue(self, suspect: bool) -> sqlite3.Connection:
        """A catalogue that the card has damaged is kept aside, so that recording goes on."""
        try:
            database = open_for_writing(self.folder)
            with ExitStack() as unless_sound:
                unless_sound.callback(database.close)
                if not suspect or database.execute("PRAGMA quick_check(1)").fetchone()[0] == "ok":
                    unless_sound.pop_all()
                    return database
        except sqlite3.DatabaseError as error:
            if not is_damage(error):
                raise
        self.notes.append(f"the catalogue was damaged. It is kept as {_set_catalogue_aside(self.folder)}")
        return open_for_writing(self.folder)

    def _refuse_to_mix(self, simulated_cameras: bool | None) -> None:
        """Without cameras, the receivers tell what a run is. A real flight's folder takes no simulated one."""
        if (simulated := simulated_cameras) is None:
            simulated = not {"outside", "inside"}.isdisjoint(self._run.simulated.split(","))
        last = self._database.execute("SELECT simulated FROM captures ORDER BY id DESC LIMIT 1").fetchone()
        if last and last["simulated"] != simulated:
            held, offered = ("real", "simulated") if simulated else ("simulated", "real")
            raise InputError(f"{self.folder} holds {held} captures. Record {offered} data in another folder")
        query = "SELECT simulated FROM runs WHERE id = (SELECT run FROM bearings ORDER BY rowid DESC LIMIT 1)"
        if simulated and (run := self._database.execute(query).fetchone()) and not run["simulated"]:
            raise InputError(f"{self.folder} holds real bearings. Record simulated data in another folder")

    def _settle_last_run(self) -> None:
        last = self._database.execute("SELECT * FROM runs ORDER BY id DESC LIMIT 1").fetchone()
        if last is None or last["token"] == self._run.token:
            return
        ending = last["ending"] or (CRASH if last["boot_id"] == self._run.boot_id else POWER_CUT)
        self._database.execute("UPDATE runs SET ending = ? WHERE id = ?", (ending, last["id"]))
        self.notes.append(f"the last run ended at {iso_time(last['last_utc_s'], 'seconds')}: {ending}")
        if last["boot_id"] == self._run.boot_id and last["time_source"] != "system":
            self.last_offset_s = last["last_utc_s"] - last["last_monotonic_s"]
        if last["ending"] is None:
            (number,) = self._database.execute(
                "SELECT max(number) FROM captures WHERE run = ?", (last["id"],)
            ).fetchone()
            # Only the capture that was under way: it was never reported as stored.
            for pattern in (f"{PARTIAL_PREFIX}*-{last['token']}-*", f"[0-9]*-{last['token']}-{(number or 0) + 1:06}-*"):
                for path in self.folder.glob(f"captures/*/{pattern}"):
                    shutil.rmtree(path) if path.is_dir() else path.unlink()

    def _catalogue(self, record: Record) -> None:
        database = self._database
        match record:
            case Stored():
                row = {"run": self._id, **structs.asdict(record)}
                update = ", ".join(f"{column} = excluded.{column}" for column in row) if record.table.key else ""
                insert(database, record.table.name, row, update and f"ON CONFLICT DO UPDATE SET {update}")
            case NewCapture(capture, files):
                row = {"run": self._id, **structs.asdict(capture)}
                skyline = row.pop("skyline")
                # A commit can reach the disk and still report a failure; then it comes again.
                if new := insert(database, "captures", row, "ON CONFLICT DO NOTHING RETURNING id").fetchone():
                    for file in files:
                        catalogue_file(database, file, new["id"])
                    if skyline:
                        cells = {"edition": ORIGINAL, "capture": new["id"], **structs.asdict(skyline)}
                        insert(database, "skylines", cells)
            case NewFile(path, kind, data):
                known = database.execute("SELECT * FROM files WHERE path = ?", (path,)).fetchone()
                if not known or damage(self.folder, known):
                    catalogue_file(database, store_file(self.folder, path, kind, data))
            case ClockChange() if record.doubted_sources:
                self._correct(record)

    def _correct(self, correction: ClockChange) -> None:
        query = "SELECT min(id) FROM runs WHERE boot_id = ?"
        (first_run,) = self._database.execute(query, (self._run.boot_id,)).fetchone()

        def this_boot(table: str) -> str:
            """Found from the table's end: reading a month of it would hold up the fixes at every start."""
            last_before = f"SELECT rowid FROM {table} WHERE run < {first_run} ORDER BY rowid DESC LIMIT 1"
            return f"rowid > coalesce(({last_before}), 0)"

        restamp(self._database, correction, self._run.boot_id, this_boot)


def _is_the_disks(error: Exception) -> bool:
    """Whether a write may succeed later. Only its code tells an unknown table or column from a full disk."""
    if isinstance(error, sqlite3.OperationalError):
        return getattr(error, "sqlite_errorcode", None) != sqlite3.SQLITE_ERROR
    return isinstance(error, OSError | MemoryError) or is_damage(error)


def is_damage(error: BaseException) -> bool:
    """Whether a failure is the catalogue's own, which trying again cannot mend."""
    return getattr(error, "sqlite_errorcode", 0) & 0xFF in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def _set_catalogue_aside(folder: Path) -> str:
    number = 1
    while (aside := folder / f"{SET_ASIDE}{number}.sqlite").exists():
        number += 1
    for suffix in ("-wal", "-shm", ""):
        if (path := folder / f"{CATALOGUE}{suffix}").exists():
            path.rename(f"{aside}{suffix}")
    return aside.name
