"""The thresholds of Differt and Möller (2016), from histograms with any number of leading axes.

A threshold is in bins, where bin k holds the levels from k - 0.5 to k + 0.5. Sky is a level at or above it.
"""

import numpy as np

from skyseam.base.arrays import Array

LEVELS = 256
PAPER_SEGMENTS = 13
PAPER_LAMBDA = 3.0


def otsu(histograms: Array) -> Array:
    """The split with the most variance between its sides (the middle one, across a gap). NaN if there is no split."""
    counts = np.cumsum(histograms, axis=-1, dtype=float)
    sums = np.cumsum(histograms * np.arange(histograms.shape[-1], dtype=float), axis=-1)
    below, above = counts[..., :-1], counts[..., -1:] - counts[..., :-1]
    between = (sums[..., -1:] * below - sums[..., :-1] * counts[..., -1:]) ** 2 / np.maximum(below * above, 1e-300)
    between[(below == 0) | (above == 0)] = 0
    first, last = between.argmax(axis=-1), between.shape[-1] - 1 - between[..., ::-1].argmax(axis=-1)
    return np.where(between.max(axis=-1) > 0, (first + last) / 2 + 0.5, np.nan)


def sky_statistics(histograms: Array) -> tuple[Array, Array]:
    """The mean and the standard deviation of the levels above Otsu's threshold."""
    levels = np.arange(histograms.shape[-1], dtype=float)
    sky = histograms * (levels >= otsu(histograms)[..., None])
    count = sky.sum(axis=-1)
    count = np.where(count > 0, count, np.nan)
    mean = sky @ levels / count
    # A bin's own width keeps the threshold below a sky that fills a single bin.
    return mean, np.sqrt(np.maximum(sky @ levels**2 / count - mean**2, 1 / 12))


def normal_approximation(histograms: Array, lambda_: float | Array | None = PAPER_LAMBDA) -> Array:
    """NA: the sky's mean less `lambda_` deviations, or Otsu's threshold for None. An array of lambdas broadcasts."""
    if lambda_ is None:
        return otsu(histograms)
    mean, deviation = sky_statistics(histograms)
    return np.asarray(mean - lambda_ * deviation)


def segment_histograms(levels: Array, valid: Array, segments: int) -> Array:
    """One histogram of the valid uint8 levels for each of `segments` equal runs of columns."""
    columns = levels.shape[1]
    bins = levels + np.arange(columns) * segments // columns * LEVELS
    return np.bincount(bins[valid], minlength=segments * LEVELS).reshape(segments, LEVELS)


def blend(thresholds: Array, columns: int, wraps: bool) -> Array:
    """A threshold for each column, linear between the centres of those segments that have one."""
    known = np.isfinite(thresholds)
    if not known.any():
        return np.full(columns, np.inf)
    centres = (np.flatnonzero(known) + 0.5) * columns / len(thresholds)
    return np.asarray(
        np.interp(np.arange(columns) + 0.5, centres, thresholds[known], period=columns if wraps else None)
    )


def local_sky(levels: Array, valid: Array, segments: int, lambda_: float | None, wraps: bool) -> Array:
    """The paper's local separation of an image of uint8 levels."""
    thresholds = normal_approximation(segment_histograms(levels, valid, segments), lambda_)
    return np.asarray(valid & (levels >= blend(thresholds, levels.shape[1], wraps)))


def to_levels(values: Array, low: float, high: float) -> Array:
    """`low`..`high` as 0..255."""
    scaled = (values - low) * ((LEVELS - 1) / max(high - low, 1e-6))
    return np.asarray(np.clip(scaled + 0.5, 0, LEVELS - 1).astype(np.uint8))
