import pickle
from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bench.trail_scenes import (
    CLAY,
    DIRT,
    DRY_GRASS,
    GRASS,
    GRAVEL,
    HEIGHT_M,
    HFOV_DEG,
    LEAVES,
    ROCK,
    SAND,
    SNOW,
    TARMAC,
    Scene,
)
from skyseam.base.errors import InputError
from skyseam.services.trail.result import View
from skyseam.services.trail.scoring import score
from skyseam.services.trail.tracker import TrailTracker

SURFACES = {
    "dirt in grass": (DIRT, GRASS),
    "gravel in dead leaves": (GRAVEL, LEAVES),
    "tarmac in dry grass": (TARMAC, DRY_GRASS),
    "tarmac in snow": (TARMAC, SNOW),
    "clay in sand": (CLAY, SAND),
    "clay among rocks": (CLAY, ROCK),
}


def tracker_for(scene, ahead_m=4.0):
    return TrailTracker(View(HFOV_DEG, scene.depression_deg, HEIGHT_M, ahead_m))


def assert_followed(scene, least_iou=0.85, most_error_deg=1.0):
    frame, truth = scene.draw()
    trail = tracker_for(scene).update(frame)
    assert len(trail.branches) == 1
    assert score(trail, truth).iou > least_iou
    assert trail.steering_deg == pytest.approx(scene.steering_deg(4)[0], abs=most_error_deg)


@pytest.mark.parametrize("surfaces", SURFACES.values(), ids=SURFACES)
@pytest.mark.parametrize(("offset_m", "heading_deg"), [(0, 0), (1.0, 0), (-0.5, -12), (1.5, -25)])
def test_trails_of_any_colour_and_anywhere_in_the_frame(surfaces, offset_m, heading_deg):
    assert_followed(Scene(*surfaces, offset_m, heading_deg))


@pytest.mark.parametrize("surfaces", [(DIRT, GRASS), (GRAVEL, LEAVES), (TARMAC, DRY_GRASS)])
@pytest.mark.parametrize("seed", range(3))
def test_hard_shadows_do_not_cut_the_trail(surfaces, seed):
    assert_followed(Scene(*surfaces, offset_m=0.5, shadows=True, seed=seed), 0.8, 1.5)


@pytest.mark.parametrize(
    "shape",
    [{"bend_per_m": 0.1}, {"bend_per_m": -0.2}, {"width_m": 0.4}, {"width_m": 4}, {"depression_deg": 40}],
    ids=str,
)
def test_bends_widths_and_tilts(shape):
    assert_followed(Scene(**shape))


def test_a_white_trail_that_runs_into_a_white_sky_keeps_its_far_end():
    scene = Scene(depression_deg=0)
    frame, truth = scene.draw()
    frame[truth] = frame[:115] = frame[:135, 150:170] = 255
    mask = tracker_for(scene).update(frame).mask(320, 240) > 0
    assert mask[145:165, 160].all()
    assert not mask[:115].any()


def test_a_long_shadow_on_a_white_path_does_not_cut_off_what_lies_beyond():
    scene = Scene(SNOW, LEAVES, width_m=3)
    frame, truth = scene.draw()
    frame[150:166, 130:] = frame[150:166, 130:] * (0.42, 0.35, 0.3)
    trail = tracker_for(scene).update(frame)
    assert score(trail, truth).iou > 0.9
    assert trail.steering_deg == pytest.approx(0, abs=1)


def test_two_ruts_are_one_trail_and_a_narrow_strip_between_them_is_part_of_it():
    assert_followed(Scene(width_m=1.6, strip_m=0.12))


def test_a_wide_strip_of_grass_is_left_out_of_the_mask_but_steered_along():
    scene = Scene(width_m=1.8, strip_m=0.6, offset_m=0.2)
    trail = tracker_for(scene).update(scene.draw()[0])
    assert len(trail.branches) == 1
    assert trail.steering_deg == pytest.approx(scene.steering_deg(4)[0], abs=1)
    assert trail.mask(320, 240)[220, [110, 180, 250]].tolist() == [255, 0, 255]


def test_the_centre_line_allows_for_an_edge_that_is_out_of_view():
    scene = Scene(offset_m=1.1)
    frame, truth = scene.draw()
    assert truth[190:, -1].all()
    assert tracker_for(scene, 2.5).update(frame).steering_deg == pytest.approx(scene.steering_deg(2.5)[0], abs=1)


