"""Where a calibration's frames come from: a live camera, image files or a stored capture."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal, Protocol

import numpy as np

from skyseam.base.errors import InputError
from skyseam.drivers.protocols import Frame, SensorInfo
from skyseam.services.files import list_images
from skyseam.services.hdr import (
    Bracket,
    Hdr,
    SensorCalibration,
    bracket_levels,
    find_listing,
    fuse_bracket,
    fuse_files,
    fuse_sites,
    read_bracket,
)
from skyseam.services.skyline import read_view
from skyseam.services.store import StoredCapture

Cover = Literal["cap", "diffuser", "nothing"]
DARK_FRAMES = 8  # at each end of the ladder
NEEDS_FRAMES = "this needs the camera or raw frames, not a stored capture"
FLAT_BRACKETS = 6
LEAST_WHITE_LEVEL = 1023  # dark frames never show theirs, and no raw sensor has under ten bits


class Source(Protocol):
    """One band. `info.camera_id` is empty if nothing names the camera."""

    @property
    def info(self) -> SensorInfo: ...

    def darks(self) -> Iterator[Frame]: ...

    def ladder(self) -> Iterator[Frame]: ...

    def flats(self, sensor: SensorCalibration) -> Iterator[Hdr]: ...

    def view(self, sensor: SensorCalibration) -> Hdr: ...


@dataclass(frozen=True)
class LiveSource:
    band: str
    info: SensorInfo  # with no Bayer pattern if the sensor is to be taken as mono
    exposures_s: Sequence[float]
    take: Callable[[Cover, Sequence[float]], Iterator[Frame]]  # a simulated lens is covered as it says

    def darks(self) -> Iterator[Frame]:
        return self.take("cap", [min(self.exposures_s), max(self.exposures_s)] * DARK_FRAMES)

    def ladder(self) -> Iterator[Frame]:
        return self.take("nothing", self.exposures_s)

    def flats(self, sensor: SensorCalibration) -> Iterator[Hdr]:
        for _ in range(FLAT_BRACKETS):
            yield fuse_sites(self.take("diffuser", self.exposures_s), self.info, sensor)

    def view(self, sensor: SensorCalibration) -> Hdr:
        return fuse_bracket(self.ladder(), self.info, sensor, self.band)


@dataclass(frozen=True)
class FileSource:
    """A folder with an exposures.csv is a bracket. Anything else is one image, or for flats a folder of them."""

    band: str
    path: Path
    black_level: float | None = None
    white_level: float | None = None
    bayer: str | None = None

    @cached_property
    def info(self) -> SensorInfo:
        height, width = (self._bracket.shape if self.path.is_dir() else self._photo.log.shape)[:2]
        white_level = self.white_level or LEAST_WHITE_LEVEL
        if self.white_level is None and self._is_raw:
            white_level = max(white_level, 2 ** max(int(f.max()) for f in self._bracket).bit_length() - 1)
        return SensorInfo("", "files", width, height, int(white_level), 0.0, np.inf, self.bayer)

    def darks(self) -> Iterator[Frame]:
        self._need_exposures()
        return self._frames(self.black_level or 0.0)

    def ladder(self) -> Iterator[Frame]:
        self._need_exposures()
        return self._frames(bracket_levels(self._bracket, self.black_level, self.white_level)[0])

    def flats(self, sensor: SensorCalibration) -> Iterator[Hdr]:
        if self.black_level is None and sensor.black_level is None:
            raise InputError("a flat field needs the black level. Run `skyseam calibrate dark`, or give --black-level")
        frames = self._frames(self.black_level or 0.0)
        is_ladder = len(set(self._bracket.exposures_s)) > 2
        for group in [frames] if is_ladder else ([frame] for frame in frames):
            yield fuse_sites(group, self.info, sensor)

    def view(self, sensor: SensorCalibration) -> Hdr:
        if not self.path.is_dir():
            return self._photo
        self._need_exposures()
        if self._is_raw:
            return fuse_bracket(self.ladder(), self.info, sensor, self.band)
        fused = fuse_files(self._bracket, self.black_level, self.white_level)
        channel = int(self.band == "green" and fused.log.ndim == 3)
        log, clipped = (np.atleast_3d(each)[..., channel].copy() for each in (fused.log, fused.clipped))
        return Hdr(log, clipped)

    @cached_property
    def _bracket(self) -> Bracket:
        if self.path.is_dir() and find_listing(self.path):
            return read_bracket(self.path)
        paths = list_images([self.path])
        return Bracket(paths, [1.0] * len(paths))

    @cached_property
    def _photo(self) -> Hdr:
        view = read_view(self.path)
        return Hdr(view.green if self.band == "green" and view.green is not None else view.uv, view.clipped)

    @property
    def _is_raw(self) -> bool:
        try:
            return self._bracket.dtype == np.uint16 and len(self._bracket.shape) == 2
        except InputError:
            if self.path.is_dir():
                raise
            return False  # a floating-point image

    def _need_exposures(self) -> None:
        if not (self.path.is_dir() and find_listing(self.path)):
            raise InputError(f"{self.path}: this needs a folder of frames with an exposures.csv (file,seconds)")

    def _frames(self, black_level: float) -> Iterator[Frame]:
        if not self._is_raw:
            raise InputError(f"{self.path}: this needs raw frames, saved as 16-bit grey images")
        pairs = zip(self._bracket, self._bracket.exposures_s, strict=True)
        return (Frame(pixels, exposure_s, 1.0, black_level, 0.0) for pixels, exposure_s in pairs)


@dataclass(frozen=True)
class StoredSource:
    """A capture from a data folder. It is fused and corrected already, so it serves only for geometry."""

    image: Hdr
    capture: StoredCapture

    @property
    def info(self) -> SensorInfo:
        height, width = self.image.log.shape
        return SensorInfo(self.capture.cameras.get("uv", {}).get("id", ""), "stored", width, height, 0, 0.0, np.inf)

    def view(self, sensor: SensorCalibration) -> Hdr:
        return self.image

    def darks(self) -> Iterator[Frame]:
        raise InputError(NEEDS_FRAMES)

    def ladder(self) -> Iterator[Frame]:
        raise InputError(NEEDS_FRAMES)

    def flats(self, sensor: SensorCalibration) -> Iterator[Hdr]:
        raise InputError(NEEDS_FRAMES)
