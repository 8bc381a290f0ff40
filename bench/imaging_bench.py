"""Fusion beside OpenCV's Debevec, and the whole way from two brackets to a skyline."""

import os
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from datetime import UTC, datetime
from multiprocessing import get_context
from unittest.mock import patch

import cv2
import numpy as np

from bench.measure import Row, cpu_ms, peak_mb
from skyseam.base.arrays import Array
from skyseam.drivers.bracket import take_bracket
from skyseam.drivers.protocols import Frame, SensorInfo
from skyseam.drivers.sim.camera import SimCamera
from skyseam.drivers.sim.rig import Rig
from skyseam.drivers.sim.time import SimClock
from skyseam.drivers.sim.world import World
from skyseam.services.hdr import Hdr, SensorCalibration, fuse, fuse_bracket
from skyseam.services.hdr.response import fuse_with_response, recover_response, sample_pixels
from skyseam.services.optics.automatic import self_calibrate
from skyseam.services.optics.calibration import Calibration
from skyseam.services.optics.unwrap import Unwrapper
from skyseam.services.skyline.find import find_skyline
from skyseam.services.skyline.method import make_method

RIG = Rig(1456, 1088)
LADDER_S = [2.0**k / 1000 for k in range(-3, 8)]
MERGE = "OpenCV MergeDebevec"
KEEP_MEMORY = {"MALLOC_TRIM_THRESHOLD_": str(2**30), "MALLOC_MMAP_THRESHOLD_": str(2**25)}  # see mallopt(3)
Brackets = dict[str, tuple[list[Frame], SensorInfo]]


def rows() -> Iterator[Row]:
    """Most of OpenCV's time goes on fresh pages for its temporary images, unless the allocator happens to keep them.

    That depends on what ran before. So the timings are taken in new processes: once as they start, and once with the
    allocator told to keep everything, which is OpenCV at its best.
    """
    world = World()
    (frames, info, truth), green = _bracket("uv", world), _bracket("green", world)
    brackets = {"uv": (frames, info), "green": green[:2]}
    views = _fused(brackets)
    calibration = self_calibrate(*views)
    for note, settings in (("", {}), (", no memory given back", KEEP_MEMORY)):
        with patch.dict(os.environ, settings), ProcessPoolExecutor(1, get_context("spawn")) as pool:
            for row in pool.submit(_timings, brackets, calibration).result():
                yield replace(row, name=row.name + note, goal="" if note else row.goal)

    pixels, exposures_s, levels = _unpacked(frames, info)
    narrow = _eight_bit(pixels, *levels)
    errors = [_error_stops(log, truth) for log in (fuse(pixels, exposures_s, *levels), _merge(narrow, exposures_s))]
    yield Row("fusion's error on the simulator, RMS", errors[0], "stops", MERGE, errors[1], "less")
    yield Row("fusion's memory beyond the frames", peak_mb(lambda: fuse_bracket(frames, info)), "MB")
    yield Row("find the mirror and register green, once", cpu_ms(lambda: self_calibrate(*views), 1))
    yield _unknown_response(narrow, exposures_s)
    large = [cv2.resize(each, (4056, 3040), interpolation=cv2.INTER_NEAREST) for each in pixels]
    large_ms, narrow = cpu_ms(lambda: fuse(large, exposures_s, *levels)), _eight_bit(large, *levels)
    yield Row("fuse 11 x 4056x3040", large_ms, "ms", MERGE, cpu_ms(lambda: _merge(narrow, exposures_s), 2), "25 times")


def _timings(brackets: Brackets, calibration: Calibration) -> list[Row]:
    pixels, exposures_s, levels = _unpacked(*brackets["uv"])
    narrow = _eight_bit(pixels, *levels)
    merge_ms = cpu_ms(lambda: _merge(narrow, exposures_s))
    fuse_ms = cpu_ms(lambda: fuse(pixels, exposures_s, *levels), 15)
    unwrapper, method = Unwrapper(calibration), make_method()
    hot_pixels = np.argwhere(np.random.default_rng(0).random(pixels[0].shape) < 0.0005)
    sensor = SensorCalibration(bend=0.01, hot_pixels=hot_pixels, log_flat=np.log(RIG.flat_field()))
    whole_ms = cpu_ms(lambda: find_skyline(unwrapper(*_fused(brackets, sensor)), method), 7)
    return [
        Row("fuse 11 x 1456x1088", fuse_ms, "ms", MERGE, merge_ms, "25 times"),
        Row("two calibrated brackets to a skyline", whole_ms, "ms", f"{MERGE}, one bracket", merge_ms, "2 times"),
    ]


def _fused(brackets: Brackets, sensor: SensorCalibration | None = None) -> list[Hdr]:
    return [fuse_bracket(frames, info, sensor, band) for band, (frames, info) in brackets.items()]


def _unpacked(frames: list[Frame], info: SensorInfo) -> tuple[list[Array], list[float], tuple[float, float]]:
    return [f.pixels for f in frames], [f.exposure_s for f in frames], (frames[0].black_level, info.white_level)


def _bracket(band: str, world: World) -> tuple[list[Frame], SensorInfo, Array]:
    """The frames, the sensor, and the true counts a second."""
    clock = SimClock(datetime(2026, 4, 10, 9, tzinfo=UTC).timestamp(), lambda: 0.0)
    camera = SimCamera(band, world, RIG, clock.true_utc_s, clock)
    info = camera.open()
    return list(take_bracket(camera, info, LADDER_S, clock)), info, camera.true_rate(clock.true_utc_s())


def _eight_bit(frames: list[Array], black_level: float, white_level: float) -> list[Array]:
    """What OpenCV's merge takes in every version."""
    scale = 255 / (white_level - black_level)
    return [cv2.addWeighted(each, scale, each, 0, -black_level * scale, dtype=cv2.CV_8U) for each in frames]


def _merge(frames: list[Array], exposures_s: list[float]) -> Array:
    return cv2.log(cv2.createMergeDebevec().process(frames, np.float32(exposures_s)))


def _error_stops(log: Array, truth: Array) -> float:
    """Within the ring and below the sun, with the overall scale taken out."""
    measurable = (RIG.open_share("uv") == 1) & (truth * LADDER_S[0] < 800)
    return float(np.std(np.squeeze(log)[measurable] - np.log(truth[measurable])) / np.log(2))


def _unknown_response(linear: list[Array], exposures_s: list[float]) -> Row:
    gamma = np.rint(255 * np.linspace(0, 1, 256) ** (1 / 2.2)).astype(np.uint8)
    frames = [cv2.cvtColor(cv2.LUT(each, gamma), cv2.COLOR_GRAY2BGR) for each in linear]
    seconds = np.float32(exposures_s)

    def ours() -> object:
        response = recover_response([sample_pixels(frame) for frame in frames], exposures_s)
        return fuse_with_response(frames, exposures_s, response)

    def theirs() -> object:
        return cv2.createMergeDebevec().process(frames, seconds, cv2.createCalibrateDebevec().process(frames, seconds))

    peer = "OpenCV Calibrate and MergeDebevec"
    return Row("recover a response and fuse, 8-bit colour", cpu_ms(ours, 3), "ms", peer, cpu_ms(theirs, 1), "2 times")
