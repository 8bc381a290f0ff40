"""Adding a named edition of skylines to a data folder, beside the daemon's."""

import json
import os
import re
import sqlite3
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from msgspec.structs import asdict

from skyseam.base.errors import InputError
from skyseam.base.messages import SkylineCells
from skyseam.services.files import CATALOGUE
from skyseam.services.store.catalogue import ORIGINAL, insert, open_for_writing
from skyseam.services.store.folder import StoredFolder
from skyseam.services.store.lock import FolderInUse, take_lock
from skyseam.services.store.period import ALWAYS, Period
from skyseam.services.store.stored import StoredFile, calibration_path, catalogue_file, make_folder, store_file

VERSION = 1
NAME = re.compile(r"[a-z0-9][a-z0-9_-]{0,39}")  # one folder on any card, even where case is ignored


@dataclass(frozen=True)
class Extracted:
    cells: SkylineCells
    mask: StoredFile


class EditionWriter:
    """Of the period's captures, `resumed` are in the edition already, and the ids in `waiting` can be added."""

    def __init__(self, folder: Path, name: str, method: str, calibration_id: str | None, period: Period) -> None:
        if name == ORIGINAL or not NAME.fullmatch(name):
            raise InputError(f"an edition's name is up to 40 of a-z, 0-9, - and _, and not '{ORIGINAL}'")
        self._folder, self._name = folder, name
        with StoredFolder(folder) as data:
            ids = set(data.capture_ids(period))
        if not ids:
            between = "" if period == ALWAYS else " between --start and --end"
            raise InputError(f"{folder}: no capture was recorded{between}")
        with ExitStack() as stack:
            make_folder(folder / "editions" / name)
            try:
                stack.enter_context(take_lock(folder / "editions" / name))
            except FolderInUse:
                raise InputError(f"{folder}: another `skyseam reprocess` is making the edition '{name}'") from None
            database = self._database = stack.enter_context(closing(open_for_writing(folder)))
            self._catalogue = (folder / CATALOGUE).stat()
            self._keep_settings({"version": VERSION, "method": method, "calibration": calibration_id})
            done = {row[0] for row in database.execute("SELECT capture FROM skylines WHERE edition = ?", (name,))}
            query = "SELECT capture FROM files WHERE kind = 'uv' AND NOT deleted"
            with_uv = {row[0] for row in database.execute(query)}
            self.resumed, self.waiting = len(ids & done), sorted((ids & with_uv) - done)
            self.without_images = len(ids - done - with_uv)
            self._held = stack.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: Any) -> None:
        self._held.__exit__(*exception)

    def _keep_settings(self, settings: dict[str, Any]) -> None:
        path = f"editions/{self._name}/edition.json"
        kept = self._database.execute("SELECT details FROM files WHERE path = ?", (path,)).fetchone()
        begun = self._database.execute("SELECT 1 FROM skylines WHERE edition = ? LIMIT 1", (self._name,)).fetchone()
        if kept and begun and (before := json.loads(kept["details"])) != settings:
            made = f"method {before['method']} and calibration {before['calibration'] or 'as recorded'}"
            raise InputError(f"the edition '{self._name}' was made with {made}. Choose another --edition")
        file = store_file(self._folder, path, "edition", json.dumps(settings).encode(), settings)
        with self._database as database:
            database.execute("DELETE FROM files WHERE path = ?", (path,))
            catalogue_file(database, file)

    def _keep_calibration(self, calibration_id: str, data: bytes) -> None:
        path = calibration_path(calibration_id)
        if not self._database.execute("SELECT 1 FROM files WHERE path = ?", (path,)).fetchone():
            file = store_file(self._folder, path, "calibration-of-an-edition", data)
            with self._database as database:
                catalogue_file(database, file)

    def _commit(self, done: list[tuple[int, Extracted]]) -> None:
        """Empties the list, even if the write fails."""
        rows, done[:] = done[:], []
        if not os.path.samestat((self._folder / CATALOGUE).stat(), self._catalogue):
            raise InputError(f"{self._folder}: the catalogue was repaired or replaced meanwhile. Run this again")
        try:
            with self._database as database:
                for capture, extracted in rows:
                    catalogue_file(database, extracted.mask, capture)
                    insert(database, "skylines", {"edition": self._name, "capture": capture, **asdict(extracted.cells)})
        except sqlite3.OperationalError as error:
            raise InputError(f"{self._folder}: the catalogue cannot be written ({error}). Run this again") from error
