"""The rig's optics and sensors."""

import pickle
import time

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from skyseam.base.arrays import wrap_deg
from skyseam.base.errors import DeviceFault
from skyseam.drivers.sim.camera import Lens, SimCamera
from skyseam.drivers.sim.faults import Fault, Faults
from skyseam.drivers.sim.forward import SimForwardCamera, true_steering_deg
from skyseam.drivers.sim.journeys import Site, parked, route
from skyseam.drivers.sim.rig import Rig
from skyseam.drivers.sim.sensor import IMX296
from skyseam.drivers.sim.time import SimClock
from skyseam.drivers.sim.world import World

AFTERNOON = 1_441_204_000.0
SMALL = Rig(128, 96)


class Bench:
    def __init__(self, band="uv", world=None, rig=SMALL, **options):
        self.now_s = 0.0
        self.clock = SimClock(AFTERNOON, lambda: self.now_s)
        self.camera = SimCamera(band, world or World(), rig, self.clock.true_utc_s, self.clock, **options)
        self.camera.open()


def settled(camera, exposure_s):
    camera.request(exposure_s)
    return [camera.next_frame(1) for _ in range(IMX296.lag_frames + 1)][-1]


@given(st.floats(0, 360), st.booleans(), st.floats(0, 5), st.floats(0, 360))
def test_pixels_and_directions_are_inverses(north_deg, clockwise, tilt_deg, towards_deg):
    rig = Rig(64, 48, north_deg=north_deg, clockwise=clockwise, tilt_deg=tilt_deg, tilt_towards_deg=towards_deg)
    for band, to_uv in (("uv", np.eye(2, 3)), ("green", rig.green_to_uv)):
        y, x = np.nonzero(rig.open_share(band) == 1)
        landed = rig.pixel_of(*(angles[y, x] for angles in rig.directions_deg(band)))
        assert np.allclose(landed, to_uv @ [x, y, np.ones_like(x)], atol=0.01)


def test_the_mirror_is_a_hyperboloid_with_the_stated_conventions():
    rig = Rig(north_deg=90)
    (x, y), tilted = rig.centre_px, Rig(north_deg=90, tilt_deg=3, tilt_towards_deg=90)
    assert 0.71 < rig.mirror_model[1] < 1
    assert rig.pixel_of(0.0, 45.0) == pytest.approx((x + rig.outer_radius_px, y))
    assert rig.pixel_of(90.0, -20.0) == pytest.approx((x, y + rig.inner_radius_px))
    assert tilted.pixel_of(90.0, 42.0) == pytest.approx((x, y + rig.outer_radius_px))
    assert np.linalg.det(rig.green_to_uv[:, :2]) < 0


@pytest.mark.parametrize("band", ["uv", "green"])
def test_the_sun_lands_where_the_rig_and_the_heading_say(band):
    rig = Rig(north_deg=33, clockwise=False, tilt_deg=2, tilt_towards_deg=70)
    world = World(parked(heading_deg=200), ground="sand", weather="clear")
    rate = Bench(band, world, rig).camera.true_rate(AFTERNOON)
    moments = cv2.moments(np.where(rate > rate.max() / 50, rate, 0))
    seen = np.array([moments["m10"], moments["m01"], moments["m00"]]) / moments["m00"]
    azimuth_deg, elevation_deg = world.sun_deg(AFTERNOON)
    in_uv = rig.green_to_uv @ seen if band == "green" else seen[:2]
    assert in_uv == pytest.approx(rig.pixel_of(azimuth_deg - 200, elevation_deg), abs=0.2)


def test_exposures_come_late_and_in_whole_lines():
    camera = Bench().camera
    old_s = settled(camera, 0.004).exposure_s
    camera.request(0.5)
    camera.request(125e-6)
    frames = [camera.next_frame(1) for _ in range(5)]
    assert [frame.exposure_s for frame in frames] == pytest.approx([old_s] * 3 + [8 * 14.8e-6] * 2)
    assert (np.diff([frame.started_s for frame in frames]) > 0).all()


