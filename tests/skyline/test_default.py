import itertools
from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sky_scenes import STRIP, hills_deg, landscape, panorama_of, right_share, simulated

from skyseam.drivers.sim.grid import Grid
from skyseam.services.skyline.cut import Borders, cut
from skyseam.services.skyline.find import CONFIDENT, examine, find_skyline, panorama_view
from skyseam.services.skyline.method import Default, Segmented
from skyseam.services.skyline.view import View

FULL_SIZE = Grid(260, 1440)
AZIMUTHS = np.radians(STRIP.azimuths_deg)


def sky_of(light, green=None):
    return find_skyline(panorama_of(light, green), Default()).mask


def test_turning_and_dimming_change_nothing():
    panorama, _ = simulated()
    turned = panorama_view(panorama).rearranged(lambda plane: np.roll(plane, 133, axis=1))
    dimmed = replace(turned, uv=turned.uv - 5, green=turned.green + 2)
    assert right_share(Default().sky(dimmed), np.roll(find_skyline(panorama, Default()).mask, 133, axis=1)) > 0.9999


def test_holes_in_trees_are_kept():
    panorama, truth = simulated("forest", "broken", 8.0, FULL_SIZE)
    holes = truth & np.logical_or.accumulate(~truth, axis=0)
    assert holes.mean() > 0.01
    assert find_skyline(panorama, Default()).mask[holes].mean() > 0.9


def test_the_sun_is_sky_and_its_flare_on_the_ground_is_not():
    light, share = landscape(hills_deg())
    apart_deg = np.hypot(STRIP.azimuths_deg - 150, STRIP.elevations_deg[:, None] - 24)
    found = sky_of(light + 1e4 * (apart_deg < 0.6) + 60 / (apart_deg**2 + 1))
    assert right_share(found[apart_deg < 20], share[apart_deg < 20] > 0.5) > 0.99
    assert found[apart_deg < 3].all()


def test_the_dark_side_of_a_clear_sky_is_sky():
    light, share = landscape(hills_deg(), sky=np.exp(1.5 * np.cos(AZIMUTHS)), ground=0.06)
    assert right_share(sky_of(light), share > 0.5) > 0.998


def test_a_dark_cloud_is_sky():
    apart_deg = np.hypot((STRIP.azimuths_deg - 100) / 3, STRIP.elevations_deg[:, None] - 30)
    light, share = landscape(hills_deg(), sky=1 - 0.8 * np.exp(-((apart_deg / 10) ** 2)), ground=0.25)
    assert right_share(sky_of(light), share > 0.5) > 0.998


def test_a_sharp_cloud_bank_on_the_horizon_is_sky():
    bank = (STRIP.elevations_deg[:, None] < 12 + 2 * np.sin(9 * AZIMUTHS)) & (abs(STRIP.azimuths_deg - 180) < 40)
    light, share = landscape(0.5, sky=cv2.GaussianBlur(np.where(bank, 0.6, 1.0), (0, 0), 0.5), ground=0.3)
    assert right_share(sky_of(light), share > 0.5) > 0.998


@pytest.mark.parametrize("ground", [0.6, 2.0], ids=["hazy", "snow"])
def test_pale_ground_is_ground(ground):
    light, share = landscape(hills_deg(), ground=ground)
    assert right_share(sky_of(light), share > 0.5) > 0.99


def test_a_low_far_ridge_is_ground():
    ridge, share = landscape(2.0, ground=0.55, grid=FULL_SIZE)
    light = np.where(FULL_SIZE.elevations_deg[:, None] < 0, 0.05, ridge)
    assert right_share(sky_of(light), share > 0.5) > 0.999


def test_a_leaning_mast_shows_sky_below_its_horizon():
    light, share = landscape(4 * np.sin(AZIMUTHS))
    assert right_share(sky_of(light), share > 0.5) > 0.998


