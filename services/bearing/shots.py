"""Bearings at the moments that a user asks for: the rows of a CSV, or a folder of photos."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from skyseam.base.arrays import Array
from skyseam.base.errors import InputError, describe
from skyseam.services.bearing.clock import ClockOffset, find_offset
from skyseam.services.bearing.result import Alignment
from skyseam.services.bearing.rows import Bearings
from skyseam.services.files import TimeHints
from skyseam.services.tracks import read_geotags, read_times


@dataclass(frozen=True)
class Shots:
    path: Path
    times_s: Array  # by their own clock
    photos: list[Path]  # empty for a CSV

    @classmethod
    def read(cls, path: Path, hints: TimeHints) -> "Shots":
        if not path.is_dir():
            return cls(path, read_times(path, hints), [])
        from skyseam.services.tracks import photo_times  # imports Pillow and OpenCV

        photos, times_s = photo_times(path, hints)
        return cls(path, times_s, photos)

    def own_clock(self, alignment: Alignment, hints: TimeHints) -> ClockOffset:
        """The camera clock's offset, found from the geotags as for an inside receiver."""
        geotags = read_geotags(self.path, hints) if self.photos else None
        receiver = next(iter(alignment.receivers.values()))
        return find_offset(receiver.track[receiver.accepted], geotags) if geotags else ClockOffset()

    def file_names(self) -> dict[str, Array]:
        return {"file": np.array([photo.name for photo in self.photos], object)} if self.photos else {}


def tag_photos(photos: Iterable[Path], folder: Path, bearings: Bearings, azimuths_deg: Array) -> tuple[int, list[str]]:
    """Copy each photo that has a direction. Returns how many were, and what went wrong with others."""
    from skyseam.services.bearing.geotag import copy_with_direction

    copied, failed = 0, []
    values = np.column_stack([azimuths_deg, bearings.course_deg, bearings.lat, bearings.lon])
    for photo, row in zip(photos, values, strict=True):
        if np.isfinite(row[0]):
            try:
                copy_with_direction(photo, folder / photo.name, *row.tolist())
                copied += 1
            except InputError as error:
                failed.append(describe(error))
    return copied, failed
