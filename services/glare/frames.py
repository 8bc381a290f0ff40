"""One image file to one row: its glare, and the features of its intensity histogram."""

from pathlib import Path

import cv2
import numpy as np

from skyseam.base.arrays import Array
from skyseam.base.errors import InputError
from skyseam.services.batch import Row
from skyseam.services.files import eight_bit, read_reduced, write_image
from skyseam.services.glare.features import IMAGE_FEATURES
from skyseam.services.glare.recognise import BURNT, WORKING_SIDE, Sighting, find_glare
from skyseam.services.scene import scene_model

COLUMNS = ("glare", *IMAGE_FEATURES, "sea_share", "checked")
MIN_SIDE = 32
PATCHES = 300


def describe_frame(path: Path, overlays: Path | None = None, encoder: Path | None = None) -> Row:
    """The row of `COLUMNS`. With `overlays`, also a picture there of what was found.

    With no water, the grade and the features are None. With no `encoder`, all under the horizon is taken for water.
    """
    image = read_frame(path)
    sighting = find_glare(image, scene_model(encoder).look(image, PATCHES).water if encoder else None)
    if overlays:
        write_image(overlay_path(overlays, path), overlay(image, sighting))
    if not sighting.sea.any():
        return dict.fromkeys(COLUMNS) | {"sea_share": 0.0, "checked": encoder is not None}
    return {
        "glare": sighting.grade,
        "glare_share": sighting.glare_share,
        "lost_share": sighting.lost_share,
        **histogram_features(image, sighting.sea),
        "sea_share": sighting.sea_share,
        "checked": encoder is not None,
    }


def overlay_path(folder: Path, source: Path) -> Path:
    return folder / f"{source.stem}.glare.png"


def read_frame(path: Path) -> Array:
    """8-bit colour, at the working size or less."""
    image, (height, width) = read_reduced(path, WORKING_SIDE**2)
    scale = min(WORKING_SIDE / max(height, width), 1)
    size = round(width * scale), round(height * scale)
    if min(size) < MIN_SIDE:
        raise InputError(f"{path}: {width}x{height} pixels is too small or too narrow to show glare")
    if scale < 1:
        image = cv2.resize(image, size, interpolation=cv2.INTER_AREA)
    return eight_bit(image if image.ndim == 3 else cv2.merge([image] * 3))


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
