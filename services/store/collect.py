"""Copying a data folder, with checks. Whoever does this will empty the original, so the copy only ever gains."""

import filecmp
import os
import shutil
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from pathlib import Path

from skyseam.base.errors import InputError, describe
from skyseam.base.messages import STORED
from skyseam.services.files import CATALOGUE, PARTIAL_PREFIX, is_data_folder, writing
from skyseam.services.store.aside import REPAIR_WANTED, free_name
from skyseam.services.store.catalogue import ORIGINAL, CatalogueDamaged, insert, reading
from skyseam.services.store.held import HELD, holds_records
from skyseam.services.store.lock import LOCK, is_locked
from skyseam.services.store.names import SUBFOLDERS, files_under, parse_name
from skyseam.services.store.snapshot import take_snapshot
from skyseam.services.store.stored import GROWING, JOURNAL, damage
from skyseam.services.store.unknown import OFFSITE_MARK

CATALOGUE_FILES = (CATALOGUE, f"{CATALOGUE}-wal")
NOT_COPIED = (*CATALOGUE_FILES, LOCK, HELD, REPAIR_WANTED, OFFSITE_MARK)
ANOTHER_RECORDING = "holds another recording, or more of this one. Copy into a new folder"


def copy_folder(folder: Path, out: Path) -> Iterator[str | None]:
    """Copy a snapshot of a sound catalogue and every file, skipping what has already arrived sound.

    Yields, for each file, None or what is wrong with it.
    """
    _require_safe(folder, out)
    if is_update := _has_readable_catalogue(out):
        _require_earlier_copy(folder, out)
    paths = files_to_copy(folder)  # first, so that all are older than the snapshot
    with writing(out / CATALOGUE) as snapshot:
        snapshot.touch()  # for the system's own words if it cannot be written
        if shutil.disk_usage(out).free < sum(each.stat().st_size for each in folder.glob(f"{CATALOGUE}*")):
            raise InputError(f"{out} has no room for the catalogue")
        with closing(take_snapshot(folder, snapshot)) as copy:
            is_growing = is_locked(folder)
            for file in copy.execute("SELECT * FROM files WHERE NOT deleted"):
                yield _copy_catalogued(folder, out, file, is_growing)
            known = {path for (path,) in copy.execute("SELECT path FROM files WHERE NOT deleted")}
            yield from (_copy_other(folder, out, path) for path in paths if path not in known)
            if is_update:
                with reading(out) as earlier, copy:
                    _keep_what_only_the_copy_has(earlier, copy, out)
        os.sync()
        for suffix in ("-wal", "-shm"):
            (out / f"{CATALOGUE}{suffix}").unlink(missing_ok=True)
    os.sync()  # the stick is about to be pulled


def copy_for_repair(folder: Path, out: Path) -> Iterator[str | None]:
    """Copy every file of a folder whose catalogue cannot be relied on, and that as one set aside."""
    _require_safe(folder, out)
    yield from (_copy_other(folder, out, path) for path in files_to_copy(folder))
    aside = free_name(out)
    for name in CATALOGUE_FILES:
        with suppress(FileNotFoundError):
            yield _copy_what_can_be_read(folder / name, aside.with_name(name.replace(CATALOGUE, aside.name)))
    aside.touch()
    os.sync()


def files_to_copy(folder: Path) -> list[str]:
    paths = (path for path in files_under(folder, ".") if is_copied(path) and (folder / path).is_file())
    return [*paths, *([HELD] if holds_records(folder) else [])]


def is_copied(path: str) -> bool:
    name = path.rpartition("/")[2]
    return name not in NOT_COPIED and not name.endswith(".sqlite-shm") and f"/{PARTIAL_PREFIX}" not in f"/{path}"


def require_same_recording(paths: Iterable[str], out: Path) -> None:
    """By the runs in the files' names, so that no catalogue is needed."""
    if is_locked(out):
        raise InputError(f"a daemon is recording in {out}. Copy into a new folder")
    theirs, ours = (
        {name.token for path in each if (name := parse_name(path)) and name.token}
        for each in (paths, files_under(out, *SUBFOLDERS[:2]))
    )
    if ours and not ours & theirs:
        raise InputError(f"{out} {ANOTHER_RECORDING}")


def _require_safe(folder: Path, out: Path) -> None:
    if out.resolve().is_relative_to(folder.resolve()):
        raise InputError(f"{out} lies inside {folder}. Copy to somewhere else")
    require_same_recording(files_under(folder, *SUBFOLDERS[:2]), out)


def _has_readable_catalogue(out: Path) -> bool:
    with suppress(CatalogueDamaged):
        if is_data_folder(out):
            with reading(out):
                return True
    return False


