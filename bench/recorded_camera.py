"""A camera that hands out frames from files, so that a measurement of the daemon holds nothing of the simulator."""

import time
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from skyseam.drivers.protocols import Frame, SensorInfo


@dataclass
class RecordedCamera:
    info: SensorInfo
    frames: list[tuple[Frame, Path]]  # each without its pixels, which are in the file
    asked_s: float = 0.0
    remedy: str = ""

    def open(self) -> SensorInfo:
        return self.info

    def request(self, exposure_s: float) -> None:
        self.asked_s = exposure_s

    def next_frame(self, timeout_s: float) -> Frame:
        frame, path = min(self.frames, key=lambda each: abs(each[0].exposure_s - self.asked_s))
        return replace(frame, pixels=np.load(path), started_s=time.monotonic())

    def close(self) -> None:
        pass
