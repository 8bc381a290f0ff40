"""The study from end to end. Each image is read twice, and none is kept."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from skyseam.base.arrays import Array
from skyseam.base.errors import InputError, SkyseamError, describe
from skyseam.services.batch import Workers
from skyseam.services.skyline import PAPER_SEGMENTS, LocalSeparator, Scale
from skyseam.services.study.items import Item
from skyseam.services.study.reading import GROUND, SKY, each_picture, read_labels
from skyseam.services.study.sampling import Pool, allot, sample_image, split_histograms
from skyseam.services.study.scoring import Separators, image_rates, local_separators
from skyseam.services.study.search import grid_rates
from skyseam.services.study.training import GlobalSeparator, sky_table, train_global
from skyseam.services.study.windows import Window

ALL = "all"
TRAINING, TEST = 0, 1
Progress = Callable[[Iterable[Any], str, int], Iterable[Any]]


@dataclass(frozen=True)
class Settings:
    samples: int = 100_000  # of each class, for training and as many again for the test
    resamples: int = 10_000
    segments: int = PAPER_SEGMENTS
    search_images: int = 100  # of each group, for the grid search
    seed: int = 0


class Case(NamedTuple):
    window: str
    group: str


@dataclass
class Trial:
    """What is learnt of one group in one window."""

    images: list[int]  # places in `Study.items`
    trained: dict[str, GlobalSeparator]
    # The rest is for groups that have sky.
    grids: Array | None = None  # mean rates, [whole or segmented, angle, lambda]
    local: dict[str, LocalSeparator] = field(default_factory=dict)
    rates: Array | None = None  # [image, method]


@dataclass(frozen=True)
class Study:
    settings: Settings
    items: list[Item]
    scale: Scale
    histograms: dict[Pool, Array]  # [training or test, uv, green]; sky is pooled under ALL and by weather
    trials: dict[Case, Trial]
    failed: list[str]

    def classes(self, case: Case, part: int) -> tuple[Array, Array]:
        """A group's own ground, and the sky of every group."""
        pools = Pool(case.window, GROUND, case.group), Pool(case.window, SKY, ALL)
        return self.histograms[pools[0]][part], self.histograms[pools[1]][part]


def run_study(
    items: Sequence[Item], windows: Sequence[Window], settings: Settings, workers: Workers, progress: Progress
) -> Study:
    failed: list[str] = []
    kept, counts = _count_labels(items, failed)
    with_sky = {item.group for item, count in zip(kept, counts, strict=True) if count[SKY]}
    cases = _cases(kept, windows, with_sky)
    scale, histograms, unread = _sample(kept, counts, _pools(kept, cases), settings, workers, progress)
    failed += unread.values()

    study = Study(settings, kept, scale, histograms, {}, list(dict.fromkeys(failed)))
    for case, images in cases.items():
        needed = (Pool(case.window, GROUND, case.group), Pool(case.window, GROUND, ALL), Pool(case.window, SKY, ALL))
        if all(pool in histograms for pool in needed):
            trained = train_global(*study.classes(case, TRAINING), scale)
            study.trials[case] = Trial([image for image in images if image not in unread], trained)
    if not study.trials:
        raise InputError(failed[0] if failed else "the masks must show both sky (255) and ground (0) in some window")
    trials = [trial for case, trial in study.trials.items() if case.group in {*with_sky, ALL}]
    _search(study, trials, workers, progress)
    _score(study, trials, workers, progress)
    return study


def _count_labels(items: Sequence[Item], failed: list[str]) -> tuple[list[Item], Array]:
    """The items whose masks can be read, and their pixels of ground and sky."""

    @lru_cache(maxsize=64)
    def count(mask: Path) -> Array:
        return np.bincount(read_labels(mask).ravel(), minlength=2)[:2]

    kept, counts = [], []
    for item in items:
        try:
            counts.append(count(item.mask) if item.mask else np.zeros(2, int))
            kept.append(item)
        except (SkyseamError, OSError) as error:
            failed.append(describe(error))
    if not any(item.mask for item in kept):
        raise InputError(failed[0])
    table, has_mask = np.array(counts), np.array([item.mask is not None for item in kept])
    table[~has_mask, GROUND] = np.median(table[has_mask].sum(axis=1))  # with no mask to count, take a typical size
    return kept, table


def _cases(items: Sequence[Item], windows: Sequence[Window], with_sky: set[str]) -> dict[Case, list[int]]:
    """The images of each group and of ALL, which leaves out the groups that are ground alone."""
    cases = {}
    for window in windows:
        inside = [place for place, item in enumerate(items) if window.holds(item.hour)]
        for group in sorted({item.group for item in items}, key=lambda group: (group not in with_sky, group)):
            if with_sky != {group}:
                cases[Case(window.name, group)] = [place for place in inside if items[place].group == group]
        cases[Case(window.name, ALL)] = [place for place in inside if items[place].group in with_sky]
    return {case: images for case, images in cases.items() if images}


