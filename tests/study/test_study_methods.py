"""The statistics, against cases whose answer is known."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from skyseam.services.skyline.method import Default
from skyseam.services.skyline.separators import LinearSeparator, LocalSeparator, Scale, project, separate
from skyseam.services.skyline.view import View
from skyseam.services.study.bootstrap import resampled_means, significance
from skyseam.services.study.reading import GROUND, IGNORED, SKY, Picture
from skyseam.services.study.sampling import Pool, allot, sample_image, split_histograms
from skyseam.services.study.scoring import Separators, image_rates
from skyseam.services.study.search import ANGLES_DEG, LAMBDAS, best_pair, grid_rates
from skyseam.services.study.training import best_threshold, class_rates, sky_table, train_global
from skyseam.services.study.windows import parse_window

SCALE = Scale(0, 255, 0, 255)


def histograms(pixels):
    return split_histograms(pixels, SCALE, np.random.default_rng(1))


def picture(seed=0, wraps=True):
    """Sky above ground, both brighter to one side, with a strut and some ignored rows."""
    rng, labels = np.random.default_rng(seed), np.repeat([SKY, IGNORED, GROUND], [14, 2, 16])[:, None].repeat(78, 1)
    uv, green = (
        (np.where(labels == SKY, sky, 90) + np.arange(78) / 2 + rng.normal(0, 14, labels.shape)).astype(np.float32)
        for sky in (150, 110)
    )
    valid = np.ones(labels.shape, bool)
    valid[:, 30:38] = False
    return Picture(View(uv, green, valid, ~valid & False, wraps), np.where(valid, labels, IGNORED).astype(np.uint8))


def rate_of(found, labels):
    return (found == (labels == SKY))[labels != IGNORED].mean()


def test_gaussian_classes_give_the_rates_of_theory():
    rng, covariance = np.random.default_rng(0), np.array([[100.0, 80], [80, 144]])
    apart = np.array([20.0, 6])
    ground, sky = (
        histograms(rng.multivariate_normal(120 + shift, covariance, 200_000)) for shift in (0 * apart, apart)
    )
    trained = train_global(ground[0], sky[0], SCALE)
    fisher = np.linalg.solve(covariance, apart)
    assert trained["fisher"].angle_deg == pytest.approx(math.degrees(math.atan2(*fisher)), abs=1)
    assert trained["uv"].threshold == pytest.approx(130, abs=1)
    for name, along in {"uv": [1, 0], "green": [0, 1], "contrast": [1, -1], "fisher": fisher, "mask": fisher}.items():
        best = stats.norm.cdf(np.dot(along, apart) / np.sqrt(along @ covariance @ along) / 2)
        assert np.mean(class_rates(trained[name], ground[1], sky[1])) == pytest.approx(best, abs=0.004), name


def test_only_the_mask_separates_a_ring_from_its_middle():
    rng = np.random.default_rng(0)
    around = rng.uniform(0, 2 * np.pi, 20_000)
    ground, sky = (
        histograms(rng.normal(128, 5, (20_000, 2))),
        histograms(128 + 40 * np.c_[np.sin(around), np.cos(around)]),
    )
    rates = {n: np.mean(class_rates(s, ground[1], sky[1])) for n, s in train_global(ground[0], sky[0], SCALE).items()}
    assert rates.pop("mask") > 0.999 and max(rates.values()) < 0.72


@given(st.integers(0, 1000), st.floats(-180, 180))
def test_no_threshold_beats_the_best(seed, angle_deg):
    rng = np.random.default_rng(seed)
    ground, sky = (histograms(rng.integers(low, low + 12, (40, 2)))[0] for low in (100, 104))
    best = sum(class_rates(LinearSeparator(SCALE, angle_deg, best_threshold(ground, sky, angle_deg)), ground, sky))
    seen = np.nonzero(ground + sky)
    along = project(*seen, angle_deg).round(6)
    rivals = [ground[seen][along < at].sum() + sky[seen][along >= at].sum() for at in along]
    assert best >= max(rivals) - 1e-9


def test_the_grid_is_the_papers_and_agrees_with_thresholding_the_pixels():
    assert (len(ANGLES_DEG), ANGLES_DEG[0], ANGLES_DEG[-1]) == (37, -45, 135)
    assert (len(LAMBDAS), LAMBDAS[0], LAMBDAS[-1]) == (50, 0.1, 5)
    each = picture()
    view, (whole, segmented) = each.view, grid_rates(each, (SCALE, 2))
    for row, column in [(0, 0), (9, 20), (27, 29), (31, 9), (36, 49)]:
        separator = LocalSeparator(SCALE, ANGLES_DEG[row], LAMBDAS[column])
        assert whole[row, column] == pytest.approx(rate_of(separate(view, separator), each.labels))
        halves = [View(*(a[:, h] for a in (view.uv, view.green, view.valid, view.clipped))) for h in np.s_[:39, 39:]]
        found = np.hstack([separate(half, separator) for half in halves])
        assert segmented[row, column] == pytest.approx(rate_of(found, each.labels))
    assert 75 <= best_pair(whole)[0] <= 120
    assert best_pair(np.ones_like(whole)) == (90, 3)


@pytest.mark.parametrize("wraps", [False, True])
def test_the_rates_are_those_of_the_saved_separators(wraps):
    each, linear = picture(1, wraps), LinearSeparator(SCALE, 100, 115)
    local = (LocalSeparator(SCALE, 90, None), LocalSeparator(SCALE, 105, 1.7, 13), LocalSeparator(SCALE, 90, 3, 13))
    (rates,) = image_rates(each, (SCALE, [Separators(sky_table(linear).reshape(1, -1), local)]))
    masks = [*(separate(each.view, separator) for separator in (linear, *local)), Default().sky(each.view)]
    assert rates == pytest.approx([rate_of(mask, each.labels) for mask in masks])


@pytest.mark.parametrize("unit", [10**4, 10**9])
def test_images_give_samples_in_proportion_to_their_pixels(unit):
    pool = Pool("0-24", SKY, "all")
    counts = np.array([[5, 1], [5, 0], [5, 3], [5, 9]]) * unit
    drawn = allot(counts, {pool: [0, 1, 2]}, 10_000, seed=0)[pool]
    assert drawn.sum() == 10_000 and drawn == pytest.approx([2500, 0, 7500], rel=0.05)


def test_training_and_test_share_no_pixel_and_leave_out_the_ignored():
    labels = np.repeat([SKY, IGNORED], 128)[:, None].repeat(256, 1).astype(np.uint8)
    uv, green = np.indices(labels.shape, np.float32)
    seen = sample_image(Picture(View(uv, green, uv >= 0, uv < 0), labels), ([0], [50, 20_000]))
    training, test = histograms(seen.pixels[SKY])
    assert len(seen.pixels[GROUND]) == 0 and (seen.low.tolist(), seen.high.tolist()) == ([0, 0], [127, 255])
    assert np.count_nonzero(training) == np.count_nonzero(test) == 10_000
    assert not (training * test).any() and not training[128:].any()


@pytest.mark.parametrize(("errors", "stars"), [(0, "ns"), (1.7, "ns"), (2.2, "*"), (-2.9, "**"), (4, "***")])
def test_the_bootstrap_is_paired_and_agrees_with_the_normal_law(errors, stars):
    rng = np.random.default_rng(0)
    shared, gap = rng.normal(80, 10, 400), stats.zscore(rng.normal(size=400)) + errors / 20
    means = resampled_means(np.c_[shared + gap, shared], 10_000, rng)
    low, high, found = significance(means[:, 0] - means[:, 1])
    assert len(means) == 10_000 and found == stars
    assert (low, high) == pytest.approx(((errors - 1.96) / 20, (errors + 1.96) / 20), abs=0.005)


def test_equal_methods_do_not_differ():
    means = resampled_means(np.random.default_rng(0).random((30, 1)).repeat(2, 1), 2000, np.random.default_rng(0))
    assert significance(means[:, 0] - means[:, 1]) == (0, 0, "ns")


def test_windows():
    hours = (0, 7.4, 7.5, 8, 18.99, 19, 23)
    held = {text: [h for h in hours if parse_window(text).holds(h)] for text in ("08:00-19", "7:30-8", "19-7")}
    assert held == {"08:00-19": [8, 18.99], "7:30-8": [7.5], "19-7": [0, 19, 23]}
    assert parse_window("7:30-20").name == "7h30-20" and parse_window("0-24").holds(None)
    for text in ("8", "8-8", "8-25", "8:60-9", "noon"):
        with pytest.raises(ValueError, match="such as 8-19"):
            parse_window(text)
