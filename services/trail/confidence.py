"""How far to believe that an outlined region is a trail. Some region always stands out a little, even in a lawn."""

import math
from collections.abc import Sequence

import numpy as np

from skyseam.drivers.arrays import Array
from skyseam.services.trail.appearance import Sample, verge_of
from skyseam.services.trail.conspicuity import USUAL_LOOK
from skyseam.services.trail.cues import USUAL_SPREAD, Cues
from skyseam.services.trail.grid import ROWS, grown, hull

# Log odds for each unit of: contrast with the ground beside it, the usual look of a trail, taper, and raggedness.
WEIGHTS = np.array([1.7, 0.9, 0.6, -12.0])
DOUBT = 3.4
SHADE_DISCOUNT = 15  # a difference that a shadow could make counts for little
NEAREST_START_ROW = round(0.75 * ROWS)  # the rows below may show a bonnet
CERTAIN = 6.0


def log_odds_of_trail(cues: Cues, branches: Sequence[Array]) -> float:
    cells = np.logical_or.reduce(branches)
    ground = ~cues.sky
    verge = verge_of(cells) & ground
    inside = Sample.of(cues, cells)
    if inside is None or not verge.any() or not cells[NEAREST_START_ROW:].any():
        return -CERTAIN
    # Only the same rows are compared, since any ground differs from what lies beyond it.
    beside = Sample.of(cues, ground & ~grown(cells, 1) & cells.any(axis=1, keepdims=True))
    contrast = 0.0
    if beside is not None:
        contrast = math.sqrt(max(inside.against(beside, SHADE_DISCOUNT * cues.shade) @ (inside.mean - beside.mean), 0))
    usual = float((cues.mean(cells) - cues.mean(verge)) / USUAL_SPREAD @ USUAL_LOOK)
    ragged = 1 - float(np.mean([branch.sum() / hull(branch).sum() for branch in branches]))
    return float(WEIGHTS @ (contrast, max(usual, 0), _taper(cells), ragged) - DOUBT)


def _taper(cells: Array) -> float:
    """From 0 to 3: how many times wider it is at its widest than in its far quarter, less one."""
    widths = cells.sum(axis=1)[cells.any(axis=1)]
    return float(min(widths.max() / widths[: len(widths) // 4 + 1].mean(), 4) - 1)
