"""Writing log irradiance: as it is in a TIFF, or as linear light in Radiance and OpenEXR files."""

from pathlib import Path

import cv2
import numpy as np

from skyseam.base.arrays import Array
from skyseam.base.errors import SkyseamError
from skyseam.services.files import encode_image, writing

ROWS_AT_ONCE = 128
SUFFIXES = (".tif", ".tiff", ".hdr", ".exr")
# OpenCV would otherwise store three float channels as LogLuv, which cannot hold a negative number.
EXACT_TIFF = (cv2.IMWRITE_TIFF_COMPRESSION, cv2.IMWRITE_TIFF_COMPRESSION_NONE)


def write_irradiance(path: Path, log: Array) -> None:
    """`log` is used up, since a copy would double the memory."""
    suffix = path.suffix.lower()
    image = log if suffix.startswith(".tif") else np.exp(log, out=log)
    with writing(path) as scratch:
        scratch.touch()  # for the system's own words if it cannot be written
        if suffix == ".exr":
            _write_exr(scratch, image)
        elif suffix == ".hdr":
            _write_radiance(scratch, image)
        elif not cv2.imwrite(str(scratch), image, EXACT_TIFF):
            raise SkyseamError(f"{path}: could not be written. Is the disk full?")


def _write_radiance(path: Path, light: Array) -> None:
    """In strips, since OpenCV copies what it encodes. The format is a header, a line of size, and separate rows."""
    with path.open("wb") as file:
        for top in range(0, len(light), ROWS_AT_ONCE):
            header, rest = encode_image(light[top : top + ROWS_AT_ONCE], ".hdr").split(b"\n\n", 1)
            if not top:
                file.write(b"%s\n\n-Y %d +X %d\n" % (header, light.shape[0], light.shape[1]))
            file.write(rest.partition(b"\n")[2])


def _write_exr(path: Path, light: Array) -> None:
    import OpenEXR

    for row in light if light.ndim == 3 else ():
        row[:] = row[:, ::-1]
    header = {"compression": OpenEXR.ZIP_COMPRESSION, "type": OpenEXR.scanlineimage}
    try:
        OpenEXR.File(header, {"RGB" if light.ndim == 3 else "Y": light}).write(str(path))
    except RuntimeError as error:
        raise SkyseamError(f"{path.parent}: the OpenEXR file could not be written: {error}") from error
