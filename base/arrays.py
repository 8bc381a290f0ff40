"""The array type, and arithmetic on angles in degrees and on arrays with unknowns."""

from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array: TypeAlias = NDArray[Any]
Angle = TypeVar("Angle", float, Array)


def known_median(values: ArrayLike) -> float:
    """Of the finite values; NaN, with no warning, if there are none."""
    numbers = np.asarray(values, float)
    known = numbers[np.isfinite(numbers)]
    return float(np.median(known)) if known.size else np.nan


def wrap_deg(angle_deg: Angle) -> Angle:
    """The same direction within -180..180: the signed size of a difference of angles."""
    return (angle_deg + 180.0) % 360.0 - 180.0


def azimuth_deg(east: Array | float, north: Array | float) -> Array:
    """The direction of a vector, clockwise from north in 0..360."""
    return np.asarray(np.degrees(np.arctan2(east, north)) % 360.0)


def direction(azimuth_deg: Array | float, elevation_deg: Array | float) -> Array:
    """Unit vectors, with east, north and up on the last axis."""
    azimuth, elevation = np.broadcast_arrays(np.radians(azimuth_deg), np.radians(elevation_deg))
    level = np.cos(elevation)
    return np.stack([level * np.sin(azimuth), level * np.cos(azimuth), np.sin(elevation)], axis=-1)


def angles_deg(vectors: Array) -> tuple[Array, Array]:
    """Azimuth and elevation of vectors; the inverse of `direction`."""
    east, north, up = np.moveaxis(vectors, -1, 0)
    return azimuth_deg(east, north), np.degrees(np.arctan2(up, np.hypot(east, north)))


def column_azimuths_deg(columns: int) -> Array:
    """The azimuth at the centre of each column of a panorama or a skyline."""
    return (np.arange(columns) + 0.5) * (360.0 / columns)
