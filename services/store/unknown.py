"""Files that the catalogue does not know: the sign that it has been lost, replaced or rolled back."""

import os
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from skyseam.base.errors import SkyseamError
from skyseam.services.store.aside import waiting_catalogues
from skyseam.services.store.catalogue import reading, repair_remedy
from skyseam.services.store.held import holds_records
from skyseam.services.store.journal import read_members
from skyseam.services.store.names import files_under, parse_name
from skyseam.services.store.stored import JOURNAL

OFFSITE_MARK = "offsite.json"
UNDER_WAY = 3  # captures whose files can be on the disk before their rows are
NEWEST_FILES = 300  # of each recent day, for a quick look


def folder_problems(folder: Path) -> list[tuple[str, str]]:
    """Each with its remedy. Quick enough for `status`, which reports an unreadable catalogue by itself."""
    problems = [f"{path.name} was set aside, and its records are not joined yet" for path in waiting_catalogues(folder)]
    with suppress(SkyseamError, OSError):
        if not problems and not is_offsite_copy(folder) and (unknown := lost_files(folder, likeliest_unknown)):
            problems.append(f"the catalogue does not know {name_some(unknown)}")
    if holds_records(folder):
        problems.append("the last run stopped with records that it could not store")
    return [(problem, repair_remedy(folder)) for problem in problems]


def is_offsite_copy(folder: Path) -> bool:
    """The link sends files more often than the catalogue, so in its copy they are expected to be ahead."""
    return (folder / OFFSITE_MARK).exists()


def name_some(paths: list[str], most: int = 1) -> str:
    more = len(paths) - most
    return ", ".join(paths[:most]) + (f" and {more} more file{'s' * (more > 1)}" if more > 0 else "")


def lost_files(folder: Path, candidates: Callable[[sqlite3.Connection, Path], Iterable[str]]) -> list[str]:
    """Recorded files that the catalogue should know, and does not. A daemon may be adding to both."""
    with reading(folder) as database:
        suspects = list(unknown_files(database, candidates(database, folder)))
        suspects += journals_ahead(database, folder)
    if not suspects:
        return []
    with reading(folder) as database:  # a view that is later than the listing
        behind = list(journals_ahead(database, folder, suspects))
        return [*_not_under_way(database, list(unknown_files(database, suspects))), *behind]


def known_paths(folder: Path) -> set[str]:
    with reading(folder) as database:
        return {path for (path,) in database.execute("SELECT path FROM files")}


def unknown_files(database: sqlite3.Connection, paths: Iterable[str]) -> Iterator[str]:
    for path in paths:
        if not database.execute("SELECT 1 FROM files WHERE path = ?", (path,)).fetchone() and parse_name(path):
            yield path


def every_recorded(database: sqlite3.Connection, folder: Path) -> Iterator[str]:
    """All but editions, whose masks an interrupted `reprocess` makes again."""
    return files_under(folder, JOURNAL, "nmea", "captures")


def likeliest_unknown(database: sqlite3.Connection, folder: Path) -> Iterator[str]:
    """The logs, the newest captures, and days of which the catalogue knows nothing."""
    for subfolder in (JOURNAL, "nmea"):
        yield from (f"{subfolder}/{name}" for name in _names(folder / subfolder)[-NEWEST_FILES:])
    recent = recent_days(folder)
    for day in (f"captures/{name}" for name in _names(folder / "captures")):
        query = "SELECT 1 FROM files WHERE path > ? AND path < ?"
        if day in recent or not database.execute(query, (f"{day}/", f"{day}0")).fetchone():
            yield from (f"{day}/{name}" for name in _names(folder / day)[-NEWEST_FILES:])


def recent_days(folder: Path) -> list[str]:
    """By name, and also by when they were last written to: the clock may have been wrong."""
    days = [f"captures/{name}" for name in _names(folder / "captures")]
    return sorted({*days[-1:], *sorted(days, key=lambda day: (folder / day).stat().st_mtime_ns)[-2:]})


def journals_ahead(database: sqlite3.Connection, folder: Path, among: list[str] | None = None) -> Iterator[str]:
    """Those that go on past the catalogue's last write. A journal is written after it, so that is never a race."""
    query = "SELECT path, size FROM files WHERE path > ? AND path < ? ORDER BY path DESC LIMIT 2"
    for path, size in database.execute(query, (f"{JOURNAL}/", f"{JOURNAL}0")).fetchall():
        if (among is None or path in among) and (name := parse_name(path)) and (folder / path).exists():
            last = database.execute("SELECT last_monotonic_s FROM runs WHERE token = ?", (name.token,)).fetchone()
            ends = (rows[-1] for rows, _ in read_members(folder / path, size) if rows)
            if any(not last or end.get("last_monotonic_s", 0) > last[0] for end in ends):
                yield path


def _not_under_way(database: sqlite3.Connection, unknown: list[str]) -> list[str]:
    """Without what a run that is going on, or was cut off, had yet to catalogue. Its next start takes that up."""
    last = database.execute("SELECT id, token, ending FROM runs ORDER BY id DESC LIMIT 1").fetchone()
    if not last or last["ending"]:
        return unknown
    (number,) = database.execute("SELECT ifnull(max(number), 0) FROM captures WHERE run = ?", (last["id"],)).fetchone()
    ours = {path: name.number for path in unknown if (name := parse_name(path)) and name.token == last["token"]}
    later = {each for each in ours.values() if each is not None and each > number}
    excused = {None, *later} if len(later) <= UNDER_WAY else set()
    return [path for path in unknown if path not in ours or ours[path] not in excused]


def _names(folder: Path) -> list[str]:
    with suppress(FileNotFoundError, NotADirectoryError):
        return sorted(os.listdir(folder))  # noqa: PTH208
    return []
