"""One capture's UV, green and contrast as three strips of a picture that fits a given size."""

import io
import math

import cv2
import numpy as np
from PIL import Image

from skyseam.base.arrays import Array
from skyseam.services.hdr import Hdr
from skyseam.services.hdr.preview import preview
from skyseam.services.recording import PortableCapture

STRIP_SHAPE = 65 / 360  # height over width
ROOMY_BYTES = 8000
# WebP's quality, and the bytes that a pixel then seldom exceeds. In little room, more pixels beat better ones.
TIGHT, ROOMY = (15, 0.09), (60, 0.14)
LEAST_COLUMNS, MOST_COLUMNS = 24, 1080
ABSENT = 128


def thumbnail(capture: PortableCapture, most_bytes: int, north_deg: float = 0.0, count: int = 3) -> bytes:
    """WebP, of the first `count` strips. Each is stretched to its own range, and one that cannot be had is grey."""
    uv, green = _panoramas(capture) if capture.calibration else _rings(capture)
    if capture.calibration:
        uv, green = (None if log is None else turned(log, north_deg) for log in (uv, green))
    quality, bytes_a_pixel = ROOMY if most_bytes > ROOMY_BYTES else TIGHT
    rows, native = next(each for each in (uv, green) if each is not None).shape
    shape = min(rows / native, 0.25)
    fitting = math.sqrt(max(most_bytes, 0) / bytes_a_pixel / (count * shape))
    columns = max(int(min(fitting, native)), LEAST_COLUMNS)
    uv, green = (None if log is None else _resized(log, columns, shape) for log in (uv, green))
    contrast = uv - green if uv is not None and green is not None and capture.calibration else None
    strips = [np.full((1, 1), ABSENT, np.uint8) if log is None else preview(log) for log in (uv, green, contrast)]
    while True:
        file = io.BytesIO()
        picture = np.vstack([_resized(strip, columns, shape) for strip in strips[:count]])
        Image.fromarray(picture).save(file, "WEBP", quality=quality, method=2)
        if file.tell() <= most_bytes or columns == LEAST_COLUMNS:
            return file.getvalue()
        columns = max(int(columns * 0.95 * max(most_bytes, 0) / file.tell()), LEAST_COLUMNS)


def turned(by_azimuth: Array, north_deg: float) -> Array:
    """With its first column at `north_deg`."""
    return np.roll(by_azimuth, -round(north_deg / 360 * by_azimuth.shape[-1]), axis=-1)


def highest_in(profile: Array, columns: int) -> Array:
    """At another number of columns, each the highest that it covers, so that no mast is lost. NaN is left out."""
    return np.asarray(np.fmax.reduceat(profile, np.arange(columns) * len(profile) // columns))


def _resized(strip: Array, columns: int, shape: float) -> Array:
    return cv2.resize(strip, (columns, round(columns * shape)), interpolation=cv2.INTER_AREA)


def _panoramas(capture: PortableCapture) -> tuple[Array | None, Array | None]:
    uv, green, unwrapper = capture.image("uv"), capture.image("green"), capture.unwrapper()
    camera = unwrapper.calibration.cameras["uv"]
    shape = camera.height, camera.width
    panorama = unwrapper(uv or Hdr(np.zeros(shape, np.float32), np.zeros(shape, bool)), green)
    return panorama.uv if uv else None, _letterboxed(green) if panorama.green is None and not uv else panorama.green


def _rings(capture: PortableCapture) -> tuple[Array | None, Array | None]:
    """The sensors' own images, for captures from before the mirror was found."""
    return _letterboxed(capture.image("uv")), _letterboxed(capture.image("green"))


def _letterboxed(image: Hdr | None) -> Array | None:
    if image is None:
        return None
    rows = min(len(image.log), round(MOST_COLUMNS * STRIP_SHAPE))
    small = cv2.resize(image.log, (rows * image.log.shape[1] // len(image.log), rows), interpolation=cv2.INTER_AREA)
    margin = max(round(rows / STRIP_SHAPE) - small.shape[1], 0) // 2
    return np.pad(small, ((0, 0), (margin, margin)), constant_values=small.min())
