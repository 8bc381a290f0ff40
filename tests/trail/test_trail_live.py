from dataclasses import replace

import numpy as np
import pytest

from skyseam.drivers.protocols import Frame, SensorInfo
from skyseam.drivers.sim.forward import Pinhole, SimForwardCamera, true_steering_deg
from skyseam.drivers.sim.journeys import Site, route
from skyseam.drivers.sim.shapes import EYE_M
from skyseam.drivers.sim.time import SimClock
from skyseam.drivers.sim.world import World
from skyseam.services.trail.live import MAX_EXPOSURE_S, develop, next_exposure_s
from skyseam.services.trail.result import View
from skyseam.services.trail.tracker import TrailTracker

SENSOR = SensorInfo("test", "test", 128, 96, 1023, 2e-5, 1.0, "BGGR")
NOON_S = 1782036000.0


def raw(light_bgr, exposure_s=0.001, sensor=SENSOR):
    """`light_bgr` is the share of full scale that a millisecond gives, before the sensor's green cast."""
    light = np.broadcast_to(light_bgr, (sensor.height, sensor.width, 3)) * (0.6, 1.0, 0.75) * exposure_s * 1e3
    mosaic = light[..., 1].copy()
    for site, colour in enumerate(sensor.bayer or ""):
        mosaic[site // 2 :: 2, site % 2 :: 2] = light[site // 2 :: 2, site % 2 :: 2, "BGR".index(colour)]
    return Frame(np.rint(60 + 963 * mosaic.clip(0, 1)).astype(np.uint16), exposure_s, 1.0, 60.0, 0.0)


@pytest.mark.parametrize("bayer", ["BGGR", "RGGB", "GRBG", "GBRG"])
def test_grey_comes_out_grey_and_a_meadow_stays_green(bayer):
    light = np.tile((0.04, 0.12, 0.05), (96, 128, 1))
    light[:, :32], light[:16, -16:] = 0.4, (0.02, 0.02, 0.2)
    sensor = replace(SENSOR, bayer=bayer)
    image = develop(raw(light, sensor=sensor), sensor).astype(int)
    assert image.shape == (48, 64, 3)
    assert np.ptp(image[30, 5]) <= 3
    assert image[30, 40, 1] > image[30, 40, ::2].max() + 20
    assert image[3, -3, 2] > image[3, -3, :2].max() + 50


def test_a_grey_slope_gets_no_coloured_fringe():
    light = np.broadcast_to((0.1 + 0.09 * np.sin(np.arange(128) / 3))[:, None], (96, 128, 3))
    assert np.ptp(develop(raw(light), SENSOR)[:, 1:-1], axis=2).max() <= 4


def test_what_clipped_is_white_and_not_pink():
    light = np.full((96, 128, 3), 0.2)
    light[:30] = 5
    assert (develop(raw(light), SENSOR)[5] == 255).all()


@pytest.mark.parametrize(
    "sensor", [replace(SENSOR, width=1457, height=1089), replace(SENSOR, width=640, height=480, bayer=None)]
)
def test_large_and_mono_sensors_give_a_small_picture_of_the_same_shape(sensor):
    image = develop(raw(0.18, sensor=sensor), sensor)
    assert image.shape[:2] == pytest.approx((240, 320), abs=1)
    assert np.ptp(image) <= 1


def test_a_dim_frame_is_brightened():
    assert develop(raw(0.03), SENSOR).mean() == pytest.approx(develop(raw(0.18), SENSOR).mean(), abs=3)


@pytest.mark.parametrize(("light", "settled_s"), [(3.0, 6e-5), (0.02, 0.009), (0.0, MAX_EXPOSURE_S), (1e3, 2e-5)])
def test_exposure_settles_without_ringing_though_it_arrives_three_frames_late(light, settled_s):
    exposures_s = [0.002] * 3
    for _ in range(15):
        exposures_s.append(next_exposure_s(raw(light, exposures_s[-3]), SENSOR))
    assert exposures_s[-6:] == pytest.approx([settled_s] * 6, rel=0.05)


def test_exposure_is_for_the_ground_and_not_the_sky():
    light = np.full((96, 128, 3), 0.09)
    light[:40] = 4
    assert next_exposure_s(raw(light), SENSOR) == pytest.approx(0.002, rel=0.05)


@pytest.mark.parametrize("ground", ["suburban", "forest", "stones", "sand", "earth", "snow"])
def test_steering_on_the_simulated_route(ground):
    journey, pinhole, elapsed_s = route(Site(50.86, -0.08, 50), NOON_S), Pinhole(), 0.0
    clock = SimClock(NOON_S, lambda: elapsed_s)
    camera = SimForwardCamera(World(journey, ground=ground, weather="overcast"), lambda: NOON_S + elapsed_s, clock)
    sensor = camera.open()
    tracker = TrailTracker(View(pinhole.hfov_deg, pinhole.depression_deg, EYE_M, 4))
    found_deg, true_deg = [], []
    for elapsed_s in np.arange(20.0):
        frame = camera.next_frame(1)
        camera.request(next_exposure_s(frame, sensor))
        found_deg.append(tracker.update(develop(frame, sensor)).steering_deg)
        true_deg.append(true_steering_deg(journey, NOON_S + elapsed_s))
    assert np.ptp(true_deg[6:]) > 5
    assert found_deg[6:] == pytest.approx(true_deg[6:], abs=1.5)
