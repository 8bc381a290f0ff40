"""Log irradiance for the eye."""

import numpy as np

from skyseam.base.arrays import Array


def preview(log: Array) -> Array:
    """8-bit levels that span all but the darkest and brightest few pixels."""
    step = max(min(log.shape[:2]) // 256, 1)
    low, high = np.percentile(log[::step, ::step], [0.5, 99.8])
    levels = log - np.float32(low)
    levels *= np.float32(255 / max(high - low, 0.1))
    return np.asarray(levels.clip(0, 255, out=levels), np.uint8)
