"""What is known of one sensor beyond what it reports, and its use on a fused image."""

from dataclasses import dataclass

import numpy as np

from skyseam.base.arrays import Array
from skyseam.base.errors import InputError
from skyseam.drivers.protocols import Frame

MAX_BEND = 0.2


@dataclass(frozen=True, eq=False)
class SensorCalibration:
    """Every part is optional. Levels are in counts, and maps have the sensor's size."""

    black_level: float | None = None  # in place of the reported one
    read_noise: float | None = None
    white_level: float | None = None  # the level that every saturated pixel reaches
    bend: float = 0.0  # light x reads x(1 + bend x), both as shares of the range
    offsets: Array | None = None  # int8: how far each pixel's own black lies from the black level
    hot_pixels: Array | None = None  # rows of (row, column)
    dead_pixels: Array | None = None  # likewise
    dark_rate: Array | None = None  # counts a second at unit gain
    log_flat: Array | None = None  # the log of each pixel's relative sensitivity

    def black_of(self, frame: Frame) -> float:
        return frame.black_level if self.black_level is None else self.black_level

    def bad_pixels(self) -> Array:
        listed = [pixels for pixels in (self.hot_pixels, self.dead_pixels) if pixels is not None]
        return np.concatenate([np.zeros((0, 2), int), *listed])

    def check(self, shape: tuple[int, int]) -> None:
        """Refuse values that could not have been measured on a sensor of this shape."""
        maps = [(self.offsets, np.int8), (self.dark_rate, np.float32), (self.log_flat, np.float32)]
        if any(
            m is not None and not (m.shape == shape and m.dtype == kind and np.isfinite(m).all()) for m, kind in maps
        ):
            raise InputError("a sensor's map has the wrong size or type")
        bad = self.bad_pixels()
        if not (bad.dtype.kind == "i" and np.all((bad >= 0) & (bad < shape))):
            raise InputError("a bad pixel lies outside its sensor")
        if not (abs(self.bend) <= MAX_BEND and (self.black_level or 0) >= 0 and (self.read_noise or 1) > 0):
            raise InputError("a sensor's levels are out of range")


def correct(log: Array, clipped: Array, sensor: SensorCalibration, noise_floor: float, pitch: int) -> None:
    """Take dark current, the flat field and bad pixels out, in place. Like colours are `pitch` pixels apart."""
    if sensor.dark_rate is not None:
        np.exp(log, out=log)
        log -= sensor.dark_rate
        np.log(np.maximum(log, np.float32(np.exp(noise_floor) / 4), out=log), out=log)
    if sensor.log_flat is not None:
        log -= sensor.log_flat
    for image in (log, clipped):
        mend_pixels(image, sensor.bad_pixels(), pitch)


def mend_pixels(image: Array, pixels: Array, pitch: int) -> None:
    """Give each listed pixel the median of its eight neighbours of the same colour, in place."""
    steps = pitch * np.array([(row, column) for row in (-1, 0, 1) for column in (-1, 0, 1) if row or column])
    around = pixels[:, None] + steps
    around = np.where((around < 0) | (around >= image.shape), pixels[:, None] - steps, around)
    neighbours = np.sort(image[around[..., 0], around[..., 1]], axis=1)
    image[pixels[:, 0], pixels[:, 1]] = neighbours[:, 3] if image.dtype == bool else neighbours[:, 3:5].mean(axis=1)
