"""Telling a fork from a single trail, and from two ruts."""

import cv2
import numpy as np

from skyseam.base.arrays import Array
from skyseam.services.trail.grid import COLUMNS, ROWS, blur, fill_rows, heaviest_blob, row_middles

FEWEST_ARM_ROWS, FEWEST_ARM_CELLS = 5, 25
LEAST_PARTING_CELLS = 6  # by how much the gap between the arms must widen; between ruts it narrows
MOST_PARTING_CELLS_A_ROW = 8  # any faster is only a dip in the far edge of a wide track
CLEAR_EVIDENCE = 0.9  # the mean that each arm needs, and that the gap needs against


def fork(evidence: Array, cells: Array) -> tuple[Array, Array] | None:
    """The cells of the left and the right branch, each with its share of the stem, if the trail at `cells` forks."""
    if evidence[cells].sum() < CLEAR_EVIDENCE * np.count_nonzero(cells):
        return None
    surface = heaviest_blob(blur(evidence, 0.6) > 0, cells)
    runs = (np.diff(surface, axis=1, prepend=False) & surface).sum(axis=1)
    for crotch in np.flatnonzero((runs[:-1] > 1) & (runs[1:] < runs[:-1]))[::-1] + 1:
        if (arms := _arms(surface, int(crotch))) and _diverge(*arms, evidence):
            stem = fill_rows(surface)
            stem[:crotch] = False
            left, right = arms
            return _with_stem(left, stem), _with_stem(right[:, ::-1], stem[:, ::-1])[:, ::-1]
    return None


def _arms(surface: Array, crotch: int) -> tuple[Array, Array] | None:
    """The two largest pieces that are left when the surface is cut off at a row, left one first."""
    above = surface.astype(np.uint8)
    above[crotch:] = 0
    _, labels, stats, _ = cv2.connectedComponentsWithStats(above, connectivity=4)
    sizes = np.where(stats[:, cv2.CC_STAT_HEIGHT] >= FEWEST_ARM_ROWS, stats[:, cv2.CC_STAT_AREA], 0)
    largest = 1 + np.argsort(sizes[1:])[-2:]
    if len(largest) < 2 or sizes[largest].min() < FEWEST_ARM_CELLS:
        return None
    left, right = sorted((labels == label for label in largest), key=lambda arm: arm[crotch - 1].argmax())
    return left, right


def _diverge(left: Array, right: Array, evidence: Array) -> bool:
    """Whether both arms are plainly trail, with plainly other ground widening between them."""
    shared = left.any(axis=1) & right.any(axis=1)
    gap = (fill_rows(left | right) & ~fill_rows(left) & ~fill_rows(right))[shared]
    widths, apart = gap.sum(axis=1), (row_middles(right) - row_middles(left))[shared]
    return bool(
        LEAST_PARTING_CELLS <= widths[0] - widths[-1] <= MOST_PARTING_CELLS_A_ROW * len(widths)
        and apart[0] > apart[-1]
        and min(evidence[left].mean(), evidence[right].mean(), -evidence[shared][gap].mean()) >= CLEAR_EVIDENCE
    )


def _with_stem(left_arm: Array, stem: Array) -> Array:
    """Where the two branches overlap, the left one keeps to the stem's left edge at the width of one trail."""
    rows = np.flatnonzero(stem.any(axis=1))
    ends = [left_arm[rows[0] - 1].sum(), stem[rows[-1]].sum()]
    width = np.interp(np.arange(ROWS), [rows[0] - 1, rows[-1]], ends)
    return np.asarray(left_arm | (stem & (np.arange(COLUMNS) < (stem.argmax(axis=1) + width)[:, None])))
