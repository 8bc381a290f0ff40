"""Fusion beside OpenCV's Debevec, and the whole way from two brackets to a skyline and its files."""

import os
import tempfile
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from datetime import UTC, datetime
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from unittest.mock import patch

import cv2
import numpy as np

from bench.measure import Row, cpu_ms, peak_mb
from bench.month import run_measured
from skyseam.base.arrays import Array
from skyseam.drivers.bracket import take_bracket
from skyseam.drivers.protocols import Frame, SensorInfo
from skyseam.drivers.sim.camera import SimCamera
from skyseam.drivers.sim.rig import Rig
from skyseam.drivers.sim.time import SimClock
from skyseam.drivers.sim.world import World
from skyseam.services.files import write_table
from skyseam.services.hdr import Hdr, SensorCalibration, fuse, fuse_bracket
from skyseam.services.hdr.response import fuse_with_response, recover_response, sample_pixels
from skyseam.services.optics.automatic import self_calibrate
from skyseam.services.optics.calibration import Calibration
from skyseam.services.optics.unwrap import Unwrapper
from skyseam.services.skyline.find import find_skyline
from skyseam.services.skyline.method import make_method
from skyseam.services.store.codec import STEPS, encode_log_image, encode_mask

RIG = Rig(1456, 1088)
LARGE = (4056, 3040)
LADDER_S = [2.0**k / 1000 for k in range(-3, 8)]
MERGE = "OpenCV MergeDebevec"
KEEP_MEMORY = {"MALLOC_TRIM_THRESHOLD_": str(2**30), "MALLOC_MMAP_THRESHOLD_": str(2**25)}  # see mallopt(3)
FASTEST_PNG = (
    *(cv2.IMWRITE_PNG_COMPRESSION, 1, cv2.IMWRITE_PNG_STRATEGY, cv2.IMWRITE_PNG_STRATEGY_HUFFMAN_ONLY),
    *(cv2.IMWRITE_PNG_FILTER, cv2.IMWRITE_PNG_FILTER_AVG),
)
Brackets = dict[str, tuple[list[Frame], SensorInfo]]


def rows() -> Iterator[Row]:
    """OpenCV's merge spends most of its time on fresh pages, unless the allocator is told to keep them.

    So the timings are taken in a new process with that setting, which is OpenCV at its best.
    """
    world = World()
    (frames, info, truth), green = _bracket("uv", world), _bracket("green", world)
    brackets = {"uv": (frames, info), "green": green[:2]}
    views = _fused(brackets)
    with patch.dict(os.environ, KEEP_MEMORY), ProcessPoolExecutor(1, get_context("spawn")) as pool:
        yield from pool.submit(_timings, brackets, self_calibrate(*views)).result()

    pixels, exposures_s, levels = _unpacked(frames, info)
    narrow = _eight_bit(pixels, *levels)
    errors = [_error_stops(log, truth) for log in (fuse(pixels, exposures_s, *levels), _merge(narrow, exposures_s))]
    yield Row("fusion's error on the simulator, RMS", errors[0], "stops", MERGE, errors[1], "less")
    yield Row("fusion's memory beyond the frames", peak_mb(lambda: fuse_bracket(frames, info)), "MB")
    yield Row("find the mirror and register green, once", cpu_ms(lambda: self_calibrate(*views), 1))
    large = [cv2.resize(each, LARGE, interpolation=cv2.INTER_NEAREST) for each in pixels]
    yield Row("fuse 11 x 4056x3040", cpu_ms(lambda: fuse(large, exposures_s, *levels)))
    yield from _photos_from_the_shell(_developed(_eight_bit(large[::2], *levels)), exposures_s[::2])


def _timings(brackets: Brackets, calibration: Calibration) -> list[Row]:
    pixels, exposures_s, levels = _unpacked(*brackets["uv"])
    narrow = _eight_bit(pixels, *levels)
    merge_ms = cpu_ms(lambda: _merge(narrow, exposures_s))
    fuse_ms = cpu_ms(lambda: fuse(pixels, exposures_s, *levels), 15)
    return [
        Row("fuse 11 x 1456x1088", fuse_ms, "ms", MERGE, merge_ms, "8 times"),
        _unknown_response(_developed(narrow), exposures_s),
        *_whole_capture(brackets, calibration),
    ]


