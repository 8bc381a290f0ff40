"""The trail's two edges, by dynamic programming from the bottom row up."""

import numpy as np

from skyseam.drivers.arrays import Array
from skyseam.services.trail.grid import COLUMNS, ROWS

# Costs are in units of evidence, for each cell that an edge moves from one row to the next.
OUTWARD_COST = 10.0  # perspective narrows a trail, so this is rare
INWARD_COST = 0.3
CROSSING_COST = 1.0  # for each cell by which an edge lies on the wrong side of the spine
FEWEST_ROWS = 5

_EDGES = np.arange(COLUMNS + 1, dtype=np.float32)


def outline(evidence: Array, spine: Array) -> Array:
    """The region about a spine, one run of cells a row, that holds the most evidence and tapers upward.

    The spine, a column for each row, makes the two edges independent. The left one is solved in a mirror.
    """
    summed = np.zeros((ROWS, 2, COLUMNS + 1), np.float32)
    np.cumsum(np.stack([evidence[:, ::-1], evidence], axis=1), axis=2, out=summed[..., 1:])
    column = np.rint(spine).astype(int)
    middle = np.column_stack([COLUMNS - column, column])[..., None]
    beyond = _EDGES - middle.astype(np.float32)
    best = np.where(beyond >= 0, summed - np.take_along_axis(summed, middle, axis=2), CROSSING_COST * beyond)

    inward, outward = INWARD_COST * _EDGES, OUTWARD_COST * _EDGES
    both = inward + outward
    for row in range(ROWS - 2, -1, -1):
        from_outside = np.maximum.accumulate((best[row + 1] - inward)[:, ::-1], axis=1)[:, ::-1]
        best[row] += np.maximum.accumulate(from_outside + both, axis=1) - outward

    top = int(best[: ROWS - FEWEST_ROWS + 1].max(axis=2).sum(axis=1).argmax())
    move = _EDGES[:, None] - _EDGES
    cost = np.maximum(OUTWARD_COST * move, -INWARD_COST * move)
    edges = np.zeros((ROWS, 2), int)
    edges[top] = best[top].argmax(axis=1)
    for row in range(top + 1, ROWS):
        edges[row] = (best[row] - cost[edges[row - 1]]).argmax(axis=1)
    return np.asarray((_EDGES[:-1] >= COLUMNS - edges[:, :1]) & (_EDGES[:-1] < edges[:, 1:]))
