"""Skylines found again from the stored images, as a named edition beside the daemon's."""

import json
import re
import sqlite3
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np

from skyseam.base.errors import InputError
from skyseam.services.batch import Outcome, Workers, run_batch
from skyseam.services.optics.automatic import self_calibrate
from skyseam.services.optics.calibration import Calibration
from skyseam.services.skyline.find import find_skyline
from skyseam.services.skyline.method import Method
from skyseam.services.store.catalogue import ORIGINAL, insert, open_for_writing
from skyseam.services.store.codec import encode_mask, skyline_cells
from skyseam.services.store.lock import FolderInUse, take_lock
from skyseam.services.store.period import ALWAYS, Period
from skyseam.services.store.portable import PortableCapture, nearest_calibration
from skyseam.services.store.reader import Capture, DataFolder, calibration_path
from skyseam.services.store.stored import StoredFile, catalogue_file, make_folder, store_file

VERSION = 1
NAME = re.compile(r"[a-z0-9][a-z0-9_-]{0,39}")  # one folder on any card, even where case is ignored
AT_ONCE = 32  # captures to a view of the catalogue, and to a transaction: a running daemon never waits long
TRIES_AT_THE_MIRROR = 5
SENSOR_NOTE = (
    "The calibration's darks, flats and linearity were not applied: they act on raw frames, and the stored images are "
    "already fused. Its mirror, registration, struts, north and tilt were."
)


@dataclass(frozen=True)
class Task:
    capture: PortableCapture
    sun_is_up: bool
    refusal: str = ""

    def __str__(self) -> str:
        return str(self.capture)


@dataclass(frozen=True)
class Extracted:
    cells: dict[str, Any]
    mask: StoredFile


