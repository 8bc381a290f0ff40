"""Reading a large photo no finer than it is needed."""

from contextlib import suppress
from pathlib import Path

import cv2
from PIL import ExifTags, JpegImagePlugin

from skyseam.base.arrays import Array
from skyseam.services.files.images import read_image
from skyseam.services.files.limits import MAX_IMAGE_PIXELS

_REDUCED = {8: cv2.IMREAD_REDUCED_COLOR_8, 4: cv2.IMREAD_REDUCED_COLOR_4, 2: cv2.IMREAD_REDUCED_COLOR_2}
_QUARTER_TURNS = (5, 6, 7, 8)  # EXIF orientations


def read_reduced(path: Path, least_pixels: int) -> tuple[Array, tuple[int, int]]:
    """The image, and its full height and width. A JPEG decodes several times faster at a fraction of its size."""
    with suppress(SyntaxError, OSError), JpegImagePlugin.JpegImageFile(path) as header:
        width, height = header.size
        is_turned = header.getexif().get(ExifTags.Base.Orientation) in _QUARTER_TURNS
        for factor, flags in _REDUCED.items():
            if factor**2 * least_pixels <= width * height <= MAX_IMAGE_PIXELS:
                return read_image(path, flags), (width, height) if is_turned else (height, width)
    image = read_image(path)
    return image, (image.shape[0], image.shape[1])
