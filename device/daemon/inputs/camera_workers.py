"""The work done beside each camera, so that only results cross to the daemon."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from skyseam.base.arrays import Array
from skyseam.base.errors import DeviceFault
from skyseam.base.messages import Steering
from skyseam.device.requests import BracketStep, BracketTest
from skyseam.drivers.bracket import frame_timeout_s, take_bracket
from skyseam.drivers.protocols import Camera, Clock, Frame, SensorInfo
from skyseam.services.hdr import Hdr, SensorCalibration, fuse_bracket

if TYPE_CHECKING:
    from skyseam.services.trail import Tracker, Trail, View

HISTOGRAM_BINS = 16
STALE_FRAME_S = 0.15
MOST_DROPPED_FRAMES = 100
FRAMES_PER_LOOK = 3  # or more, where the scene takes longer to answer


@dataclass(frozen=True)
class Shot:
    hdr: Hdr
    sensor: SensorInfo
    exposures_s: list[float]  # as reported
    started_s: float  # monotonic time of the first exposure
    knee_log: float  # the irradiance that just fills the sensor in the longest exposure
    raw: list[Frame]


class CameraWorker:
    def __init__(self, camera: Camera, clock: Clock) -> None:
        self.camera, self._clock = camera, clock

    def open(self) -> SensorInfo:
        self._sensor = self.camera.open()
        self._forget()
        return self._sensor

    def close(self) -> None:
        self.camera.close()

    def test(self, exposures_s: Sequence[float]) -> BracketTest:
        """A bracket, as figures for a technician."""
        white, steps = self._sensor.white_level, []
        for frame in take_bracket(self.camera, self._sensor, exposures_s, self._clock):
            level = np.clip((frame.pixels[::4, ::4] - frame.black_level) / (white - frame.black_level), 0, 1)
            shares = np.histogram(level, HISTOGRAM_BINS, (0, 1))[0] / level.size
            steps.append((frame.exposure_s, float(level.mean()), shares.tolist()))
        paired = zip(sorted(exposures_s), sorted(steps), strict=True)
        return BracketTest(self._sensor, [BracketStep(asked_s, *step) for asked_s, step in paired])

    def _forget(self) -> None:
        """Drop what belongs to the time before the camera was opened."""


class SkyWorker(CameraWorker):
    def __init__(self, camera: Camera, clock: Clock, band: str, mono: bool) -> None:
        super().__init__(camera, clock)
        self._band, self._mono = band, mono

    def _forget(self) -> None:
        self._calibration: SensorCalibration | None = None

    def use(self, calibration: SensorCalibration | None) -> None:
        self._calibration = calibration

    def shoot(self, exposures_s: Sequence[float], keep_raw: bool) -> Shot:
        raw: list[Frame] = []
        reported_s, started_s, full_rates = [], [], []

        def frames() -> Iterator[Frame]:
            for frame in take_bracket(self.camera, self._sensor, exposures_s, self._clock):
                reported_s.append(frame.exposure_s)
                started_s.append(frame.started_s)
                full_rates.append((self._sensor.white_level - frame.black_level) / (frame.exposure_s * frame.gain))
                if keep_raw:
                    raw.append(frame)
                yield frame

        hdr = fuse_bracket(frames(), self._sensor, self._calibration, self._band, self._mono)
        return Shot(hdr, self._sensor, sorted(reported_s), min(started_s), float(np.log(min(full_rates))), raw)


class TrailWorker(CameraWorker):
    def __init__(self, camera: Camera, clock: Clock, view: "View", encoder: Path | None = None) -> None:
        super().__init__(camera, clock)
        self._view, self._encoder = view, encoder

    def _forget(self) -> None:
        self._tracker: Tracker | None = None
        self.seen: tuple[Array, Trail] | None = None  # the last picture and its trail, for the live view

    def look(self) -> Steering:
        """Track the newest frame. Those that queued up behind the last one are dropped."""
        from skyseam.services.trail import LearntTracker, UncheckedTracker, develop, next_exposure_s

        if self._tracker is None and self._encoder:
            self._tracker = LearntTracker(self._encoder, self._view, FRAMES_PER_LOOK, ThreadPoolExecutor(1, "scene"))
        self._tracker = self._tracker or UncheckedTracker(self._view)
        asked_s = self._clock.monotonic_s()
        for dropped in range(MOST_DROPPED_FRAMES):
            frame = self.camera.next_frame(frame_timeout_s(STALE_FRAME_S))
            if frame.started_s + frame.exposure_s > asked_s - STALE_FRAME_S:
                self.camera.request(next_exposure_s(frame, self._sensor))
                picture = develop(frame, self._sensor)
                trail = self._tracker.update(picture)
                self.seen = picture, trail
                branches = len(trail.branches)
                return Steering(
                    trail.steering_deg, trail.confidence, branches, None, dropped, monotonic_s=frame.started_s
                )
        raise DeviceFault("the camera gives only old frames", self.camera.remedy)