@pytest.mark.parametrize("surfaces", [(DIRT, GRASS), (GRAVEL, LEAVES), (CLAY, ROCK), (TARMAC, SNOW)])
@pytest.mark.parametrize("slopes", [(-0.4, 0.4), (0, 0.5)])
def test_both_branches_of_a_fork(surfaces, slopes):
    scene = Scene(*surfaces, width_m=1.1, fork_m=3, fork_slopes=slopes)
    frame, truth = scene.draw()
    trail = tracker_for(scene, 7).update(frame)
    assert [branch.steering_deg for branch in trail.branches] == pytest.approx(scene.steering_deg(7), abs=1.5)
    assert score(trail, truth).iou > 0.8


def test_at_a_fork_it_takes_the_straighter_branch_and_keeps_to_it():
    scene = Scene(width_m=1.1, fork_m=3, heading_deg=-8)
    tracker = tracker_for(scene, 7)
    trails = [tracker.update(replace(scene, heading_deg=turn).draw()[0]) for turn in (-8, -4, 0, 4, 8)]
    assert [(len(trail.branches), trail.followed) for trail in trails] == [(2, 1)] * 5


@pytest.mark.parametrize("ground", [GRASS, DRY_GRASS, LEAVES, SAND, ROCK, SNOW])
def test_bare_ground_has_no_trail(ground):
    scene = Scene(None, ground)
    trail = tracker_for(scene).update(scene.draw()[0])
    assert (trail.found, trail.steering_deg, len(trail.centre_line)) == (False, None, 0)
    assert trail.confidence < 0.5
    assert not trail.mask(320, 240).any()


@pytest.mark.parametrize("level", [0, 90, 255, "noise"])
def test_a_blank_frame_has_no_trail(level):
    noise = np.random.default_rng(0).integers(0, 256, (240, 320, 3), np.uint8)
    assert not TrailTracker().update(noise if level == "noise" else np.full_like(noise, level)).found


def test_a_trail_that_ends_is_dropped_at_once_and_picked_up_again():
    tracker = tracker_for(Scene())
    surfaces = [DIRT, DIRT, None, None, DIRT, DIRT]
    found = [tracker.update(Scene(each, travelled_m=n / 10).draw()[0]).found for n, each in enumerate(surfaces)]
    assert found == [each is not None for each in surfaces]


def test_a_still_owes_nothing_to_the_frames_before_it():
    frame, tracker = Scene(offset_m=0.7).draw()[0], TrailTracker()
    tracker.update(Scene(TARMAC, SNOW, -1).draw()[0])
    after, alone = tracker.still(frame), TrailTracker().still(frame)
    assert (after.confidence, after.steering_deg) == (alone.confidence, alone.steering_deg)
    assert np.array_equal(after.blob, alone.blob)


def test_the_angle_is_the_same_at_any_size_or_shape_of_frame():
    scene = Scene(heading_deg=12)
    angles = [tracker_for(scene).update(scene.draw(*size)[0]).steering_deg for size in ((160, 120), (853, 480))]
    assert angles == pytest.approx([12, 12], abs=1)


def test_a_result_can_be_sent_to_another_process():
    trail = TrailTracker().update(Scene().draw()[0])
    assert pickle.loads(pickle.dumps(trail)).steering_deg == trail.steering_deg


@pytest.mark.parametrize("frame", [np.zeros((9, 9), np.uint8), np.zeros((9, 9, 3)), np.zeros((0, 9, 3), np.uint8)])
def test_other_arrays_are_refused(frame):
    with pytest.raises(InputError, match="8-bit BGR"):
        TrailTracker().update(frame)


@settings(max_examples=40)
@given(st.integers(0, 10**6), st.integers(1, 700), st.integers(1, 500), st.floats(-45, 60))
def test_any_picture_gives_a_result_that_is_consistent(seed, width, height, depression_deg):
    random = np.random.default_rng(seed)
    tracker = TrailTracker(View(depression_deg=depression_deg, height_m=1))
    for interpolation in (cv2.INTER_NEAREST, cv2.INTER_LINEAR):
        patches = random.integers(0, 256, (*random.integers(1, 9, 2), 3), np.uint8)
        trail = tracker.update(cv2.resize(patches, (width, height), interpolation=interpolation))
        assert trail.found == (trail.confidence >= 0.5) == trail.cells.any()
        assert all(
            np.isfinite(branch.centre_line).all() and abs(branch.steering_deg) < 180 for branch in trail.branches
        )
