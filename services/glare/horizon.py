"""Where the sea begins in a picture."""

import cv2
import numpy as np

from skyseam.base.arrays import Array

STRIPS = 32
MAX_TILT_DEG = 25.0
STEP_ROWS = 2  # either side of the line
NEAR_ROWS = 20
FULL_STEP = 12.0  # grey levels; a larger step counts no more, so that a long edge beats a short bright one
ROUGHNESS_COST = 4.0
MIN_EVIDENCE = 4.0


def horizon_rows(grey: Array, pale: Array) -> Array:
    """The horizon's row in each column of an 8-bit image; all -1 if none is in view.

    It is the straight line with the clearest step down in brightness, less the roughness of all that lies above it.
    The near edge of surf steps down too, but the water beyond it is rough, or is not `pale` as low sky is.
    """
    height, width = grey.shape
    none = np.full(width, -1.0)
    if height <= 4 * STEP_ROWS:
        return none
    strips = cv2.resize(grey, (STRIPS, height), interpolation=cv2.INTER_AREA).astype(np.float32).T
    step = np.clip(strips[:, : -2 * STEP_ROWS] - strips[:, 2 * STEP_ROWS :], -FULL_STEP, FULL_STEP)
    pale_strips = cv2.resize(pale.astype(np.float32), (STRIPS, height), interpolation=cv2.INTER_AREA).T
    step *= _just_above(pale_strips)[:, : -2 * STEP_ROWS]
    ripple = np.minimum(np.abs(np.diff(strips, 2)) / 2, FULL_STEP / 2)
    all_above = np.cumsum(ripple, axis=1) / np.arange(1, height - 1)
    roughness = np.maximum(all_above, _just_above(ripple) / 2)[:, : step.shape[1] - STEP_ROWS]
    evidence = step[:, STEP_ROWS:] - ROUGHNESS_COST * roughness

    tilts = int(np.tan(np.radians(MAX_TILT_DEG)) * width / 4)
    slopes = np.arange(-tilts, tilts + 1) * 4 / width  # two rows apart at the frame's edge
    rises = np.rint(np.outer(slopes, ((np.arange(STRIPS) + 0.5) / STRIPS - 0.5) * width)).astype(int)
    reach = int(rises.max())
    padded = np.pad(evidence, ((0, 0), (reach + 2 * STEP_ROWS, reach + STEP_ROWS)))
    shifted = np.lib.stride_tricks.sliding_window_view(padded, height, axis=1)
    along_lines = shifted[np.arange(STRIPS), rises + reach].mean(axis=1)
    tilt, row = np.unravel_index(along_lines.argmax(), along_lines.shape)
    if along_lines[tilt, row] < MIN_EVIDENCE:
        return none
    return np.asarray(row + slopes[tilt] * (np.arange(width) - width / 2))


def _just_above(strips: Array) -> Array:
    return cv2.blur(strips, (NEAR_ROWS, 1), anchor=(NEAR_ROWS - 1, 0), borderType=cv2.BORDER_REPLICATE)
