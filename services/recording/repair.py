"""Rebuilding a folder's catalogue.

The daemon runs this module as a process of its own, with the folder and its run's token, and records meanwhile.
Without a token it prints what needs repair, or else gives earlier runs their journals.
"""

import os
import sqlite3
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any

import msgspec

from skyseam.base.errors import InputError, SkyseamError, describe
from skyseam.services.recording.replay import replay_bearings
from skyseam.services.store import (
    Rebuild,
    Repaired,
    check_catalogue,
    count_rows,
    held_runs,
    install_rebuilt,
    needs_repair,
    store_held,
    take_lock,
    write_missing_journals,
)

Progress = Callable[[Iterable[Any]], Iterable[Any]]


def repair_folder(folder: Path, progress: Progress = iter) -> Repaired | None:
    """With no daemon recording. None if there is nothing to repair."""
    with _explained(folder):
        return _repair(folder, progress)


def _repair(folder: Path, progress: Progress) -> Repaired | None:
    notes = list[str]()
    if held_runs(folder):
        lost = store_held(folder)
        notes.append(
            "What the last run held when it stopped is stored" + (f"; {lost} records were lost" if lost else "")
        )
    if not needs_repair(folder):
        if count := write_missing_journals(folder):
            notes.append(f"{count} earlier runs now have journals, from which the catalogue can be rebuilt")
        return Repaired(count_rows(folder), notes) if notes else None
    with take_lock(folder):
        repaired = _rebuild(folder, None, progress)
        kept = install_rebuilt(folder)
        sound = [kept[name] for name in repaired.sound if name in kept]
        return Repaired(repaired.rows, notes + repaired.notes, repaired.missing, list(kept.values()), sound)


def _rebuild(folder: Path, live_token: str | None, progress: Progress = iter) -> Repaired:
    with _explained(folder), Rebuild(folder, live_token) as rebuild:
        for _ in progress(chain(rebuild.gather(), replay_bearings(rebuild))):
            pass
        return Repaired(rebuild.finish(), rebuild.notes, rebuild.missing, sound=rebuild.sound)


@contextmanager
def _explained(folder: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.OperationalError as error:
        remedy = "It needs room for two more copies of the catalogue; or collect the folder, and repair the copy"
        raise InputError(f"{folder}: the catalogue cannot be rebuilt ({error}). {remedy}") from error


if __name__ == "__main__":
    os.nice(5)
    try:
        if sys.argv[2:]:
            sys.stdout.buffer.write(msgspec.json.encode(_rebuild(Path(sys.argv[1]), live_token=sys.argv[2])))
        elif faults := check_catalogue(Path(sys.argv[1])):
            print(faults[0])
        else:
            write_missing_journals(Path(sys.argv[1]))
    except (SkyseamError, OSError) as failure:
        sys.exit(describe(failure))
