"""What a capped sensor shows: its black level and noise, its fixed pattern, dark current and hot pixels."""

from collections.abc import Iterable
from dataclasses import dataclass

import cv2
import numpy as np

from skyseam.base.arrays import Array
from skyseam.base.errors import InputError
from skyseam.drivers.protocols import Frame, SensorInfo
from skyseam.services.optics.planes import robust_sigma

MOST_GLOW_SHARE = 0.01  # of the white level; more than this over the whole frame is light, not dark current
HOT_SIGMAS = 6.0
LEAST_HOT_COUNTS = 3.0
ROUNDING_VARIANCE = 1 / 12
DARK_CURRENT_BLUR_PX = 8.0


@dataclass(frozen=True, eq=False)
class DarkFit:
    black_level: float
    read_noise: float
    offsets: Array | None  # these two are None where they would add more noise than they remove
    dark_rate: Array | None
    hot_pixels: Array
    before: Array  # the mean longest frame less the black level,
    after: Array  # and less everything that was measured


class _Mean:
    """The running mean of the frames that share an exposure."""

    def __init__(self, exposure_s: float) -> None:
        self.exposure_s = exposure_s
        self.count = 0
        self.image: Array = np.zeros((), np.float32)
        self.variances: list[float] = []

    def add(self, pixels: Array) -> None:
        change = pixels.astype(np.float32) - self.image
        self.count += 1
        if self.count > 1:
            tamed = change.clip(*np.percentile(change[::4], [0.01, 99.99]))  # of flickering pixels
            self.variances.append(float(tamed.var()) * (1 - 1 / self.count))
        self.image = self.image + change / np.float32(self.count)


def fit_darks(frames: Iterable[Frame], info: SensorInfo) -> DarkFit:
    """From several frames each at a short and a long exposure, in any order. Exposures between are passed over."""
    short, long, reported_black = _extremes(frames)
    if not short.variances:
        raise InputError("dark frames need at least two at the shortest exposure, to tell noise from pattern")
    _refuse_light(short.image, long.image, reported_black, info)
    read_noise = float(np.sqrt(max(float(np.mean(short.variances)), ROUNDING_VARIANCE)))

    excess = long.image - cv2.medianBlur(long.image, 5)
    hot = excess > max(HOT_SIGMAS * robust_sigma(excess), HOT_SIGMAS * read_noise, LEAST_HOT_COUNTS)
    dark_rate: Array = np.zeros_like(long.image)
    if long.exposure_s > 2 * short.exposure_s:
        rise = long.image - short.image
        rise[hot] = np.median(rise)
        dark_rate = cv2.GaussianBlur(rise, (0, 0), DARK_CURRENT_BLUR_PX) / np.float32(
            long.exposure_s - short.exposure_s
        )
    has_current = dark_rate.max() * long.exposure_s > read_noise
    dark_rate *= has_current

    bias = short.image - dark_rate * short.exposure_s
    black_level = float(bias[~hot].mean())
    # The map is noisy and rounded itself, so it helps only if the pattern is the larger.
    noise_variance = read_noise**2 / short.count
    has_pattern = bias[~hot].var() - noise_variance > noise_variance + ROUNDING_VARIANCE
    offsets = (np.rint(bias - black_level) * (has_pattern & ~hot)).clip(-127, 127).astype(np.int8)
    if has_pattern:
        black_level = float((bias - offsets)[~hot].mean())
    before = long.image - np.float32(black_level)
    after = np.where(hot, 0, before - offsets - dark_rate * long.exposure_s)
    maps = offsets if has_pattern else None, dark_rate if has_current else None
    return DarkFit(black_level, read_noise, *maps, np.argwhere(hot), before, after)


def _extremes(frames: Iterable[Frame]) -> tuple[_Mean, _Mean, float]:
    """The means at the shortest and the longest exposure, and the black level that the frames report."""
    short, long, black_level = _Mean(np.inf), _Mean(0.0), 0.0
    for frame in frames:
        exposure_s, black_level = frame.exposure_s * frame.gain, frame.black_level
        short = _Mean(exposure_s) if exposure_s < 0.9 * short.exposure_s else short
        long = _Mean(exposure_s) if exposure_s > 1.1 * long.exposure_s else long
        for mean in (short, long):
            if abs(exposure_s / mean.exposure_s - 1) <= 0.1:
                mean.add(frame.pixels)
    return short, long, black_level


def _refuse_light(short: Array, long: Array, reported_black: float, info: SensorInfo) -> None:
    black_level, most_glow = float(np.median(short)), MOST_GLOW_SHARE * info.white_level
    highest_black = reported_black + 2 * most_glow if reported_black else info.white_level / 4
    if np.percentile(cv2.medianBlur(long, 5), 95) - black_level > most_glow or black_level > highest_black:
        raise InputError("these are not dark frames: light is reaching the sensor. Cap the lens and try again")
