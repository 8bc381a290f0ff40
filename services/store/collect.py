"""Copying a data folder, with checks. Whoever does this will empty the original, so the copy only ever gains."""

import filecmp
import os
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path

from skyseam.base.errors import InputError, describe
from skyseam.base.messages import STORED
from skyseam.services.files import CATALOGUE, PARTIAL_PREFIX, is_data_folder, writing
from skyseam.services.store.catalogue import ORIGINAL, insert, reading
from skyseam.services.store.lock import LOCK, is_locked
from skyseam.services.store.migrations import upgrade
from skyseam.services.store.stored import damage

NOT_COPIED = (LOCK, CATALOGUE, f"{CATALOGUE}-wal", f"{CATALOGUE}-shm")


def copy_folder(folder: Path, out: Path) -> Iterator[str | None]:
    """Copy a snapshot of the catalogue and every file, skipping what has already arrived sound.

    Yields, for each file, None or what is wrong with it.
    """
    if out.resolve().is_relative_to(folder.resolve()):
        raise InputError(f"{out} lies inside {folder}. Copy to somewhere else")
    if is_update := is_data_folder(out):
        _require_earlier_copy(folder, out)
    with writing(out / CATALOGUE) as snapshot:
        snapshot.touch()  # for the system's own words if it cannot be written
        if shutil.disk_usage(out).free < sum(each.stat().st_size for each in folder.glob(f"{CATALOGUE}*")):
            raise InputError(f"{out} has no room for the catalogue")
        with closing(sqlite3.connect(snapshot)) as copy:
            copy.row_factory = sqlite3.Row
            with reading(folder) as source:
                source.backup(copy)
            copy.execute("PRAGMA journal_mode = DELETE")
            upgrade(copy)
            for file in copy.execute("SELECT * FROM files WHERE NOT deleted"):
                yield _copy_catalogued(folder, out, file)
            for name in _names(folder):
                if not copy.execute("SELECT 1 FROM files WHERE path = ?", (name.as_posix(),)).fetchone():
                    yield _copy_other(folder / name, out / name)
            if is_update:
                with reading(out) as earlier, copy:
                    _keep_what_only_the_copy_has(earlier, copy, out)
        os.sync()
        for suffix in ("-wal", "-shm"):
            (out / f"{CATALOGUE}{suffix}").unlink(missing_ok=True)
    os.sync()  # the stick is about to be pulled


def _require_earlier_copy(folder: Path, out: Path) -> None:
    """These tables only grow, so the original must still hold the copy's last row of each."""
    if is_locked(out):
        raise InputError(f"a daemon is recording in {out}. Copy into a new folder")
    keys = {"runs": "token"} | dict.fromkeys(("captures", *STORED), "monotonic_s")
    with reading(out) as earlier, reading(folder) as source:
        for table, key in keys.items():
            last = earlier.execute(f"SELECT rowid, {key} FROM {table} ORDER BY rowid DESC LIMIT 1").fetchone()
            if last and not source.execute(f"SELECT 1 FROM {table} WHERE rowid = ? AND {key} = ?", last).fetchone():
                raise InputError(f"{out} holds another recording, or more of this one. Copy into a new folder")


def _keep_what_only_the_copy_has(earlier: sqlite3.Connection, copy: sqlite3.Connection, out: Path) -> None:
    """Images that the unit has since deleted for room, and editions that were made in the copy."""
    for file in earlier.execute("SELECT * FROM files WHERE NOT deleted"):
        if (out / file["path"]).exists():
            insert(copy, "files", {**dict(file), "id": None}, "ON CONFLICT (path) DO UPDATE SET deleted = 0")
    for skyline in earlier.execute("SELECT * FROM skylines WHERE edition != ?", (ORIGINAL,)):
        insert(copy, "skylines", dict(skyline), "ON CONFLICT DO NOTHING")


def _copy_catalogued(folder: Path, out: Path, file: sqlite3.Row) -> str | None:
    source, target = folder / file["path"], out / file["path"]
    if not target.resolve().is_relative_to(out.resolve()):
        return f"{source}: lies outside the data folder"
    if not damage(out, file) and not (source.exists() and source.stat().st_size > target.stat().st_size):
        return None
    if fault := damage(folder, file):
        if not target.exists() and not fault.startswith(("missing", "unreadable")):
            _copy(source, target)
        return f"{source}: {fault}"
    _copy(source, target)
    return f"{target}: {fault}" if (fault := damage(out, file)) else None


def _copy_other(source: Path, target: Path) -> str | None:
    """A file with no checksum: the user's calibration, or what a damaged catalogue had named."""
    try:
        # One that has been changed in the copy, as calibrating north there does, stays.
        if not target.exists() or (
            source.stat().st_mtime > target.stat().st_mtime and not filecmp.cmp(source, target, shallow=False)
        ):
            _copy(source, target)
    except OSError as error:
        return describe(error)
    return None


def _copy(source: Path, target: Path) -> None:
    with writing(target) as scratch:
        shutil.copyfile(source, scratch)
        times = source.stat()
        with suppress(PermissionError):  # a FAT stick allows it only to the user that mounted it
            os.utime(scratch, ns=(times.st_atime_ns, times.st_mtime_ns))


def _names(folder: Path) -> Iterator[Path]:
    for parent, _, names in os.walk(folder):
        wanted = (name for name in names if name not in NOT_COPIED and not name.startswith(PARTIAL_PREFIX))
        yield from (Path(parent, name).relative_to(folder) for name in wanted if Path(parent, name).is_file())
