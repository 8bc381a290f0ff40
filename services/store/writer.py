"""The daemon's side of the data folder. A file is on the disk before the catalogue names it; the journal follows."""

import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, field
from pathlib import Path

from msgspec import structs

from skyseam.base.errors import InputError, SkyseamError, describe
from skyseam.base.messages import STORED, Stored
from skyseam.base.text import iso_time
from skyseam.services.files import CATALOGUE, sync_folder
from skyseam.services.store.aside import set_aside
from skyseam.services.store.catalogue import (
    ORIGINAL,
    first_damage,
    holds_recorded_files,
    insert,
    is_damage,
    open_for_writing,
    reading,
)
from skyseam.services.store.held import forget_draft, forget_held, held_runs
from skyseam.services.store.journal import CLOCK, DELETED, Journal, Row, progress
from skyseam.services.store.lock import take_lock
from skyseam.services.store.logs import NmeaLogs
from skyseam.services.store.opening import QUICKLY_CHECKED_BYTES, Watch, take_up_unfinished, why_behind
from skyseam.services.store.rebuild import install_rebuilt
from skyseam.services.store.records import (
    CRASH,
    POWER_CUT,
    ClockChange,
    NewCapture,
    NewFile,
    Received,
    Record,
    Run,
    Stamp,
)
from skyseam.services.store.restamp import restamp
from skyseam.services.store.space import Image
from skyseam.services.store.stored import catalogue_file, damage, make_folder, store_file

DISK_ERRORS = (OSError, sqlite3.DatabaseError, SkyseamError)


class WrongFolder(InputError):
    """Real and simulated data are never mixed."""


@dataclass
class RunState:
    """What outlives a writer, for the next one of the same run."""

    nmea: NmeaLogs
    journal: Journal
    last_written_s: float | None = None  # monotonic
    is_suspect: bool = False  # the whole catalogue is to be checked first
    deleted: list[str] = field(default_factory=list)  # images that are gone, and still in the catalogue

    @classmethod
    def new(cls, folder: Path, run: Run) -> "RunState":
        return cls(NmeaLogs(folder, run.token), Journal(folder, run))

    def delete_from_full_disk(self, folder: Path, images: Sequence[Image]) -> None:
        """With no writer, since the catalogue has no room to forget them first. The next write does that."""
        for image in images:
            (folder / image.path).unlink(missing_ok=True)
            self.deleted.append(image.path)


