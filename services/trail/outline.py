"""The trail's two edges, by dynamic programming from the bottom row up."""

import numpy as np

from skyseam.base.arrays import Array
from skyseam.services.trail.grid import COLUMNS

# Costs are in units of evidence, for each cell that an edge moves from one row to the next.
OUTWARD_COST = 10.0  # perspective narrows a trail, so this is rare
INWARD_COST = 0.3
CROSSING_COST = 1.0  # for each cell by which an edge lies on the wrong side of the spine
FEWEST_ROWS = 4

_EDGES = np.arange(COLUMNS + 1.0)
_MOVES = _EDGES[:, None] - _EDGES
_MOVE_COSTS = np.maximum(OUTWARD_COST * _MOVES, -INWARD_COST * _MOVES)
# Both edges go through one running maximum, end to end. A large step between them keeps either from the other.
_STEP = np.array([[0.0], [1e6]])
_INWARD, _OUTWARD = INWARD_COST * _EDGES + _STEP, OUTWARD_COST * _EDGES + _STEP


def outline(evidence: Array, spine: Array, rough: bool = False) -> Array:
    """The region about a spine, one run of cells a row, that holds the most evidence and tapers upward.

    The spine, a column for each row, makes the two edges independent. The left one is solved in a mirror.
    `rough` takes the rows in pairs, in half the time.
    """
    if rough:
        return outline(evidence[::2] + evidence[1::2], spine[1::2]).repeat(2, axis=0)
    first = min(int((evidence.max(axis=1) > 0).argmax()), len(spine) - FEWEST_ROWS)
    totals = _best_totals(_gains(evidence[first:], spine[first:]))
    top = int(totals[: 1 - FEWEST_ROWS].max(axis=2).sum(axis=1).argmax())
    left, right = totals[top].argmax(axis=1)
    cells = np.zeros(evidence.shape, bool)
    for row, left_totals, right_totals in zip(cells[first + top :], totals[top:, 0], totals[top:, 1], strict=True):
        left, right = (left_totals - _MOVE_COSTS[left]).argmax(), (right_totals - _MOVE_COSTS[right]).argmax()
        row[COLUMNS - left : right] = True
    return cells


def _gains(evidence: Array, spine: Array) -> Array:
    """(rows, left and right, places for the edge): the evidence between the spine and the edge."""
    summed = np.zeros((len(spine), 2, COLUMNS + 1), np.float32)
    np.cumsum(evidence, axis=1, out=summed[:, 1, 1:])
    column = np.rint(spine).astype(int)
    summed[:, 1] -= summed[np.arange(len(spine)), 1, column][:, None]
    summed[:, 0] = -summed[:, 1, ::-1]
    beyond = _EDGES - np.column_stack([COLUMNS - column, column])[..., None]
    return np.where(beyond >= 0, summed, CROSSING_COST * beyond)


def _best_totals(gains: Array) -> Array:
    """The most that an edge can gain on its way up to each place. Linear costs make each row two running maxima."""
    both = (_INWARD + _OUTWARD).ravel()
    totals = gains.reshape(len(gains), -1) - both
    totals[-1] += _OUTWARD.ravel()
    running_max = np.maximum.accumulate
    below = totals[-1]
    for row in totals[-2::-1]:
        row += running_max(running_max(below[::-1])[::-1] + both)
        below = row
    return np.asarray(totals.reshape(gains.shape) + _INWARD)
