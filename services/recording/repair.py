"""Rebuilding a folder's catalogue. The daemon runs this module as a process of its own, and records meanwhile."""

import os
import sqlite3
import sys
from collections.abc import Callable, Iterable
from itertools import chain
from pathlib import Path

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
)

Progress = Callable[[Iterable[str]], Iterable[str]]


def repair_folder(folder: Path, progress: Progress = iter) -> Repaired | None:
    """With no daemon recording. None if there is nothing to repair."""
    notes = []
    if held_runs(folder):
        lost = store_held(folder)
        notes.append(f"The records that the last run held when it stopped are stored, but for {lost}")
    if not needs_repair(folder):
        return Repaired(count_rows(folder), notes) if notes else None
    with take_lock(folder):
        repaired = _rebuild(folder, None, progress)
        return Repaired(repaired.rows, notes + repaired.notes, [path.name for path in install_rebuilt(folder)])


def _rebuild(folder: Path, live_token: str | None, progress: Progress = iter) -> Repaired:
    try:
        with Rebuild(folder, live_token) as rebuild:
            for _ in progress(chain(rebuild.gather(), replay_bearings(rebuild))):
                pass
            return Repaired(rebuild.finish(), rebuild.notes)
    except sqlite3.OperationalError as error:
        remedy = "It needs room for two more copies of the catalogue; or collect the folder, and repair the copy"
        raise InputError(f"{folder}: the catalogue cannot be rebuilt ({error}). {remedy}") from error


if __name__ == "__main__":
    os.nice(5)
    try:
        if sys.argv[2:]:
            sys.stdout.buffer.write(msgspec.json.encode(_rebuild(Path(sys.argv[1]), live_token=sys.argv[2])))
        else:  # only look
            print(*check_catalogue(Path(sys.argv[1]))[:1], end="")
    except (SkyseamError, OSError) as failure:
        sys.exit(describe(failure))
