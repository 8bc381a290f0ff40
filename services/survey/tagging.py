"""Photos' places and angles for photogrammetry: in copies of the photos, and in OpenDroneMap's geo.txt."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import numpy as np

from skyseam.base.arrays import Array
from skyseam.base.errors import InputError, describe
from skyseam.services.files import write_bytes
from skyseam.services.glare import ANGLES, Exposures
from skyseam.services.survey.geotag import Geotag, copy_with_geotag
from skyseam.services.tracks import Photos, pix4d_angles_deg


def _angles_deg(exposures: Exposures) -> Array:
    angles_deg = np.column_stack(pix4d_angles_deg(*(getattr(exposures.views, name) for name in ANGLES)))
    return np.where(np.isnan(angles_deg).any(axis=1, keepdims=True), np.nan, angles_deg.round(2) + 0.0)


def tag_photos(
    photos: Photos, exposures: Exposures, folder: Path, progress: Callable[[Sequence[Path]], Iterable[Path]] = iter
) -> tuple[int, list[str]]:
    """Copy each photo that has a place. Returns how many were, and what went wrong with others.

    A photo keeps a position, an altitude and gimbal angles of its own.
    """
    flown, has_place = exposures.flown, np.isfinite(photos.fixes["lat"])
    place = np.where(has_place, np.nan, [flown.lat, flown.lon])
    alt_m = np.where(has_place & np.isfinite(photos.fixes["alt_m"]), np.nan, flown.alt_m)
    angles_deg = np.where(exposures.has_gimbal[:, None], np.nan, _angles_deg(exposures))
    rows = np.column_stack([flown.utc_s, *place, alt_m, flown.course_deg, exposures.direction_deg, angles_deg])
    copied, failed = 0, []
    for path, row, lat in zip(progress(photos.paths), rows.tolist(), flown.lat, strict=True):
        if np.isfinite(lat):
            try:
                copy_with_geotag(path, folder / path.name, Geotag(*row))
                copied += 1
            except InputError as error:
                failed.append(describe(error))
    return copied, failed


def write_geo_txt(path: Path, cameras: Iterable[tuple[Photos, Exposures]]) -> list[str]:
    """Returns notes. A line ends at the first value that is not known."""
    lines, names, unnamable = ["EPSG:4326"], set(), 0
    for photos, exposures in cameras:
        flown = exposures.flown
        rows = np.column_stack([flown.lon.round(8), flown.lat.round(8), flown.alt_m.round(2), _angles_deg(exposures)])
        for photo, row, count in zip(photos.paths, rows, np.isfinite(rows).cumprod(axis=1).sum(axis=1), strict=True):
            if len(photo.name.split()) > 1 or photo.name.startswith("#") or photo.name in names:
                unnamable += 1
            elif count:
                lines.append(
                    " ".join([photo.name, *(np.format_float_positional(each, trim="-") for each in row[:count])])
                )
            names.add(photo.name)
    write_bytes(path, "\n".join([*lines, ""]).encode(errors="surrogateescape"))
    return [f"{path.name} leaves out {unnamable} photos whose names have spaces or come twice."] if unnamable else []
