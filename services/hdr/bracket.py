"""From a camera's frames to one calibrated image. This runs in the camera's process."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from skyseam.base.arrays import Array
from skyseam.base.errors import InputError
from skyseam.drivers.protocols import Frame, SensorInfo
from skyseam.services.hdr.bayer import keep_colour
from skyseam.services.hdr.linear import Reading, Stack
from skyseam.services.hdr.sensor import SensorCalibration, correct

SITES = {"uv": "B", "green": "G"}  # of a Bayer sensor's filters, blue passes the most UV
TRUSTED_SHARE = 15 / 16  # of the reported white level, which some sensors never quite reach
USUAL_READ_NOISE_SHARE = 1 / 1024  # of the white level, until dark frames have measured it


@dataclass(frozen=True, eq=False)
class Hdr:
    log: Array  # float32 natural log of counts a second at unit gain, always finite, of the sensor's size
    clipped: Array  # True where every frame is saturated, so that `log` is only a lower bound
    noise_floor: float | None = None  # the value of `log` that equals the read noise


def fuse_bracket(
    frames: Iterable[Frame],
    info: SensorInfo,
    sensor: SensorCalibration | None = None,
    band: str = "green",
    mono: bool = False,
) -> Hdr:
    """Fuse frames as they come, in any order. `mono` is for a sensor that reports Bayer filters but has lost them."""
    sensor = sensor or SensorCalibration()
    pattern = None if mono else info.bayer
    hdr = fuse_sites(frames, info, sensor)
    assert hdr.noise_floor is not None
    correct(hdr.log, hdr.clipped, sensor, hdr.noise_floor, pitch=2 if pattern else 1)
    if pattern:
        for image in (hdr.log, hdr.clipped):
            keep_colour(image, pattern, SITES[band])
    return hdr


def fuse_sites(frames: Iterable[Frame], info: SensorInfo, sensor: SensorCalibration) -> Hdr:
    """Fuse without demosaicing. The sensor's levels are applied, but not its bad pixels or flat field."""
    stack = Stack(sensor.white_level or TRUSTED_SHARE * info.white_level, sensor.bend)
    least_gain = float("inf")
    for frame in frames:
        if frame.pixels.shape != (info.height, info.width):
            raise InputError(f"a frame of shape {frame.pixels.shape} came from a {info.width}x{info.height} sensor")
        pixels, raised_by = _equalise_black(frame.pixels, sensor.offsets)
        stack.add(Reading(pixels, frame.exposure_s * frame.gain, sensor.black_of(frame) + raised_by))
        least_gain = min(least_gain, frame.gain)
    read_noise = sensor.read_noise or USUAL_READ_NOISE_SHARE * info.white_level * least_gain
    return Hdr(stack.log_irradiance(), stack.clipped(), stack.noise_floor(read_noise))


def _equalise_black(pixels: Array, offsets: Array | None) -> tuple[Array, int]:
    """Raise every pixel's black level to the highest, and return the rise. Lowering would hide saturation."""
    if offsets is None:
        return pixels, 0
    highest = int(offsets.max())
    levelled = pixels.clip(np.uint16(0), np.uint16(65535 - 255))
    levelled += (np.int8(highest) - offsets).view(np.uint8)
    return levelled, highest
