"""How far to believe that an outlined region is a trail. Some region always stands out a little, even in a lawn."""

import math
from collections.abc import Sequence

import numpy as np

from skyseam.base.arrays import Array
from skyseam.services.trail.appearance import Sample, verge_of
from skyseam.services.trail.conspicuity import USUAL_LOOK
from skyseam.services.trail.cues import USUAL_SPREAD, Cues
from skyseam.services.trail.grid import COLUMNS, ROWS, dilate, hull

# Log odds: to begin with, and for each unit of the signs of a trail.
DOUBT = -4.3
SIDE_CONTRAST, VERGE_CONTRAST, USUAL_CONTRAST, TAPER, RAGGEDNESS = 1.8, 0.6, 0.75, 0.7, -16.0
CERTAIN = 6.0
SHADE_DISCOUNT = 15  # a difference that a shadow could make counts for little
NEAREST_START_ROW = round(0.75 * ROWS)  # the rows below may show a bonnet


def log_odds_of_trail(cues: Cues, branches: Sequence[Array]) -> float:
    cells = np.logical_or.reduce(branches)
    verge, inside = verge_of(cells) & ~cues.sky, Sample.of(cues, cells)
    if inside is None or not verge.any() or not cells[NEAREST_START_ROW:].any():
        return -CERTAIN
    rows = cells.any(axis=1)
    widths = cells[rows].sum(axis=1)
    # Any ground differs from what lies beyond it. A trail differs from what lies beside it, in the same rows.
    beside = rows[:, None] & ~dilate(cells, 1) & ~cues.sky
    with_a_side = np.mean(widths < 0.95 * COLUMNS)
    return float(
        DOUBT
        + SIDE_CONTRAST * with_a_side * _contrast(cues, inside, beside)
        + VERGE_CONTRAST * _contrast(cues, inside, verge)
        + USUAL_CONTRAST * max((cues.mean(cells) - cues.mean(verge)) / USUAL_SPREAD @ USUAL_LOOK, 0)
        + TAPER * min(widths.max() / widths[: len(widths) // 4 + 1].mean() - 1, 3)
        + RAGGEDNESS * (1 - np.mean([branch.sum() / hull(branch).sum() for branch in branches]))
    )


def _contrast(cues: Cues, inside: Sample, cells: Array) -> float:
    """The Mahalanobis distance to some other cells; 0 if they are too few."""
    if (other := Sample.of(cues, cells)) is None:
        return 0.0
    return math.sqrt(max(inside.against(other, SHADE_DISCOUNT * cues.shade) @ (inside.mean - other.mean), 0))