def test_under_a_canopy_the_gaps_are_sky():
    leaves = cv2.GaussianBlur(np.random.default_rng(2).normal(size=(130, 720)), (0, 0), 2)
    gaps = (leaves > 0.12) & (STRIP.elevations_deg[:, None] > 10)
    assert right_share(sky_of(np.where(gaps, 1.0, 0.04)), gaps) > 0.98


@pytest.mark.parametrize("noise_floor", [None, -6.0])
def test_a_sliver_of_sky_over_rough_ground_is_found(noise_floor):
    light = np.kron(np.random.default_rng(3).lognormal(-0.6, 0.25, (150, 200)), np.ones((2, 2)))
    light[:8] = 1.4
    view = View(np.log(light).astype(np.float32), None, light > 0, light < 0, noise_floor=noise_floor)
    sky, _, flags = examine(view, Default())
    assert sky[:8].mean() > 0.99 and sky[10:].mean() < 0.01 and flags == ()


def test_a_dim_sky_between_walls_is_no_lamp():
    light = np.kron(np.random.default_rng(3).lognormal(-2, 0.4, (50, 80)), np.ones((6, 5)))
    light[:150, 170:230] = 1
    view = View(np.log(light).astype(np.float32), None, light > 0, light < 0, noise_floor=-2.3)
    assert right_share(Default().sky(view), light == 1) > 0.995


def test_at_night_the_ground_starts_at_the_lamps():
    rng = np.random.default_rng(4)
    light = rng.normal(1, 0.2, (300, 400)).clip(0.3)
    light[180:][cv2.dilate((rng.random((120, 400)) < 0.003).astype(np.uint8), np.ones((3, 3))) > 0] = 30
    uv = np.log(light).astype(np.float32)
    sky, _, flags = examine(View(uv, None, light > 0, light < 0), Default())
    assert sky[:170].mean() > 0.99 and sky[200:].mean() < 0.05
    assert flags == ("dark",)


@pytest.mark.parametrize("strut_level", [-5.0, 3.0])
def test_struts_are_neither_sky_nor_skyline(strut_level):
    light, share = landscape(hills_deg())
    panorama, valid = panorama_of(light), np.ones(light.shape, bool)
    valid[:, 100:110] = valid[:, -4:] = valid[:6, 300:500] = False
    skyline = find_skyline(replace(panorama, uv=np.where(valid, panorama.uv, strut_level), valid=valid), Default())
    assert right_share(skyline.mask, (share > 0.5) & valid) > 0.999
    assert (np.isnan(skyline.elevation_deg) == ~valid[-1]).all()
    assert (skyline.confidence[~valid[-1]] == 0).all() and skyline.flags == ()


@given(st.integers(1, 40), st.integers(1, 40), st.booleans(), st.sampled_from([0, 0.1, 30]), st.floats(0, 1))
def test_any_small_view_gets_an_answer_and_noise_no_confidence(height, width, wraps, grain, hidden):
    rng = np.random.default_rng(height * width)
    uv, green = rng.normal(0, grain, (2, height, width)).astype(np.float32)
    view = View(uv, green, rng.random(uv.shape) >= hidden, uv > 40, wraps, height * 0.7 if wraps else None)
    for method in (Default(), Segmented()):
        sky, profile, _ = examine(view, method)
        assert sky.shape == uv.shape and not sky[~view.valid].any()
        assert ((profile.confidence >= 0) & (profile.confidence <= 1)).all()
        assert grain or (profile.confidence < CONFIDENT).all()


@given(st.integers(0, 10_000))
def test_the_cut_of_one_column_is_the_cheapest(seed):
    rng = np.random.default_rng(seed)
    evidence, (below, above) = rng.normal(size=(7, 1)), rng.uniform(0, 2, (2, 6, 1))

    def gain(sky):
        return evidence[sky].sum() - below[sky[:-1] & ~sky[1:]].sum() - above[~sky[:-1] & sky[1:]].sum()

    best = max(gain(np.array(sky)[:, None]) for sky in itertools.product([False, True], repeat=7))
    assert gain(cut(evidence, Borders(below, above, np.zeros((7, 0)), np.zeros((7, 0))))) == pytest.approx(best)
