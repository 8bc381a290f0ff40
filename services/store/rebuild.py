"""Building a new catalogue beside the folder's own, and putting it in its place. Nothing that it reads is changed."""

import json
import os
import shutil
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing
from itertools import pairwise
from pathlib import Path
from statistics import median
from typing import Any, Self

from msgspec import Struct

from skyseam.base.messages import STORED
from skyseam.services.files import CATALOGUE, PARTIAL_PREFIX
from skyseam.services.store.adopt import adopt, fill_in_captures
from skyseam.services.store.aside import put_in_place, waiting_catalogues
from skyseam.services.store.catalogue import ORIGINAL, open_scratch
from skyseam.services.store.lock import take_lock
from skyseam.services.store.merge import FILE_NAME, LOST_RUN, UNKNOWN_BOOT, Merger, drop_identities, index_identities
from skyseam.services.store.names import SUBFOLDERS, files_under, parse_name
from skyseam.services.store.records import CRASH, POWER_CUT, ClockChange
from skyseam.services.store.salvage import Salvage, shapes
from skyseam.services.store.stored import JOURNAL, make_folder
from skyseam.services.store.unknown import name_some

WORKSHOP = f"{PARTIAL_PREFIX}repair"
_REBUILT, _READ = "rebuilt.sqlite", "journals.json"


class Repaired(Struct, frozen=True):
    rows: dict[str, int]  # by table
    notes: list[str]  # what could not be recovered, or had to be worked out again
    missing: list[str] = []  # files that were recorded, and are not in the folder
    kept: list[str] = []  # the catalogues that it started from
    sound: list[str] = []  # those of them that were undamaged

    def all_notes(self) -> list[str]:
        gone = f"Missing, and now listed as deleted: {name_some(self.missing)}"
        return [*self.notes, gone] if self.missing else self.notes