def _pools(items: Sequence[Item], cases: dict[Case, list[int]]) -> dict[Pool, list[int]]:
    pools = defaultdict(list, {Pool(case.window, GROUND, case.group): images for case, images in cases.items()})
    for case, images in cases.items():
        for image in images if case.group == ALL else ():
            for name in {ALL, items[image].weather} - {""}:
                pools[Pool(case.window, SKY, name)].append(image)
    return dict(sorted(pools.items()))


def _sample(
    items: list[Item],
    counts: Array,
    pools: dict[Pool, list[int]],
    settings: Settings,
    workers: Workers,
    progress: Progress,
) -> tuple[Scale, dict[Pool, Array], dict[int, str]]:
    """The first reading. It also fills in each item's sun, and returns the errors of those that cannot be read."""
    shares: list[dict[Pool, int]] = [{} for _ in items]
    for pool, allotted in allot(counts, pools, 2 * settings.samples, settings.seed).items():
        for image, count in zip(pools[pool], allotted.tolist(), strict=True):
            shares[image][pool] = count

    def wanted(image: int) -> list[int]:
        return [max([0, *(n for pool, n in shares[image].items() if pool.label == label)]) for label in (GROUND, SKY)]

    tasks = [(item, ([settings.seed, 1, image], wanted(image))) for image, item in enumerate(items)]
    low, high, unread = np.full(2, np.inf), np.full(2, -np.inf), {}
    pixels: dict[Pool, list[Array]] = defaultdict(list)
    for image, seen in enumerate(progress(each_picture(sample_image, tasks, workers), "images sampled", len(tasks))):
        if isinstance(seen, SkyseamError):
            unread[image] = str(seen)
            continue
        low, high = np.minimum(low, seen.low), np.maximum(high, seen.high)
        items[image] = replace(items[image], sun=items[image].sun or seen.sun)
        for pool, count in shares[image].items():
            pixels[pool].append(seen.pixels[pool.label][:count])
    if len(unread) == len(items):
        raise InputError(unread[0])

    scale = Scale(*np.column_stack([low, high]).ravel().tolist())
    rng = np.random.default_rng([settings.seed, 2])
    drawn = ((pool, np.vstack(pixels.pop(pool))) for pool in sorted(pixels))
    return scale, {pool: split_histograms(each, scale, rng) for pool, each in drawn if len(each) > 1}, unread


def _search(study: Study, trials: Sequence[Trial], workers: Workers, progress: Progress) -> None:
    settings, rng = study.settings, np.random.default_rng([study.settings.seed, 3])
    turn = rng.permutation(len(study.items))  # one order for all trials, so that they mostly choose the same images
    chosen = [set(sorted(trial.images, key=turn.__getitem__)[: settings.search_images]) for trial in trials]
    images = sorted(set().union(*chosen))
    tasks = [(study.items[image], (study.scale, settings.segments)) for image in images]
    sums: dict[int, Any] = defaultdict(float)
    for image, grids in zip(images, _or_raise(each_picture(grid_rates, tasks, workers), tasks, progress), strict=True):
        for place in (place for place, each in enumerate(chosen) if image in each):
            sums[place] += grids
    for place, trial in enumerate(trials):
        trial.grids = sums[place] / len(chosen[place])
        trial.local = local_separators(study.scale, settings.segments, trial.grids)


def _score(study: Study, trials: Sequence[Trial], workers: Workers, progress: Progress) -> None:
    """Read the images a second time, and score every method on each."""
    entered: dict[int, list[int]] = defaultdict(list)
    for place, trial in enumerate(trials):
        for image in trial.images:
            entered[image].append(place)
    contenders = [
        Separators(np.array([sky_table(each).ravel() for each in trial.trained.values()]), tuple(trial.local.values()))
        for trial in trials
    ]
    images = sorted(entered)
    tasks = [(study.items[image], (study.scale, [contenders[place] for place in entered[image]])) for image in images]
    rows: list[list[Array]] = [[] for _ in trials]
    for image, rates in zip(images, _or_raise(each_picture(image_rates, tasks, workers), tasks, progress), strict=True):
        for place, row in zip(entered[image], rates, strict=True):
            rows[place].append(row)
    for trial, each in zip(trials, rows, strict=True):
        trial.rates = np.array(each)


def _or_raise(results: Iterator[Array | SkyseamError], tasks: Sequence[Any], progress: Progress) -> Iterator[Array]:
    """Raise on an error: these images were just read, so a failure means that one has changed."""
    for result in progress(results, "images", len(tasks)):
        if isinstance(result, SkyseamError):
            raise result
        yield result
