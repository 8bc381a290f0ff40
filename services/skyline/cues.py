"""The measurements that the default method goes by. All are differences of logarithms, so exposure cancels."""

from dataclasses import dataclass

import cv2
import numpy as np

from skyseam.base.arrays import Array
from skyseam.services.skyline.cells import Cells, dilate, erode, quantile
from skyseam.services.skyline.view import View

FLOOR = 3.0  # this far below the sky, detail is noise and stray light
CEILING = 3.0  # this far above it lie only the sun, its flare and lamps
USUAL_NOISE = 0.04  # the slope that noise may give a pixel before all contrast is trusted less
MOST_NOISE, NOISE_PER_FLOOR = 0.15, 6.0  # what is rougher, or this far over the sensor's noise, is texture
LEAFY_PATCHES = 0.3  # no sky differs by this much from cell to cell
NIGHT_TRUST, NIGHT_SIGNAL = 0.7, 2.5  # it is night if the sky is this grainy, or this near to the noise floor
USUAL_DEG_PER_PX, WIDEST_PHOTO_DEG = 0.1, 80.0
BRIGHTENING_WEIGHT = 0.3  # the top of a cloud is sharp too, but it is brighter than what lies above it
ZENITH_DEG = 55.0  # from here up, a panorama looks nearly straight up
FAR_HILLS_DEG, MOST_LEAN_DEG = 7.0, 8.0
# As shares of the height, from the top:
TOP, BOTTOM, HORIZON_MARGIN = 0.04, 0.97, 0.005


@dataclass(frozen=True)
class Cues:
    cells: Cells
    # For each pixel:
    level: Array  # UV against the bright part of the sky
    tint: Array  # UV against green, each on its own scale, so that neither camera's gain matters
    clipped: Array
    # For each cell:
    cell_level: Array
    cell_tint: Array
    edge: Array  # the steepest slope of the level
    texture: Array  # its mean slope
    outline: Array  # the steepest slope that is sharp, and darkens downward, as an outline does
    too_low: Array  # True under the horizon, and along the bottom
    far_too_low: Array  # True where not even a leaning mast would show sky
    open_depth: float  # down to here, the view looks nearly straight up
    far_rows: slice | None  # the rows of pixels just above the horizon, where distant hills stand
    has_horizon: bool
    is_night: bool
    odds: Array | None  # the scene's log odds of sky, if it was asked


def measure(view: View, cells: Cells, deg_per_px: float | None) -> Cues:
    """`deg_per_px` is known for a panorama. The view must fill the cells exactly."""
    height = len(view.uv)
    level = _against_sky(view.uv)
    green = level if view.green is None else _against_sky(view.green)
    tint: Array = cv2.GaussianBlur(level - green, (5, 5), 1.2)
    slope, darkens = _slopes(level)
    if view.green is not None and view.clipped.any():
        green_slope, green_darkens = _slopes(green)
        only_in_green = dilate(view.clipped, 3) & green_darkens & (green_slope > slope)
        slope, darkens = np.where(only_in_green, green_slope, slope), darkens | only_in_green

    cell_level, edge = cells.mean(level), cells.peak(slope)
    signal = None if view.noise_floor is None else quantile(view.uv[: height // 8 : 2, ::4], 0.95) - view.noise_floor
    trust = 1 / float(np.hypot(1, _noise(cell_level, edge, signal) / USUAL_NOISE))
    # A cloud's edge is soft, so it is steeper in coarser pixels. An outline is a step in any.
    pixel_deg = deg_per_px or min(WIDEST_PHOTO_DEG / max(level.shape), USUAL_DEG_PER_PX)
    weight = trust * (USUAL_DEG_PER_PX / pixel_deg) ** 0.5
    has_horizon = view.horizon_row is not None
    zenith, hills, horizon, leaning = (  # as shares of the height, from the top
        1.0 if view.horizon_row is None else (view.horizon_row - elevation_deg / pixel_deg) / height
        for elevation_deg in (ZENITH_DEG, FAR_HILLS_DEG, 0, -MOST_LEAN_DEG)
    )
    # Near the horizon, clouds are seen edge on and their bases are sharp. A fisheye's rim need not be the horizon.
    face_on = np.interp(np.arange(height)[:, None] / height, [zenith, horizon], [1, horizon >= BOTTOM])
    sharp = slope - 0.9 * dilate(erode(slope, 5), 5)
    sharp *= np.float32(BRIGHTENING_WEIGHT) + ((1 - BRIGHTENING_WEIGHT) * face_on).astype(np.float32) * darkens
    level *= trust
    tint *= trust
    return Cues(
        cells,
        level,
        tint,
        view.clipped,
        cell_level=trust * cell_level,
        cell_tint=cells.mean(tint),
        edge=weight * edge,
        texture=weight * cells.mean(slope),
        outline=weight * cells.peak(sharp),
        too_low=np.broadcast_to(cells.depth > min(horizon + HORIZON_MARGIN, BOTTOM), cells.shape),
        far_too_low=np.broadcast_to(cells.depth > min(leaning, BOTTOM), cells.shape),
        open_depth=max(zenith, TOP) if has_horizon else TOP,
        far_rows=slice(int(np.clip(hills * height, 0, height - 1)), height) if has_horizon else None,
        is_night=trust < NIGHT_TRUST or (signal is not None and signal < NIGHT_SIGNAL),
        has_horizon=has_horizon,
        odds=None if view.sky_odds is None else cells.mean(view.sky_odds),
    )


def _noise(cell_level: Array, edge: Array, signal: float | None) -> float:
    """The noise in the slope, from the smoothest cells near the top. Only what averages away counts, so not leaves."""
    top = len(edge) // 3
    patchiness = quantile(abs(cell_level - cv2.blur(cell_level, (9, 9)))[:top], 0.5)
    calmest = min(quantile(edge[:top], 0.2), quantile(edge[: max(top // 5, 1)], 0.1))  # the sky may be only a sliver
    most = MOST_NOISE if signal is None else min(MOST_NOISE, NOISE_PER_FLOOR * float(np.exp(-max(signal, 0))))
    return min(calmest, most) * float(np.clip(2 - 2 * patchiness / LEAFY_PATCHES, 0, 1))


def _against_sky(log: Array) -> Array:
    """The sky is the bright part of the upper half or, if there is little of it, of the very top."""
    sky = max(quantile(log[: len(log) // 2 : 4, ::4], 0.8), quantile(log[: int(TOP * len(log)) + 1, ::4], 0.6))
    return cv2.log(cv2.exp(np.clip(log - sky, -20, CEILING)) + np.float32(np.exp(-FLOOR)))


def _slopes(image: Array) -> tuple[Array, Array]:
    """The gradient at each pixel, and whether the image darkens downward there."""
    smooth = cv2.GaussianBlur(image, (3, 3), 0.7)
    across, down = cv2.Sobel(smooth, -1, 1, 0, scale=1 / 8), cv2.Sobel(smooth, -1, 0, 1, scale=1 / 8)
    return cv2.magnitude(across, down), down < 0
