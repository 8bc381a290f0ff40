"""Pictures to check a skyline by."""

import cv2
import numpy as np

from skyseam.base.arrays import Array
from skyseam.services.optics import Panorama
from skyseam.services.skyline.cells import dilate, quantile
from skyseam.services.skyline.find import CONFIDENT, Skyline
from skyseam.services.skyline.learnt import picture_of
from skyseam.services.skyline.thresholds import to_levels
from skyseam.services.skyline.view import View

# Blue, green, red. They stay apart for colour-blind readers.
SKY_TINT = (1.0, 0.82, 0.6)
PHOTO_TINT = (255, 0, 255)  # which no sky and few walls are
LINE = (0, 130, 255)
DOUBTFUL_LINE = (130, 235, 255)
HIDDEN = (70, 0, 70)


def draw_mask(log: Array, sky: Array, valid: Array) -> Array:
    """The image in grey, with its sky in blue and what is hidden in purple."""
    shown = log[valid] if valid.any() else log
    grey = to_levels(log, quantile(shown, 0.005) - 0.3, quantile(shown, 0.95) + 0.2)
    picture = cv2.cvtColor(grey, cv2.COLOR_GRAY2BGR)
    tinted = cv2.merge([cv2.convertScaleAbs(grey, alpha=0.8 * share, beta=50 * share) for share in SKY_TINT])
    np.copyto(picture, tinted, where=sky[..., None])
    picture[~valid] = HIDDEN
    return picture


def draw_outline(image: View, sky: Array) -> Array:
    """The image in its own colours, with its sky tinted and outlined."""
    picture = picture_of(image)
    tinted = cv2.transform(picture, np.column_stack([0.65 * np.eye(3), 0.35 * np.array(PHOTO_TINT)]))
    cv2.copyTo(tinted, sky.view(np.uint8), picture)
    picture[~image.valid] = HIDDEN
    picture[dilate(sky, 3) & ~sky & image.valid] = LINE
    return picture


def draw_skyline(panorama: Panorama, skyline: Skyline) -> Array:
    """BGR, of the panorama's size. The profile is orange, or pale yellow where it is in doubt."""
    picture = draw_mask(panorama.uv, skyline.mask, panorama.valid)
    height, width = skyline.mask.shape
    rows = height * (panorama.top_deg - skyline.elevation_deg) / (panorama.top_deg - panorama.bottom_deg) - 0.5
    points = np.column_stack([np.arange(width), np.maximum(rows, 0)])
    pieces, is_sure = np.stack([points[:-1], points[1:]], axis=1), skyline.confidence[1:] >= CONFIDENT
    known = np.isfinite(pieces).all(axis=(1, 2))
    for chosen, colour in ((known & ~is_sure, DOUBTFUL_LINE), (known & is_sure, LINE)):
        sixteenths = np.rint(16 * pieces[chosen]).astype(np.int32)
        cv2.polylines(picture, list(sixteenths), False, colour, 1, cv2.LINE_AA, shift=4)
    return picture
