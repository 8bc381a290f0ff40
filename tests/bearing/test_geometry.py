import numpy as np
import pytest
from bearing_flights import GEOD, as_bearings
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import expm

from skyseam.base.arrays import wrap_deg
from skyseam.base.messages import Bearing
from skyseam.services.bearing.banded import Factored, add_rows
from skyseam.services.bearing.kalman import transition
from skyseam.services.bearing.plane import Plane, azimuth_of, cartesian_m, geodetic_deg

LATS, LONS, AZIMUTHS = st.floats(-90, 90), st.floats(-180, 180), st.floats(0, 360)


@given(LATS, LONS, AZIMUTHS, st.floats(0, 8e6))
def test_a_point_comes_back_from_the_map(lat, lon, azimuth_deg, distance_m):
    far_lon, far_lat, _ = GEOD.fwd(lon, lat, azimuth_deg, distance_m)
    plane = Plane.about(lat, lon)
    for found_lat, found_lon in (
        plane.locate(plane.project(far_lat, far_lon)[0]),
        geodetic_deg(cartesian_m(far_lat, far_lon)),
    ):
        assert GEOD.inv(found_lon, found_lat, far_lon, far_lat)[2] < 0.01


@given(st.floats(-89, 89), LONS, AZIMUTHS, st.floats(-30, 30))
def test_the_map_keeps_azimuths_and_tells_its_scale(lat, lon, azimuth_deg, away_deg):
    plane = Plane.about(np.clip(lat + away_deg, -90, 90), lon + away_deg)
    next_lon, next_lat, _ = GEOD.fwd(lon, lat, azimuth_deg, 2)
    position, north = plane.project(lat, lon)
    step = (plane.project(next_lat, next_lon)[0] - position) / north
    assert abs(step) == pytest.approx(2, abs=1e-4)
    assert abs(wrap_deg(azimuth_of(step) - azimuth_deg)) < 0.002


@pytest.mark.parametrize("size", [4, 31, 32, 33, 200])
def test_the_banded_solution_and_covariance_are_the_dense_ones(size):
    rng = np.random.default_rng(size)
    rows, weights = rng.normal(size=(4, size - 3, 2)) @ [1, 1j], rng.uniform(0.5, 2, size - 3)
    band = np.zeros((4, size), complex)
    band[0] = 0.01
    add_rows(band, rows, weights)
    design = np.array([np.roll(np.pad(row, (0, size - 4)), shift) for shift, row in enumerate(rows.T)])
    inverse = np.linalg.inv(design.conj().T @ (weights[:, None] * design) + 0.01 * np.eye(size))
    factored, sums = Factored(band), rng.normal(size=size) + 0j
    assert factored.solve(sums) == pytest.approx(inverse @ sums)
    for distance, diagonal in enumerate(factored.covariance()):
        assert diagonal[: size - distance] == pytest.approx(inverse.diagonal(-distance))


@given(st.floats(-0.5, 0.5), st.floats(-5, 20))
def test_the_filter_steps_by_the_smoothers_equation(rate, step_s):
    equation = np.array([[0, 1, 0], [0, 0, 1], [0, rate**2, 2j * rate]])
    assert transition(rate, step_s) == pytest.approx(expm(equation * step_s), abs=1e-4)


def test_sampling_goes_the_short_way_round_and_leaves_gaps_empty():
    log = as_bearings(
        [
            Bearing(1, 179.9, utc_s=10, course_deg=358, heading_deg=10, heading_source="course"),
            Bearing(2, -179.7, utc_s=11, course_deg=6, heading_deg=20, heading_source="receiver"),
            Bearing(3, 0, utc_s=60),
        ]
    )
    found = log.at([10.75, 30, 9, np.nan, 60, 61, 11])
    assert (found.lat[0], found.lon[0], found.course_deg[0]) == pytest.approx((1.75, -179.8, 4))
    assert np.isnan(found.lat).tolist() == [False, True, True, True, False, True, False]
    assert found.heading_source.tolist() == ["receiver", "", "", "", "", "", "receiver"]
    assert np.isnan(log[:0].at([10.0]).lat).all()
