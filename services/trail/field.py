"""(17) and (18): the neural field, which gathers pheromone over time and lets rival trails compete."""

import functools

import cv2
import numpy as np

from skyseam.base.arrays import Array
from skyseam.services.trail.grid import COLUMNS, ROWS, heaviest_blob

LEAK, LATERAL_GAIN, INPUT_GAIN = 2.0, 2.5, 8.0  # a, b, c
EXCITATION, INHIBITION, INPUT = (25, 4.25), (91, 14.15), (11, 2.15)  # Gaussians: size and sigma
TIME_STEP = 0.03  # tau
PEAK_FRACTION = 0.85


def advance(field: Array, saliency: Array, time_step: float = TIME_STEP) -> Array:
    lateral = _smooth(field, *EXCITATION) - _smooth(field, *INHIBITION)
    change = -LEAK * field + LATERAL_GAIN * lateral + INPUT_GAIN * _smooth(saliency, *INPUT)
    return np.asarray(np.clip(field + time_step * change, 0, 1))


def most_active(field: Array) -> Array:
    """The paper's output: the largest blob near the field's peak."""
    return heaviest_blob((field >= PEAK_FRACTION * field.max()) & (field > 0))


def _smooth(image: Array, size: int, sigma: float) -> Array:
    """Kernels as wide as the map are far quicker as two matrix products."""
    return np.asarray(_blurring(ROWS, size, sigma) @ image @ _blurring(COLUMNS, size, sigma).T)


@functools.cache
def _blurring(length: int, size: int, sigma: float) -> Array:
    return cv2.GaussianBlur(np.eye(length, dtype=np.float32), (1, size), sigmaX=0, sigmaY=sigma)
