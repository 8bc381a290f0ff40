"""The gaps in foliage, at a photo's full resolution.

As in forest ecology, blue tells sky from leaves. That holds only among leaves, so elsewhere the given mask stands.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from skyseam.base.arrays import Array

GAMMA = 2.2


@dataclass(frozen=True)
class GapSettings:
    samples: int = 600_000
    cell: int = 8  # samples a side
    least_contrast: float = 45.0  # between the leaves and the sky, in 8-bit levels
    least_blue: float = 0.85  # of a gap's green: sunlit leaves are bright too, but never blue
    leaf_blue: float = 0.88  # of a leaf's green, at most
    leaf_green: float = 0.85  # of its red, at least, which brick is not
    silhouette: float = 0.25  # of the sky's level: anything darker has no colour to judge by
    leafy_share: float = 0.7
    wood_leafy_share: float = 0.3
    twig_outlines: float = 0.2  # the share of samples on an outline, among twigs
    wood_share: float = 0.3  # of the view is twigs, in a wood
    canopy_gaps: int = 1000  # so many separate gaps make a canopy, whatever the given mask says,
    canopy_share: float = 0.45  # if this much of the rest is black,
    canopy_green: float = 0.97  # or has this much green to its red, as a lamplit room has not


def with_gaps(photo: Array, sky: Array, searched: Array, settings: GapSettings = GapSettings()) -> Array:
    """`photo` is 8-bit BGR. `sky` and `searched` have its size, and `sky` changes only where `searched` is True."""
    if photo.ndim == 2 or min(sky.shape) < 4 * settings.cell:
        return sky
    stride = max(round((sky.size / settings.samples) ** 0.5), 1)  # not averaged, which would grey the gaps
    if (rows := len(sky) - int(searched[::-1].any(axis=1).argmax())) < 4 * settings.cell * stride:
        rows = len(sky)
    found = sky.copy()
    found[:rows] = _refined(photo[:rows], sky[:rows], searched[:rows], stride, settings)
    return found


def _refined(photo: Array, sky: Array, searched: Array, stride: int, settings: GapSettings) -> Array:
    small, given, within = (np.ascontiguousarray(each[::stride, ::stride]) for each in (photo, sky, searched))
    if not within.any():
        return sky
    blue, green, red = (small[..., channel].astype(np.float32) for channel in range(3))
    otsu = cv2.threshold(small[..., 0][within], 0, 255, cv2.THRESH_OTSU)[0]
    bright = within & (blue > otsu) & (blue >= settings.least_blue * green)
    open_sky = cv2.erode(given.view(np.uint8), np.ones((settings.cell,) * 2, np.uint8)) > 0
    open_sky &= blue > settings.silhouette * otsu
    dark = within & ~bright & ~open_sky
    sky_level, leaf_level = (_local_mean(blue, where, settings.cell) for where in (bright | open_sky, dark))
    is_black, lacks_blue = blue < settings.silhouette * _sized(sky_level, blue), blue < settings.leaf_blue * green
    is_green = is_black | (lacks_blue & (green > settings.canopy_green * red))
    has_many_gaps = cv2.connectedComponents(bright.view(np.uint8))[0] > settings.canopy_gaps
    is_canopy = has_many_gaps and np.sum(is_green & dark) > settings.canopy_share * dark.sum()
    if not (is_canopy or open_sky.any()):
        return sky

    is_leaf = is_black | (lacks_blue & (green > settings.leaf_green * red))
    outlines = cv2.morphologyEx(bright.view(np.uint8), cv2.MORPH_GRADIENT, np.ones((2, 2), np.uint8))
    is_fine = cv2.blur(outlines.astype(np.float32), (3 * settings.cell,) * 2) > settings.twig_outlines
    is_wood = is_canopy or is_fine[within].mean() > settings.wood_share  # bare twigs have no leaf's colour
    is_thin = cv2.morphologyEx(dark.view(np.uint8), cv2.MORPH_TOPHAT, np.ones((settings.cell,) * 2, np.uint8)) > 0
    leaf_share = _local_mean(is_leaf | ((is_fine | is_thin) & is_wood), dark, settings.cell)
    is_leafy = leaf_share > (settings.wood_leafy_share if is_wood else settings.leafy_share)
    is_leafy &= sky_level - leaf_level > settings.least_contrast
    # A pixel that is half sky has half of its light.
    threshold = ((leaf_level**GAMMA + sky_level**GAMMA) / 2) ** (1 / GAMMA)

    full_blue, full_green = (cv2.extractChannel(photo, channel) for channel in (0, 1))
    full_threshold = _sized(threshold.astype(np.uint8), sky)
    is_blue = (cv2.convertScaleAbs(full_blue, alpha=settings.least_blue) > full_green) & (
        full_blue > full_threshold // 2
    )
    gaps = (full_blue > full_threshold) | (sky & is_blue)  # blue sky is far darker than a cloud beside it
    gaps &= sky | (full_blue >= cv2.convertScaleAbs(full_green, alpha=settings.least_blue))
    among_leaves = (_sized(is_leafy.astype(np.uint8) * np.uint8(255), sky) > 127) & searched
    np.copyto(gaps, sky, where=~among_leaves)
    return np.asarray(gaps)


def _sized(plane: Array, like: Array) -> Array:
    return cv2.resize(plane, like.shape[::-1], interpolation=cv2.INTER_LINEAR)


def _local_mean(values: Array, where: Array, cell: int) -> Array:
    """For each cell, of the nearest values that count. The reach widens until there are some."""
    size = values.shape[1] // cell, values.shape[0] // cell
    weight = where.astype(np.float32)
    sums = cv2.resize(cv2.merge([values * weight, weight]), size, interpolation=cv2.INTER_AREA)
    wide = sum(
        0.05**step * cv2.blur(cv2.blur(sums, (side, side)), (side, side)) for step, side in enumerate((3, 9, 41))
    )
    wide = wide + 1e-5 * sums.mean(axis=(0, 1))
    return np.asarray(wide[..., 0] / np.maximum(wide[..., 1], 1e-20))