def test_frames_are_linear_with_shot_noise_until_they_saturate():
    camera = Bench(lens=Lens(diffuser=True)).camera
    rate = camera.true_rate(AFTERNOON)
    assert np.allclose(rate / rate.max(), SMALL.flat_field(), atol=1e-3)
    first, second = settled(camera, 0.01), camera.next_frame(1)
    signal = first.pixels - first.black_level
    assert first.pixels.dtype == np.uint16
    assert signal.mean() == pytest.approx(rate.mean() * first.exposure_s, rel=0.002)
    variance = np.var(first.pixels.astype(float) - second.pixels) / 2
    assert variance == pytest.approx(signal.mean() / 10 + 0.8**2, rel=0.06)
    assert (settled(camera, 1).pixels == 1023).all()


def test_a_cap_leaves_the_black_level_and_the_hot_pixels():
    camera = Bench().camera
    camera.lens = Lens(capped=True)
    pixels = settled(camera, 0.128).pixels
    hot = IMX296.dark_rate("uv", pixels.shape) > 100
    assert hot.sum() == 6 and np.array_equal(pixels > 100, hot)
    assert pixels[~hot].mean() == pytest.approx(60.26, abs=0.05)


@pytest.mark.parametrize("lens", [Lens(dew=0.8), Lens(defocus_px=2)])
def test_dew_and_defocus_soften_edges(lens):
    world = World(weather="overcast")
    sharp, soft = (Bench(world=world, lens=each).camera.true_rate(AFTERNOON) for each in (Lens(), lens))
    assert abs(np.diff(soft)).max() < abs(np.diff(sharp)).max() / 2


def test_struts_are_dark():
    rig = Rig(struts_deg=(90.0,))
    x, y = (round(float(at)) for at in rig.pixel_of(90.0, 40.0))
    plain, barred = (Bench(rig=each).camera.true_rate(AFTERNOON)[y, x] for each in (Rig(), rig))
    assert barred < plain / 10


def faulty(kind):
    bench = Bench(faults=Faults((Fault("uv", kind, AFTERNOON + 10, AFTERNOON + 20),)))
    before = settled(bench.camera, 0.001)
    bench.now_s = 10
    return bench, before


@pytest.mark.parametrize(("kind", "message"), [("hang", "no frame"), ("vanish", "not connected")])
def test_a_lost_camera_comes_back(kind, message):
    bench, before = faulty(kind)
    with pytest.raises(DeviceFault, match=message):
        bench.camera.next_frame(1)
    bench.camera.close()
    bench.now_s = 20
    bench.camera.open()
    assert settled(bench.camera, 0.001).pixels.mean() == pytest.approx(before.pixels.mean(), rel=0.05)


def test_frozen_pixels_and_a_stuck_exposure():
    bench, before = faulty("freeze")
    assert np.array_equal(settled(bench.camera, 0.1).pixels, before.pixels)
    bench, before = faulty("stuck_exposure")
    assert settled(bench.camera, 0.1).exposure_s == before.exposure_s


def test_a_closed_camera_travels_to_another_process():
    clock = SimClock(AFTERNOON, time.monotonic)
    camera = SimCamera("green", World(route(Site(), AFTERNOON)), SMALL, clock.true_utc_s, clock)
    camera = pickle.loads(pickle.dumps(camera))
    with pytest.raises(DeviceFault, match="not open"):
        camera.next_frame(1)
    assert camera.open().width == camera.next_frame(1).pixels.shape[1] == 128


@pytest.mark.parametrize("elapsed_s", [5, 50, 95])
def test_the_forward_camera_sees_the_trail_where_the_truth_has_it(elapsed_s):
    journey, clock = route(Site(), AFTERNOON - elapsed_s), SimClock(AFTERNOON, lambda: 0.0)
    camera = SimForwardCamera(World(journey, weather="overcast"), clock.true_utc_s, clock)
    assert camera.open().bayer == "BGGR"
    raw = settled(camera, 0.01).pixels - 60.0
    reddish = cv2.blur(raw[1::2, 1::2], (3, 3)) > 0.6 * cv2.blur(raw[::2, 1::2], (3, 3))
    trail = camera.true_trail_mask(AFTERNOON)
    assert (reddish == trail[::2, ::2])[50:].mean() > 0.96

    around_deg, elevation_deg = camera.pinhole.directions_deg()
    at_4_m = trail & (abs(elevation_deg + np.degrees(np.arctan(1.2 / 4))) < 0.2)
    middle_deg = (around_deg[at_4_m].min() + around_deg[at_4_m].max()) / 2
    assert abs(wrap_deg(true_steering_deg(journey, AFTERNOON) - middle_deg)) < 1.5
