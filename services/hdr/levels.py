"""The black and white levels of a linear stack, read from its own pixels when nobody has stated them."""

from collections.abc import Sequence

import numpy as np

from skyseam.base.arrays import Array

LEAST_SATURATED = 5  # sampled pixels


def estimate_white_level(samples: Sequence[Array], exposures_s: Sequence[float], brightest: int) -> int:
    """The level at which pixels stop rising with exposure. If none do, the top of the bits that are in use."""
    stack = _by_exposure(samples, exposures_s)
    seconds = np.sort(exposures_s)
    for shorter in range(len(stack) - 2, -1, -1):
        if seconds[-1] >= 1.4 * seconds[shorter]:
            stuck = np.minimum(stack[-1], stack[shorter]) > 0.9 * brightest
            if stuck.sum() >= LEAST_SATURATED and np.ptp(stack) > 0.25 * brightest:
                return int(np.percentile(stack[-1][stuck], 1))
            break
    piled_up = np.count_nonzero(stack == brightest) >= LEAST_SATURATED and np.ptp(stack) > 0.25 * brightest
    return brightest if piled_up and brightest >= 255 else max(2 ** brightest.bit_length() - 1, 255)


def estimate_black_level(samples: Sequence[Array], exposures_s: Sequence[float], white_level: float) -> float:
    """Where the dimmer pixels' lines of level against exposure meet zero seconds. 0 if there is only one exposure."""
    stack, seconds = _by_exposure(samples, exposures_s), np.sort(exposures_s)
    totals = stack.sum(axis=0)
    levels = stack[:, totals <= np.percentile(totals, 25)]
    usable = np.percentile(levels, 99, axis=1) < 0.9 * white_level
    if len(set(seconds[usable])) < 2:
        return 0.0
    means = levels[usable].mean(axis=1)
    # Pixels were picked for being dim, mostly in the long frames and noise included, so short ones count most.
    _, black_level = np.polyfit(seconds[usable], means, 1, w=seconds[0] / seconds[usable])
    return round(float(np.clip(black_level, 0, means.min())), 2)


def _by_exposure(samples: Sequence[Array], exposures_s: Sequence[float]) -> Array:
    return np.stack([samples[index].ravel() for index in np.argsort(exposures_s)])


def has_tone_curve(samples: Sequence[Array], exposures_s: Sequence[float], white_level: float) -> bool:
    """Whether contrast grows clearly slower than exposure, as it does under an editor's gamma."""
    stack, seconds, powers = _by_exposure(samples, exposures_s).astype(float), np.sort(exposures_s), []
    for shorter, longer, ratio in zip(stack, stack[1:], seconds[1:] / seconds[:-1], strict=False):
        usable = longer < 0.8 * white_level
        pair = np.stack([shorter[usable], longer[usable]])
        if ratio > 1.3 and usable.sum() > 100 and pair.std(axis=1).all() and np.corrcoef(pair)[0, 1] > 0.95:
            powers.append(np.log(pair[1].std() / pair[0].std()) / np.log(ratio))
    return bool(powers) and float(np.median(powers)) < 0.75