def _require_earlier_copy(folder: Path, out: Path) -> None:
    """These tables only grow, so the original must still hold the copy's last row of each."""
    with reading(out) as earlier, reading(folder) as source:
        runs = dict(source.execute("SELECT token, id FROM runs").fetchall())
        if not {token for (token,) in earlier.execute("SELECT token FROM runs")} <= runs.keys():
            raise InputError(f"{out} {ANOTHER_RECORDING}")
        for table in ("captures", *STORED):
            token = "(SELECT token FROM runs WHERE id = run)"
            last = earlier.execute(f"SELECT {token}, monotonic_s FROM {table} ORDER BY rowid DESC LIMIT 1").fetchone()
            query = f"SELECT 1 FROM {table} WHERE run = ? AND monotonic_s >= ? ORDER BY rowid DESC LIMIT 1"
            if last and not source.execute(query, (runs[last[0]], last[1])).fetchone():
                raise InputError(f"{out} {ANOTHER_RECORDING}")


def _keep_what_only_the_copy_has(earlier: sqlite3.Connection, copy: sqlite3.Connection, out: Path) -> None:
    """Images that the unit has since deleted for room, and editions that were made in the copy."""
    query = "SELECT token, number, captures.id FROM captures JOIN runs ON runs.id = run"
    by_name = {(token, number): capture for token, number, capture in copy.execute(query)}
    ids = {capture: by_name.get((token, number)) for token, number, capture in earlier.execute(query)}  # after a repair
    for file in earlier.execute("SELECT * FROM files WHERE NOT deleted"):
        if (out / file["path"]).exists():
            row = {**dict(file), "id": None, "capture": ids.get(file["capture"])}
            insert(copy, "files", row, "ON CONFLICT (path) DO UPDATE SET deleted = 0")
    for skyline in earlier.execute("SELECT * FROM skylines WHERE edition != ?", (ORIGINAL,)):
        if capture := ids[skyline["capture"]]:
            insert(copy, "skylines", {**dict(skyline), "capture": capture}, "ON CONFLICT DO NOTHING")


def _copy_catalogued(folder: Path, out: Path, file: sqlite3.Row, is_growing: bool) -> str | None:
    source, target = folder / file["path"], out / file["path"]
    if file["path"].startswith("/") or ".." in file["path"].split("/"):
        return f"{source}: lies outside the data folder"
    is_log = file["kind"].startswith(GROWING)
    if not damage(out, file) and not (is_log and source.exists() and source.stat().st_size > target.stat().st_size):
        return None
    if fault := damage(folder, file):
        if not target.exists() and not fault.startswith("missing") and source.is_file():
            _copy_what_can_be_read(source, target)
        return f"{source}: {fault}"
    _copy(source, target)
    if is_growing and file["kind"] == JOURNAL:  # or it would tell of records that the snapshot lacks
        os.truncate(target, file["size"])
    return f"{target}: {fault}" if (fault := damage(out, file)) else None


def _copy_other(folder: Path, out: Path, path: str) -> str | None:
    """A file with no checksum to go by: the user's calibration, or any of a folder that needs repair."""
    source, target = folder / path, out / path
    try:
        if target.exists():
            ours, theirs = source.stat(), target.stat()
            # A recorded file only grows. Another that has been changed in the copy, as calibrating north does, stays.
            is_newer = ours.st_size > theirs.st_size if parse_name(path) else ours.st_mtime > theirs.st_mtime
            if not is_newer or filecmp.cmp(source, target, shallow=False):
                return None
        _copy(source, target)
    except FileNotFoundError:  # deleted for room meanwhile
        return None
    except OSError as error:
        return describe(error)
    return None


def _copy(source: Path, target: Path) -> None:
    with writing(target) as scratch:
        shutil.copyfile(source, scratch)
        times = source.stat()
        with suppress(PermissionError):  # a FAT stick allows it only to the user that mounted it
            os.utime(scratch, ns=(times.st_atime_ns, times.st_mtime_ns))


def _copy_what_can_be_read(source: Path, target: Path, block_bytes: int = 4096) -> str | None:
    """With zeros in place of bad sectors."""
    fault = None
    with source.open("rb", buffering=0) as original, writing(target) as scratch, scratch.open("wb") as copy:
        for offset in range(0, size := os.fstat(original.fileno()).st_size, block_bytes):
            try:
                block = os.pread(original.fileno(), block_bytes, offset)
            except OSError as error:
                block, fault = bytes(min(block_bytes, size - offset)), f"{source}: {error.strerror}"
            copy.write(block)
    return fault
