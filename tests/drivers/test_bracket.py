from collections import deque

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from skyseam.base.errors import DeviceFault
from skyseam.drivers.bracket import take_bracket
from skyseam.drivers.protocols import Frame, SensorInfo
from skyseam.drivers.sim.time import SimClock

LADDER_S = [0.000125 * 2**step for step in range(11)]
LINE_S = 18.904e-6
SENSOR = SensorInfo("test", "imx219", 32, 32, 1023, 4 * LINE_S, 1.0)
STILL_CLOCK = SimClock(0.0, lambda: 100.0)


class LaggingCamera:
    remedy = "Check it"

    def __init__(self, lag=7, loses=lambda count: False, stale=0, pixels=None, first_s=0.02):
        self.pipeline = deque([first_s] * (lag + 1))
        self.loses, self.stale, self.pixels, self.frames = loses, stale, pixels, 0
        self.noise = np.random.default_rng(0)

    def request(self, exposure_s):
        if not self.loses(self.frames):
            self.pipeline[-1] = exposure_s

    def next_frame(self, timeout_s):
        self.frames += 1
        self.pipeline.append(self.pipeline[-1])
        exposure_s = (self.pipeline.popleft() + 1e-12) // LINE_S * LINE_S
        pixels = self.noise.integers(60, 70, (32, 32), np.uint16) if self.pixels is None else self.pixels
        return Frame(pixels, exposure_s, 1.0, 64.0, 99.0 if self.frames <= self.stale else 100.0)


def exposures(camera, asked_s=LADDER_S):
    return sorted(frame.exposure_s for frame in take_bracket(camera, SENSOR, asked_s, STILL_CLOCK))


@pytest.mark.parametrize("lag", [0, 3, 7, 12])
def test_the_lag_is_paid_once(lag):
    camera = LaggingCamera(lag)
    assert exposures(camera) == pytest.approx(LADDER_S, abs=LINE_S)
    assert camera.frames == 11 + lag


@pytest.mark.parametrize("period", [2, 3, 11])
def test_lost_requests_are_made_again(period):
    assert exposures(LaggingCamera(loses=lambda count: count % period == 0)) == pytest.approx(LADDER_S, abs=LINE_S)


def test_frames_from_before_the_bracket_are_dropped():
    frames = take_bracket(LaggingCamera(stale=3, first_s=0.001), SENSOR, LADDER_S, STILL_CLOCK)
    assert [frame.started_s for frame in frames] == [100.0] * 11


def test_steps_beyond_the_sensor_are_clamped():
    assert exposures(LaggingCamera(), [1e-6, 2e-6, 0.01, 5]) == pytest.approx([75.6e-6, 75.6e-6, 0.01, 1], abs=LINE_S)


def test_a_repeat_of_one_step_does_not_stand_in_for_the_next():
    got = exposures(LaggingCamera(first_s=4 * LINE_S), [4 * LINE_S, 6 * LINE_S])
    assert got == pytest.approx([4 * LINE_S, 6 * LINE_S])


@given(st.lists(st.floats(80e-6, 0.5), max_size=20), st.integers(0, 12))
def test_any_ladder_gets_one_close_frame_a_step(asked_s, lag):
    assert exposures(LaggingCamera(lag), asked_s) == pytest.approx(sorted(asked_s), rel=0.05, abs=80e-6)


def flat_scenes():
    dark, saturated = np.full((32, 32), 64, np.uint16), np.full((32, 32), 1023, np.uint16)
    return [
        dark,
        saturated,
        np.where(np.eye(32) * np.arange(32) > 28, 900, dark),
        np.tril(saturated) + np.triu(dark, 1),
    ]


@pytest.mark.parametrize("pixels", flat_scenes())
def test_a_dark_or_saturated_scene_is_not_frozen(pixels):
    assert len(exposures(LaggingCamera(pixels=pixels))) == 11


@pytest.mark.parametrize(
    ("camera", "message"),
    [
        (LaggingCamera(pixels=np.random.default_rng(0).integers(62, 67, (32, 32))), "frozen"),
        (LaggingCamera(stale=10**6), "frozen"),
        (LaggingCamera(loses=lambda count: True), "ignores exposure changes.*gives 19.98 ms"),
    ],
)
def test_faults_are_named_after_a_bounded_number_of_frames(camera, message):
    with pytest.raises(DeviceFault, match=message):
        exposures(camera)
    assert camera.frames <= 36
