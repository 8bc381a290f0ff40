from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from sim_captures import Eye, true_mirror, true_registration
from sky_scenes import STRIP, hills_deg, landscape, panorama_of

from skyseam.drivers.sim.camera import Lens
from skyseam.drivers.sim.grid import Grid
from skyseam.drivers.sim.rig import Rig
from skyseam.drivers.sim.world import World
from skyseam.services.optics.calibration import Calibration
from skyseam.services.optics.unwrap import Unwrapper
from skyseam.services.skyline.find import CONFIDENT, find_skyline, panorama_view
from skyseam.services.skyline.method import Default, Segmented
from skyseam.services.skyline.picture import LINE, draw_skyline
from skyseam.services.skyline.profile import trace

RIG = Rig(1456, 1088)


@cache
def instrument():
    calibration = Calibration(mirror=true_mirror(RIG), registration=true_registration(RIG))
    for band in ("uv", "green"):
        calibration = calibration.with_camera(band, None, (RIG.height, RIG.width))
    return Unwrapper(calibration), [Eye(band, World(), RIG) for band in ("uv", "green")]


@cache
def captured(world, hour=11.0, lens=None):
    unwrapper, eyes = instrument()
    for eye in eyes:
        eye.camera.scene, eye.camera.lens = world, lens or Lens()
    return unwrapper(*(eye.hdr(hour) for eye in eyes))


@pytest.mark.parametrize("method", [Default(), Segmented()])
def test_the_profile_is_far_finer_than_a_pixel(method):
    skyline = find_skyline(panorama_of(landscape(hills_deg())[0]), method)
    assert np.percentile(abs(skyline.elevation_deg - hills_deg()), 95) < STRIP.row_deg / 10
    assert np.median(skyline.confidence) > 0.9 and not skyline.at_least.any()


def test_simulated_days_through_the_cameras():
    moments = [("clear", 5.5), ("broken", 8.0), ("clear", 7.0), ("overcast", 12.0), ("broken", 18.0)]
    wrong, errors_deg = [], []
    for ground, (weather, hour) in zip(["suburban", "forest", "stones", "sand", "earth"], moments, strict=True):
        world = World(ground=ground, weather=weather)
        panorama = captured(world, hour)
        truth = world.sky_mask(Grid(*panorama.uv.shape))
        ours, uv_alone = (find_skyline(each, Default()) for each in (panorama, replace(panorama, green=None)))
        wrong.append([np.mean(each.mask != truth) for each in (ours, uv_alone, find_skyline(panorama, Segmented()))])
        errors_deg += [(ours.elevation_deg - world.skyline_deg(truth.shape[1]))[ours.confidence >= CONFIDENT]]
        assert ours.flags == ()
    *ours, papers = np.mean(wrong, axis=0)
    assert max(ours) < min(0.005, papers / 3)
    assert len(np.hstack(errors_deg)) > 0.6 * 5 * truth.shape[1]
    assert np.sqrt(np.mean(np.hstack(errors_deg) ** 2)) < 0.15


def test_a_tower_is_at_least_45_degrees():
    tower = abs(STRIP.azimuths_deg - 200) < 15
    skyline = find_skyline(panorama_of(landscape(np.where(tower, 70, 10))[0]), Default())
    assert (skyline.at_least == tower).all() and (skyline.elevation_deg[tower] == 45).all()
    assert np.median(skyline.confidence[tower]) > 0.9
    assert (skyline.confidence[tower != np.roll(tower, 1)] < 0.1).all()


def test_a_bird_is_not_the_skyline():
    light = landscape(10.0)[0]
    light[20:23, 300:304] = 0.05
    skyline = find_skyline(panorama_of(light), Default())
    assert not skyline.mask[21, 301]
    assert skyline.elevation_deg == pytest.approx(10, abs=0.1)


@pytest.mark.parametrize("method", [Default(), Segmented()])
@pytest.mark.parametrize(
    ("flag", "weather", "hour", "lens"),
    [
        ("dark", "clear", 0.0, None),
        ("capped", "clear", 11.0, Lens(capped=True)),
        ("fog", "fog", 11.0, None),
        ("dew", "broken", 11.0, Lens(dew=0.7)),
        ("dew", "clear", 11.0, Lens(dew=1.0)),
        ("dew", "broken", 11.0, Lens(defocus_px=10)),
    ],
)
def test_a_bad_view_is_flagged_and_never_confident(method, flag, weather, hour, lens):
    skyline = find_skyline(captured(World(weather=weather), hour, lens), method, sun_is_up=hour > 6)
    # The paper's mask has no true edge in fog, which then looks like a blur.
    assert skyline.flags == (flag,) or (method, flag, skyline.flags) == (Segmented(), "fog", ("dew",))
    assert skyline.confidence.max() < CONFIDENT


@pytest.mark.parametrize(("ground", "weather", "hour"), [("suburban", "clear", 14.0), ("forest", "broken", 10.0)])
def test_light_dew_is_flagged_when_the_sun_is_on_it(ground, weather, hour):
    world = World(seed=30, ground=ground, weather=weather)
    dry, dewed = (find_skyline(captured(world, hour, lens), Default()) for lens in (None, Lens(dew=0.35)))
    assert dry.flags == () and dewed.flags == ("dew",)
    assert dewed.confidence.max() < CONFIDENT


def test_a_wide_aureole_is_not_dew():
    apart_deg = np.hypot(STRIP.azimuths_deg - 150, STRIP.elevations_deg[:, None] - 30)
    light = landscape(hills_deg(), sky=1 + 8 * np.exp(-apart_deg / 20))[0]
    assert find_skyline(panorama_of(light), Default()).flags == ()


def test_sky_that_a_mask_calls_ground_is_no_confident_tower():
    light, share = landscape(10.0)
    lost = abs(STRIP.azimuths_deg - 200) < 30
    profile = trace(panorama_view(panorama_of(light)), (share > 0.5) & ~lost)
    assert profile.at_least[lost].all() and profile.confidence[lost].max() < 0.1


def test_a_saturated_frame_is_flagged():
    panorama = panorama_of(np.minimum(landscape(hills_deg(), sky=11, ground=1.1)[0], 1))
    skyline = find_skyline(replace(panorama, clipped=panorama.uv > -0.03), Default())
    assert skyline.flags == ("saturated",) and skyline.confidence.max() < CONFIDENT


def test_the_picture_draws_the_line_where_it_is():
    panorama = panorama_of(landscape(10.25)[0])
    picture = draw_skyline(panorama, find_skyline(panorama, Default()))
    nearest = np.linalg.norm(picture.astype(int) - LINE, axis=2).argmin(axis=0)
    assert (STRIP.elevations_deg[nearest] == 10.25).all()
    assert picture[10, 10, 0] > picture[10, 10, 2]
