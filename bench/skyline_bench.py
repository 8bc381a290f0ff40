"""The skyline's speed, and its accuracy over simulated UV days beside the paper's method."""

import tempfile
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import cv2
import numpy as np

from bench.measure import Row, cpu_ms, peak_mb
from skyseam.drivers.bracket import take_bracket
from skyseam.drivers.sim.camera import SimCamera
from skyseam.drivers.sim.grid import Grid
from skyseam.drivers.sim.rig import Rig
from skyseam.drivers.sim.time import SimClock
from skyseam.drivers.sim.world import World
from skyseam.services.hdr import fuse_bracket
from skyseam.services.optics.automatic import self_calibrate
from skyseam.services.optics.unwrap import Unwrapper
from skyseam.services.skyline.find import CONFIDENT, find_skyline
from skyseam.services.skyline.job import SkylineJob
from skyseam.services.skyline.method import Default, Segmented
from skyseam.services.skyline.picture import draw_mask
from skyseam.services.skyline.projections import Projection

LADDER_S = [2.0**k / 1000 for k in range(-3, 8)]
MIDNIGHT_S = datetime(2026, 6, 1, tzinfo=UTC).timestamp()
GROUNDS = {"trees and houses": ("suburban", "forest"), "stones, sand and earth": ("stones", "sand", "earth")}
# The weather and the sun's elevation, from dawn to dusk. Up to 45 degrees, the sun is in view.
MOMENTS = [("clear", 1), ("broken", 12), ("clear", 25), ("overcast", 35), ("broken", 55), ("broken", -2)]


class Instrument:
    """Both full-size cameras, calibrated from their own first capture."""

    def __init__(self):
        self.utc_s, self.clock = MIDNIGHT_S, SimClock(MIDNIGHT_S, lambda: 0.0)
        rig = Rig(1456, 1088)
        self.cameras = [SimCamera(band, World(), rig, lambda: self.utc_s, self.clock) for band in ("uv", "green")]
        self.sensors = [camera.open() for camera in self.cameras]
        self.unwrapper = Unwrapper(self_calibrate(*self.fused(World(), 50)))

    def fused(self, world, sun_deg):
        """In the morning, or in the evening for a sun below the horizon."""
        times_s = MIDNIGHT_S + 240 * np.arange(360)
        times_s = times_s[[world.sun_deg(time_s)[1] > sun_deg for time_s in times_s]]
        self.utc_s = times_s[0 if sun_deg > 0 else -1]
        for camera, sensor in zip(self.cameras, self.sensors, strict=True):
            camera.scene = world
            yield fuse_bracket(take_bracket(camera, sensor, LADDER_S, self.clock), sensor, band=camera.name)

    def panorama(self, world, sun_deg):
        return self.unwrapper(*self.fused(world, sun_deg))


def rows() -> Iterator[Row]:
    instrument = Instrument()
    yield from _speed(instrument.panorama(World(), 30))
    yield from _accuracy(instrument)


def _speed(panorama) -> Iterator[Row]:
    height, width = panorama.uv.shape
    planes = {name: getattr(panorama, name)[::4, ::4].copy() for name in ("uv", "green", "valid", "clipped")}
    small = replace(panorama, **planes)
    picture = draw_mask(panorama.uv, np.zeros_like(panorama.valid), panorama.valid)
    marks = np.full((height, width), cv2.GC_PR_BGD, np.uint8)
    marks[: height // 2], marks[0], marks[-height // 4 :] = cv2.GC_PR_FGD, cv2.GC_FGD, cv2.GC_BGD
    grab_cut_ms = cpu_ms(lambda: cv2.grabCut(picture, marks.copy(), None, None, None, 1, cv2.GC_INIT_WITH_MASK), 2)
    ours_ms = cpu_ms(lambda: find_skyline(panorama, Default()))
    yield Row(f"Skyline of a {width}x{height} panorama", ours_ms, "ms", "one round of OpenCV's GrabCut", grab_cut_ms)
    yield Row("The same by the paper's method", cpu_ms(lambda: find_skyline(panorama, Segmented())))
    yield Row("The same, peak memory", peak_mb(lambda: find_skyline(panorama, Default())), "MB")
    yield Row(f"Skyline of a {width // 4}x{height // 4} panorama", cpu_ms(lambda: find_skyline(small, Default())))
    with tempfile.TemporaryDirectory() as folder:
        job = SkylineJob(Path(folder), Default(), Projection())
        for size in ((800, 600), (4000, 3000)):
            path = Path(folder) / "photo.jpg"
            cv2.imwrite(str(path), cv2.resize(picture[:, : width // 4], size, interpolation=cv2.INTER_CUBIC))
            yield Row(f"A {size[0]}x{size[1]} JPEG file to its mask file", cpu_ms(lambda path=path: job(path), 3))


def _accuracy(instrument) -> Iterator[Row]:
    wrong, columns = [], {}
    for kind, grounds in GROUNDS.items():
        for ground in grounds:
            world = World(seed=100 + len(wrong), ground=ground)
            grid = Grid(*instrument.unwrapper.shape)
            mask, true_deg = world.sky_mask(grid), np.minimum(world.skyline_deg(grid.columns), grid.top_deg)
            limit_deg = grid.top_deg - mask.argmin(axis=0) * grid.row_deg - true_deg
            for weather, sun_deg in MOMENTS:
                panorama = instrument.panorama(replace(world, weather=weather), sun_deg)
                ours, papers = (find_skyline(panorama, method) for method in (Default(), Segmented()))
                wrong.append([100 * np.mean((each.mask != mask)[panorama.valid]) for each in (ours, papers)])
                columns.setdefault(kind, []).append([ours.elevation_deg - true_deg, ours.confidence, limit_deg])
    ours, papers = np.mean(wrong, axis=0)
    goal = "under 0.5%, and a third of the paper's"
    yield Row(f"Wrong pixels in {len(wrong)} simulated captures", ours, "%", "the paper's method", papers, goal)
    columns["all of them"] = [each for kind in GROUNDS for each in columns[kind]]
    for kind, captures in columns.items():
        errors_deg, confidence, limit_deg = np.hstack(captures)
        is_sure = confidence >= CONFIDENT
        yield Row(f"Profile of {kind}, median error", np.nanmedian(abs(errors_deg)), "deg")
        yield Row(f"Profile of {kind}, RMS error", _rms(errors_deg), "deg", "the true mask", _rms(limit_deg), "0.15")
        name = f"The same in the {is_sure.mean():.0%} of columns that are confident"
        yield Row(name, _rms(errors_deg[is_sure]), "deg", goal="0.15")


def _rms(errors) -> float:
    return float(np.sqrt(np.nanmean(errors**2)))
