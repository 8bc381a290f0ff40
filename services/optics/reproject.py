"""Carrying a picture from one projection and attitude to another."""

from typing import TypeAlias

import cv2
import numpy as np

from skyseam.base.arrays import Array, angles_deg, direction
from skyseam.services.optics.fisheye import Fisheye
from skyseam.services.optics.planes import within
from skyseam.services.optics.sphere import Sphere

Geometry: TypeAlias = Sphere | Fisheye
RIM_SHARE = 0.995  # of a fisheye's radius. Further out, a pixel is partly the surround


class Reprojection:
    """`turn` takes the target's directions to the source's. Shapes are those that the geometries count pixels in."""

    def __init__(
        self,
        source: Geometry,
        source_shape: tuple[int, ...],
        target: Geometry,
        target_shape: tuple[int, ...],
        turn: Array,
    ) -> None:
        y, x = (np.arange(size, dtype=np.float32) for size in target_shape[:2])
        rays = direction(*target.to_angles(x, y[:, None])).astype(np.float32, copy=False)
        azimuth_deg, elevation_deg = angles_deg(cv2.transform(rays, turn))
        self._x, self._y = (np.asarray(each, np.float32) for each in source.to_pixels(azimuth_deg, elevation_deg))
        self.elevation_deg = elevation_deg  # of each pixel of the target, as the source counts it
        self._shape, self._wraps = source_shape, isinstance(source, Sphere) and source.wraps
        self.inside = within(source_shape, self._x * (not self._wraps), self._y, -0.501)
        if isinstance(source, Fisheye):
            self.inside &= elevation_deg > source.elevation_deg(RIM_SHARE * source.outer_px)

    def __call__(self, image: Array) -> Array:
        """The source's picture, or a smaller copy of it. Beyond its edges, the nearest pixel."""
        x, y = (
            (place + 0.5) * (image.shape[axis] / self._shape[axis]) - 0.5
            for axis, place in ((1, self._x), (0, self._y))
        )
        border = cv2.BORDER_WRAP if self._wraps else cv2.BORDER_REPLICATE
        return cv2.remap(image, x, y.clip(0, len(image) - 1), cv2.INTER_LINEAR, borderMode=border)