class StoreWriter:
    """Safe to call from several threads. After any failure, close it and open another."""

    def __init__(
        self, folder: Path, run: Run, started: Stamp, simulated_cameras: bool | None, state: RunState | None = None
    ) -> None:
        """`simulated_cameras` is None for a run without any."""
        self.folder, self.notes, self._run, self._started = folder, list[str](), run, started
        self.refused: str | None = None
        self.last_clock: tuple[float, str] | None = None  # UTC minus monotonic time, and its source, in the last run
        self._state, self._lock = state or RunState.new(folder, run), threading.Lock()
        make_folder(folder)
        with ExitStack() as stack:
            stack.enter_context(take_lock(folder))
            if flaw := self._try_catalogue(simulated_cameras):
                self.notes.append(f"the catalogue {flaw}. It is kept as {set_aside(folder / CATALOGUE).name}")
                self._begin(open_for_writing(folder))
            stack.callback(self._database.close)
            self._state.is_suspect = False
            sync_folder(folder)
            self._watch = Watch(self._database, folder, run.token)
            self._held = stack.pop_all()

    def write(self, records: list[Record], now: Stamp, ending: str | None = None) -> None:
        """All of them are on the disk when this returns. If it raises, those still in the list are to be sent again."""
        with self._lock:
            self._watch.check(now.monotonic_s)
            nmea, journal = self._state.nmea, self._state.journal
            if self._state.deleted:
                self._forget(self._state.deleted)
                self._state.deleted = []
            for received in [record for record in records if isinstance(record, Received)]:
                nmea.append(received, now.utc_s)
                records.remove(received)
            rows = self._commit(records, now, ending)
            records.clear()
            self._state.last_written_s = now.monotonic_s
            for table, row in rows:
                journal.add(table, row, can_wait=table in STORED and STORED[table].table.is_frequent)
            while nmea.uncatalogued:
                journal.add_log(nmea.uncatalogued.popitem()[1][0])
            if file := journal.write_if_due(self._started, now, ending):
                with self._database as database:
                    catalogue_file(database, file)
            self._watch.note_own_write()

    def delete_images(self, images: Sequence[Image]) -> None:
        """The catalogue forgets a file first, so a power cut leaves none missing."""
        with self._lock:
            self._forget([each.path for each in images])
        for image in images:
            (self.folder / image.path).unlink(missing_ok=True)

    def join_rebuilt(self) -> dict[str, str]:
        """Put a finished `Rebuild` in place, with what has been recorded since. Close this writer afterwards."""
        with self._lock:
            self._database.close()
            self._watch.end()
            return install_rebuilt(self.folder, joins_live=True)

    def close(self) -> None:
        with self._lock, self._held, suppress(OSError):
            self._watch.remove_stray_log()

    def _forget(self, paths: list[str]) -> None:
        with self._database as database:
            database.executemany("UPDATE files SET deleted = 1 WHERE path = ?", zip(paths))
        self._watch.note_own_write()
        self._state.journal.add(DELETED, {"paths": paths})

    def _try_catalogue(self, simulated_cameras: bool | None) -> str | None:
        """Begin in the catalogue that is there, or return why not."""
        path, state = self.folder / CATALOGUE, self._state
        is_new = not (path.exists() and path.stat().st_size)
        if is_new and holds_recorded_files(self.folder):
            return "was empty" if path.exists() else "was missing"
        try:
            with ExitStack() as unless_sound:
                database = unless_sound.enter_context(closing(open_for_writing(self.folder)))
                is_quick = state.last_written_s is None and path.stat().st_size < QUICKLY_CHECKED_BYTES
                if (state.is_suspect or is_quick) and first_damage(database):
                    return "was damaged"
                self._refuse_to_mix(database, simulated_cameras)
                if not is_new and (flaw := why_behind(database, self.folder, self._run.token, state.last_written_s)):
                    return flaw
                self._begin(database)
                unless_sound.pop_all()
        except (sqlite3.DatabaseError, InputError) as error:
            if not is_damage(error.__cause__ or error):
                raise
            return "was damaged"
        return None

    def _begin(self, database: sqlite3.Connection) -> None:
        self._database, started = database, self._started
        with database:
            self._settle_last_run()
            row = {**vars(self._run), **vars(started), **progress(started, None)}
            clause = "ON CONFLICT (token) DO UPDATE SET ending = NULL RETURNING id"
            (self._id,) = insert(database, "runs", row, clause).fetchone()

    def _refuse_to_mix(self, database: sqlite3.Connection, simulated_cameras: bool | None) -> None:
        """Without cameras, the receivers tell what a run is. A real flight's folder takes no simulated one."""
        if (simulated := simulated_cameras) is None:
            simulated = not {"outside", "inside"}.isdisjoint(self._run.simulated.split(","))
        last = database.execute("SELECT simulated FROM captures ORDER BY id DESC LIMIT 1").fetchone()
        if last and last["simulated"] not in (simulated, None):
            held, offered = ("real", "simulated") if simulated else ("simulated", "real")
            raise WrongFolder(f"{self.folder} holds {held} captures. Record {offered} data in another folder")
        query = "SELECT simulated FROM runs WHERE id = (SELECT run FROM bearings ORDER BY rowid DESC LIMIT 1)"
        if simulated and (run := database.execute(query).fetchone()) and not run["simulated"]:
            raise WrongFolder(f"{self.folder} holds real bearings. Record simulated data in another folder")

    def _settle_last_run(self) -> None:
        last = self._database.execute("SELECT * FROM runs ORDER BY id DESC LIMIT 1").fetchone()
        if last is None or last["token"] == self._run.token:
            return
        if last["ending"] is None:
            take_up_unfinished(self._database, self.folder, last["token"])
        ending = last["ending"] or (CRASH if last["boot_id"] == self._run.boot_id else POWER_CUT)
        self._database.execute("UPDATE runs SET ending = ? WHERE id = ?", (ending, last["id"]))
        self.notes.append(f"the last run ended at {iso_time(last['last_utc_s'], 'seconds')}: {ending}")
        if last["boot_id"] == self._run.boot_id and last["time_source"] != "system":
            self.last_clock = last["last_utc_s"] - last["last_monotonic_s"], last["time_source"]

    def _commit(self, records: list[Record], now: Stamp, ending: str | None) -> list[tuple[str, Row]]:
        """Returns the journal's rows."""
        rows = list[tuple[str, Row]]()
        with self._database as database:
            for file, monotonic_s in self._state.nmea.uncatalogued.values():
                if (self.folder / file.path).exists():
                    arrival = {"file": catalogue_file(database, file), "size": file.size, "monotonic_s": monotonic_s}
                    insert(database, "arrivals", arrival, "ON CONFLICT DO NOTHING")
            for record in records:
                try:
                    rows += self._catalogue(record)
                except Exception as error:
                    if _is_the_disks(error):
                        raise
                    self.refused = f"a {type(record).__name__} cannot be stored, and was dropped: {describe(error)}"
            update = "last_monotonic_s = :last_monotonic_s, last_utc_s = :last_utc_s, ending = :ending"
            database.execute(f"UPDATE runs SET {update} WHERE id = {self._id}", progress(now, ending))
        return rows

    def _catalogue(self, record: Record) -> Iterator[tuple[str, Row]]:
        database = self._database
        match record:
            case Stored():
                row = structs.asdict(record)
                update = ", ".join(f"{column} = excluded.{column}" for column in row) if record.table.key else ""
                clause = update and f"ON CONFLICT DO UPDATE SET {update}"
                insert(database, record.table.name, {"run": self._id, **row}, clause)
                yield record.table.name, row
            case NewCapture():
                yield from self._catalogue_capture(record)
            case NewFile(path, kind, data):
                known = database.execute("SELECT * FROM files WHERE path = ?", (path,)).fetchone()
                if not known or damage(self.folder, known):
                    catalogue_file(database, file := store_file(self.folder, path, kind, data))
                    yield "files", vars(file)
            case ClockChange():
                self._correct(record)
                yield CLOCK, structs.asdict(record)

    def _catalogue_capture(self, new: NewCapture) -> Iterator[tuple[str, Row]]:
        database, row = self._database, structs.asdict(new.capture)
        skyline = row.pop("skyline")
        # It is there already if a commit reached the disk and still reported a failure, or a repair found its files.
        clause = "ON CONFLICT (run, number) DO UPDATE SET note = excluded.note RETURNING id"
        (capture,) = insert(database, "captures", {"run": self._id, **row}, clause).fetchone()
        yield "captures", row
        for file in new.files:
            catalogue_file(database, file, capture)
            yield "files", {**vars(file), "capture": row["number"]}
        if skyline:
            cells = {"edition": ORIGINAL, **structs.asdict(skyline)}
            insert(database, "skylines", {**cells, "capture": capture}, "ON CONFLICT DO NOTHING")
            yield "skylines", {**cells, "capture": row["number"]}

    def _correct(self, change: ClockChange) -> None:
        query = "SELECT min(id) FROM runs WHERE boot_id = ?"
        (first_run,) = self._database.execute(query, (self._run.boot_id,)).fetchone()

        def this_boot(table: str) -> str:
            """Found from the table's end: reading a month of it would hold up the fixes at every start."""
            last_before = f"SELECT rowid FROM {table} WHERE run < {first_run} ORDER BY rowid DESC LIMIT 1"
            return f"rowid > coalesce(({last_before}), 0)"

        restamp(self._database, change, self._run.boot_id, this_boot)


