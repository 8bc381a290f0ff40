"""Whether twice the exposure reads twice as much, and where the sensor really saturates."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from skyseam.base.arrays import Array
from skyseam.base.errors import InputError
from skyseam.drivers.protocols import Frame
from skyseam.services.hdr import MAX_BEND, SensorCalibration, sample_pixels, straightened
from skyseam.services.optics.planes import rms

LEVEL_BINS = 24
LEAST_PIXELS = 30  # in a bin
USABLE_SHARES = (0.02, 0.93)  # of the range
WHITE_MARGIN = 1 / 256  # of the white level, so that noise leaves no saturated pixel below it
LEAST_RANGE = 100  # counts
MOST_RESIDUAL = 0.03


@dataclass(frozen=True, eq=False)
class LinearityFit:
    white_level: float
    bend: float
    shares: Array  # of the range, in the longer frame of each comparison
    before: Array  # the log of the ratio read over the ratio of exposures,
    after: Array  # and the same with the bend taken out


def fit_linearity(frames: Iterable[Frame], sensor: SensorCalibration) -> LinearityFit:
    """From a ladder of exposures of a still scene in steady light, of which the longest saturates in places."""
    rungs = sorted(
        ((f.exposure_s * f.gain, sensor.black_of(f), sample_pixels(f.pixels)[:, 0]) for f in frames),
        key=lambda rung: rung[0],
    )
    if len(rungs) < 3:
        raise InputError("linearity needs at least three exposures")
    exposures_s, black_levels, samples = zip(*rungs, strict=True)
    white_level = _white_level(exposures_s, black_levels[-1], samples)
    shares = [(sample - black) / (white_level - black) for sample, black in zip(samples, black_levels, strict=True)]
    comparisons = [
        (*means, long_s / short_s)
        for (short_s, short), (long_s, long) in pairwise(zip(exposures_s, shares, strict=True))
        if long_s > 1.1 * short_s
        for means in _binned(short, long)
    ]
    if len(comparisons) < 4:
        raise InputError("too few pixels are well exposed in two frames. Use exposures about a factor of 2 apart")
    short, long, ratio = np.array(comparisons).T

    def errors(bend: float) -> Array:
        return np.asarray(np.log(straightened(long, bend) / straightened(short, bend) / ratio))

    bend = min(np.linspace(-MAX_BEND, MAX_BEND, 801).tolist(), key=lambda each: rms(errors(each)))
    if (residual := rms(errors(bend))) > MOST_RESIDUAL:
        raise InputError(
            f"readings stray {100 * residual:.0f}% from their exposures. "
            "The light or the scene changed, or these are not raw frames"
        )
    return LinearityFit(white_level, round(bend, 4), long, errors(0.0), errors(bend))


def _white_level(exposures_s: Sequence[float], black_level: float, samples: Sequence[Array]) -> int:
    """The longest frame's reading at pixels that a shorter frame shows to be far past saturation."""
    shorter = max(int(np.searchsorted(exposures_s, exposures_s[-1] / 1.4)) - 1, 0)
    expected = (samples[shorter] - black_level) * exposures_s[-1] / exposures_s[shorter]
    saturated = expected > 1.25 * max(np.percentile(samples[-1], 99.9) - black_level, LEAST_RANGE)
    if saturated.sum() < LEAST_PIXELS:
        raise InputError("the longest exposure does not saturate the sensor. Give it more light")
    return int(np.percentile(samples[-1][saturated], 1) * (1 - WHITE_MARGIN))


def _binned(short: Array, long: Array) -> list[tuple[float, float]]:
    """Both frames' means over pixels of like brightness. Sorting by the sum favours neither frame's noise."""
    bins = np.floor((short + long) * LEVEL_BINS / 2).astype(int)
    members = (bins == each for each in np.unique(bins))
    means = [(short[m].mean(), long[m].mean()) for m in members if m.sum() >= LEAST_PIXELS and long[m].max() < 1]
    return [pair for pair in means if USABLE_SHARES[0] < min(pair) and max(pair) < USABLE_SHARES[1]]
