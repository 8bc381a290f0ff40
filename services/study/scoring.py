"""Every method's classification rate on one image, exactly as the daemon would apply it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from skyseam.base.arrays import Array
from skyseam.services.skyline import (
    LEVELS,
    PAPER_LAMBDA,
    Default,
    LocalSeparator,
    Scale,
    blend,
    normal_approximation,
    segment_histograms,
)
from skyseam.services.study.reading import GROUND, IGNORED, SKY, Picture
from skyseam.services.study.search import UV_DEG, best_pair, cells_of, level_table
from skyseam.services.study.training import GLOBAL_METHODS

LOCAL_METHODS = ("otsu", "na", "na_best", "otsu_seg", "na_seg", "na_best_seg")
METHODS = (*GLOBAL_METHODS, *LOCAL_METHODS, "default")


@dataclass(frozen=True)
class Separators:
    """The separators of one group in one window, in the order of METHODS."""

    sky_tables: Array  # (global methods, cells)
    local: tuple[LocalSeparator, ...]


def local_separators(scale: Scale, segments: int, grids: Array) -> dict[str, LocalSeparator]:
    """Otsu, the paper's NA(90, 3) and the best of the grid: on the whole image, then in segments."""
    separators = [
        LocalSeparator(scale, angle_deg, lambda_, count)
        for count, grid in zip((1, segments), grids, strict=True)
        for angle_deg, lambda_ in ((UV_DEG, None), (UV_DEG, PAPER_LAMBDA), best_pair(grid))
    ]
    return dict(zip(LOCAL_METHODS, separators, strict=True))


def image_rates(picture: Picture, task: tuple[Scale, Sequence[Separators]]) -> Array:
    """A row of METHODS for each set of contenders. Work that they have in common is done once."""
    scale, contests = task
    view, labels = picture.view, picture.labels
    cells, labelled = cells_of(picture, scale), np.count_nonzero(labels != IGNORED)
    is_sky, is_ground = labels == SKY, labels == GROUND
    ground_count = np.count_nonzero(is_ground)

    def rate(found: Array) -> float:
        return (np.count_nonzero(found & is_sky) + ground_count - np.count_nonzero(found & is_ground)) / labelled

    @cache
    def projected(angle_deg: float) -> Array:
        return level_table(angle_deg).take(cells)

    @cache
    def histograms(angle_deg: float, segments: int) -> Array:
        return segment_histograms(projected(angle_deg), view.valid, segments)

    @cache
    def local_rate(separator: LocalSeparator) -> float:
        thresholds = normal_approximation(histograms(separator.angle_deg, separator.segments), separator.lambda_)
        first_sky = np.ceil(blend(thresholds, labels.shape[1], view.wraps)).clip(0, LEVELS).astype(np.int16)
        return rate(projected(separator.angle_deg) >= first_sky)

    # What calling a cell sky gains over calling it ground.
    gains = np.bincount(cells[is_sky], minlength=LEVELS**2) - np.bincount(cells[is_ground], minlength=LEVELS**2)
    seen = np.flatnonzero(gains != 0)
    default = rate(Default().sky(view))
    return np.array(
        [
            [*(ground_count + each.sky_tables[:, seen] @ gains[seen]) / labelled, *map(local_rate, each.local), default]
            for each in contests
        ]
    )
