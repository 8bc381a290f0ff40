"""The instrument's view, unwrapped."""

from dataclasses import dataclass

import numpy as np

from skyseam.base.arrays import Array


@dataclass(frozen=True)
class Panorama:
    """Natural-log irradiance, float32. Columns run clockwise from north round 360 degrees; rows run downward."""

    uv: Array
    green: Array | None  # None while that camera is dead
    valid: Array  # False on struts and mounts, and outside the mirror
    clipped: Array  # True where UV is saturated in every frame
    top_deg: float = 45.0  # the upper edge of the first row
    bottom_deg: float = -20.0  # the lower edge of the last
    noise_floor: float | None = None  # the log irradiance in `uv` that equals the sensor's noise, where known

    def row_elevations_deg(self) -> Array:
        rows = self.uv.shape[0]
        return np.asarray(self.top_deg - (np.arange(rows) + 0.5) * (self.top_deg - self.bottom_deg) / rows)
