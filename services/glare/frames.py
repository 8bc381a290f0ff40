"""One image file to one row: its glare, and the features of its intensity histogram."""

from contextlib import suppress
from pathlib import Path

import cv2
import numpy as np
from PIL import JpegImagePlugin

from skyseam.base.arrays import Array
from skyseam.base.errors import InputError
from skyseam.services.batch import Row
from skyseam.services.files import eight_bit, read_image, write_image
from skyseam.services.glare.features import IMAGE_FEATURES
from skyseam.services.glare.recognise import BURNT, WORKING_SIDE, Sighting, find_glare

COLUMNS = ("glare", *IMAGE_FEATURES, "sea_share")
MIN_SIDE = 32
_REDUCED = {8: cv2.IMREAD_REDUCED_COLOR_8, 4: cv2.IMREAD_REDUCED_COLOR_4, 2: cv2.IMREAD_REDUCED_COLOR_2}


def describe_frame(path: Path, overlays: Path | None = None) -> Row:
    """The row of `COLUMNS`. With `overlays`, also a picture there of what was found."""
    image = read_frame(path)
    sighting = find_glare(image)
    if overlays:
        write_image(overlay_path(overlays, path), overlay(image, sighting))
    return {
        "glare": sighting.grade,
        "glare_share": sighting.glare_share,
        "lost_share": sighting.lost_share,
        **histogram_features(image, sighting.sea),
        "sea_share": sighting.sea_share,
    }


def overlay_path(folder: Path, source: Path) -> Path:
    return folder / f"{source.stem}.glare.png"


def read_frame(path: Path) -> Array:
    """8-bit colour, at the working size or less."""
    image = read_image(path, _decoding_flags(path))
    height, width = image.shape[:2]
    scale = min(WORKING_SIDE / max(height, width), 1)
    size = round(width * scale), round(height * scale)
    if min(size) < MIN_SIDE:
        raise InputError(f"{path}: {width}x{height} pixels is too small or too narrow to show glare")
    if scale < 1:
        image = cv2.resize(image, size, interpolation=cv2.INTER_AREA)
    return eight_bit(image)


def _decoding_flags(path: Path) -> int:
    """A large JPEG decodes several times faster at a fraction of its size."""
    with suppress(SyntaxError, OSError), JpegImagePlugin.JpegImageFile(path) as header:
        for factor, flags in _REDUCED.items():
            if max(header.size) >= factor * WORKING_SIDE:
                return flags
    return cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH


def histogram_features(image: Array, sea: Array) -> dict[str, float]:
    """Of the sea's intensity, the I of HSI, in 256 bins. The paper names these; the definitions are ours."""
    intensity = cv2.transform(image, np.full((1, 3), 1 / 3))
    counts = cv2.calcHist([intensity], [0], sea.view(np.uint8), [256], [0, 256]).ravel().astype(float)
    shares, levels = counts / counts.sum(), np.arange(256)
    deviations = levels - shares @ levels
    variance = shares @ deviations**2
    darkest, brightest = np.searchsorted(np.cumsum(shares), (0.05, 0.95))
    return {
        "saturation": float(shares[BURNT:].sum()),
        "max_index": int(shares.argmax()),
        "max": float(shares.max()),
        "skew": float(shares @ deviations**3 / variance**1.5) if variance else 0.0,
        "width": int(brightest - darkest),
    }


def overlay(image: Array, sighting: Sighting) -> Array:
    """Glint tinted yellow, lost sea red, and all that is not sea dimmed."""
    picture = np.where(sighting.sea[..., None], image, image // 3)
    for mask, tint in ((sighting.glare, (0, 127, 127)), (sighting.lost, (0, 0, 127))):
        picture[mask] = image[mask] // 2 + np.array(tint, np.uint8)
    return picture
