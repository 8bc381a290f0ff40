"""The trail tracker on drawn 640x480 frames, beside the published model."""

import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from pkgutil import resolve_name
from typing import Any
from unittest.mock import patch

import cv2
import numpy as np

from bench.measure import Row, cpu_ms
from bench.trail_scenes import SNOW, TARMAC, Scene
from skyseam.base.arrays import Array
from skyseam.drivers.protocols import Frame, SensorInfo
from skyseam.services.batch import Workers
from skyseam.services.files import Video
from skyseam.services.trail.base import Tracker
from skyseam.services.trail.live import develop, next_exposure_s
from skyseam.services.trail.overlay import overlay_video
from skyseam.services.trail.paper import PaperTracker
from skyseam.services.trail.run import Settings, track_frames
from skyseam.services.trail.swarm import compiled_swarms
from skyseam.services.trail.tracker import TrailTracker

PAPER = "--method paper"
STAGES = {
    "shrinking and cues": ("tracker.work_image", "tracker.measure", "tracker.prior_evidence"),
    "camera motion": ("motion.Motion.follow",),
    "conspicuity": ("tracker.trail_looks", "guess.conspicuity", "guess._attraction"),
    "ants": ("swarm.Swarm.pheromone",),
    "neural field": ("guess.advance", "tracker.most_active"),
    "appearance": ("guess.learn", "appearance.Appearance.log_odds", "appearance.Appearance.islands"),
    "outline": ("guess.outline", "guess.row_middles", "guess.heaviest_blob"),
    "forks and confidence": ("guess.fork", "guess.log_odds_of_trail"),
}


def rows() -> Iterator[Row]:
    walk = _frames(Scene(shadows=True, bend_per_m=0.03), 30)
    ours, paper = TrailTracker(compiled=True), PaperTracker(compiled=True)
    ants = "numba" if compiled_swarms().result() else "no numba"
    for name, frames in (
        ("a trail", walk),
        ("a dark trail in snow, which takes two tries", _frames(Scene(TARMAC, SNOW), 10)),
    ):
        name = f"track a 640x480 frame with {name} ({ants})"
        yield Row(name, _frame_ms(ours, frames), "ms", PAPER, _frame_ms(paper, frames), "under 5 ms")
    yield from _shares(ours, walk)
    plain = [_frame_ms(make(compiled=False), walk[:10]) for make in (TrailTracker, PaperTracker)]
    yield Row("track a 640x480 frame, without numba", plain[0], "ms", PAPER, plain[1])
    photo = cv2.resize(walk[0], (4000, 3000))
    yield Row(
        "a 12-megapixel still", cpu_ms(lambda: ours.still(photo)), "ms", PAPER, cpu_ms(lambda: paper.still(photo))
    )

    sensor = SensorInfo("bench", "drawn", 1456, 1088, 1023, 1e-5, 1.0, "BGGR")
    raw = Frame(cv2.resize(walk[0][..., 1], (1456, 1088)).astype(np.uint16) * 3 + 60, 0.002, 1.0, 60.0, 0.0)
    yield Row(
        "develop and meter a 1456x1088 raw frame", cpu_ms(lambda: (develop(raw, sensor), next_exposure_s(raw, sensor)))
    )
    yield _video_row(walk * 10)


def _frames(scene: Scene, count: int) -> list[Array]:
    steps = (replace(scene, travelled_m=0.1 * n, heading_deg=8 * np.sin(n / 5)) for n in range(count))
    return [step.draw(640, 480)[0] for step in steps]


def _frame_ms(tracker: Tracker, frames: list[Array]) -> float:
    return cpu_ms(lambda: [tracker.update(frame) for frame in frames]) / len(frames)


def _shares(tracker: Tracker, frames: list[Array]) -> Iterator[Row]:
    spent_s: Counter[str] = Counter()

    def timed(stage: str, function: Callable[..., Any]) -> Callable[..., Any]:
        def run(*arguments: Any, **named: Any) -> Any:
            start_s = time.process_time()
            result = function(*arguments, **named)
            spent_s[stage] += time.process_time() - start_s
            return result

        return run

    with ExitStack() as stack:
        for stage, names in STAGES.items():
            for name in (f"skyseam.services.trail.{name}" for name in names):
                stack.enter_context(patch(name, timed(stage, resolve_name(name))))
        total_s = cpu_ms(lambda: [tracker.update(frame) for frame in frames * 5], repeats=1) / 1e3
    spent_s["centre line and the rest"] = total_s - spent_s.total()
    for stage, seconds in spent_s.items():
        yield Row(f"share of a frame: {stage}", 100 * seconds / total_s, "%")


def _video_row(frames: list[Array]) -> Row:
    with tempfile.TemporaryDirectory() as scratch:
        video = Path(scratch, "walk.mp4")
        with overlay_video(video, 30, frames[0]) as add:
            for frame in frames:
                add(frame)

        def frame_ms(method: str) -> float:
            settings = Settings(Path(scratch, method), method, overlay="video")
            return cpu_ms(lambda: track_frames(Video(video), settings, Workers()), repeats=1) / len(frames)

        name = "a video frame, decoded, tracked and written with its mask and overlay"
        return Row(name, frame_ms("default"), "ms", PAPER, frame_ms("paper"))
