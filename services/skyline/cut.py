"""A nearly least-cost split of a grid into sky and ground, by belief propagation along its columns and rows."""

from typing import NamedTuple

import numpy as np

from skyseam.base.arrays import Array

PASSES = 2
DAMPING = 0.7  # on a grid, evidence comes round again and would be counted twice


class Borders(NamedTuple):
    """The cost of a border between each two neighbouring cells, by the side on which the ground lies."""

    below: Array
    above: Array
    right: Array
    left: Array


def cut(evidence: Array, borders: Borders) -> Array:
    """The cells that are sky. `evidence` is what each cell gains by being sky."""
    right, left = np.ascontiguousarray(borders.right.T), np.ascontiguousarray(borders.left.T)
    belief = evidence
    for _ in range(PASSES):
        from_columns = evidence + _messages(belief, borders.below, borders.above)
        belief = evidence + DAMPING * _messages(np.ascontiguousarray(from_columns.T), right, left).T
    return np.asarray(belief + _messages(belief, borders.below, borders.above) > 0)


def _messages(evidence: Array, ground_after: Array, ground_before: Array) -> Array:
    """The belief-propagation messages along each column, capped at each border by the cost of cutting it."""
    # Both directions go side by side, since the time is in the number of steps.
    own = np.hstack([evidence, evidence[::-1]])
    most = np.hstack([ground_after, ground_before[::-1]])
    least = -np.hstack([ground_before, ground_after[::-1]])
    heard = np.zeros_like(own)
    for before, after, gain, low, high in zip(heard, heard[1:], own, least, most, strict=False):
        np.minimum(np.maximum(before + gain, low), high, out=after)
    downward, upward = np.hsplit(heard, 2)
    return np.asarray(downward + upward[::-1])
