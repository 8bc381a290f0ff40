"""A streaming raw sensor with the habits of a real one, whatever it looks at."""

import math
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from skyseam.base.arrays import Array
from skyseam.base.errors import DeviceFault
from skyseam.drivers.protocols import Clock, Frame, SensorInfo
from skyseam.drivers.sim.faults import Faults

NOISE_OFFSETS = 1 << 16  # each frame's noise starts at a random one of these places in a fixed pool


@dataclass(frozen=True)
class Sensor:
    """Levels are in counts. The defaults are close to a 10-bit IMX296."""

    white_level: int = 1023
    black_level: float = 60.0
    electrons_per_count: float = 10.0
    read_noise: float = 0.8
    gain_spread: float = 0.005  # from pixel to pixel
    dark_counts_per_s: float = 2.0
    hot_share: float = 0.0005
    hot_counts_per_s: float = 3000.0  # at most; each hot pixel has from a fifth of this
    line_s: float = 14.8e-6
    min_exposure_s: float = 29.6e-6
    max_exposure_s: float = 15.0
    lag_frames: int = 3  # this many frames keep the old exposure after a request
    seed: int = 0

    def actual_exposure_s(self, asked_s: float) -> float:
        lines = math.floor(min(max(asked_s, self.min_exposure_s), self.max_exposure_s) / self.line_s + 1e-6)
        return lines * self.line_s

    def dark_rate(self, name: str, shape: tuple[int, int]) -> Array:
        """Counts a second in the dark, with the hot pixels of the camera of this name."""
        rng = np.random.default_rng([self.seed, 1, *name.encode()])
        rate = np.full(shape, self.dark_counts_per_s, np.float32)
        hot = rng.choice(rate.size, round(rate.size * self.hot_share), replace=False)
        rate.flat[hot] = self.hot_counts_per_s * rng.uniform(0.2, 1, hot.size)
        return rate


IMX296 = Sensor()


class SimSensor(ABC):
    """A `Camera` that never sleeps, and can be pickled until it is opened. Subclasses say what light it gets."""

    bayer: str | None = None

    remedy = "It is simulated: see sim.faults in the config"

    def __init__(
        self,
        name: str,
        shape: tuple[int, int],
        sensor: Sensor,
        true_utc_s: Callable[[], float],
        clock: Clock,
        faults: Faults | None,
    ) -> None:
        self.name, self.shape, self.sensor = name, shape, sensor
        self._true_utc_s, self._clock, self._faults = true_utc_s, clock, faults or Faults()
        self._stream: _Stream | None = None
        self._rng = np.random.default_rng([sensor.seed, 2, *name.encode()])

    def open(self) -> SensorInfo:
        self._fault(self._true_utc_s())
        sensor, (height, width) = self.sensor, self.shape
        self._stream = _Stream(self.name, self.shape, sensor, self._rng)
        limits = (sensor.white_level, sensor.min_exposure_s, sensor.max_exposure_s)
        return SensorInfo(f"sim-{self.name}", "simulated", width, height, *limits, self.bayer)

    def request(self, exposure_s: float) -> None:
        self._opened().asked_s = self.sensor.actual_exposure_s(exposure_s)

    def next_frame(self, timeout_s: float) -> Frame:
        stream, utc_s = self._opened(), self._true_utc_s()
        fault = self._fault(utc_s)
        if fault == "hang":
            raise DeviceFault(f"The {self.name} camera sent no frame in {timeout_s:g} s", self.remedy)
        stream.started_s = max(self._clock.monotonic_s(), stream.started_s + 1e-6)
        if fault != "stuck_exposure":
            stream.pipeline.append(stream.asked_s)
        exposure_s = stream.pipeline[0]
        if fault != "freeze" or stream.pixels is None:
            stream.expose(self._light_rate(utc_s), exposure_s)
        assert stream.pixels is not None
        return Frame(stream.pixels.copy(), exposure_s, 1.0, self.sensor.black_level, stream.started_s)

    def close(self) -> None:
        self._stream = None

    @abstractmethod
    def _light_rate(self, utc_s: float) -> Array:
        """Counts a second from light, float32. The same array is returned for as long as the light is the same."""

    def _opened(self) -> "_Stream":
        if self._stream is None:
            raise DeviceFault(f"The {self.name} camera is not open")
        return self._stream

    def _fault(self, utc_s: float) -> str | None:
        fault = self._faults.active(self.name, utc_s)
        if fault == "vanish":
            self.close()
            raise DeviceFault(f"The {self.name} camera is not connected", self.remedy)
        return fault


class _Stream:
    """The state of an open sensor."""

    def __init__(self, name: str, shape: tuple[int, int], sensor: Sensor, rng: np.random.Generator) -> None:
        self._sensor, self._rng = sensor, rng
        self.asked_s = sensor.actual_exposure_s(0.01)
        self.pipeline = deque([self.asked_s] * (sensor.lag_frames + 1), maxlen=sensor.lag_frames + 1)
        self.started_s = -math.inf
        self.pixels: Array | None = None
        fixed = np.random.default_rng([sensor.seed, 3, *name.encode()])
        self._gain = 1 + sensor.gain_spread * fixed.standard_normal(shape, np.float32)
        self._dark_rate = sensor.dark_rate(name, shape)
        self._noise = rng.standard_normal(self._gain.size + NOISE_OFFSETS, np.float32)
        self._light_rate: Array | None = None
        self._rate = self._dark_rate

    def expose(self, light_rate: Array, exposure_s: float) -> None:
        sensor = self._sensor
        if light_rate is not self._light_rate:
            self._light_rate, self._rate = light_rate, light_rate * self._gain + self._dark_rate
        spread = self._rate * (exposure_s / sensor.electrons_per_count)
        spread += sensor.read_noise**2
        np.sqrt(spread, out=spread)
        start = int(self._rng.random() * NOISE_OFFSETS)
        spread *= self._noise[start : start + spread.size].reshape(spread.shape)
        counts = cv2.addWeighted(self._rate, exposure_s, spread, 1.0, sensor.black_level)
        cv2.threshold(counts, sensor.white_level, 0, cv2.THRESH_TRUNC, dst=counts)
        self.pixels = cv2.addWeighted(counts, 1.0, counts, 0.0, 0.0, dtype=cv2.CV_16U)  # rounds, and stops at 0