class Rebuild:
    """`gather`, `finish`, and then `install_rebuilt`. `live_token` is the run of a daemon that records meanwhile."""

    def __init__(self, folder: Path, live_token: str | None = None) -> None:
        self.folder, self.live_token, self.notes = folder, live_token, list[str]()
        self.missing, self.sound = list[str](), list[str]()
        self._workshop = folder / WORKSHOP
        with ExitStack() as stack:
            make_folder(self._workshop)
            stack.enter_context(take_lock(self._workshop))
            for path in self._workshop.glob("*.sqlite"):
                path.unlink()
            stack.callback((self._workshop / "gathered.sqlite").unlink, missing_ok=True)
            self.database = stack.enter_context(closing(open_scratch(self._workshop / "gathered.sqlite")))
            index_identities(self.database)
            self.merger = Merger(self.database)
            self._held = stack.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: Any, *exception: Any) -> None:
        self._held.close()
        if kind:  # it may have filled the disk
            shutil.rmtree(self._workshop, ignore_errors=True)

    def gather(self) -> Iterator[str]:
        """Yields the name of each thing as it is read."""
        folder, merger = self.folder, self.merger
        for path, token in _logs(folder, JOURNAL):
            yield path
            try:
                merger.add_journal(folder, path, token)
            except OSError:  # a bad sector
                merger.damaged_journals.add(path)
        catalogues = waiting_catalogues(folder)
        if not self.live_token and (folder / CATALOGUE).exists():
            catalogues.append(folder / CATALOGUE)
        for catalogue in reversed(catalogues):
            yield catalogue.name
            with Salvage(catalogue) as source:
                merger.add_catalogue(source)
                self.sound += [catalogue.name] if source.is_sound else []
        present = set[str]()
        for path in files_under(folder, *SUBFOLDERS):
            yield path
            present.add(path)
            try:
                adopt(merger, folder, [path])
            except OSError as error:
                self.notes.append(f"{path} cannot be read ({error.strerror})")
        self._mark_absent(present)
        self._date_by_later_captures()
        if fill_in_captures(self.database):
            self._note_guesses()
        if damaged := sorted(merger.damaged_journals):
            self.notes.append(f"Part of {name_some(damaged)} is damaged. Events and health from then may be missing")

    def nmea_logs(self) -> list[sqlite3.Row]:
        """Each one's path, size and kind, the outside receiver's first."""
        query = "SELECT path, size, kind FROM files WHERE kind LIKE 'nmea-%' AND NOT deleted ORDER BY kind DESC, path"
        return self.database.execute(query).fetchall()

    def run(self, token: str) -> sqlite3.Row:
        row: sqlite3.Row = self.database.execute(
            "SELECT * FROM runs WHERE id = ?", (self.merger.run_id(token),)
        ).fetchone()
        return row

    def has_bearings(self, run: int) -> bool:
        return bool(self.database.execute("SELECT 1 FROM bearings WHERE run = ?", (run,)).fetchone())

    def positions(self, run: int, start_utc_s: float, end_utc_s: float) -> list[sqlite3.Row]:
        """The time, latitude and longitude of that run's bearings, and of those whose run is lost."""
        self.database.execute("CREATE INDEX IF NOT EXISTS bearings_by_time ON bearings (utc_s)")
        query = """SELECT utc_s, lat, lon FROM bearings WHERE utc_s BETWEEN ? AND ?
            AND +run IN (SELECT id FROM runs WHERE id = ? OR token GLOB ?) ORDER BY utc_s"""
        return self.database.execute(query, (start_utc_s, end_utc_s, run, f"{LOST_RUN}*")).fetchall()

    def finish(self) -> dict[str, int]:
        """Write it out in the order of recording. Returns each table's rows."""
        self._fill_in_runs()
        order = self._run_order()
        self.database.commit()
        with closing(open_scratch(self._workshop / _REBUILT)) as rebuilt:
            rebuilt.execute("ATTACH ? AS gathered", (str(self._workshop / "gathered.sqlite"),))
            _copy_in_order(rebuilt, order)
            if self.live_token:
                index_identities(rebuilt)
            rebuilt.commit()
            counts = {table: rebuilt.execute(f"SELECT count(*) FROM main.{table}").fetchone()[0] for table in shapes()}
        _sync(self._workshop / _REBUILT)
        (self._workshop / _READ).write_text(json.dumps(self.merger.journal_ends))
        return counts

    def _mark_absent(self, present: set[str]) -> None:
        for file, path, was_deleted in self.database.execute("SELECT id, path, deleted FROM files").fetchall():
            if (is_absent := path not in present) != was_deleted:
                self.database.execute("UPDATE files SET deleted = ? WHERE id = ?", (is_absent, file))
                self.missing += [path] if is_absent else []

    def _date_by_later_captures(self) -> None:
        """Where the journal that told of a correction is lost, a later capture of the same boot still shows it."""
        query = """SELECT run, captures.time_source, captures.utc_s - max(captures.monotonic_s)
            FROM captures JOIN runs ON runs.id = run WHERE cameras NOT NULL GROUP BY boot_id
            HAVING total(captures.time_source = 'system') > 0"""
        for run, source, offset_s in self.database.execute(query).fetchall():
            if source != "system":
                self.merger.change_clock(run, ClockChange(source, offset_s, 0.0, ("system",)))

    def _note_guesses(self) -> None:
        def count(query: str, *values: object) -> int:
            return int(self.database.execute(query, values).fetchone()[0])

        named = count("SELECT count(*) FROM captures WHERE time_source = ?", FILE_NAME)
        self.notes.append(
            f"{named} captures are known only by their files' names: they have no place or exposures, "
            "and their times are as the unit believed them, without later corrections"
        )
        query = """SELECT count(*) FROM captures WHERE time_source = ?
            AND NOT EXISTS (SELECT 1 FROM skylines WHERE edition = ? AND capture = id)"""
        if lacking := count(query, FILE_NAME, ORIGINAL):
            self.notes.append(f"{lacking} of them have no skyline. `skyseam reprocess` finds those from the images")

    def _fill_in_runs(self) -> None:
        """A run whose own row is lost spans its records."""
        database = self.database
        query = "SELECT * FROM runs WHERE utc_s IS NULL OR last_utc_s IS NULL OR mode IS NULL"
        for run in database.execute(query).fetchall():
            stamps = " UNION ALL ".join(
                f"SELECT monotonic_s, utc_s, time_source FROM {table} WHERE run = {run['id']}"
                for table in ("captures", *STORED)
            )
            first, last = (
                database.execute(f"SELECT {end}(monotonic_s), utc_s, time_source FROM ({stamps})").fetchone()
                for end in ("min", "max")
            )
            if first[0] is None:
                utc_s = self._time_in_names(run["token"])
                first = last = (0.0, utc_s, "system")
            query = "SELECT utc_s, simulated FROM captures WHERE run = ? ORDER BY number"
            captures = database.execute(query, (run["id"],)).fetchall()
            steps_s = [after["utc_s"] - before["utc_s"] for before, after in pairwise(captures)]
            guessed = {
                **dict(zip(("monotonic_s", "utc_s", "time_source"), first, strict=True)),
                "last_monotonic_s": last[0],
                "last_utc_s": last[1],
                "config": "{}",
                "version": "unknown",
                "mode": "station" if captures else "flight",
                "interval_s": (round(median(steps_s)) or None) if steps_s and not run["mode"] else None,
                "simulated": "uv,green" if any(each["simulated"] for each in captures) else "",
            }
            self.merger.add_run(guessed | {name: cell for name, cell in dict(run).items() if cell is not None})
        (assumed,) = database.execute("SELECT count(*) FROM files WHERE details LIKE '%\"assumed\"%'").fetchone()
        if assumed:
            self.notes.append(f"{assumed} images have lost their levels, so their irradiance is known up to a factor")
        query = "SELECT count(*) FROM runs WHERE config = '{}' AND id NOT IN (SELECT run FROM events)"
        if lost := database.execute(query).fetchone()[0]:
            self.notes.append(f"{lost} runs have lost their config, events, skipped slots and health")

    def _time_in_names(self, token: str) -> float:
        paths = self.database.execute("SELECT path FROM files WHERE capture IS NULL AND instr(path, ?)", (token,))
        return min((name.utc_s or 0.0 for (path,) in paths if (name := parse_name(path))), default=0.0)

    def _run_order(self) -> list[int]:
        """Each source knows the order of its own runs. Times, which may be wrong, only settle what is left."""
        runs = {run["token"]: run for run in self.database.execute("SELECT * FROM runs")}
        logs = ([token for _, token in _logs(self.folder, subfolder)] for subfolder in (JOURNAL, "nmea"))
        order = list[str]()
        for tokens in (*self.merger.run_orders, *logs, *([token] for token in runs)):
            tokens = [token for token in dict.fromkeys(tokens) if token in runs]
            for index, token in enumerate(tokens):
                if token not in order:
                    least = order.index(tokens[index - 1]) + 1 if index else 0
                    most = next((order.index(later) for later in tokens[index:] if later in order), len(order))
                    later = (at for at in range(least, most) if runs[order[at]]["utc_s"] > runs[token]["utc_s"])
                    order.insert(next(later, most), token)
        order.sort(key=lambda token: token == self.live_token)
        for before, after in pairwise(runs[token] for token in order):
            ending = CRASH if before["boot_id"] == after["boot_id"] else POWER_CUT
            is_known = before["last_utc_s"] and not before["boot_id"].startswith(UNKNOWN_BOOT)
            query = "UPDATE runs SET ending = ? WHERE id = ? AND ending IS NULL"
            self.database.execute(query, (ending if is_known else "unknown", before["id"]))
        return [runs[token]["id"] for token in order]


