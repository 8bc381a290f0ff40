"""The cost of a path from the top of the view to each cell. Soft cloud edges cost little, and outlines much.

Costs are in log irradiance, like the edges that they add up.
"""

import cv2
import numpy as np

from skyseam.base.arrays import Array
from skyseam.services.skyline.cells import quantile
from skyseam.services.skyline.cues import Cues

CLOUD_SLOPE = 0.04  # an edge up to this steep is crossed freely
SIDESTEP = 0.002  # for each cell, so that a leak through one gap does not spread far
FAINTEST_OUTLINE = 0.01  # under a perfectly even sky
ROUGHNESS_WEIGHT = 1.3
# What counts against a place as the start of a path, and how much of that is forgiven.
ENTRY_DEPTH, ENTRY_DARKNESS, ENTRY_EDGE, ENTRY_FREE = 4.0, 0.2, 3.0, 0.08


def entry_costs(cues: Cues) -> Array:
    """The cost of starting a path at each cell: low where the view is high, bright and smooth."""
    depth = ENTRY_DEPTH * np.maximum(cues.cells.depth - cues.open_depth, 0)
    merit = ENTRY_DARKNESS * cues.cell_level - ENTRY_EDGE * np.minimum(cues.edge, 0.3) - depth
    costs = np.maximum(quantile(merit.max(axis=0), 0.9) - merit - ENTRY_FREE, 0) + 0.2 * depth
    # A clear sky is far darker away from the sun, but no edge lies between its two sides.
    top = slice(max(round(cues.open_depth * len(costs)), 2))
    costs[top] = _sideways(costs[top], np.cumsum(_step_costs(cues)[top], axis=1))
    return np.asarray(costs - costs.min())


def salience(cues: Cues) -> Array:
    """Edge strength relative to the roughness just above, so a hazy ridge counts in a clear sky only."""
    rough = cv2.blur(np.minimum(cues.edge, 2 * CLOUD_SLOPE), (15, 8), anchor=(7, 7), borderType=cv2.BORDER_REPLICATE)
    return np.asarray(cues.outline / (FAINTEST_OUTLINE + ROUGHNESS_WEIGHT * np.vstack([rough[:2], rough[:-2]])))


def cheapest_path(cues: Cues, entry: Array) -> Array:
    """The cost of the cheapest path to each cell, moving down and sideways, round clouds and branches."""
    tolls = _step_costs(cues)
    along = np.cumsum(tolls + SIDESTEP, axis=1)
    costs, row = np.empty_like(entry), entry[0]
    for index, (toll, start, passed) in enumerate(zip(tolls, entry, along, strict=True)):
        costs[index] = row = _sideways(np.minimum(row + toll, start), passed)
    return np.asarray(np.maximum(costs, 0))


def shade(entry: Array, salient: Array) -> Array:
    """A cost like `cheapest_path`, but by diffusion, so that a small gap in an outline lets little through."""
    passes, sources = np.exp(-np.clip(salient - 1, 0, 4)), np.exp(-10 * np.minimum(entry, 3))
    light, row = np.empty_like(entry), sources[:1]
    for index in range(len(entry)):
        light[index] = row = np.maximum(cv2.blur(row, (5, 1)) * passes[index], sources[index])
    return np.asarray(-np.log(light) / 10)


def _step_costs(cues: Cues) -> Array:
    return np.asarray(np.maximum(cues.edge - CLOUD_SLOPE, 0))


def _sideways(costs: Array, passed: Array) -> Array:
    """Each cell's least cost after moving along its row. `passed` is the running sum of the step costs."""
    from_left = np.minimum.accumulate(costs - passed, axis=-1) + passed
    from_right = np.minimum.accumulate((costs + passed)[..., ::-1], axis=-1)[..., ::-1] - passed
    return np.asarray(np.minimum(from_left, from_right))
