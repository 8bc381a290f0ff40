"""`skyseam repair`."""

import os
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

import click

from skyseam.base.errors import InputError
from skyseam.device.commands.common import EXISTING_FOLDER, Summary, command, progress
from skyseam.services.recording import repair_folder
from skyseam.services.store import (
    REPAIR_WANTED,
    CatalogueDamaged,
    is_locked,
    needs_repair,
    open_faults,
    reading,
    recent_events,
)

POLL_S, GONE_S = 0.5, 10.0


@command("skyseam repair /var/lib/skyseam/data")
@click.argument("folder", type=EXISTING_FOLDER)
def repair(folder: Path) -> Summary:
    """Rebuild a damaged or missing catalogue from all that is left. Recording can go on, and nothing is deleted."""
    if is_locked(folder):
        return _by_the_daemon(folder) if needs_repair(folder) else _nothing_to_do()
    try:
        repaired = repair_folder(folder, partial(progress, unit="files"))
    finally:
        _give_back_to_owner(folder)
    if not repaired:
        return _nothing_to_do()
    counts = {table: repaired.rows[table] for table in ("runs", "captures", "skylines", "bearings", "files")}
    return {"repaired": True, **counts, "kept": repaired.kept, "notes": repaired.all_notes()}


def _give_back_to_owner(folder: Path) -> None:
    """After `sudo`, or the daemon could not write to its own catalogue."""
    owner, subfolders = folder.stat(), [folder / name for name in ("journal", "nmea", "calibrations")]
    if os.geteuid() == 0 and owner.st_uid != 0:
        inside = (path for each in subfolders if not each.is_symlink() for path in each.glob("*"))
        for path in (*folder.glob("catalogue.*"), folder / "daemon.lock", *subfolders, *inside):
            with suppress(OSError):  # it is not there, or the disk is FAT
                os.lchown(path, owner.st_uid, owner.st_gid)


def _nothing_to_do() -> Summary:
    return {"repaired": False, "notes": ["The catalogue is sound, and knows every recorded file."]}


def _by_the_daemon(folder: Path) -> Summary:
    asked_s = locked_s = time.monotonic()
    (folder / REPAIR_WANTED).touch()
    while True:
        time.sleep(POLL_S)
        with suppress(CatalogueDamaged), reading(folder) as database:  # it is away for an instant
            faults = [each for each in open_faults(database) if each.part == "repair"]
            if not (folder / REPAIR_WANTED).exists() and not faults:
                events = [each for each in recent_events(database, 50) if each.part == "repair"]
                told = [each.message for each in events if each.kind == "note" and each.monotonic_s > asked_s]
                return {"repaired": True, "notes": told}
            if failed := [each.message for each in faults if "failed" in each.message]:
                raise InputError(f"{folder}: {failed[0]}. The daemon will try again")
        locked_s = time.monotonic() if is_locked(folder) else locked_s
        if time.monotonic() - locked_s > GONE_S:
            raise InputError(f"{folder}: the daemon stopped recording before the repair was done. Run this again")
