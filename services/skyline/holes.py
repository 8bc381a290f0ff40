"""The sky that shows through trees. Contrasts are in log irradiance."""

from dataclasses import dataclass

import cv2
import numpy as np

from skyseam.base.arrays import Array
from skyseam.services.skyline.cells import dilate, extrapolate, quantile, seeded_regions
from skyseam.services.skyline.cues import Cues

EVEN_CELL = 0.05  # a cell that varies more than this may hold a twig, and is a poor sample of the sky
# The gap is how much darker and greener than the sky the ground nearby is.
LEAST_GAP = 0.35
WIDE_GAP = 1.6  # usual in UV. Above the horizon, whatever then looks like sky is sky, however far from the rest
DARKER_PER_GAP, DARKER_IN_LEAVES, MOST_DARKER = 0.3, 0.45, 0.7
MOST_GREENER, GREENER_PER_GAP = 0.14, 0.15
MOST_HALFTONES, HALFTONES_IN_LEAVES = 0.2, 0.7
HOLE_ODDS, HOLE_ODDS_IN_LEAVES = -1.0, -5.0  # the least of the scene's log odds, and how much less among leaves
BURNT_ODDS, BURNT_GAP = -2.0, 1.1  # the least around a burnt-out hole; haze and snow have no such dark twigs
SEEN_SLACK = 1.4  # once the scene rules out walls, a hole may be this much darker
STRAIGHT, LEAFY = 0.7, 0.55


@dataclass(frozen=True)
class Departure:
    """How each pixel differs from the sky that would be there if nothing stood in front of it."""

    brighter: Array
    bluer: Array
    sky_clipped: Array  # True where that sky would be saturated


def departure_from(cues: Cues, sky: Array) -> Departure:
    """Compare each pixel with a local model of the sky, which includes the sun's flare."""
    cells = cues.cells
    variance = cells.mean(cues.level**2) - cues.cell_level**2
    weights = sky / (1 + (variance / EVEN_CELL**2) ** 2)
    level, tint, clipped = extrapolate([cues.cell_level, cues.cell_tint, cells.mean(cues.clipped)], weights)
    return Departure(
        cues.level - cells.to_pixels(level), cues.tint - cells.to_pixels(tint), cells.to_pixels(clipped > 0.5)
    )


def find_holes(cues: Cues, sky: Array, departure: Departure) -> Array:
    """Sky-coloured pixels among dark ground. The darker the ground, the looser the colour match."""
    cells, brighter, bluer = cues.cells, departure.brighter, departure.bluer
    darker = ~cells.to_pixels(sky) & (brighter < -0.15)
    total = cv2.blur(cells.mean((brighter + np.minimum(bluer, 0)) * darker), (15, 15))
    gap = -total / (cv2.blur(cells.mean(darker), (15, 15)) + 1e-3)
    leafy = leafiness(cues)

    slack = 1.0 if cues.odds is None else SEEN_SLACK
    most_darker = np.minimum(DARKER_PER_GAP * (gap - LEAST_GAP) + slack * DARKER_IN_LEAVES * leafy, slack * MOST_DARKER)
    most_greener = MOST_GREENER + GREENER_PER_GAP * np.maximum(gap - 1, 0) ** 2
    alike = (brighter > cells.to_pixels(-most_darker)) & (bluer > cells.to_pixels(-most_greener))
    alike &= cues.clipped | ~departure.sky_clipped

    # A crown is either dark or open. A pale wall has every shade between.
    halftones = cv2.blur(cells.mean((brighter > -0.9) & ~alike), (7, 7))
    porous = (halftones < MOST_HALFTONES + HALFTONES_IN_LEAVES * leafy) & (gap > LEAST_GAP)
    porous &= (cells.mean(alike) > 0) & ~cues.too_low
    if cues.odds is not None:
        porous &= cues.odds > HOLE_ODDS + HOLE_ODDS_IN_LEAVES * leafy
    if not cues.has_horizon:  # the lowest open sky stands in for it
        porous[int(quantile(np.nonzero(sky)[0], 0.995) + 0.02 * len(sky)) + 1 :] = False
    reached = seeded_regions(dilate(porous | sky, 2), sky) | ((gap > WIDE_GAP) & cues.has_horizon)
    holes = alike & cells.to_pixels(porous & reached)
    if cues.odds is not None:  # the scene takes a bare crown for a tree, though a burnt-out sky shows through it
        crown = (cues.odds > BURNT_ODDS) & (gap > BURNT_GAP)
        holes |= cues.clipped & departure.sky_clipped & cells.to_pixels(crown)
    return np.asarray(holes)


def leafiness(cues: Cues) -> Array:
    """From 0 where edges run in lines, as on buildings, to 1 where they run every way."""
    across, down = cv2.Sobel(cues.level, -1, 1, 0), cv2.Sobel(cues.level, -1, 0, 1)
    xx, yy, xy = (cues.cells.mean(each) for each in (across**2, down**2, across * down))
    straightness = cv2.blur(np.hypot(xx - yy, 2 * xy), (7, 7)) / (cv2.blur(xx + yy, (7, 7)) + 1e-6)
    return np.asarray(np.clip((STRAIGHT - straightness) / (STRAIGHT - LEAFY), 0, 1))
