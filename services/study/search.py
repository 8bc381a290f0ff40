"""The grid search for NA(alpha, lambda), on histograms."""

from functools import cache

import numpy as np

from skyseam.base.arrays import Array
from skyseam.services.skyline import LEVELS, PAPER_LAMBDA, Scale, normal_approximation, projected_levels
from skyseam.services.study.reading import GROUND, IGNORED, SKY, Picture
from skyseam.services.study.training import CELL_GREEN, CELL_UV

ANGLES_DEG = np.arange(-45.0, 136.0, 5.0)
LAMBDAS = np.arange(1, 51) / 10
UV_DEG = 90.0
CLASSES = 3


@cache
def level_table(angle_deg: float) -> Array:
    """The projected level of each cell of the UV and green histogram."""
    return projected_levels(CELL_UV, CELL_GREEN, angle_deg).ravel()


def cells_of(picture: Picture, scale: Scale) -> Array:
    uv, green = scale.levels(picture.view.uv, picture.green)
    return np.asarray(uv.astype(np.int32) * LEVELS + green)


def grid_rates(picture: Picture, task: tuple[Scale, int]) -> Array:
    """An image's classification rate, [whole or segmented, angle, lambda].

    The pixels are visited once. Each segment keeps its own threshold here; blending them would need the pixels again.
    """
    scale, segments = task
    columns = picture.labels.shape[1]
    rows = np.arange(columns, dtype=np.int32) * segments // columns * CLASSES + picture.labels
    keys, counts = np.unique((rows * LEVELS**2 + cells_of(picture, scale))[picture.view.valid], return_counts=True)
    rows, cells = np.divmod(keys.astype(np.intp), LEVELS**2)
    rows, weights, size = rows * LEVELS, counts.astype(float), segments * CLASSES * LEVELS
    flat = [np.bincount(rows + level_table(angle_deg)[cells], weights, size) for angle_deg in ANGLES_DEG.tolist()]
    histograms = np.reshape(flat, (len(ANGLES_DEG), segments, CLASSES, LEVELS))
    return np.stack([_rates(histograms.sum(axis=1, keepdims=True)), _rates(histograms)])


def _rates(histograms: Array) -> Array:
    """From [angle, segment, class, level] to [angle, lambda]."""
    thresholds = normal_approximation(histograms.sum(axis=2)[:, :, None], LAMBDAS)
    known = np.isfinite(thresholds)
    usual = np.where(known, thresholds, 0).sum(axis=1) / np.maximum(known.sum(axis=1), 1)
    usual[~known.any(axis=1)] = LEVELS
    first_sky = np.ceil(np.where(known, thresholds, usual[:, None])).clip(0, LEVELS).astype(int)
    gained = np.pad((histograms[:, :, GROUND] - histograms[:, :, SKY]).cumsum(axis=-1), ((0, 0), (0, 0), (1, 0)))
    right = histograms[0, :, SKY].sum() + np.take_along_axis(gained, first_sky, axis=-1).sum(axis=1)
    return np.asarray(right / histograms[0, :, :IGNORED].sum())


def best_pair(rates: Array) -> tuple[float, float]:
    """The angle and lambda of the highest rate; of equals, those nearest to the paper's."""
    from_paper = abs(ANGLES_DEG[:, None] - UV_DEG) / 5 + abs(LAMBDAS - PAPER_LAMBDA) * 10
    row, column = np.unravel_index((rates - 1e-12 * from_paper).argmax(), rates.shape)
    return float(ANGLES_DEG[row]), float(LAMBDAS[column])