def _whole_capture(brackets: Brackets, calibration: Calibration) -> list[Row]:
    """The peer is spared the calibration and the making of 8-bit frames."""
    unwrapper, method, (pixels, exposures_s, levels) = Unwrapper(calibration), make_method(), _unpacked(*brackets["uv"])
    hot_pixels = np.argwhere(np.random.default_rng(0).random(pixels[0].shape) < 0.0005)
    sensor = SensorCalibration(bend=0.01, hot_pixels=hot_pixels, log_flat=np.log(RIG.flat_field()))
    knee_log = float(np.log((levels[1] - levels[0]) / max(exposures_s)))
    narrow = [_eight_bit(_unpacked(*each)[0], *levels) for each in brackets.values()]
    x, y = map(unwrapper.to_panorama, np.indices(pixels[0].shape, np.float32)[::-1])

    def ours(stores: bool) -> list[bytes]:
        views = _fused(brackets, sensor)
        mask = find_skyline(unwrapper(*views), method).mask
        return [*(encode_log_image(v.log, v.clipped, knee_log) for v in views), encode_mask(mask)] if stores else []

    def theirs(stores: bool) -> list[Array]:
        logs = [_merge(frames, exposures_s) for frames in narrow]
        uv, _ = (cv2.remap(log, x, y, cv2.INTER_LINEAR) for log in logs)
        grey = cv2.normalize(uv, None, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)
        cv2.threshold(grey, 0, 255, cv2.THRESH_OTSU)[1].argmin(axis=0)
        codes = (cv2.addWeighted(log, STEPS / 2, log, 0, 4096, dtype=cv2.CV_16U) for log in logs)
        return [cv2.imencode(".png", each, FASTEST_PNG)[1] for each in codes] if stores else []

    peer = "OpenCV merges, remaps and a threshold"
    sizes_mb = [sum(map(len, job(True))) / 1e6 for job in (ours, theirs)]
    skyline_ms, whole_ms = ([cpu_ms(partial(job, stores), 7) for job in (ours, theirs)] for stores in (False, True))
    return [
        Row("two calibrated brackets to a skyline", skyline_ms[0], "ms", peer, skyline_ms[1], "2 times"),
        Row("the same, and their PNGs", whole_ms[0], "ms", f"{peer}, two PNGs", whole_ms[1], "2 times"),
        Row("those PNGs", sizes_mb[0], "MB", "OpenCV's", sizes_mb[1], "less"),
    ]


def _photos_from_the_shell(frames: list[Array], exposures_s: list[float]) -> list[Row]:
    with tempfile.TemporaryDirectory() as name:
        (folder := Path(name) / "bracket").mkdir()
        names = [f"{index}.jpg" for index in range(len(frames))]
        for file, frame in zip(names, frames, strict=True):
            cv2.imwrite(str(folder / file), frame)
        write_table(folder / "exposures.csv", {"file": names, "seconds": exposures_s})
        _, seconds, megabytes = run_measured("fuse", folder, "--out", folder.with_suffix(".hdr"))
    job = f"skyseam fuse, {len(frames)} colour JPEGs of 12 megapixels"
    return [Row(job, seconds, "s"), Row(job, megabytes, "MB", goal="under 300")]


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


def _developed(linear: list[Array]) -> list[Array]:
    gamma = np.rint(255 * np.linspace(0, 1, 256) ** (1 / 2.2)).astype(np.uint8)
    return [cv2.cvtColor(cv2.LUT(each, gamma), cv2.COLOR_GRAY2BGR) for each in linear]


def _unknown_response(frames: list[Array], exposures_s: list[float]) -> Row:
    seconds = np.float32(exposures_s)

    def ours() -> object:
        response = recover_response([sample_pixels(frame) for frame in frames], exposures_s)
        return fuse_with_response(frames, exposures_s, response)

    def theirs() -> object:
        return cv2.createMergeDebevec().process(frames, seconds, cv2.createCalibrateDebevec().process(frames, seconds))

    peer = "OpenCV Calibrate and MergeDebevec"
    return Row("recover a response and fuse, 8-bit colour", cpu_ms(ours, 3), "ms", peer, cpu_ms(theirs, 1), "2 times")
