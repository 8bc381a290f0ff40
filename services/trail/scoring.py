"""Comparing a result with a true mask."""

import math
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from skyseam.base.arrays import Array
from skyseam.base.errors import InputError
from skyseam.services.files import folded, list_images
from skyseam.services.trail.grid import COLUMNS, ROWS
from skyseam.services.trail.result import Trail

LEAST_INSIDE, LEAST_COVER = 0.8, 0.25
# The paper judged "roughly along the trail" by eye. Here a long blob may be this far from the trail's direction.
MOST_MISALIGNMENT_DEG, LONG_BLOB = 45.0, 2.0


@dataclass(frozen=True)
class Score:
    paper_success: bool  # the field's blob lies wholly inside the trail, and roughly along it
    mask_success: bool  # the mask is mostly inside the trail, and covers a fair part of it
    iou: float


def score(trail: Trail, truth: Array) -> Score:
    """`truth` is a boolean mask of the frame's size. Where it is empty, only "no trail" is right."""
    if not truth.any():
        return Score(not trail.found, not trail.found, float(not trail.found))
    mask = trail.mask(*truth.shape[::-1]) > 0
    both, found, true = (np.count_nonzero(each) for each in (mask & truth, mask, truth))
    true_cells = cv2.resize(truth.astype(np.float32), (COLUMNS, ROWS), interpolation=cv2.INTER_AREA) >= 0.5
    on_trail = bool(trail.blob.any() and true_cells[trail.blob].all())
    return Score(
        on_trail and _is_aligned(trail.blob, true_cells),
        bool(both >= LEAST_INSIDE * found and both >= LEAST_COVER * true),
        float(both / (found + true - both)),
    )


def _is_aligned(blob: Array, true_cells: Array) -> bool:
    points = np.argwhere(blob)
    variances, axes = np.linalg.eigh(np.cov(points.T, bias=True) + np.eye(2) / 12)
    rows = np.flatnonzero(true_cells.any(axis=1))
    if variances[1] < LONG_BLOB**2 * variances[0] or len(rows) < 2:
        return True
    middles = true_cells[rows] @ np.arange(COLUMNS) / true_cells[rows].sum(axis=1)
    lean = np.polyfit(rows, middles, 1)[0]
    return bool(abs(axes[:, 1] @ (1, lean)) / math.hypot(1, lean) >= math.cos(math.radians(MOST_MISALIGNMENT_DEG)))


def list_truth(folder: Path) -> dict[str, Path]:
    """Masks by their frames' stems, in lower case. A mask is named STEM.png or STEM.mask.png."""
    masks: dict[str, Path] = {}
    for path in list_images([folder]):
        if (first := masks.setdefault(folded(path.stem).removesuffix(".mask"), path)) is not path:
            raise InputError(f"{first} and {path} are both the mask of one frame. Remove one")
    return masks