class Edition:
    """Open one to add the captures that it lacks. Parts that `given` lacks come from each capture's own calibration."""

    def __init__(
        self, folder: Path, name: str, method: Method, given: Calibration | None = None, period: Period = ALWAYS
    ) -> None:
        if name == ORIGINAL or not NAME.fullmatch(name):
            raise InputError(f"an edition's name is up to 40 of a-z, 0-9, - and _, and not '{ORIGINAL}'")
        self._folder, self._name, self._method, self._given = folder, name, method, given or Calibration()
        self._calibrations: dict[str | None, Calibration | InputError] = {}  # by the id of the capture's own
        with DataFolder(folder) as data:
            (count,) = data.database.execute(f"SELECT count(*) FROM captures WHERE {period.sql}").fetchone()
        if not count:
            raise InputError(f"{folder}: no capture was recorded{' between --start and --end' * (period != ALWAYS)}")
        with ExitStack() as stack:
            make_folder(folder / "editions" / name)
            try:
                stack.enter_context(take_lock(folder / "editions" / name))
            except FolderInUse:
                raise InputError(f"{folder}: another `skyseam reprocess` is making the edition '{name}'") from None
            self._database = stack.enter_context(closing(open_for_writing(folder)))
            self._keep_settings()
            self.resumed, self.waiting = self._sort_captures(period)
            self.without_images = count - self.resumed - len(self.waiting)
            self._held = stack.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: Any) -> None:
        self._held.__exit__(*exception)

    @property
    def notes(self) -> list[str]:
        parts = (part for camera in self._given.cameras.values() for part in vars(camera.sensor).values())
        return [SENSOR_NOTE] * any(map(np.any, parts))

    def fill(self, workers: Workers) -> Generator[Outcome[Task, Extracted], None, None]:
        """A mask is on the disk before the catalogue names it, so stopping at any point loses only a little work."""
        done: list[tuple[int, Extracted]] = []
        try:
            for outcome in run_batch(partial(_extract, self._name, self._method), self._tasks(), workers):
                if outcome.result:
                    done.append((outcome.item.capture.id, outcome.result))
                if len(done) >= AT_ONCE:
                    self._commit(done)
                yield outcome
        finally:
            self._commit(done)

    def _keep_settings(self) -> None:
        path = f"editions/{self._name}/edition.json"
        given_id = self._given.id if self._given.id != Calibration().id else None
        settings = {"version": VERSION, "method": self._method.label, "calibration": given_id}
        kept = self._database.execute("SELECT details FROM files WHERE path = ?", (path,)).fetchone()
        begun = self._database.execute("SELECT 1 FROM skylines WHERE edition = ? LIMIT 1", (self._name,)).fetchone()
        if kept and begun and (before := json.loads(kept["details"])) != settings:
            made = f"method {before['method']} and calibration {before['calibration'] or 'as recorded'}"
            raise InputError(f"the edition '{self._name}' was made with {made}. Choose another --edition")
        file = store_file(self._folder, path, "edition", json.dumps(settings).encode(), settings)
        with self._database as database:
            database.execute("DELETE FROM files WHERE path = ?", (path,))
            catalogue_file(database, file)

    def _sort_captures(self, period: Period) -> tuple[int, list[int]]:
        """How many the edition has already, and the ids of the others that have a UV image."""
        has_skyline = "EXISTS (SELECT 1 FROM skylines WHERE edition = ? AND capture = captures.id)"
        has_image = "EXISTS (SELECT 1 FROM files WHERE capture = captures.id AND kind = 'uv' AND NOT deleted)"
        done = f"SELECT count(*) FROM captures WHERE {period.sql} AND {has_skyline}"
        waiting = f"SELECT id FROM captures WHERE {period.sql} AND {has_image} AND NOT {has_skyline} ORDER BY id"
        (count,) = self._database.execute(done, (self._name,)).fetchone()
        return count, [row[0] for row in self._database.execute(waiting, (self._name,))]

    def _tasks(self) -> Iterator[Task]:
        for start in range(0, len(self.waiting), AT_ONCE):
            with DataFolder(self._folder) as data:
                tasks = [self._task(data, data.capture(number)) for number in self.waiting[start : start + AT_ONCE]]
            yield from tasks

    def _task(self, data: DataFolder, capture: Capture) -> Task:
        own = nearest_calibration(data, capture.id)
        if own not in self._calibrations:
            try:
                self._calibrations[own] = self._stored(self._completed(data, own))
            except InputError as error:
                self._calibrations[own] = error
        calibration, sun_is_up = self._calibrations[own], "capped" in capture.flags
        if isinstance(calibration, InputError):
            return Task(PortableCapture.of(data, capture.id, None), sun_is_up, str(calibration))
        task = Task(PortableCapture.of(data, capture.id, calibration.id), sun_is_up)
        try:
            for band, known in calibration.cameras.items():  # sizes are checked as the images are read
                calibration.check_camera(band, capture.cameras.get(band, {}).get("id"), (known.height, known.width))
        except InputError as error:
            return replace(task, refusal=str(error))
        return task

    def _completed(self, data: DataFolder, own_id: str | None) -> Calibration:
        given = self._given
        if given.mirror and given.registration:
            return given
        own = data.calibration(own_id) if own_id else _found_from_images(data, given)
        if not given.cameras and not given.attitude:
            return own
        for band, camera in own.cameras.items():
            given.check_camera(band, camera.camera_id, (camera.height, camera.width))
        # North is measured through a mirror, so it is taken over only along with that mirror.
        names = ("registration", "struts") if given.mirror else ("registration", "struts", "mirror", "attitude")
        lacking = {name: getattr(own, name) for name in names if getattr(given, name) is None}
        return replace(given, cameras={**own.cameras, **given.cameras}, **lacking)

    def _stored(self, calibration: Calibration) -> Calibration:
        path = calibration_path(calibration.id)
        if not self._database.execute("SELECT 1 FROM files WHERE path = ?", (path,)).fetchone():
            file = store_file(self._folder, path, "calibration-of-an-edition", calibration.to_bytes())
            with self._database as database:
                catalogue_file(database, file)
        return calibration

    def _commit(self, done: list[tuple[int, Extracted]]) -> None:
        rows, done[:] = done[:], []
        try:
            with self._database as database:
                for capture, extracted in rows:
                    catalogue_file(database, extracted.mask, capture)
                    insert(database, "skylines", {"edition": self._name, "capture": capture, **extracted.cells})
        except sqlite3.OperationalError as error:
            raise InputError(f"{self._folder}: the catalogue cannot be written ({error}). Run this again") from error


def _extract(edition: str, method: Method, task: Task) -> Extracted:
    capture = task.capture
    if task.refusal or (uv := capture.image("uv")) is None:
        raise InputError(task.refusal or "its images have been deleted")
    unwrapper = capture.unwrapper()
    skyline = find_skyline(unwrapper(uv, capture.image("green")), method, task.sun_is_up)
    image = Path(capture.files["uv"]["path"])
    path = f"editions/{edition}/{image.parent.name}/{image.name.removesuffix('uv.png')}mask.png"
    mask = store_file(capture.folder, path, f"mask-{edition}", encode_mask(skyline.mask))
    return Extracted(skyline_cells(skyline, method.label, unwrapper.calibration), mask)


def _found_from_images(data: DataFolder, given: Calibration) -> Calibration:
    """For a folder in which the daemon never found the mirror. The largest files are the best lit."""
    query = "SELECT capture FROM files WHERE kind = 'uv' AND NOT deleted ORDER BY size DESC LIMIT ?"
    found = given
    for (number,) in data.database.execute(query, (TRIES_AT_THE_MIRROR,)).fetchall():
        capture = data.capture(number)
        with suppress(InputError):
            found = self_calibrate(uv := data.image(capture), known=found)
            if "green" in capture.bands:
                return self_calibrate(uv, data.image(capture, "green"), found)
    if found.mirror is None:
        raise InputError("no mirror can be found in the stored images. Give --calibration")
    return found
