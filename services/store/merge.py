"""Joining journals and catalogues into one. Rows are matched by what they are, since ids differ between catalogues."""

import json
import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache, partial
from itertools import groupby
from pathlib import Path

import msgspec

from skyseam.base.messages import STORED
from skyseam.base.units import DAY_S
from skyseam.services.store.journal import CLOCK, DELETED, Row, read_members
from skyseam.services.store.names import parse_name
from skyseam.services.store.records import ClockChange
from skyseam.services.store.restamp import restamp
from skyseam.services.store.salvage import Salvage, shapes
from skyseam.services.store.stored import NMEA
from skyseam.services.store.tables import column_types

UNKNOWN_BOOT = "unknown-"  # then the run's token
LOST_RUN = "lost"  # then a number: the token of a run that is known only by its rows
FILE_NAME = "file name"  # the time source of a capture that is known only by its files
SETTLED_S = 5.0  # a row is in the journal within this of its own time
_STAMP = ("utc_s", "time_source")
_REQUIRED = {"monotonic_s": 0.0, "utc_s": 0.0, "time_source": FILE_NAME}


def index_identities(database: sqlite3.Connection) -> None:
    """Make a row that is offered twice a conflict. `run` and `monotonic_s` lead, so these also give the order."""
    for table, kind in STORED.items():
        if not kind.table.key:
            texts = [f"ifnull({name}, '')" for name, held in column_types(kind).items() if held is str]
            # Several can share a monotonic time. Their date may have been corrected, but never their time of day.
            time_of_day = [f"CAST(round(1000 * utc_s) AS INTEGER) % {1000 * int(DAY_S)}"]
            identity = ["run", "monotonic_s", *(time_of_day if kind.table.on_receiver_clock else ()), *texts]
            database.execute(f"CREATE UNIQUE INDEX IF NOT EXISTS {table}_identity ON {table} ({', '.join(identity)})")


def drop_identities(database: sqlite3.Connection) -> None:
    for table in STORED:
        database.execute(f"DROP INDEX IF EXISTS {table}_identity")


