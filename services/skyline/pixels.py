"""From cells of open sky to pixels: the holes in trees, the poles and twigs, and the exact edge."""

from dataclasses import dataclass

import cv2
import numpy as np

from skyseam.drivers.arrays import Array
from skyseam.services.skyline.cells import extend, highest, joined, lowest, rank
from skyseam.services.skyline.cues import Cues

EVEN = 0.1
LO = 0.35
LOMAX = 0.6
GAP0 = 0.4
CG = 0.1
CGAP = 0.15
M0 = 0.25
THIN = 1.0
RG = 0.3
FREE = 1.6
MID = 0.35
WIN = 15
SK = 0.15
AL = 0.5
RT = 0.25
RS = 0.25
RL = 21
RR = 2.0


@dataclass(frozen=True)
class _Departure:
    """How each pixel differs from the sky that would be there if nothing stood in front of it."""

    brighter: Array
    bluer: Array
    sky_clipped: Array


def sky_pixels(cues: Cues, sky: Array, sure: Array) -> Array:
    cells = cues.cells
    inner = lowest(sky, 3)
    departure = _departure(cues, inner | sure)
    holes = _holes(cues, sky, departure)

    is_inner, brighter = cells.to_pixels(inner), departure.brighter
    dip = lowest(highest(cues.level, 7), 7) - cues.level
    ground = ~cells.to_pixels(highest(sky, 3))
    ground |= (brighter < -M0) & (~is_inner | (dip > THIN))
    seeds = (is_inner | (cells.to_pixels(sure) & (brighter > -0.3 * M0))) & ~ground
    labels = _watershed(cues, seeds | holes, ground & ~holes)
    found = (labels == 1) | ((labels == -1) & (abs(brighter) < M0))
    if cues.far_rows is not None:
        found[cues.far_rows] &= ~_far_ridges(cues.level[cues.far_rows], found[cues.far_rows])
    return _settle_edge(cues, found, departure)


def _departure(cues: Cues, sky: Array) -> _Departure:
    cells = cues.cells
    variance = cells.mean(cues.level**2) - cues.cell_level**2
    weights = sky / (1 + (variance / EVEN**2) ** 2)
    level, tint, clipped = extend([cues.cell_level, cues.cell_tint, cells.mean(cues.clipped)], weights)
    return _Departure(
        cues.level - cells.to_pixels(level), cues.tint - cells.to_pixels(tint), cells.to_pixels(clipped > 0.5)
    )


def _holes(cues: Cues, sky: Array, departure: _Departure) -> Array:
    """Pixels of the sky's colour among dark ground. The darker it is, the less closely they need to match."""
    cells, brighter, bluer = cues.cells, departure.brighter, departure.bluer
    darker = ~cells.to_pixels(sky) & (brighter < -SK)
    total = cv2.blur(cells.mean((brighter + np.minimum(bluer, 0)) * darker), (WIN, WIN))
    gap = -total / (cv2.blur(cells.mean(darker), (WIN, WIN)) + 1e-3)
    alike = brighter > cells.to_pixels(-np.minimum(LO * (gap - GAP0), LOMAX))
    alike &= bluer > cells.to_pixels(-CG - CGAP * np.maximum(gap - 1, 0) ** 2)
    alike &= cues.clipped | ~departure.sky_clipped

    # Foliage is either dark or open. A pale wall has every shade between.
    halftones = cv2.blur(cells.mean((brighter > -0.9) & ~alike), (7, 7))
    porous = (cells.mean(alike) > 0) & ~cues.too_low & (halftones < MID) & (gap > GAP0)
    if not cues.panoramic:
        porous[int(rank(np.nonzero(sky)[0], 0.995) + 0.02 * len(sky)) + 1 :] = False
    reached = joined(highest(porous | sky, 2), sky) | ((gap > FREE) & cues.panoramic)
    return np.asarray(alike & cells.to_pixels(porous & reached))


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
    """All that lies under a long sharp step, with even sky above it and nothing as bright below."""
    rows = cv2.copyMakeBorder(cv2.blur(level, (3, 1)), 6, 2, 0, 0, cv2.BORDER_REPLICATE)
    far_above, above, below = rows[:-8], rows[4:-4], rows[8:]
    step = above - below
    crest = sky & (step > RT) & (abs(far_above - above) < RS * step)
    brightest_below = np.maximum.accumulate((level - np.float32(100) * ~lowest(sky, 3))[::-1], axis=0)[::-1]
    crest[:-2] &= (
        (above[:-2] - brightest_below[2:] > RT) & (brightest_below[2:] > -50) & (level < above - step / 2)[:-2]
    )
    crest &= cv2.morphologyEx(highest(crest, 3).view(np.uint8), cv2.MORPH_OPEN, np.ones((1, RL), np.uint8)).view(bool)
    return np.asarray(np.logical_or.accumulate(crest, axis=0))


def _settle_edge(cues: Cues, sky: Array, departure: _Departure) -> Array:
    """A pixel on the edge is sky if more than half of it is. Light mixes linearly, and not in the logarithm."""
    level, on_edge = cues.level, np.flatnonzero(highest(sky, 3) != lowest(sky, 3))
    apart = np.float32(100) * sky
    own, foretold = level.take(on_edge), level.take(on_edge) - departure.brighter.take(on_edge)
    # A small hole never reaches the sky's full brightness.
    sky_level = np.maximum(highest(level + apart, 5).take(on_edge) - 100, foretold - 0.15)
    ground_level = lowest(level + apart, 3).take(on_edge)
    is_sky = np.exp(own) > AL * np.exp(sky_level) + (1 - AL) * np.exp(ground_level)
    is_sky &= sky.take(on_edge) | (departure.bluer.take(on_edge) > -1)
    clear = sky_level - ground_level > RG
    sky.put(on_edge[clear], is_sky[clear])
    return sky
