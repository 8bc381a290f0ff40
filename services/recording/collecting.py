"""`collect` from either kind of place to either. The files are always copied, and a copy that needs it is repaired."""

import tempfile
import time
from contextlib import closing
from itertools import chain, repeat
from pathlib import Path

from msgspec import Struct

from skyseam.base.errors import InputError
from skyseam.services.files import CATALOGUE
from skyseam.services.recording.repair import Progress, repair_folder
from skyseam.services.store import (
    ARRIVING,
    OFFSITE_MARK,
    Fetch,
    Ledger,
    Remote,
    Sender,
    check_catalogue,
    check_files,
    copy_folder,
    copy_for_repair,
    count_files,
    files_to_copy,
    is_offsite_copy,
    known_paths,
    name_some,
    remove_catalogue,
)


class Collected(Struct, frozen=True):
    files: int
    notes: list[str]
    failed: list[str]


def collect_folder(source: Path | Remote, out: Path | Remote, progress: Progress = iter) -> Collected:
    if isinstance(source, Path):
        return _copy(source, out, progress) if isinstance(out, Path) else _send(source, out, progress)
    if isinstance(out, Remote):
        raise InputError("both folders are remote. Collect into a local one, and from there to the other")
    return _fetch(source, out, progress)


def _copy(folder: Path, out: Path, progress: Progress) -> Collected:
    if not (faults := check_catalogue(folder)) and not is_offsite_copy(folder):
        failed = list(filter(None, progress(copy_folder(folder, out))))
        return Collected(count_files(out), [], failed)
    failed = list(filter(None, progress(copy_for_repair(folder, out))))
    told = [f"{faults[-1]}. The files were copied, and the copy's catalogue was rebuilt"] if faults else []
    return _complete(out, told + failed, may_lack_files=is_offsite_copy(folder), progress=progress)


def _fetch(remote: Remote, out: Path, progress: Progress) -> Collected:
    fetch = Fetch(remote, out)
    for _ in progress(fetch.run()):
        pass
    return _complete(out, [], fetch.is_offsite_copy, progress, repairs=bool(fetch.catalogue or check_catalogue(out)))


def _complete(
    out: Path, failed: list[str], may_lack_files: bool, progress: Progress, repairs: bool = True
) -> Collected:
    notes = []
    if repairs and (repaired := repair_folder(out, progress)):
        notes = repaired.notes
        if repaired.missing and may_lack_files:
            notes.append(
                f"Not in the off-site copy yet, or deleted before they were sent: {name_some(repaired.missing)}"
            )
        elif repaired.missing:
            failed += [f"{out / path}: missing" for path in repaired.missing]
        # Each later run would keep two more. The sound ones are wholly in the new catalogue.
        for name in repaired.sound:
            remove_catalogue(out / name)
    return Collected(count_files(out), notes, [*failed, *filter(None, progress(check_files(out)))])


def _send(folder: Path, remote: Remote, progress: Progress) -> Collected:
    faults, paths = check_catalogue(folder), files_to_copy(folder)
    with tempfile.TemporaryDirectory() as scratch, closing(Ledger(Path(scratch), remote.name)) as ledger:
        sender = Sender(folder, remote, ledger, Path(scratch, "outbox"), time.time, pace=None)
        if faults or is_offsite_copy(folder):
            batches = sender.send_files([*paths, CATALOGUE, f"{CATALOGUE}-wal", OFFSITE_MARK])
            faults = [f"{fault}. The files were copied as they are" for fault in faults[-1:]]
        else:
            known = known_paths(folder)
            batches = sender.send([path for path in paths if path not in known])
        for _ in progress(chain.from_iterable(repeat(None, count) for count in batches)):
            pass
        remote.delete_folder(ARRIVING)
        return Collected(len(ledger.copied), [], faults + sender.sent.faults)
