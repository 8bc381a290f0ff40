"""How hard it is to get from the top of the view to each cell. Clouds are soft and let a path by; outlines do not.

Costs are in log irradiance, like the edges that they add up.
"""

import cv2
import numpy as np

from skyseam.base.arrays import Array
from skyseam.services.skyline.cells import rank
from skyseam.services.skyline.cues import Cues

CLOUD_SLOPE = 0.04  # an edge up to this steep is crossed freely
SIDESTEP = 0.002  # for each cell, so that a leak through one gap does not spread far
FAINTEST_OUTLINE = 0.01  # under a perfectly even sky
ROUGHNESS_WEIGHT = 1.3
# What counts against a place as the start of a path, and how much of that is forgiven.
ENTRY_DEPTH, ENTRY_DARKNESS, ENTRY_EDGE, ENTRY_FREE = 4.0, 0.2, 3.0, 0.08


def entry_costs(cues: Cues) -> Array:
    """Paths start where the view is high, bright and even. Under a canopy, the best such place lies lower."""
    depth = ENTRY_DEPTH * np.maximum(cues.cells.depth - cues.open_depth, 0)
    merit = ENTRY_DARKNESS * cues.cell_level - ENTRY_EDGE * np.minimum(cues.edge, 0.3) - depth
    costs = np.maximum(rank(merit.max(axis=0), 0.9) - merit - ENTRY_FREE, 0) + 0.2 * depth
    # A clear sky is far darker away from the sun, but no edge lies between its two sides.
    top = slice(max(round(cues.open_depth * len(costs)), 2))
    costs[top] = _sideways(costs[top], np.cumsum(_tolls(cues)[top], axis=1))
    return np.asarray(costs - costs.min())


def salience(cues: Cues) -> Array:
    """Outlines against the roughness just above them: a hazy ridge counts under a clear sky, and not among clouds."""
    rough = cv2.blur(np.minimum(cues.edge, 2 * CLOUD_SLOPE), (15, 8), anchor=(7, 7), borderType=cv2.BORDER_REPLICATE)
    return np.asarray(cues.outline / (FAINTEST_OUTLINE + ROUGHNESS_WEIGHT * np.vstack([rough[:2], rough[:-2]])))


def cheapest_path(cues: Cues, entry: Array) -> Array:
    """The least that a path pays, going down and sideways. It finds its way round clouds and under branches."""
    tolls = _tolls(cues)
    along = np.cumsum(tolls + SIDESTEP, axis=1)
    costs, row = np.empty_like(entry), entry[0]
    for index, (toll, start, passed) in enumerate(zip(tolls, entry, along, strict=True)):
        costs[index] = row = _sideways(np.minimum(row + toll, start), passed)
    return np.asarray(np.maximum(costs, 0))


def shade(entry: Array, salient: Array) -> Array:
    """The like for light that falls and spreads. Little gets through a gap in an outline, where a path would leak."""
    passes, sources = np.exp(-np.clip(salient - 1, 0, 4)), np.exp(-10 * np.minimum(entry, 3))
    light, row = np.empty_like(entry), sources[:1]
    for index in range(len(entry)):
        light[index] = row = np.maximum(cv2.blur(row, (5, 1)) * passes[index], sources[index])
    return np.asarray(-np.log(light) / 10)


def _tolls(cues: Cues) -> Array:
    return np.asarray(np.maximum(cues.edge - CLOUD_SLOPE, 0))


def _sideways(costs: Array, passed: Array) -> Array:
    """The least of each row's costs plus the way from there. `passed` is the running sum of the tolls along it."""
    from_left = np.minimum.accumulate(costs - passed, axis=-1) + passed
    from_right = np.minimum.accumulate((costs + passed)[..., ::-1], axis=-1)[..., ::-1] - passed
    return np.asarray(np.minimum(from_left, from_right))
