"""The study's tables, as rows. Rates are in percent."""

from collections.abc import Iterator
from itertools import combinations
from typing import Any

import numpy as np

from skyseam.base.arrays import Array
from skyseam.services.study.bootstrap import resampled_means, significance
from skyseam.services.study.labels import SUN_STATES
from skyseam.services.study.reading import GROUND, SKY
from skyseam.services.study.run import ALL, TEST, TRAINING, Case, Study
from skyseam.services.study.sampling import Pool
from skyseam.services.study.scoring import METHODS
from skyseam.services.study.search import ANGLES_DEG, LAMBDAS
from skyseam.services.study.training import GLOBAL_METHODS, GlobalSeparator, class_rates, train_global

Row = dict[str, Any]
FEWEST_TO_RESAMPLE = 10  # with fewer images, a bootstrap's interval is far too narrow
_SPREAD = ("mean", "sd", "min", "q1", "median", "q3", "max")


def pooled(study: Study) -> Iterator[Row]:
    """The paper's Table 1: global separators on the test sample."""
    for case, trial in study.trials.items():
        yield {**case._asdict(), "images": len(trial.images), **_balanced(trial.trained, *study.classes(case, TEST))}


def by_weather(study: Study) -> Iterator[Row]:
    """The paper's Figure 12: each ground under the sky of one weather, trained and tested on that pair."""
    for case in study.trials:
        ground = study.histograms[Pool(case.window, GROUND, case.group)]
        for pool, sky in study.histograms.items():
            if pool.window == case.window and pool.label == SKY and pool.name != ALL:
                trained = train_global(ground[TRAINING], sky[TRAINING], study.scale)
                yield {**case._asdict(), "weather": pool.name, **_balanced(trained, ground[TEST], sky[TEST])}


def ground_alone(study: Study) -> Iterator[Row]:
    """The paper's section 3.2: how much of a group without sky the separators of all skylines call ground."""
    for case, trial in study.trials.items():
        if trial.rates is None:
            trained, classes = study.trials[Case(case.window, ALL)].trained, study.classes(case, TEST)
            rates = {name: 100 * class_rates(each, *classes)[GROUND] for name, each in trained.items()}
            yield {**case._asdict(), "images": len(trial.images), **rates}


def per_image(study: Study) -> Iterator[Row]:
    """The means of the paper's Figure 11."""
    for case, _, percent in scored(study):
        yield {**case._asdict(), "images": len(percent), **_by_method(percent.mean(axis=0))}


def spread(study: Study) -> Iterator[Row]:
    for case, _, percent in scored(study):
        for method, rates in zip(METHODS, percent.T, strict=True):
            figures = [rates.mean(), rates.std(), *np.percentile(rates, [0, 25, 50, 75, 100])]
            yield {**case._asdict(), "method": method, **dict(zip(_SPREAD, figures, strict=True))}


def images(study: Study) -> Iterator[Row]:
    for case, places, percent in scored(study):
        for place, rates in zip(places, percent, strict=True):
            item = study.items[place]
            known = {"file": item.name, "own_group": item.group, "hour": item.hour, "sun": item.sun}
            yield {**case._asdict(), **known, **_by_method(rates)}


def by_sun(study: Study) -> Iterator[Row]:
    """The paper's Table 3."""
    for case, places, percent in scored(study):
        states = np.array([study.items[place].sun for place in places])
        for state in SUN_STATES:
            if len(rates := percent[states == state]):
                yield {**case._asdict(), "sun": state, "images": len(rates), **_by_method(rates.mean(axis=0))}


def differences(study: Study) -> Iterator[Row]:
    """The paper's Table 2, for every pair of methods."""
    rng = np.random.default_rng([study.settings.seed, 4])
    for case, _, percent in scored(study):
        if len(percent) < FEWEST_TO_RESAMPLE:
            continue
        means, resampled = percent.mean(axis=0), resampled_means(percent, study.settings.resamples, rng).T
        for first, second in combinations(range(len(METHODS)), 2):
            low, high, stars = significance(resampled[first] - resampled[second])
            pair = {"method": METHODS[first], "against": METHODS[second], "difference": means[first] - means[second]}
            yield {**case._asdict(), **pair, "low_95": low, "high_95": high, "significance": stars}


def parameters(study: Study) -> Iterator[Row]:
    for case, trial in study.trials.items():
        for method, separator in {**trial.trained, **trial.local}.items():
            values = {name.rstrip("_"): value for name, value in vars(separator).items()}
            yield {**case._asdict(), "method": method, **values}


def grid(study: Study) -> Iterator[dict[str, Any]]:
    """Blocks of columns."""
    angles_deg, lambdas = (each.ravel() for each in np.meshgrid(ANGLES_DEG, LAMBDAS, indexing="ij"))
    for case, trial in study.trials.items():
        if trial.grids is not None:
            names = {name: [value] * len(lambdas) for name, value in case._asdict().items()}
            whole, segmented = 100 * trial.grids.reshape(2, -1)
            yield {**names, "angle_deg": angles_deg, "lambda": lambdas, "whole": whole, "segmented": segmented}


def scored(study: Study) -> Iterator[tuple[Case, list[int], Array]]:
    """Each case that has sky, its images, and their rates in percent."""
    return ((case, each.images, 100 * each.rates) for case, each in study.trials.items() if each.rates is not None)


def _balanced(trained: dict[str, GlobalSeparator], ground: Array, sky: Array) -> Row:
    return {name: 50 * sum(class_rates(separator, ground, sky)) for name, separator in trained.items()}


def _by_method(values: Array) -> Row:
    return dict(zip(METHODS, values.tolist(), strict=True))


# Each table's rows, and its columns after the window and the group.
TABLES = {
    "pooled": (pooled, ("images", *GLOBAL_METHODS)),
    "per_image": (per_image, ("images", *METHODS)),
    "sun": (by_sun, ("sun", "images", *METHODS)),
    "ground_alone": (ground_alone, ("images", *GLOBAL_METHODS)),
    "weather": (by_weather, ("weather", *GLOBAL_METHODS)),
    "significance": (differences, ("method", "against", "difference", "low_95", "high_95", "significance")),
    "spread": (spread, ("method", *_SPREAD)),
    "parameters": (parameters, ("method", "angle_deg", "threshold", "lambda", "segments")),
    "images": (images, ("file", "own_group", "hour", "sun", *METHODS)),
}
GRID_COLUMNS = ("angle_deg", "lambda", "whole", "segmented")
