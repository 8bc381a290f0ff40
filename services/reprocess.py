"""Skylines found again from the stored images, as a named edition beside the daemon's."""

from collections.abc import Generator, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from skyseam.base.errors import InputError
from skyseam.services.batch import Outcome, Workers, run_batch
from skyseam.services.optics import Calibration, self_calibrate
from skyseam.services.recording import DataFolder, PortableCapture, skyline_cells
from skyseam.services.skyline import Method, find_skyline
from skyseam.services.store import (
    ALWAYS,
    Description,
    EditionWriter,
    Extracted,
    Period,
    StoredCapture,
    describe_png,
    encode_mask,
    store_file,
)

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


class Edition(EditionWriter):
    """Open one to add the captures that it lacks. Parts that `given` lacks come from each capture's own calibration."""

    def __init__(
        self, folder: Path, name: str, method: Method, given: Calibration | None = None, period: Period = ALWAYS
    ) -> None:
        self._method, self._given = method, given or Calibration()
        self._calibrations: dict[str | None, Calibration | InputError] = {}  # by the id of the capture's own
        given_id = self._given.id if self._given.id != Calibration().id else None
        super().__init__(folder, name, method.label, given_id, period)

    @property
    def notes(self) -> list[str]:
        parts = (part for camera in self._given.cameras.values() for part in vars(camera.sensor).values())
        return [SENSOR_NOTE] if any(map(np.any, parts)) else []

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

    def _tasks(self) -> Iterator[Task]:
        for start in range(0, len(self.waiting), AT_ONCE):
            with DataFolder(self._folder) as data:
                tasks = [self._task(data, data.capture(number)) for number in self.waiting[start : start + AT_ONCE]]
            yield from tasks

    def _task(self, data: DataFolder, capture: StoredCapture) -> Task:
        own = data.nearest_calibration_id(capture.id)
        if own not in self._calibrations:
            try:
                completed = self._calibrations[own] = self._completed(data, own)
                self._keep_calibration(completed.id, completed.to_bytes())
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


def _extract(edition: str, method: Method, task: Task) -> Extracted:
    capture = task.capture
    if task.refusal or (uv := capture.image("uv")) is None:
        raise InputError(task.refusal or "its images have been deleted")
    unwrapper = capture.unwrapper()
    skyline = find_skyline(unwrapper(uv, capture.image("green")), method, task.sun_is_up)
    image = Path(capture.files["uv"]["path"])
    path = f"editions/{edition}/{image.parent.name}/{image.name.removesuffix('uv.png')}mask.png"
    kind, cells = f"mask-{edition}", skyline_cells(skyline, method.label, unwrapper.calibration)
    png = describe_png(encode_mask(skyline.mask), Description(kind, calibration=cells.calibration, skyline=cells))
    return Extracted(cells, store_file(capture.folder, path, kind, png))


def _found_from_images(data: DataFolder, given: Calibration) -> Calibration:
    """For a folder in which the daemon never found the mirror. The largest files are the best lit."""
    found = given
    for capture in data.best_lit_captures(TRIES_AT_THE_MIRROR):
        with suppress(InputError):
            found = self_calibrate(uv := data.image(capture), known=found)
            if "green" in capture.bands:
                return self_calibrate(uv, data.image(capture, "green"), found)
    if found.mirror is None:
        raise InputError("no mirror can be found in the stored images. Give --calibration")
    return found
