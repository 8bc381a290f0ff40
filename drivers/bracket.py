"""An exposure bracket from a streaming camera, real or simulated.

A request takes effect several frames later, or never. So one request goes out with every frame, and frames are
matched to steps by the exposure that the sensor reports.
"""

from collections import deque
from collections.abc import Iterator, Sequence

import numpy as np

from skyseam.base.arrays import Array
from skyseam.base.errors import DeviceFault
from skyseam.drivers.protocols import Camera, Clock, Frame, SensorInfo

MAX_LAG_FRAMES = 12  # a Pi's is its buffer count plus three or four
MOST_USELESS_FRAMES = 3 * MAX_LAG_FRAMES  # in a row, of which none fills a step
LONGEST_LINE_S = 40e-6  # exposures are whole lines, and no Pi sensor's line is longer
RELATIVE_TOLERANCE = 0.02  # long exposures are counted in coarser units
FROZEN_REPEATS = 3
SAMPLED_ROWS = 32


def take_bracket(camera: Camera, sensor: SensorInfo, exposures_s: Sequence[float], clock: Clock) -> Iterator[Frame]:
    """One frame for each exposure, in order of arrival. After a `DeviceFault`, discard those already yielded."""
    steps_s = sorted(min(max(each, sensor.min_exposure_s), sensor.max_exposure_s) for each in exposures_s)
    missing_s = deque(steps_s)
    began_s = clock.monotonic_s()
    watch = _FreezeWatch()
    seen = fruitless = 0
    while missing_s:
        camera.request(missing_s[0])
        missing_s.rotate(-1)
        frame = camera.next_frame(frame_timeout_s(steps_s[-1]))
        seen, fruitless = seen + 1, fruitless + 1
        is_fresh = not watch.is_repeat(frame.pixels) and frame.started_s >= began_s
        step_s = min(missing_s, key=lambda each: abs(each - frame.exposure_s))
        # Steps within a line of each other give the same frames, so in the end a neighbour's frame has to do.
        rivals_s = steps_s if seen <= len(steps_s) + MAX_LAG_FRAMES else []
        if is_fresh and _fills(step_s, frame.exposure_s, rivals_s):
            missing_s.remove(step_s)
            fruitless = 0
            yield frame
        elif watch.repeats >= FROZEN_REPEATS or (fruitless >= MOST_USELESS_FRAMES and not is_fresh):
            raise DeviceFault("the camera is frozen on one frame", camera.remedy)
        elif fruitless >= MOST_USELESS_FRAMES:
            raise DeviceFault(
                f"the camera ignores exposure changes: asked for {1e3 * missing_s[-1]:.4g} ms, "
                f"it gives {1e3 * frame.exposure_s:.4g} ms",
                "Take the sensor out of external trigger mode if it is in it. " + camera.remedy,
            )


def frame_timeout_s(longest_exposure_s: float) -> float:
    """Allows for the frames that a camera discards when it starts, and for a few dropped ones."""
    return 2.0 + 3 * longest_exposure_s


def _fills(step_s: float, reported_s: float, rivals_s: Sequence[float]) -> bool:
    miss_s = abs(step_s - reported_s)
    is_nearest = all(miss_s <= abs(rival_s - reported_s) for rival_s in rivals_s)
    return is_nearest and miss_s <= LONGEST_LINE_S + RELATIVE_TOLERANCE * step_s


class _FreezeWatch:
    """A live sensor never repeats its noise. Only pixels at the ends of their range may stay the same."""

    def __init__(self) -> None:
        self.repeats = 0
        self._last: Array = np.empty(0)

    def is_repeat(self, pixels: Array) -> bool:
        rows = pixels[:: max(1, len(pixels) // SAMPLED_ROWS)].copy()
        repeated = np.array_equal(rows, self._last) and np.mean((rows > rows.min()) & (rows < rows.max())) > 0.01
        self._last = rows
        self.repeats = self.repeats + 1 if repeated else 0
        return bool(repeated)
