"""The image that every method takes."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import cv2
import numpy as np

from skyseam.base.arrays import Array
from skyseam.services.skyline.cells import erode


@dataclass(frozen=True)
class View:
    """An upright image in natural-log irradiance, float32 and finite. In a photo, blue stands in for UV."""

    uv: Array
    green: Array | None
    valid: Array  # False where something else is in the way, or there is no image
    clipped: Array  # True where `uv` is saturated
    wraps: bool = False  # it spans 360 degrees, and the last column adjoins the first
    horizon_row: float | None = None  # where the elevation is zero, in rows from the top edge, if that is known
    noise_floor: float | None = None  # the value of `uv` that equals the sensor's noise, if that is known
    red: Array | None = None
    is_developed: bool = False  # exposed for the eye, with white at 0
    sky_odds: Array | None = None  # the scene's log odds of sky, once it has been asked

    @property
    def is_photo(self) -> bool:
        """False for the instrument's own kind of image: measured light, in one band or two."""
        return self.is_developed or self.red is not None

    @property
    def darkest_column(self) -> int:
        """A place to start from that turns with the scene."""
        return int(self.uv.sum(axis=0, dtype=float).argmin())

    def rearranged(self, change: Callable[[Array], Array]) -> "View":
        """With `change` applied to each plane, masks included."""
        planes: dict[str, Any] = {name: change(each) for name, each in vars(self).items() if np.ndim(each) == 2}
        return replace(self, **planes)

    def filled(self) -> "View":
        """Each hidden pixel takes the value of the nearest in view, so that struts neither form nor break outlines."""
        if self.valid.all() or not self.valid.any():
            return self
        clear = erode(self.valid, 3)
        clear = clear if clear.any() else self.valid
        hidden = (~clear).view(np.uint8)
        _, labels = cv2.distanceTransformWithLabels(hidden, cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL)
        nearest = np.flatnonzero(clear).take(labels.astype(np.intp) - 1)
        return self.rearranged(lambda plane: plane.take(nearest))

    def resampled(self, change: Callable[[Array], Array]) -> "View":
        """`rearranged` for a `change` that interpolates. It drops the horizon's row, which may have moved."""

        def either(plane: Array) -> Array:
            return change(plane.view(np.uint8) * np.uint8(255)) > 127 if plane.dtype == bool else change(plane)

        return replace(self.rearranged(either), horizon_row=None)
