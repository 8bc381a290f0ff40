"""The paper's intensity and colour conspicuity: Itti's centre-surround maps, with a scaling that favours low rows."""

import cv2
import numpy as np

from skyseam.base.arrays import Array
from skyseam.services.trail.grid import COLUMNS, ROWS, stretch

LEVELS = 9
CENTRE_SURROUND = [(centre, centre + gap) for centre in (2, 3, 4) for gap in (3, 4)]

_ROW_WEIGHTS = np.sqrt(np.arange(ROWS, dtype=np.float32) / ROWS)
_ROW_WEIGHTS /= _ROW_WEIGHTS.sum() * COLUMNS


def conspicuity(image: Array) -> tuple[Array, Array]:
    """Intensity and colour maps in 0..1, of a work image."""
    colour = image.astype(np.float32) / 255
    grey = cv2.cvtColor(colour, cv2.COLOR_BGR2GRAY)
    intensity = _pyramid(grey)
    red, green, blue, yellow = map(_pyramid, _tuned_colours(colour, grey))
    opponents = [
        [np.maximum(a - b, 0) for a, b in zip(first, second, strict=True)]
        for first, second in ((red, green), (green, red), (blue, yellow), (yellow, blue))
    ]
    return _combine([intensity, [-level for level in intensity]]), _combine(opponents)


def promote(feature: Array) -> Array:
    """(3) and (4): a map counts for more the less of it is active, above all near the bottom."""
    stretched = stretch(feature)
    return stretched * (1 - float(_ROW_WEIGHTS @ stretched.sum(axis=1))) ** 2


def _tuned_colours(colour: Array, grey: Array) -> list[Array]:
    """Red, green, blue and yellow; none where it is too dark to tell."""
    scale = np.divide(1, 3 * grey, out=np.zeros_like(grey), where=grey > 0.1 * grey.max())
    b, g, r = cv2.split(colour)
    tuned = (r - (g + b) / 2, g - (r + b) / 2, b - (r + g) / 2, (r + g) / 2 - b - np.abs(r - g))
    return [scale * np.maximum(each, 0) for each in tuned]


def _pyramid(image: Array) -> list[Array]:
    levels = [image]
    while len(levels) < LEVELS:
        levels.append(cv2.pyrDown(levels[-1]))
    return levels


def _feature(pyramid: list[Array]) -> Array:
    total = np.zeros((ROWS, COLUMNS), np.float32)
    for centre, surround in CENTRE_SURROUND:
        contrast = pyramid[centre] - cv2.resize(pyramid[surround], pyramid[centre].shape[::-1])
        total += promote(cv2.resize(np.maximum(contrast, 0), (COLUMNS, ROWS)))
    return promote(total / len(CENTRE_SURROUND))


def _combine(pyramids: list[list[Array]]) -> Array:
    return cv2.medianBlur(stretch(np.mean([_feature(pyramid) for pyramid in pyramids], axis=0)), 3)
