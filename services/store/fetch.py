"""Fetching a remote data folder: a unit's own, even while it records, or its off-site copy."""

import os
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from skyseam.base.errors import InputError
from skyseam.services.files import CATALOGUE, PARTIAL_PREFIX
from skyseam.services.store.aside import free_name
from skyseam.services.store.catalogue import reading
from skyseam.services.store.collect import CATALOGUE_FILES, is_copied, require_same_recording
from skyseam.services.store.held import HELD, holds_records
from skyseam.services.store.names import parse_name
from skyseam.services.store.remote import Remote
from skyseam.services.store.stored import GROWING, damage
from skyseam.services.store.unknown import OFFSITE_MARK

FILES_AT_ONCE = 500


class Fetch:
    """The catalogue comes first and the images last, so whatever one file names is in the listing of the next."""

    def __init__(self, remote: Remote, out: Path) -> None:
        self._remote, self._out, self._inbox = remote, out, out / f"{PARTIAL_PREFIX}download"
        self._top = remote.listing(recursive=False)
        logs = remote.listing("journal") | remote.listing("nmea")
        if CATALOGUE not in self._top and not logs:
            raise InputError(f"{remote.name}: not a data folder (it has no {CATALOGUE})")
        require_same_recording(logs, out)
        self._logs = logs
        self.is_offsite_copy = OFFSITE_MARK in self._top
        self.catalogue: Path | None = None  # where it was put, if it has to be joined with others

    def run(self) -> Iterator[str]:
        """Yields each file's path as it arrives."""
        remote, inbox, out = self._remote, self._inbox, self._out
        inbox.mkdir(parents=True, exist_ok=True)
        for name in (*CATALOGUE_FILES, HELD):
            (inbox / name).unlink(missing_ok=True)
        remote.download([name for name in (*CATALOGUE_FILES, HELD) if name in self._top], inbox, may_grow=True)
        damaged = self._damaged_here()
        yield from self._download([path for path, (size, _) in self._logs.items() if self._lacks(path, size, damaged)])
        rest = {path: entry.size for path, entry in remote.listing().items() if not _is_log(path)}
        yield from self._download([path for path, size in rest.items() if self._lacks(path, size, damaged)])
        if holds_records(inbox):
            (inbox / HELD).replace(out / HELD)
        log = self._top.get(f"{CATALOGUE}-wal")
        is_whole = CATALOGUE in self._top and not (self.is_offsite_copy or (log and log.size))
        self.catalogue = None if is_whole and not (out / CATALOGUE).exists() else free_name(out)
        target = self.catalogue or out / CATALOGUE
        for name in CATALOGUE_FILES:
            with suppress(FileNotFoundError):
                (inbox / name).replace(target.with_name(name.replace(CATALOGUE, target.name)))
        target.touch()
        shutil.rmtree(inbox)
        os.sync()

    def _damaged_here(self) -> set[str]:
        with suppress(InputError), reading(self._out) as database:
            files = database.execute("SELECT * FROM files WHERE NOT deleted")
            return {file["path"] for file in files if damage(self._out, file)}
        return set()

    def _lacks(self, path: str, size: int, damaged: set[str]) -> bool:
        if not is_copied(path) or ".." in path.split("/"):
            return False
        if path in damaged or not (here := self._out / path).exists():
            return True
        if parse_name(path):
            return size > here.stat().st_size
        return path in self._top and self._top[path].modified_s > here.stat().st_mtime + 2

    def _download(self, paths: list[str]) -> Iterator[str]:
        for start in range(0, len(paths), FILES_AT_ONCE):
            batch = paths[start : start + FILES_AT_ONCE]
            self._remote.download(batch, self._inbox, may_grow=_is_log(batch[0]))
            for path in batch:
                (self._out / path).parent.mkdir(parents=True, exist_ok=True)
                with suppress(FileNotFoundError):  # deleted for room meanwhile
                    (self._inbox / path).replace(self._out / path)
                yield path


def _is_log(path: str) -> bool:
    return bool((name := parse_name(path)) and name.kind.startswith(GROWING))
