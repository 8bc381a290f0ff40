"""The study: its two hot loops beside the usual way to write them, and a whole month."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from scipy import stats

from bench.measure import Row, cpu_ms
from bench.month import build_month, run_measured
from skyseam.drivers.sim.grid import Grid
from skyseam.drivers.sim.world import World
from skyseam.services.files.images import write_image
from skyseam.services.skyline.separators import Scale, projected_levels
from skyseam.services.skyline.view import View
from skyseam.services.study.bootstrap import resampled_means, significance
from skyseam.services.study.reading import Picture
from skyseam.services.study.search import ANGLES_DEG, LAMBDAS, grid_rates

MONTH_SLOTS = 8640
AFTERNOON_S = 1_782_050_400.0


def rows() -> Iterator[Row]:
    yield _grid_search()
    yield _bootstrap()
    for slots in (MONTH_SLOTS // 10, MONTH_SLOTS):
        captures, seconds, megabytes = _whole_study(slots)
        yield Row(f"study of {slots} slots ({captures} captures in the windows), with plots", seconds, "s")
        yield Row(f"study of {slots} slots, peak memory", megabytes, "MB", goal="bounded")


def _grid_search() -> Row:
    world, grid = World(), Grid(260, 1440)
    uv, green = (np.log(world.light(band, grid, AFTERNOON_S).radiance) for band in ("uv", "green"))
    sky, scale = world.sky_mask(grid), Scale(uv.min(), uv.max(), green.min(), green.max())
    picture = Picture(View(uv, green, np.ones_like(sky), np.zeros_like(sky), True), sky.astype(np.uint8))

    def on_pixels() -> list[int]:
        right, bands = [], scale.levels(uv, green)
        for angle_deg in ANGLES_DEG:
            levels = projected_levels(*bands, angle_deg)
            mean, deviation = cv2.meanStdDev(levels, mask=cv2.threshold(levels, 0, 255, cv2.THRESH_OTSU)[1])
            thresholds = np.ceil(mean.item() - LAMBDAS * deviation.item()).clip(0, 255).astype(np.uint8)
            right += [np.count_nonzero((levels >= threshold) == sky) for threshold in thresholds]
        return right

    ours, theirs = cpu_ms(lambda: grid_rates(picture, (scale, 13))), cpu_ms(on_pixels, 3)
    name = "grid of 1,850 pairs on a 1440x260 panorama, whole and segmented"
    return Row(name, ours, "ms", "OpenCV and numpy on the pixels, whole only", theirs, "2x")


def _bootstrap() -> Row:
    rates = np.random.default_rng(0).normal(95, 2, (1000, 6))
    first, second = np.triu_indices(6, 1)
    gaps = np.ascontiguousarray((rates[:, first] - rates[:, second]).T)

    def ours() -> list[tuple[float, float, str]]:
        means = resampled_means(rates, 10_000, np.random.default_rng(0))
        return [significance(each) for each in (means[:, first] - means[:, second]).T]

    def theirs() -> object:
        return stats.bootstrap((gaps,), np.mean, n_resamples=10_000, batch=200, axis=-1, method="percentile")

    name = "bootstrap of 15 pairs of methods, 1,000 images, 10,000 resamples"
    return Row(name, cpu_ms(ours, 3), "ms", "scipy.stats.bootstrap", cpu_ms(theirs, 2), "2x")


def _whole_study(slots: int) -> tuple[int, float, float]:
    with tempfile.TemporaryDirectory() as name:
        data, mask, out = (Path(name, part) for part in ("data", "mask.png", "out"))
        build_month(data, slots)
        write_image(mask, World().sky_mask(Grid(65, 360)).astype(np.uint8) * 255)
        summary, seconds, megabytes = run_measured("study", data, "--masks", mask, "--out", out)
    return summary["images"], seconds, megabytes
