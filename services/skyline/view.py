"""What every method looks at."""

from dataclasses import dataclass

from skyseam.drivers.arrays import Array


@dataclass(frozen=True)
class View:
    """An upright image in natural-log irradiance, float32 and finite. In a photo, blue stands in for UV."""

    uv: Array
    green: Array | None
    valid: Array  # False where something else is in the way, or there is no image
    clipped: Array  # True where `uv` is saturated
    wraps: bool = False  # the last column adjoins the first
    horizon_row: float | None = None  # where the elevation is zero, in rows from the top edge, if that is known
