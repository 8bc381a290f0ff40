"""The default method: measure cues, cut the open sky out of a coarse grid, then settle each pixel."""

import numpy as np

from skyseam.base.arrays import Array
from skyseam.services.skyline.cells import Cells
from skyseam.services.skyline.cues import measure
from skyseam.services.skyline.pixels import sky_pixels
from skyseam.services.skyline.regions import open_sky
from skyseam.services.skyline.view import View

PHOTO_CELLS, PANORAMA_CELLS = 15_000, 12_000
SEEN_CELLS = 22_000  # with the scene to go by, small cells do no harm
OVERLAP = 1 / 16  # of a panorama, repeated at each end so that the seam has neighbours


def default_sky(view: View) -> Array:
    height, width = view.uv.shape
    if not view.valid.any():
        return view.valid
    whole = view.filled()
    # The grid of cells starts from the scene's own darkest column, so that turning the rig changes nothing.
    first = whole.darkest_column if view.wraps else 0
    margin = round(OVERLAP * width) if view.wraps else 0
    columns = np.arange(first - margin, first + width + margin) % width
    count = SEEN_CELLS if view.sky_odds is not None else PANORAMA_CELLS if view.wraps else PHOTO_CELLS
    cells = Cells.over(height, len(columns), count)
    laid_out = whole.rearranged(lambda plane: cells.padded(plane.take(columns, axis=1)))
    cues = measure(laid_out, cells, 360 / width if view.wraps else None)
    sky, sure = open_sky(cues)
    if not sky.any():
        return np.zeros_like(view.valid)
    found = sky_pixels(cues, sky, sure)[:height, margin : margin + width]
    return np.asarray(np.roll(found, first, axis=1) & view.valid)
