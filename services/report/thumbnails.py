"""One capture's UV, green and contrast as three strips of a picture that fits a given size."""

import io
import math

import cv2
import numpy as np
from PIL import Image

from skyseam.drivers.arrays import Array
from skyseam.services.hdr import Hdr
from skyseam.services.hdr.preview import preview
from skyseam.services.store.portable import PortableCapture

STRIP_SHAPE = 65 / 360  # height over width
BYTES_A_PIXEL = 0.07  # about, at this quality
QUALITY = 40
LEAST_COLUMNS, MOST_COLUMNS = 24, 1080
ABSENT = 128


def columns_for(most_bytes: int) -> int:
    return int(np.clip(math.sqrt(max(most_bytes, 0) / BYTES_A_PIXEL / (3 * STRIP_SHAPE)), LEAST_COLUMNS, MOST_COLUMNS))


def thumbnail(capture: PortableCapture, most_bytes: int) -> bytes:
    """WebP. Each strip is stretched to its own range, and one that cannot be had is plain grey."""
    uv, green = _panoramas(capture) if capture.calibration else _rings(capture)
    native = next(each for each in (uv, green) if each is not None).shape[1]
    columns = min(columns_for(most_bytes), native)
    quality = QUALITY if columns_for(most_bytes) < 1.5 * native else 2 * QUALITY
    while True:
        size = columns, round(columns * STRIP_SHAPE)
        logs = [None if each is None else cv2.resize(each, size, interpolation=cv2.INTER_AREA) for each in (uv, green)]
        logs.append(logs[0] - logs[1] if logs[0] is not None and logs[1] is not None and capture.calibration else None)
        strips = [np.full(size[::-1], ABSENT, np.uint8) if log is None else preview(log) for log in logs]
        file = io.BytesIO()
        Image.fromarray(np.vstack(strips)).save(file, "WEBP", quality=quality, method=1)
        if file.tell() <= most_bytes or columns == LEAST_COLUMNS:
            return file.getvalue()
        columns = max(int(columns * 0.95 * (most_bytes / file.tell()) ** 0.7), LEAST_COLUMNS)


def _panoramas(capture: PortableCapture) -> tuple[Array | None, Array | None]:
    uv, green, unwrapper = capture.image("uv"), capture.image("green"), capture.unwrapper()
    camera = unwrapper.calibration.cameras["uv"]
    shape = camera.height, camera.width
    panorama = unwrapper(uv or Hdr(np.zeros(shape, np.float32), np.zeros(shape, bool)), green)
    return panorama.uv if uv else None, _letterboxed(green) if panorama.green is None and not uv else panorama.green


def _rings(capture: PortableCapture) -> tuple[Array | None, Array | None]:
    """Until the mirror is found there is only the sensor's own view, which may show why."""
    return _letterboxed(capture.image("uv")), _letterboxed(capture.image("green"))


def _letterboxed(image: Hdr | None) -> Array | None:
    if image is None:
        return None
    rows = min(len(image.log), round(MOST_COLUMNS * STRIP_SHAPE))
    small = cv2.resize(image.log, (rows * image.log.shape[1] // len(image.log), rows), interpolation=cv2.INTER_AREA)
    margin = max(round(rows / STRIP_SHAPE) - small.shape[1], 0) // 2
    return np.pad(small, ((0, 0), (margin, margin)), constant_values=small.min())
