"""Whether two methods' mean rates differ by more than the choice of images explains."""

import numpy as np

from skyseam.base.arrays import Array

STARS = {"***": 99.9, "**": 99.0, "*": 95.0}  # two-sided confidence, in percent
DRAWS_AT_ONCE = 200_000


def resampled_means(rates: Array, resamples: int, rng: np.random.Generator) -> Array:
    """From [image, method] to [resample, method]. All methods meet the same images, so differences are paired."""
    images, means = len(rates), []
    block = max(DRAWS_AT_ONCE // images, 1)
    for start in range(0, resamples, block):
        count = min(block, resamples - start)
        draws = rng.integers(images, size=(count, images)) + np.arange(count)[:, None] * images
        means.append(np.bincount(draws.ravel(), minlength=draws.size).reshape(count, images) @ rates / images)
    return np.vstack(means)


def significance(differences: Array) -> tuple[float, float, str]:
    """The 95% interval of resampled differences, and the stars of the widest interval that leaves out zero."""
    tails = (100 - np.array(list(STARS.values()))) / 2
    lows, highs = np.percentile(differences.round(12), [tails, 100 - tails])
    stars = next((name for name, low, high in zip(STARS, lows, highs, strict=True) if low > 0 or high < 0), "ns")
    return float(lows[-1]), float(highs[-1]), stars