def store_held(folder: Path, running: Run | None = None) -> int:
    """Store what earlier runs held when they stopped, each as that run. Returns how many records they had lost."""
    runs = [each for each in held_runs(folder) if each.run != running]
    for held in runs:
        run = None
        with suppress(InputError), reading(folder) as database:
            run = database.execute("SELECT * FROM runs WHERE token = ?", (held.run.token,)).fetchone()
        # A write that hung may have ended after all, or the power may have gone before they could be forgotten.
        if run and run["ending"] and held.ending and held.ending.startswith(run["ending"]):
            continue
        if run and not held.ending and run["last_monotonic_s"] >= held.stopped.monotonic_s:
            continue
        records = held.records(since_s=run["last_monotonic_s"] if run else 0.0)
        with (
            suppress(WrongFolder),
            closing(StoreWriter(folder, held.run, held.started, held.simulated_cameras)) as writer,
        ):
            writer.write(records, held.stopped, held.ending)
    for held in runs:
        forget_draft(folder, held.run)
    if runs:
        forget_held(folder)
    return sum(held.lost for held in runs)


def _is_the_disks(error: Exception) -> bool:
    """Whether a write may succeed later. Only its code tells an unknown table or column from a full disk."""
    if isinstance(error, sqlite3.OperationalError):
        return getattr(error, "sqlite_errorcode", None) != sqlite3.SQLITE_ERROR
    return isinstance(error, OSError | MemoryError) or is_damage(error)
