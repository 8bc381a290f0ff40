"""The default method."""

from skyseam.drivers.arrays import Array
from skyseam.services.skyline.thresholds import local_sky, to_levels
from skyseam.services.skyline.view import View


def default_sky(view: View) -> Array:
    levels = to_levels(view.uv, float(view.uv.min()), float(view.uv.max()))
    return local_sky(levels, view.valid & ~view.clipped, 5, None, view.wraps) | (view.valid & view.clipped)
