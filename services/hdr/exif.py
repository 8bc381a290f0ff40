"""Each frame's exposure, from what the camera wrote in it."""

from pathlib import Path

import numpy as np
from PIL.ExifTags import Base

from skyseam.base.errors import InputError
from skyseam.services.files import read_tags, tag_number
from skyseam.services.hdr.raw import is_raw, shot_settings

LEAST_RANGE = 1.2  # of the longest exposure over the shortest


def exposures_from_tags(paths: list[Path], remedy: str) -> list[float]:
    """The seconds that would give as much at f/1 and ISO 100. A setting that no frame has is taken as constant."""
    settings = np.array([_settings(path) for path in paths])
    known = settings > 0
    for column, name in enumerate(("exposure time", "aperture", "ISO")):
        if not known[:, column].all() and (column == 0 or known[:, column].any()):
            raise InputError(f"{paths[known[:, column].argmin()]}: its EXIF tags give no {name}. {remedy}")
    seconds, f_number, iso = np.where(known, settings, (1, 1, 100)).T
    exposures_s = seconds * iso / 100 / f_number**2
    if len(paths) > 1 and exposures_s.max() < LEAST_RANGE * exposures_s.min() and not is_raw(paths[0]):
        raise InputError(f"{paths[0].parent}: by their EXIF tags all these have the same exposure. {remedy}")
    return [float(each) for each in exposures_s]


def has_exposure(path: Path) -> bool:
    return _settings(path)[0] > 0


def orientation(path: Path) -> object:
    return read_tags(path).main.get(Base.Orientation, 1)


def _settings(path: Path) -> list[float]:
    tags = read_tags(path)
    found = {**tags.main, **tags.exif}  # a DNG may hold them in either
    values = [found.get(tag) for tag in (Base.ExposureTime, Base.FNumber, Base.ISOSpeedRatings)]
    numbers = [tag_number(each[0] if isinstance(each, tuple) and each else each) for each in values]
    return list(shot_settings(path)) if is_raw(path) and not numbers[0] > 0 else numbers
