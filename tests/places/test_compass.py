import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from place_scenes import skyline

from skyseam.base.arrays import column_azimuths_deg, wrap_deg
from skyseam.services.places.compass import Rotation, resampled, rotation_between, signature
from skyseam.services.places.views import read_skyline

AZIMUTH = np.radians(column_azimuths_deg(360))


@given(st.integers(0, 99), st.floats(-360, 360), st.sampled_from([120, 360, 1000, 4096]))
def test_any_turn_is_found_to_a_tenth_of_a_degree_between_any_widths(seed, turn_deg, columns):
    found = rotation_between(skyline(seed), skyline(seed, columns, turn_deg))
    assert abs(wrap_deg(found.angle_deg - turn_deg)) < (0.3 if columns == 120 else 0.1)
    assert found.trusted


def test_a_landmark_in_the_east_lies_dead_ahead_after_a_right_turn():
    def tower(azimuth_deg):
        return 20.0 * (abs(wrap_deg(column_azimuths_deg(360) - azimuth_deg)) < 4)

    turn = rotation_between(tower(90), tower(0))
    assert turn.angle_deg == pytest.approx(90, abs=0.01)
    assert turn.heading_from(350) == pytest.approx(80, abs=0.01)
    assert turn.heading_from(np.nan) is None


def test_tilt_noise_a_gap_and_a_false_spike_do_not_move_it():
    view = skyline(3, turn_deg=123.4) + 5 * np.sin(AZIMUTH + 1) + np.random.default_rng(0).normal(0, 0.3, 360)
    view[40:100], view[200:205] = np.nan, 45
    assert rotation_between(skyline(3), view).angle_deg == pytest.approx(123.4, abs=0.2)


def test_horizons_that_cannot_give_a_heading_are_not_trusted():
    ripple = np.random.default_rng(0).normal(0, 0.05, (2, 360))
    for first, second in [
        (ripple[0], ripple[1]),
        (ripple[0], ripple[0]),  # an artefact that turns with the camera
        (3 * np.sin(AZIMUTH), 3 * np.sin(AZIMUTH)),  # a tilted camera at sea
        (5 * np.sin(4 * AZIMUTH), 5 * np.sin(4 * AZIMUTH + 1)),
    ]:
        assert rotation_between(first, second).confidence < 0.15
    assert not any(rotation_between(skyline(seed), skyline(seed + 1)).trusted for seed in range(100))


@pytest.mark.parametrize("level", [0.0, 7.0, np.nan])
def test_a_flat_or_unknown_skyline_has_no_angle(level):
    assert rotation_between(skyline(0), np.full(360, level)) == Rotation(None, 0.0)


def test_the_signature_ignores_a_turn_but_not_a_change_of_place():
    assert signature(skyline(1, turn_deg=77.7)) == pytest.approx(signature(skyline(1)), abs=0.02)
    assert abs(signature(skyline(2)) - signature(skyline(1))).mean() > 0.3


def test_resampling_leaves_out_doubtful_and_unknown_columns():
    found = resampled(np.array([1, 3, 5, 99, np.nan, 9.0]), 3, np.array([1, 1, 1, 0, 1, 0.1]))
    assert found == pytest.approx([2, 5, np.nan], nan_ok=True)


def test_what_a_table_leaves_out_of_the_circle_is_unknown(tmp_path):
    rows = [f"{azimuth},{10 + azimuth / 10}" for azimuth in range(-90, 91, 10)]
    (tmp_path / "half.csv").write_text("\n".join(["azimuth_deg,elevation_deg", *rows]))
    azimuth_deg = wrap_deg(column_azimuths_deg(720))
    expected_deg = np.where(abs(azimuth_deg) < 90, 10 + azimuth_deg / 10, np.nan)
    np.testing.assert_allclose(read_skyline(tmp_path / "half.csv"), expected_deg)
