"""From a panorama to its skyline."""

from dataclasses import dataclass

import numpy as np

from skyseam.drivers.arrays import Array
from skyseam.services.optics.panorama import Panorama
from skyseam.services.skyline.method import Default, Method
from skyseam.services.skyline.view import View


@dataclass(frozen=True)
class Skyline:
    """The arrays other than the mask have one value for each column of the panorama."""

    mask: Array  # True for sky
    elevation_deg: Array  # of the highest ground; NaN where unknown
    confidence: Array  # 0 to 1
    at_least: Array  # True where the ground leaves the top of the view, so that the skyline may be higher
    flags: tuple[str, ...] = ()  # reasons to doubt the whole


def find_skyline(panorama: Panorama, method: Method) -> Skyline:
    deg_per_row = (panorama.top_deg - panorama.bottom_deg) / len(panorama.uv)
    view = View(panorama.uv, panorama.green, panorama.valid, panorama.clipped, True, panorama.top_deg / deg_per_row)
    mask = (Default() if method.needs_green and view.green is None else method).sky(view)
    ground = view.valid & ~mask
    known, row = ground.any(axis=0), ground.argmax(axis=0)
    elevation_deg = np.where(known, panorama.top_deg - row * deg_per_row, np.nan)
    return Skyline(mask, elevation_deg, known.astype(float), known & (row == 0))
