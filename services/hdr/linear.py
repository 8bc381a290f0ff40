"""Fusion of linear raw frames.

Each reading is clamped to the band in which it says something, between the read noise and saturation, and the frames
are summed. That sum rises steadily with irradiance, so one table turns it back. The result is the counts collected
over the time spent collecting them, which is the maximum-likelihood estimate under shot noise.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from skyseam.base.arrays import Array
from skyseam.base.errors import InputError

TILE_PIXELS = 1 << 17  # a tile of the frame, the sum and the scratch stay in the processor's cache together
FLOOR_SHARE = 1 / 256  # of the range; below it a short frame adds more read noise than signal
LONG_RATIO = 5.0  # frames within this factor of the longest have no floor, being all that a dark pixel has
LEAST_COUNTS = 0.25  # stands in for no light, whose logarithm is not finite
MAX_FRAMES = 1000


@dataclass(frozen=True)
class Reading:
    pixels: Array
    exposure_s: float  # times the gain, if that varies
    black_level: float


@dataclass(frozen=True)
class _Band:
    exposure_s: float
    black_level: float
    floor: int


def fuse(
    frames: Iterable[Array], exposures_s: Iterable[float], black_level: float = 0, white_level: float = 65535
) -> Array:
    """The natural log of irradiance in counts a second, float32 and finite, from linear uint16 frames in any order."""
    stack = Stack(white_level)
    for pixels, exposure_s in paired(frames, exposures_s):
        stack.add(Reading(pixels, exposure_s, black_level))
    return stack.log_irradiance()


def paired(frames: Iterable[Array], exposures_s: Iterable[float]) -> Iterator[tuple[Array, float]]:
    remaining = iter(exposures_s)
    for pixels in frames:
        if (exposure_s := next(remaining, None)) is None:
            raise InputError("there are more frames than exposures")
        yield pixels, float(exposure_s)
    if next(remaining, None) is not None:
        raise InputError("there are more exposures than frames")


class Stack:
    """A running sum of frames. Only the long ones are held, until it is known which are the longest."""

    def __init__(self, white_level: float, bend: float = 0.0) -> None:
        """A sensor with a `bend` reads x(1 + bend x) for light x, both as shares of its range."""
        if not 0 < white_level <= 65535:
            raise InputError(f"the white level must be within 1..65535, not {white_level:g}")
        self._white_level = int(white_level)
        self._bend = bend
        self._held: list[Reading] = []
        self._bands: list[_Band] = []
        self._shape: tuple[int, ...] = ()
        self._sum = np.zeros(0, np.uint16)
        self._scratch = np.empty(TILE_PIXELS, np.uint16)
        self._full_sum = 0
        self._longest_s = 0.0

    def add(self, reading: Reading) -> None:
        self._check(reading)
        if not self._shape:
            self._shape = reading.pixels.shape
            self._sum = np.zeros(reading.pixels.size, np.uint16)
        self._longest_s = max(self._longest_s, reading.exposure_s)
        waiting, self._held = [*self._held, reading], []
        for each in waiting:
            if each.exposure_s * LONG_RATIO > self._longest_s:
                self._held.append(each)
            else:
                self._accumulate(each, round(each.black_level + FLOOR_SHARE * self._range(each.black_level)))

    def log_irradiance(self) -> Array:
        total, table = self._total(), self._table()
        result = np.empty(total.size, np.float32)
        for tile in _tiles(total.size):
            table.take(total[tile], out=result[tile], mode="wrap")  # the default mode works on a copy
        return result.reshape(self._shape)

    def clipped(self) -> Array:
        """True where every frame is saturated."""
        return np.asarray(self._total() == self._full_sum).reshape(self._shape)

    def noise_floor(self, read_noise: float) -> float:
        """The log irradiance whose counts in the long frames equal their read noise."""
        self._total()
        long_s = self._long_exposures_s()
        return math.log(read_noise * math.sqrt(len(long_s)) / sum(long_s))

    def _check(self, reading: Reading) -> None:
        pixels = reading.pixels
        if pixels.dtype != np.uint16 or pixels.ndim < 2 or not pixels.size:
            raise InputError(f"a linear frame must be a uint16 image, not {pixels.dtype} of shape {pixels.shape}")
        if self._shape and pixels.shape != self._shape:
            raise InputError(f"the frames differ in size: {pixels.shape} after {self._shape}")
        if not 0 < reading.exposure_s < math.inf:
            raise InputError(f"an exposure must be above 0 seconds, not {reading.exposure_s:g}")
        if not 0 <= reading.black_level <= self._white_level - 16:
            raise InputError(
                f"the black level ({reading.black_level:g}) must be between 0 and well below "
                f"the white level ({self._white_level:g})"
            )
        if len(self._bands) + len(self._held) == MAX_FRAMES:
            raise InputError(f"a bracket may have at most {MAX_FRAMES} frames")

    def _range(self, black_level: float) -> float:
        return self._white_level - black_level

    def _accumulate(self, reading: Reading, floor: int) -> None:
        self._bands.append(_Band(reading.exposure_s, reading.black_level, floor))
        self._full_sum += self._white_level
        if self._full_sum > np.iinfo(self._sum.dtype).max:
            self._sum = self._sum.astype(np.uint32)
        pixels, least, most = reading.pixels.reshape(-1), np.uint16(floor), np.uint16(self._white_level)
        for tile in _tiles(pixels.size):
            total = self._sum[tile]
            total += pixels[tile].clip(least, most, out=self._scratch[: total.size])

    def _total(self) -> Array:
        while self._held:
            self._accumulate(self._held.pop(), floor=0)
        if not self._bands:
            raise InputError("the bracket has no frames")
        return self._sum

    def _long_exposures_s(self) -> list[float]:
        return [band.exposure_s for band in self._bands if band.exposure_s * LONG_RATIO > self._longest_s]

    def _table(self) -> Array:
        """Log irradiance for each possible sum, by inverting the sums that noise-free light would give."""
        steps = np.linspace(0, 1, 33 if self._bend else 2)
        knees = []
        for band in self._bands:
            first = max(band.floor, band.black_level)
            span = self._range(band.black_level)
            counts = first + steps * (self._white_level - first) - band.black_level
            knees.append(span * straightened(counts / span, self._bend) / band.exposure_s)
        rates = np.unique(knees)
        sums = sum(
            self._level(rates * band.exposure_s, band).clip(band.floor, self._white_level) for band in self._bands
        )
        table = np.interp(np.arange(self._full_sum + 1), sums, rates)
        return np.asarray(np.log(np.maximum(table, LEAST_COUNTS / sum(self._long_exposures_s()))), np.float32)

    def _level(self, light: Array, band: _Band) -> Array:
        """What the sensor reads for light that would be `light` counts on a linear one."""
        span = self._range(band.black_level)
        share = np.minimum(light / span, 2.0)  # far past saturation the parabola would come down again
        return np.asarray(band.black_level + span * share * (1 + self._bend * share))


def straightened(share: Array, bend: Array | float) -> Array:
    """The light x that reads as `share` = x(1 + bend x)."""
    return np.asarray(2 * share / (1 + np.sqrt(1 + 4 * bend * share)))


def _tiles(size: int) -> Iterator[slice]:
    return (slice(start, start + TILE_PIXELS) for start in range(0, size, TILE_PIXELS))
