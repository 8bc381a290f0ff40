"""From the forward camera's raw frames to pictures that a tracker can use, and the exposure to ask for next."""

import functools

import cv2
import numpy as np

from skyseam.base.arrays import Array
from skyseam.drivers.protocols import Frame, SensorInfo
from skyseam.services.trail.grid import WORK_SIZE

TARGET_LEVEL = 0.18  # of full scale: the mean of the ground
BRIGHT_LEVEL = 0.8  # the most that its brightest twentieth may reach
MAX_EXPOSURE_S = 0.02  # longer ones smear on the move
MAX_EXPOSURE_STEP = 8.0
MAX_DIGITAL_GAIN = 16.0
MAX_COLOUR_GAIN = 3.0
GAMMA_STEPS = 4096


def develop(frame: Frame, sensor: SensorInfo) -> Array:
    """A white-balanced, gamma-encoded BGR uint8 picture, no wider than the tracker needs."""
    linear = _linear(frame, sensor)
    samples = linear[::4, ::4].reshape(-1, 3)
    unclipped = samples[samples.max(axis=1) < 0.98]
    # Shades of grey (Finlayson and Trezzi): a high power leans on pale surfaces, so a meadow stays green.
    white = np.mean((unclipped if len(unclipped) else samples).astype(float) ** 4, axis=0) ** 0.25 + 1e-6
    balance = np.clip(white[1] / white, 1 / MAX_COLOUR_GAIN, MAX_COLOUR_GAIN)
    balance /= balance.min()
    gain = float(np.clip(_wanted_change(linear), 1, MAX_DIGITAL_GAIN))
    # No gain is under 1, so what clipped in the sensor comes out white.
    steps = cv2.transform(linear, np.diag(balance * gain * (GAMMA_STEPS - 1)))
    return np.asarray(_gamma().take(steps.astype(np.int32), mode="clip"))


def next_exposure_s(frame: Frame, sensor: SensorInfo) -> float:
    """Meter the ground, from the exposure that the frame reports, so that a late frame does no harm."""
    change = np.clip(_wanted_change(_linear(frame, sensor, 64)), 1 / MAX_EXPOSURE_STEP, MAX_EXPOSURE_STEP)
    return float(max(min(frame.exposure_s * change, MAX_EXPOSURE_S, sensor.max_exposure_s), sensor.min_exposure_s))


def _wanted_change(linear: Array) -> float:
    """The factor that would expose the lower half of the picture well."""
    ground = linear[len(linear) // 2 :: 2, ::2, 1]
    mean = float(ground.mean()) + 1e-6
    if mean > 0.9:  # clipped, so the true level may be anything
        return 1 / MAX_EXPOSURE_STEP
    return min(TARGET_LEVEL / mean, BRIGHT_LEVEL / (float(np.quantile(ground, 0.95)) + 1e-6))


def _linear(frame: Frame, sensor: SensorInfo, width: int = WORK_SIZE[0]) -> Array:
    """BGR in 0..1. Each Bayer cell becomes a pixel, and a large sensor's cells are thinned before they are averaged."""
    cell = 2 if sensor.bayer else 1
    rows, columns = (length // cell for length in frame.pixels.shape)
    step = cell * max(columns // (2 * width), 1)
    width = min(width, columns)

    size = width, max(round(width * rows / columns), 1)

    def plane(site: int) -> Array:
        """One colour, resampled at the cells' centres, so that edges get no coloured fringe."""
        sites = frame.pixels[site // 2 : rows * cell : step, site % 2 : columns * cell : step]
        scale = np.divide(sites.shape[::-1], size)
        shift = (scale - 1) / 2 + ((cell - 1) / 2 - np.array([site % 2, site // 2])) / step
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(sites, np.c_[np.diag(scale), shift], size, flags=flags, borderMode=cv2.BORDER_REPLICATE)

    planes = [plane(sensor.bayer.index(colour)) for colour in "BGR"] if sensor.bayer else [plane(0)] * 3
    above_black = cv2.merge(planes).astype(np.float32) - frame.black_level
    return np.asarray(np.maximum(above_black / (sensor.white_level - frame.black_level), 0), np.float32)


@functools.cache
def _gamma() -> Array:
    return np.asarray(np.rint(255 * np.linspace(0, 1, GAMMA_STEPS) ** (1 / 2.2)), np.uint8)