class Merger:
    """Journals go in before catalogues, since their changes of clock apply to what is there at the time."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self.database = database
        self.run_orders: list[list[str]] = []  # each source's tokens
        self.journal_ends: dict[str, int] = {}  # how far each has been read
        self.damaged_journals: set[str] = set()
        self.decoded_bytes: dict[str, int] = defaultdict(int)  # of each NMEA log, those whose bearings are here
        self._runs: dict[str, int] = dict(database.execute("SELECT token, id FROM runs").fetchall())
        self._spans: dict[int, list[tuple[float, float]]] = defaultdict(list)  # monotonic, that journals cover

    def run_id(self, token: str) -> int:
        if token not in self._runs:
            query = "INSERT INTO runs (token, boot_id) VALUES (?, ?) RETURNING id"
            self._runs[token] = self.database.execute(query, (token, UNKNOWN_BOOT + token)).fetchone()[0]
        return self._runs[token]

    def capture_id(self, run: int, number: int) -> int:
        """One that is not here yet gets a row with no `cameras`, to be filled in."""
        found = self.database.execute("SELECT id FROM captures WHERE run = ? AND number = ?", (run, number)).fetchone()
        stub = {"run": run, "number": number, **_REQUIRED}
        return int((found or self._insert("captures", stub, "RETURNING id").fetchone())[0])

    def add_run(self, row: Row) -> int:
        """What is known stays, but for a later end."""
        run = self.run_id(row["token"])
        held = dict(self.database.execute("SELECT * FROM runs WHERE id = ?", (run,)).fetchone())
        new = {name: cell for name, cell in row.items() if name in held and name != "id" and cell is not None}
        if (held["last_monotonic_s"] or 0) > new.get("last_monotonic_s", 0):
            new = {name: cell for name, cell in new.items() if not name.startswith("last_")}
        unknown = (None, UNKNOWN_BOOT + row["token"], "{}")
        if new := {name: cell for name, cell in new.items() if held[name] in unknown or name.startswith("last_")}:
            self.database.execute(
                f"UPDATE runs SET {', '.join(f'{name} = :{name}' for name in new)} WHERE id = {run}", new
            )
        return run

    def add_capture(self, row: Row, has_final_times: bool = False) -> int:
        capture, row = self.capture_id(row["run"], row["number"]), {"cameras": "{}", **row}
        names = [name for name in shapes()["captures"].columns if name != "id"]
        cells = {name: row.get(name) for name in names} | {"id": capture, "has_final_times": has_final_times}
        self.database.execute(
            f"""UPDATE captures SET {", ".join(f"{name} = :{name}" for name in names)} WHERE id = :id
            AND (cameras IS NULL OR (:has_final_times AND time_source != :time_source))""",
            cells,
        )
        return capture

    def add_file(self, row: Row) -> int:
        details = row.get("details", {})
        cells = {
            "deleted": 0,
            **row,
            "id": None,
            "details": details if isinstance(details, str) else json.dumps(details),
        }
        clause = """ON CONFLICT (path) DO UPDATE SET deleted = max(deleted, excluded.deleted),
            sha256 = iif(excluded.size > size AND capture IS NULL, excluded.sha256, sha256),
            size = iif(capture IS NULL, max(size, excluded.size), size) RETURNING id"""
        return int(self._insert("files", cells, clause).fetchone()[0])

    def add_skyline(self, row: Row) -> None:
        self._insert("skylines", row, "ON CONFLICT DO NOTHING")

    def add_messages(self, table: str, rows: Iterable[Row], has_final_times: bool = False) -> int:
        """Returns how many were new, or changed."""
        columns, key = shapes()[table].columns, STORED[table].table.key
        changes = ", ".join(f"{name} = excluded.{name}" for name in (columns if key else _STAMP))
        clause = f"DO UPDATE SET {changes} WHERE {key is not None} OR time_source != excluded.time_source"
        query = _statement(table, f"ON CONFLICT {clause if has_final_times else 'DO NOTHING'}")
        return self.database.executemany(query, (tuple(map(row.get, columns)) for row in rows)).rowcount

    def add_journal(self, folder: Path, path: str, token: str, start: int = 0) -> None:
        run, span = self.run_id(token), list[float]()
        for rows, end in read_members(folder / path, start):
            if rows is None:
                self.damaged_journals.add(path)
                self._close_span(run, span)
            for table, group in groupby(rows or (), lambda row: row["table"]):
                self._add_lines(token, table, list(group), span, path not in self.damaged_journals)
            self.journal_ends[path] = end
        self._close_span(run, span)

    def add_catalogue(self, source: Salvage) -> None:
        runs, final = self._add_runs(source)
        # Where a page of runs or of captures is lost, the files' names still say whose a row is.
        named = {} if source.is_sound else dict(_owners(source))
        captures = {}
        for row in source.rows("captures"):
            if row["run"] not in runs and row["id"] in named:
                runs[row["run"]] = self.run_id(named[row["id"]][0])
        for row in source.rows("captures"):
            run = self._run_of(runs, "captures", row)
            captures[row["id"]] = self.add_capture(row | {"run": run}, run in final)
        for old, (token, number) in named.items():
            captures.setdefault(old, self.capture_id(self.run_id(token), number))
        for row in source.rows("files"):
            file = self.add_file(row | {"capture": captures.get(row["capture"])})
            if row["kind"].startswith(NMEA):
                query = f"INSERT INTO arrivals VALUES ({file}, ?, ?) ON CONFLICT DO NOTHING"
                self.database.executemany(query, source.arrivals(row["id"]))
                self._note_decoded(row, source.is_sound)
        for row in source.rows("skylines"):
            if row["capture"] in captures and _is_whole_skyline(row):
                self.add_skyline(row | {"capture": captures[row["capture"]]})
        for table, kind in STORED.items():
            is_known = partial(self._is_journalled, runs) if kind.table.is_frequent else None
            rows = (row | {"run": self._run_of(runs, table, row)} for row in source.rows(table, is_known))
            for run, group in groupby(rows, lambda row: row["run"]):
                self.add_messages(table, group, run in final)

    def change_clock(self, run: int, change: ClockChange) -> None:
        (boot_id,) = self.database.execute("SELECT boot_id FROM runs WHERE id = ?", (run,)).fetchone()
        restamp(self.database, change, boot_id, lambda _: "run IN (SELECT id FROM runs WHERE boot_id = :boot_id)")

    def _add_lines(self, token: str, table: str, rows: list[Row], span: list[float], is_unbroken: bool) -> None:
        run = self.run_id(token)
        for row in rows:
            row["run"] = run
            if "capture" in row:
                row["capture"] = self.capture_id(run, row["capture"])
        if table in STORED:
            self.add_messages(table, rows, has_final_times=STORED[table].table.key is not None)
            return
        for row in rows:
            if table == "runs":
                self.add_run(row | {"token": token})
                span += [row["last_monotonic_s"]] if "last_monotonic_s" in row else []
            elif table == "captures":
                self.add_capture(row)
            elif table == "files":
                self.add_file(row)
                self._note_decoded(row, is_unbroken)
            elif table == "skylines":
                self.add_skyline(row)
            elif table == DELETED:
                self.database.executemany("UPDATE files SET deleted = 1 WHERE path = ?", zip(row["paths"]))
            elif table == CLOCK:
                self.change_clock(run, msgspec.convert(row, ClockChange))

    def _add_runs(self, source: Salvage) -> tuple[dict[int, int], set[int]]:
        """Our ids by the source's; and those of which it knows as much as we do, whose times in it are final."""
        rows = sorted(source.rows("runs"), key=lambda row: row["id"])
        self.run_orders.append([row["token"] for row in rows])
        ours = dict(self.database.execute("SELECT boot_id, max(last_monotonic_s) FROM runs GROUP BY 1").fetchall())
        theirs = {row["boot_id"]: row["last_monotonic_s"] or 0 for row in rows}
        runs = {row["id"]: self.add_run(row) for row in rows}
        final = [row for row in rows if theirs[row["boot_id"]] >= (ours.get(row["boot_id"]) or 0)]
        self.database.executemany(
            "UPDATE runs SET utc_s = :utc_s, time_source = :time_source WHERE token = :token", final
        )
        return runs, {runs[row["id"]] for row in final}

    def _run_of(self, runs: dict[int, int], table: str, row: Row) -> int:
        """If its run's row is lost, a journal's copy of the same row tells which it was."""
        if row["run"] not in runs:
            query = f"SELECT run FROM {table} WHERE run IN (SELECT id FROM runs) AND monotonic_s = ?"
            twin = self.database.execute(query, (row["monotonic_s"],)).fetchone()
            runs[row["run"]] = twin[0] if twin else self.run_id(f"{LOST_RUN}{len(self._runs) + 1}")
        return runs[row["run"]]

    def _close_span(self, run: int, span: list[float]) -> None:
        if span:
            self._spans[run].append((span[0] + SETTLED_S, span[-1] - SETTLED_S))
        span.clear()

    def _is_journalled(self, runs: dict[int, int], first: Row, last: Row) -> bool:
        spans = self._spans.get(runs.get(first["run"], 0), ()) if first["run"] == last["run"] else ()
        return any(start_s <= first["monotonic_s"] <= last["monotonic_s"] <= end_s for start_s, end_s in spans)

    def _note_decoded(self, file: Row, is_complete: bool) -> None:
        if is_complete and file["kind"].startswith(NMEA):
            self.decoded_bytes[file["path"]] = max(self.decoded_bytes[file["path"]], file["size"])

    def _insert(self, table: str, row: Row, clause: str) -> sqlite3.Cursor:
        return self.database.execute(_statement(table, clause), tuple(map(row.get, shapes()[table].columns)))


@cache
def _statement(table: str, clause: str) -> str:
    columns = shapes()[table].columns
    return f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({', '.join('?' * len(columns))}) {clause}"


def _owners(source: Salvage) -> Iterator[tuple[int, tuple[str, int]]]:
    """Each capture's run token and number, by its id in the source."""
    for row in source.rows("files"):
        if row["capture"] and (name := parse_name(row["path"])) and name.token and name.number is not None:
            yield row["capture"], (name.token, name.number)


def _is_whole_skyline(row: Row) -> bool:
    elevation, confidence, at_least = (
        len(row.get(name) or b"") for name in ("elevation_deg", "confidence", "at_least")
    )
    return elevation == 4 * confidence > 0 and at_least == -(-confidence // 8) and row["flags"] is not None
