"""Fusion of 8-bit frames, whose camera bent the light by an unknown curve (Debevec and Malik, 1997)."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from skyseam.base.arrays import Array
from skyseam.base.errors import InputError

LEVELS = np.arange(256)
BLACKEST, WHITEST = 3, 251  # noise and compression scatter clipped pixels this far from the ends
SAMPLED_PIXELS = 20_000
ROWS_AT_ONCE = 32  # so that what is looked up stays in the cache
SMOOTHNESS = 1e4  # the weight of the curve's bending, against an average level's evidence
LEAST_WEIGHT = 1e-6  # so that a pixel that is black or white in every frame still has a value


@dataclass(frozen=True, eq=False)
class Response:
    """Both are (256, channels)."""

    log_exposure: Array  # what gives each level; 0 at level 128
    weights: Array  # how far each level is to be trusted

    def light(self) -> Array:
        """What gives each level. Those too dark to trust count as the darkest that is."""
        darkest = self.log_exposure[(self.weights > 0).argmax(axis=0), np.arange(self.weights.shape[1])]
        return np.asarray(np.exp(np.maximum(self.log_exposure, darkest)))


def sample_pixels(frame: Array) -> Array:
    """An even grid of a frame's pixels, as (pixels, channels). These are all that a fit needs of it."""
    step = max(int(np.sqrt(frame.shape[0] * frame.shape[1] / SAMPLED_PIXELS)), 1)
    grid = frame[step // 2 :: step, step // 2 :: step] if min(frame.shape[:2]) > step else frame
    return grid.reshape(grid.shape[0] * grid.shape[1], -1).copy()


def recover_response(samples: Sequence[Array], exposures_s: Sequence[float]) -> Response:
    if len(set(exposures_s)) < 2:
        raise InputError("8-bit frames need at least two different exposures, from which to recover the response")
    order = np.argsort(exposures_s)
    stack, log_exposures = np.stack([samples[index] for index in order], axis=1), np.log(exposures_s)[order]
    curves, weights = [], []
    for levels in np.moveaxis(stack, 2, 0):
        hat = _hat(_fog_level(levels, log_exposures))
        curves.append(_fit_curve(levels, log_exposures, hat))
        weights.append(hat**2)
    return Response(np.column_stack(curves), np.column_stack(weights))


def fuse_with_response(
    frames: Iterable[Array], exposures_s: Sequence[float], response: Response
) -> tuple[Array, Array]:
    """Log irradiance, and where every frame is white. Frames are taken one at a time."""
    total: Array = np.zeros(0)
    weight = clipped = total
    for frame, exposure_s in zip(frames, exposures_s, strict=True):
        if not total.size:
            total, weight = np.zeros(frame.shape, np.float32), np.zeros(frame.shape, np.float32)
            clipped = np.ones(frame.shape, bool)
        weights = response.weights + LEAST_WEIGHT**2
        # With nothing better, white is judged by the shortest frame and black by the longest.
        weights[128:] += LEAST_WEIGHT * (exposure_s == min(exposures_s))
        weights[:128] += LEAST_WEIGHT * (exposure_s == max(exposures_s))
        weighted = weights * (response.log_exposure - np.log(exposure_s))
        weighted_table, weight_table = (table[None].astype(np.float32) for table in (weighted, weights))
        for top in range(0, len(frame), ROWS_AT_ONCE):
            rows = slice(top, top + ROWS_AT_ONCE)
            total[rows] += _look_up(frame[rows], weighted_table)
            weight[rows] += _look_up(frame[rows], weight_table)
            clipped[rows] &= frame[rows] >= WHITEST
    total /= weight
    return total, clipped


def _look_up(frame: Array, table: Array) -> Array:
    return cv2.LUT(frame, table).reshape(frame.shape)


def _fog_level(levels: Array, log_exposures: Array) -> float:
    """The highest level that still means no light. In film and video it is well above 0.

    It is read from the pixels that are darker than most, and only if these fail to brighten with exposure.
    """
    longer = int(np.argmax(log_exposures > log_exposures[0]))
    dark = levels[levels[:, -1] <= np.median(levels[:, -1])].astype(float)
    shortest = dark[:, 0]
    if dark[:, longer].mean() - shortest.mean() > 1.0:
        return 0.0
    return min(float(np.percentile(shortest, 99)), 64.0)


def _hat(fog_level: float) -> Array:
    """The weight of each level: greatest in the middle of the range, and zero at its ends."""
    return np.asarray(np.minimum(LEVELS - max(fog_level, BLACKEST), WHITEST - LEVELS).clip(0) / 127)


def _fit_curve(levels: Array, log_exposures: Array, hat: Array) -> Array:
    """Least squares for the curve alone: each pixel's irradiance is a weighted mean, so it drops out of the system."""
    weights = hat[levels] ** 2
    usable = np.count_nonzero(weights, axis=1) >= 2
    levels, weights = levels[usable].astype(np.intp), weights[usable]
    if len(levels) == 0:
        raise InputError("no pixel is well exposed in two frames, so the response cannot be recovered")
    shares = weights / weights.sum(axis=1, keepdims=True)
    by_frame, weights_by_frame, shares_by_frame = (np.ascontiguousarray(each.T) for each in (levels, weights, shares))
    pairs = np.zeros((256, 256))
    for index in range(1, len(by_frame)):  # each frame with those before it, as the matrix is symmetric
        cells, products = by_frame[index] * 256 + by_frame[:index], weights_by_frame[index] * shares_by_frame[:index]
        pairs += np.bincount(cells.ravel(), products.ravel(), 256 * 256).reshape(256, 256)
    normal = np.diag(np.bincount(levels.ravel(), (weights * (1 - shares)).ravel(), 256)) - pairs - pairs.T
    from_mean = log_exposures - (shares @ log_exposures)[:, None]
    wanted = np.bincount(levels.ravel(), (weights * from_mean).ravel(), 256)
    if wanted @ LEVELS <= 1e-6:
        raise InputError("the frames do not get brighter with exposure. Check which exposure belongs to which file")

    evidence = np.trace(normal) / 256
    bending = np.diff(np.eye(256), 2, axis=0) * np.maximum(hat[1:-1, None], 0.01)
    normal += SMOOTHNESS * evidence * bending.T @ bending
    normal[128, 128] += evidence
    return np.asarray(np.maximum.accumulate(np.linalg.solve(normal, wanted)))
