import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from skyseam.base.errors import InputError
from skyseam.services.trail.grid import COLUMNS, ROWS
from skyseam.services.trail.outline import outline
from skyseam.services.trail.result import Branch, Trail, View
from skyseam.services.trail.scoring import Score, score

ROW, COLUMN = np.mgrid[:ROWS, :COLUMNS]


@given(st.floats(40, 110), st.floats(-10, 40), st.floats(0.3, 2), st.floats(2, 10), st.floats(-1.5, 1.5))
def test_steering_is_the_azimuth_of_the_trail_at_the_look_ahead(hfov_deg, depression_deg, height_m, ahead_m, right_m):
    tilt, focal = math.radians(depression_deg), 0.5 / math.tan(math.radians(hfov_deg / 2))
    along_m = np.linspace(1.5, 20, 50)
    depth = along_m * math.cos(tilt) + height_m * math.sin(tilt)
    down = height_m * math.cos(tilt) - along_m * math.sin(tilt)
    line = np.column_stack([0.5 + focal * right_m / depth, 0.5 + focal * down / depth / 0.75])
    view = View(hfov_deg, depression_deg, height_m, ahead_m)
    expected_deg = math.degrees(math.atan2(right_m, ahead_m))
    assert view.azimuth_deg(view.aim(line, 0.75), 0.75) == pytest.approx(expected_deg, abs=1e-6)


def test_with_no_height_the_aim_is_part_way_up_the_trail():
    assert View().aim(np.array([[0.5, 1.0], [1.0, 0.5]]), 0.75) == pytest.approx((0.8, 0.7))


@pytest.mark.parametrize(
    "wrong", [{"hfov_deg": 180}, {"hfov_deg": math.nan}, {"depression_deg": 90}, {"height_m": 0}, {"look_ahead_m": -1}]
)
def test_an_impossible_view_is_refused(wrong):
    with pytest.raises(InputError):
        View(**wrong)


@given(st.integers(5, 45), st.integers(5, 75), st.floats(0.3, 1.5), st.integers(0, 1000))
def test_a_wedge_is_outlined_through_noise(top, middle, spread, seed):
    wedge = (top <= ROW) & (abs(COLUMN + 0.5 - middle) < 2 + spread * (ROW - top))
    evidence = np.where(wedge, 1, -1) + np.random.default_rng(seed).uniform(-0.4, 0.4, wedge.shape)
    evidence[ROWS - 6 : ROWS - 4] = -0.2  # a band of shadow across it
    found = outline(evidence, np.full(ROWS, middle))
    assert found[ROWS - 5, middle]
    assert (found != wedge).sum() <= 0.1 * wedge.sum()


def trail_of(cells, blob):
    return Trail(1.0, cells, blob, (Branch.through(cells, View(), 0.75),))


def test_scores():
    truth = (ROW >= 20) & (abs(COLUMN - 39.5) < 20)
    along, across = truth & (abs(COLUMN - 40) < 3), truth & (abs(ROW - 40) < 3)
    assert score(trail_of(truth, along), truth) == Score(True, True, 1.0)
    assert score(trail_of(along, along), truth) == Score(True, False, 5 / 40)
    assert not score(trail_of(truth, across), truth).paper_success
    assert not score(trail_of(truth, np.roll(along, 18, axis=1)), truth).paper_success
    assert score(trail_of(ROW >= 20, along), truth) == Score(True, False, 0.5)
    assert score(Trail(0.1), truth) == Score(False, False, 0.0)


def test_where_there_is_no_trail_only_saying_so_is_right():
    nothing, everything = ROW < 0, ROW >= 0
    assert score(Trail(0.1), nothing) == Score(True, True, 1.0)
    assert score(trail_of(everything, everything), nothing) == Score(False, False, 0.0)