def install_rebuilt(folder: Path, joins_live: bool = False) -> dict[str, str]:
    """The caller holds the folder's lock, with no catalogue open. Returns the old catalogues' new names.

    With `joins_live`, what has been recorded during the rebuilding is added first.
    """
    workshop = folder / WORKSHOP
    try:
        read = json.loads((workshop / _READ).read_text())
        (workshop / _REBUILT).stat()
        with closing(open_scratch(workshop / _REBUILT)) as rebuilt:
            if joins_live:
                merger = Merger(rebuilt)
                for path, token in _logs(folder, JOURNAL):
                    merger.add_journal(folder, path, token, read.get(path, 0))
                with Salvage(folder / CATALOGUE, is_trusted=True) as live:
                    merger.add_catalogue(live)
                fill_in_captures(rebuilt)
                drop_identities(rebuilt)
                rebuilt.commit()
            rebuilt.execute("PRAGMA journal_mode = WAL")
        _sync(workshop / _REBUILT)
        return put_in_place(workshop / _REBUILT, folder)
    finally:
        shutil.rmtree(workshop, ignore_errors=True)


def _logs(folder: Path, subfolder: str) -> Iterator[tuple[str, str]]:
    """Each one's path and run token, oldest first."""
    names = ((path, parse_name(path)) for path in files_under(folder, subfolder))
    return ((path, name.token) for path, name in names if name and name.token)


def _copy_in_order(rebuilt: sqlite3.Connection, runs: Iterable[int]) -> None:
    """Readers take the highest id or rowid for the latest row."""

    def copy(table: str, rest: str, **replaced: object) -> None:
        columns = shapes()[table].columns
        cells = ", ".join(str(replaced.get(column, f"old.{column}")) for column in columns)
        rebuilt.execute(
            f"INSERT INTO main.{table} ({', '.join(columns)}) SELECT {cells} FROM gathered.{table} old {rest}"
        )

    rebuilt.execute("CREATE TEMP TABLE ids (old INTEGER PRIMARY KEY, new INTEGER)")
    for new, old in enumerate(runs, 1):
        copy("runs", f"WHERE id = {old}", id=new)
        copy("captures", f"WHERE run = {old} ORDER BY number", id="NULL", run=new)
        rebuilt.execute(f"""INSERT INTO ids SELECT old.id, new.id FROM gathered.captures old
            JOIN main.captures new USING (number) WHERE old.run = {old} AND new.run = {new}""")
        for table, kind in STORED.items():
            copy(table, f"WHERE run = {old} ORDER BY {kind.table.key or 'monotonic_s, old.rowid'}", run=new)
    copy("files", "LEFT JOIN ids ON ids.old = capture ORDER BY new, old.id", id="NULL", capture="new")
    copy("skylines", "JOIN ids ON ids.old = capture ORDER BY new", capture="new")
    same_file = "JOIN gathered.files was ON was.id = file JOIN main.files now ON now.path = was.path"
    copy("arrivals", same_file, file="now.id")


def _sync(path: Path) -> None:
    with path.open("rb") as file:
        os.fsync(file.fileno())
