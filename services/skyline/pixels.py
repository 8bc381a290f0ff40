"""From cells of open sky to pixels: holes, poles, far hills and the exact edge. Contrasts are in log irradiance."""

import cv2
import numpy as np

from skyseam.base.arrays import Array
from skyseam.services.skyline.cells import dilate, erode
from skyseam.services.skyline.cues import Cues
from skyseam.services.skyline.holes import Departure, departure_from, find_holes

CLEAR_STEP = 0.3  # more than the model of the sky is wrong by
POLE_DIP = 1.0  # no cloud is both this dark and only a few pixels wide
RIDGE_LENGTH_PX = 21
APART = np.float32(100)  # added to a level, this puts it beyond all others


def sky_pixels(cues: Cues, sky: Array, sure: Array) -> Array:
    """`sky` and `sure` are the cells that `open_sky` gives."""
    cells, inner = cues.cells, erode(sky, 3)
    departure = departure_from(cues, inner | sure)
    holes = find_holes(cues, sky, departure)

    is_inner, brighter = cells.to_pixels(inner), departure.brighter
    dip = erode(dilate(cues.level, 7), 7) - cues.level
    ground = ~cells.to_pixels(dilate(sky, 3)) | ((brighter < -CLEAR_STEP) & (~is_inner | (dip > POLE_DIP)))
    seeds = (is_inner | (cells.to_pixels(sure) & (brighter > -CLEAR_STEP / 3))) & ~ground
    labels = _watershed(cues, seeds | holes, ground & ~holes)
    found = (labels == 1) | ((labels == -1) & (abs(brighter) < CLEAR_STEP))
    if cues.far_rows is not None:
        found[cues.far_rows] &= ~_far_ridges(cues.level[cues.far_rows], found[cues.far_rows])
    return _settle_edge(cues.level, found, departure)


def _watershed(cues: Cues, sky: Array, ground: Array) -> Array:
    """1 for sky, 2 for ground and -1 where they meet."""
    level, tint = (cv2.convertScaleAbs(np.maximum(plane, -3), alpha=50, beta=150) for plane in (cues.level, cues.tint))
    # OpenCV gives up the outermost pixels.
    image, labels = (
        cv2.copyMakeBorder(each, 1, 1, 1, 1, cv2.BORDER_REPLICATE)
        for each in (cv2.merge([level, tint, tint]), sky.view(np.uint8) + 2 * ground.view(np.uint8))
    )
    return cv2.watershed(image, labels.astype(np.int32))[1:-1, 1:-1]


def _far_ridges(level: Array, sky: Array) -> Array:
    """Hazy hills too low to fill a cell: the pixels under a long, sharp edge with nothing as bright below."""
    rows = cv2.copyMakeBorder(cv2.blur(level, (3, 1)), 6, 2, 0, 0, cv2.BORDER_REPLICATE)
    far_above, above, below = rows[:-8], rows[4:-4], rows[8:]
    step = above - below
    crest = (
        np.roll(sky, 2, axis=0) & (step > CLEAR_STEP) & (abs(far_above - above) < step / 4) & (level < above - step / 2)
    )
    brightest_below = np.maximum.accumulate((level - APART * ~sky)[::-1], axis=0)[::-1][2:]
    crest[:-2] &= above[:-2] - brightest_below > CLEAR_STEP
    run = np.ones((1, RIDGE_LENGTH_PX), np.uint8)
    crest &= cv2.morphologyEx(dilate(crest, 3).view(np.uint8), cv2.MORPH_OPEN, run).view(bool)
    return np.asarray(np.logical_or.accumulate(crest, axis=0))


def _settle_edge(level: Array, sky: Array, departure: Departure) -> Array:
    """A pixel on the edge is sky if more than half of it is. Light mixes linearly, and not in the logarithm."""
    edge = np.flatnonzero(dilate(sky, 3) != erode(sky, 3))
    own, sorted_apart = level.take(edge), level + APART * sky
    # A small hole never reaches the sky's full brightness, so the model has a say.
    modelled = own - departure.brighter.take(edge)
    sky_level = np.maximum(dilate(sorted_apart, 5).take(edge) - APART, modelled - CLEAR_STEP / 2)
    ground_level = erode(sorted_apart, 3).take(edge)
    is_sky = 2 * np.exp(own) > np.exp(sky_level) + np.exp(ground_level)
    is_sky &= sky.take(edge) | (departure.bluer.take(edge) > -1)
    clear = sky_level - ground_level > CLEAR_STEP
    settled = sky.copy()
    settled.put(edge[clear], is_sky[clear])
    return settled
