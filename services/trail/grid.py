"""The grid that every map shares, whatever the frame's size. Rows grow downward."""

import cv2
import numpy as np

from skyseam.base.arrays import Array
from skyseam.base.errors import InputError

COLUMNS, ROWS = 80, 60
WORK_SIZE = (4 * COLUMNS, 4 * ROWS)


def work_image(frame: Array) -> Array:
    """A BGR uint8 frame of any size at `WORK_SIZE`."""
    if frame.dtype != np.uint8 or frame.ndim != 3 or frame.shape[2] != 3 or not frame.size:
        raise InputError(f"a frame must be 8-bit BGR, not {frame.dtype} of shape {frame.shape}")
    # Averaging is quick only by whole factors, so interpolate to one first.
    factor = 2 if frame.shape[1] >= 1.5 * WORK_SIZE[0] else 1
    frame = cv2.resize(frame, (factor * WORK_SIZE[0], factor * WORK_SIZE[1]))
    return halve(frame) if factor == 2 else frame


def halve(image: Array) -> Array:
    return cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)


def to_grid(image: Array) -> Array:
    """The mean of each cell, of an image whose size is the grid's times a power of two."""
    return image if image.shape[0] == ROWS else to_grid(halve(image))


def blur(image: Array, sigma_cells: float) -> Array:
    size = 2 * round(2 * sigma_cells) + 1
    return cv2.GaussianBlur(image, (size, size), sigma_cells)


def stretch(image: Array) -> Array:
    """Rescale to 0..1; a flat map gives 0."""
    low, high = cv2.minMaxLoc(image)[:2]
    return (image - low) / (high - low) if high - low > 1e-6 else np.zeros_like(image)


def heaviest_blob(cells: Array, weights: Array | float = 1.0) -> Array:
    """The connected piece whose cells weigh the most."""
    count, labels = cv2.connectedComponents(cells.astype(np.uint8), connectivity=4)
    totals = np.bincount(np.asarray(labels, np.int32).ravel(), (cells * weights).ravel(), count)
    return np.asarray(cells & (labels == totals.argmax()))


def dilate(cells: Array, by: int) -> Array:
    return cv2.dilate(cells.astype(np.uint8), np.ones((2 * by + 1,) * 2, np.uint8)).astype(bool)


def erode(cells: Array, by: int) -> Array:
    return cv2.erode(cells.astype(np.uint8), np.ones((2 * by + 1,) * 2, np.uint8)).astype(bool)


def fill_rows(cells: Array) -> Array:
    """Each row filled in between its first cell and its last."""
    return np.asarray(np.logical_or.accumulate(cells, 1) & np.logical_or.accumulate(cells[:, ::-1], 1)[:, ::-1])


def hull(cells: Array) -> Array:
    """The convex hull of the cells."""
    filled = cells.astype(np.uint8)
    if outlines := cv2.findContours(filled, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        cv2.fillConvexPoly(filled, cv2.convexHull(np.concatenate(outlines)), (1,))
    return filled.astype(bool)


def row_middles(weights: Array) -> Array:
    """Each row's centre of weight, in cells from the left edge. Rows with next to none take their neighbours'."""
    totals = weights.sum(axis=1)
    rows = np.flatnonzero(totals > (0 if weights.dtype == bool else 0.05 * totals.max()))
    if not rows.size:
        return np.full(ROWS, COLUMNS / 2)
    return np.asarray(np.interp(np.arange(ROWS), rows, weights[rows] @ (np.arange(COLUMNS) + 0.5) / totals[rows]))
