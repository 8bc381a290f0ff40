"""Each pixel's sensitivity, from even light: vignetting, dust and dead pixels."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import cv2
import numpy as np

from skyseam.base.arrays import Array
from skyseam.base.errors import InputError
from skyseam.services.hdr import Hdr, mend_pixels
from skyseam.services.optics.planes import disc, rms, shrink
from skyseam.services.optics.ring import fit_ring

LEAST_LIT = np.log(0.15)  # against the brightest part; anything dimmer is taken to be outside the view
DEAD = np.log(0.5)  # against a pixel's neighbours
LEAST_COVER = 0.8
MOST_RESIDUAL = 0.03
MOST_ROUGHNESS = 0.05
LEAST_SIGNAL_TO_NOISE = 20.0
UNEVEN = "the light is not even. Put a diffuser over the whole view, and keep the sun off it"


@dataclass(frozen=True, eq=False)
class FlatFit:
    log_flat: Array
    dead_pixels: Array
    lit: Array  # where it was measured; elsewhere the nearest such pixel stands in
    unevenness: float  # RMS of the log sensitivity
    residual: float | None  # RMS error of the map, from how two halves of the captures differ; None with one


def fit_flat(captures: Iterable[Hdr], bayer: str | None, hot_pixels: Array) -> FlatFit:
    """Fit the flat field to captures that are not demosaiced. Their brightness may differ."""
    halves: list[Array] = []
    count = 0
    for count, hdr in enumerate(captures, 1):
        log = _normalised(hdr, bayer, hot_pixels)
        if count <= 2:
            halves.append(log)
        else:
            halves[(count - 1) % 2] += log
    if not count:
        raise InputError("a flat field needs at least one capture")
    log_flat = np.sum(halves, axis=0) / np.float32(count)
    around = cv2.medianBlur(log_flat, 5)
    lit = cv2.erode((around > LEAST_LIT).astype(np.uint8), disc(2)) > 0
    _refuse_uneven(around, lit)
    dead_pixels = np.argwhere(lit & (log_flat - around < DEAD))
    mend_pixels(log_flat, dead_pixels, pitch=1)
    residual = None
    if count > 1:
        counts = (count + 1) // 2, count // 2
        residual = rms((halves[0] / counts[0] - halves[1] / counts[1])[lit]) * math.sqrt(counts[0] * counts[1]) / count
        if residual > MOST_RESIDUAL:
            raise InputError("the flat fields differ. Give them more light, and keep the diffuser still and clear")
    return FlatFit(_fill_nearest(log_flat, lit), dead_pixels, lit, float(log_flat[lit].std()), residual)


def _normalised(hdr: Hdr, bayer: str | None, hot_pixels: Array) -> Array:
    """The log image, shifted so that each colour's bright part is at 0."""
    if hdr.clipped.mean() > 0.001:
        raise InputError("the flat field is saturated. Dim the light or shorten the exposure")
    if hdr.noise_floor is not None and np.percentile(hdr.log, 90) < hdr.noise_floor + np.log(LEAST_SIGNAL_TO_NOISE):
        raise InputError("the flat field is too dark. Take the cap off, and give the diffuser more light")
    log, pattern = hdr.log.copy(), bayer or "MMMM"
    for colour in set(pattern):
        sites = [log[index // 2 :: 2, index % 2 :: 2] for index in range(4) if pattern[index] == colour]
        level = np.float32(np.mean([np.percentile(site, 90) for site in sites]))
        for site in sites:
            site -= level
    mend_pixels(log, hot_pixels, pitch=1)
    return log


def _refuse_uneven(log: Array, lit: Array) -> None:
    """Even light fills the sensor, or else the mirror's ring, and has no detail. A scene fails one or the other."""
    if lit.mean() < LEAST_COVER:
        try:
            mirror = fit_ring(Hdr(log, ~lit)).mirror
        except InputError:
            raise InputError(UNEVEN) from None
        radii = mirror.radii_px(log.shape)
        rings = np.linspace(mirror.inner_px + 3, mirror.outer_px - 3, 6)
        if min(lit[np.abs(radii - radius) < 1].mean() for radius in rings) < LEAST_COVER:
            raise InputError(UNEVEN)
    small, inside = shrink(_fill_nearest(log, lit), 96)[0], shrink(lit.astype(np.float32), 96)[0] > 0.99
    if rms((small - cv2.GaussianBlur(small, (0, 0), 3))[inside]) > MOST_ROUGHNESS:
        raise InputError(UNEVEN)


def _fill_nearest(values: Array, known: Array) -> Array:
    """Each unknown pixel takes the value of the nearest known one."""
    _, nearest = cv2.distanceTransformWithLabels(
        (~known).astype(np.uint8), cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL
    )
    return np.asarray(values[known].take(nearest.astype(np.intp) - 1))
