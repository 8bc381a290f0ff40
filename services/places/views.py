"""One file as a description or as a skyline."""

from pathlib import Path

import numpy as np

from skyseam.base.arrays import Array, column_azimuths_deg
from skyseam.base.errors import InputError
from skyseam.services.files import SourceFrame, read_image, read_table
from skyseam.services.optics import BOTTOM_DEG, TOP_DEG, Panorama
from skyseam.services.places.compass import COLUMNS, resampled
from skyseam.services.places.descriptors import Description, describe_frame, describe_panorama
from skyseam.services.skyline import Default, Skyline, decode, find_skyline, reduced, usual_elevations_deg

_MOST_PIXELS = 600_000
_TALL_DEG = 100
_WIDEST_GAP_DEG = 60  # between a table's points. A line across more would be a landmark that nobody saw


def describe_frame_file(source: Path | SourceFrame) -> Description:
    image, path = _image_of(source)
    if image.dtype.kind == "f":
        view = reduced(decode(image, path), _MOST_PIXELS)
        logs = view.uv if view.green is None else np.dstack([view.uv, view.green, view.green])
        image = 255 * np.exp(np.minimum(logs - np.percentile(logs, 98), 0) / 2.2)  # as a camera would show it
    elif image.dtype != np.uint8:
        image = image / np.float32(np.iinfo(image.dtype).max / 255)
    return describe_frame(image)


def describe_panorama_file(source: Path | SourceFrame) -> Description:
    """Of a whole sphere, only the band that the instrument sees."""
    whole, skyline = _panorama_and_skyline(source)
    elevations_deg = whole.row_elevations_deg()
    band = (elevations_deg > BOTTOM_DEG) & (elevations_deg < TOP_DEG)
    if whole.top_deg - whole.bottom_deg > _TALL_DEG and band.any():
        whole = Panorama(whole.uv[band], None, whole.valid[band], whole.clipped[band], TOP_DEG, BOTTOM_DEG)
    return describe_panorama(whole, skyline.elevation_deg, skyline.confidence)


def _image_of(source: Path | SourceFrame) -> tuple[Array, Path]:
    """A file is read at its full depth."""
    return (read_image(source), source) if isinstance(source, Path) else (source.read(), source.path)


def _panorama_and_skyline(source: Path | SourceFrame) -> tuple[Panorama, Skyline]:
    view = reduced(decode(*_image_of(source)), _MOST_PIXELS)
    bottom_deg, top_deg = usual_elevations_deg(view)
    panorama = Panorama(view.uv, view.green, view.valid, view.clipped, top_deg, bottom_deg, view.noise_floor)
    return panorama, find_skyline(panorama, Default())


def read_skyline(path: Path) -> Array:
    """Elevations at even steps clockwise, NaN where unknown, from a panorama or a table of them."""
    if path.suffix.lower() not in (".csv", ".tsv", ".txt"):
        _, skyline = _panorama_and_skyline(path)
        return resampled(skyline.elevation_deg, COLUMNS, skyline.confidence)
    names = {"azimuth_deg": ["azimuth"], "elevation_deg": ["elevation"]}
    table = read_table(path, names, names)
    azimuth_deg, elevation_deg = table.numbers("azimuth_deg"), table.numbers("elevation_deg")
    if len(table) < 8:
        raise InputError(f"{path}: {len(table)} points are too few for a skyline")
    if not np.isfinite(azimuth_deg).all():
        raise table.error(int(np.isfinite(azimuth_deg).argmin()), "azimuth_deg", "is not a number")
    if (abs(elevation_deg) > 90).any():
        raise table.error(int((abs(elevation_deg) > 90).argmax()), "elevation_deg", "is not within -90 to 90")
    if len(np.unique(azimuth_deg)) <= len(table) / 2:
        raise InputError(f"{path}: its azimuths repeat, so it holds several skylines. Give one skyline a file")
    columns_deg, given_deg = column_azimuths_deg(COLUMNS), np.sort(azimuth_deg % 360)
    gaps_deg = np.diff(given_deg, append=given_deg[0] + 360)[np.searchsorted(given_deg, columns_deg) - 1]
    between_deg = np.interp(columns_deg, azimuth_deg, elevation_deg, period=360)
    return np.where(gaps_deg > _WIDEST_GAP_DEG, np.nan, between_deg)
