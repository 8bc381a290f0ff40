"""Reasons to doubt a whole image."""

import numpy as np

from skyseam.base.arrays import Array
from skyseam.services.skyline.cells import dilate, erode, quantile
from skyseam.services.skyline.profile import Profile
from skyseam.services.skyline.view import View

SAMPLES = 20_000
# Contrasts are in log irradiance.
LEAST_SIGNAL = np.log(8)  # of the sky over the sensor's noise
MOST_GRAIN = 0.15  # from pixel to pixel in the sky, which tells the same where that noise is not known
LAMPS = 3.0  # by day, no ground outshines the sky by this much
FOG_STEP = 0.9  # the usual contrast of the skyline is below this in fog,
FOG_SHADING, FOG_TINT = 0.4, 0.08  # and the sky varies by less than these in brightness and in colour
VEILED_STEP = 0.8  # behind dew, even the nearest things have less contrast than this
BLURRED = 0.4  # a skyline's sharpness is 1 for a step and 0.27 for a ramp
FEWEST_COLUMNS, BLURRED_IF_ENLARGED = 360, 0.3  # a smaller ring is enlarged to this, which softens its edges
GLOW, GLOW_WIDTH_DEG, GLOW_DEPTH_DEG = 1.0, 15.0, 5.0  # over the usual sky, in azimuth, and under the horizon
LEAST_SHARE = 0.003


def image_flags(view: View, sky: Array, profile: Profile, sun_is_up: bool) -> tuple[str, ...]:
    """The first flag that applies of capped, dark, saturated, no_sky, no_ground, fog and dew."""
    stride = max(round((sky.size / SAMPLES) ** 0.5), 1)
    valid, in_sky = view.valid[::stride, ::stride], erode(sky, 3)[::stride, ::stride]
    is_checked = view.sky_odds is not None
    if not valid.any() or (is_checked and not sky.any()):
        return ("no_sky",)
    uv, clipped = view.uv[::stride, ::stride], view.clipped[::stride, ::stride][valid]
    has_sky = in_sky.sum() > LEAST_SHARE * valid.sum()
    if _is_dark(view, stride, in_sky if has_sky else valid & (uv >= quantile(uv[valid], 0.5))):
        return ("capped",) if sun_is_up else ("dark",)
    if clipped.mean() > 0.8 or clipped[-len(clipped) // 4 :].mean() > 0.5:
        return ("saturated",)
    if not has_sky and not is_checked:
        return ("no_sky",)
    edges = np.isfinite(profile.step)
    if not edges.any() or not has_sky:
        return () if profile.at_least.any() else ("no_ground",)
    tint = uv * 0 if view.green is None else uv - view.green[::stride, ::stride]
    shading, colour = (quantile(plane[in_sky], 0.9) - quantile(plane[in_sky], 0.1) for plane in (uv, tint))
    is_grey = shading < FOG_SHADING and colour < FOG_TINT and clipped.mean() < 0.05
    if is_grey and quantile(profile.step[edges], 0.5) < FOG_STEP:
        return ("fog",)
    if is_checked and view.is_developed:  # many a sound photo is as soft as dew, or as flared
        return ()
    local = ((dilate(view.uv, 3) - erode(view.uv, 3)) * erode(view.valid, 5))[::stride, ::stride]
    is_enlarged = view.wraps and sky.shape[1] <= FEWEST_COLUMNS
    is_soft = quantile(profile.sharpness[edges], 0.5) < (BLURRED_IF_ENLARGED if is_enlarged else BLURRED)
    is_soft |= quantile(local, 0.997) < VEILED_STEP
    return ("dew",) if is_soft or _is_in_glare(view, stride, quantile(uv[in_sky], 0.5)) else ()


def _is_in_glare(view: View, stride: int, usual_sky: float) -> bool:
    """The sun on dew makes a wide glow over sky and ground alike. Its own aureole leaves the ground dark."""
    if view.horizon_row is None:
        return False
    part = np.s_[: max(round(view.horizon_row + view.uv.shape[1] * GLOW_DEPTH_DEG / 360), 1) : stride, ::stride]
    level, seen = view.uv[part] - usual_sky, view.valid[part]
    darkest, brightest = level.min(axis=0, where=seen, initial=np.inf), level.max(axis=0, where=seen, initial=-np.inf)
    glows = (brightest > GLOW) & (darkest > max(-GLOW, quantile(darkest, 0.5) + GLOW / 2))
    return bool(360 * glows.mean() > GLOW_WIDTH_DEG)


def _is_dark(view: View, stride: int, bright: Array) -> bool:
    uv = view.uv[::stride, ::stride]
    level = quantile(uv[bright], 0.5)
    if (uv[~bright] > level + LAMPS).sum() > 0.02 * uv.size:
        return True
    if view.noise_floor is not None:
        return bool(level < view.noise_floor + LEAST_SIGNAL)
    grain = abs(uv - np.roll(view.uv[::stride], 1, axis=1)[:, ::stride])
    return quantile(grain[bright], 0.5) > MOST_GRAIN
