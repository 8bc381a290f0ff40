"""Image files as log irradiance. Blue stands in for UV."""

from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from skyseam.base.arrays import Array
from skyseam.base.errors import InputError
from skyseam.services.files import read_image
from skyseam.services.optics import BOTTOM_DEG, TOP_DEG
from skyseam.services.skyline.cells import quantile
from skyseam.services.skyline.view import View

ENCODINGS = ("auto", "srgb", "linear", "log")
CLIPPED_SHARE = 253.5 / 255  # compression leaves a saturated area a little below white
SRGB_NOISE_SHARE = 10 / 255
LARGEST_LOG = 60.0


def read_view(path: Path, projection: str = "flat", encoding: str = "auto") -> View:
    """A flat photo or a panorama, at the file's size."""
    view = decode(read_image(path), path, encoding)
    return as_panorama(view) if projection == "panorama" else view


def decode(image: Array, path: Path, encoding: str = "auto") -> View:
    """A grey image has no green. Pixels that are not finite are not valid."""
    bands: list[Array] = list(cv2.split(image)[:3])
    if all(np.array_equal(bands[0], band) for band in bands[1:]):
        del bands[1:]
    valid = np.logical_and.reduce([np.isfinite(band) for band in bands])
    if not valid.any():
        raise InputError(f"{path}: no pixel holds a number")
    if not valid.all():
        bands = [np.where(valid, band, band[valid].min()) for band in bands]
    white = np.iinfo(image.dtype).max if image.dtype.kind in "ui" else None
    clipped = bands[0] > CLIPPED_SHARE * white if white else np.zeros_like(valid)
    noise_floor = None
    encoding = _usual_encoding(image, bands[0], path) if encoding == "auto" else encoding
    match encoding:
        case "srgb":
            logs = [_from_srgb(band, white or 1) for band in bands]
            noise_floor = float(_from_srgb(np.array(SRGB_NOISE_SHARE), 1))
        case "linear":
            logs = [_from_linear(band.astype(np.float32)) for band in bands]
        case _:
            logs = [band.astype(np.float32) for band in bands]
    green, red, *_ = *logs[1:], None, None
    return View(logs[0], green, valid, clipped, noise_floor=noise_floor, red=red, is_developed=encoding == "srgb")


def usual_elevations_deg(view: View) -> tuple[float, float]:
    """The bottom and top of a panorama of this shape: the instrument's own strip, or else even about the horizon."""
    span_deg = 360 * view.uv.shape[0] / view.uv.shape[1]
    if abs(span_deg - (TOP_DEG - BOTTOM_DEG)) < 1:
        return BOTTOM_DEG, TOP_DEG
    return -min(span_deg / 2, 90), min(span_deg / 2, 90)


def as_panorama(view: View, elevations_deg: tuple[float, float] | None = None) -> View:
    """Without elevations, the horizon is known only in a whole sphere and in the instrument's strip."""
    bottom_deg, top_deg = elevations_deg or usual_elevations_deg(view)
    is_known = elevations_deg or bottom_deg == BOTTOM_DEG or top_deg > 89
    return replace(view, wraps=True, horizon_row=len(view.uv) * top_deg / (top_deg - bottom_deg) if is_known else None)


def reduced(view: View, most_pixels: int) -> View:
    """The view itself, or a smaller one if it has more pixels than this."""
    height, width = view.uv.shape
    if height * width <= most_pixels:
        return view
    scale = (most_pixels / (height * width)) ** 0.5
    size = max(round(width * scale), 1), max(round(height * scale), 1)
    return view.resampled(lambda plane: cv2.resize(plane, size, interpolation=cv2.INTER_AREA))


def _usual_encoding(image: Array, band: Array, path: Path) -> str:
    """Photos are sRGB, raw frames and Radiance files are linear, and `skyseam fuse` writes logarithms."""
    if image.dtype.kind != "f":
        return "srgb" if image.itemsize == 1 or image.ndim == 3 else "linear"
    could_be_log = band.max() < LARGEST_LOG and (band.min() < 0 or band.max() > 1)
    return "log" if could_be_log and path.suffix.lower() != ".hdr" else "linear"


def _from_srgb(codes: Array, white: int) -> Array:
    """The power law is followed down to black, since a photo's deepest shadows are noise."""
    if codes.dtype == np.uint8:
        return cv2.LUT(codes, _from_srgb(np.arange(256), white))
    return np.asarray(2.4 * np.log((np.maximum(codes, 0).astype(np.float32) / white + 0.055) / 1.055), np.float32)


def _from_linear(light: Array) -> Array:
    return np.asarray(np.log(np.maximum(light, max(1e-4 * quantile(light[::4, ::4], 0.9), 1e-30))))
