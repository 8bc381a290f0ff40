import numpy as np
import pytest
from bearing_flights import GEOD, START_S, Flight

from skyseam.services.bearing.align import align
from skyseam.services.bearing.plane import cartesian_m

FLIGHT = Flight()


def test_equations_four_to_six_point_by_point():
    outside, inside = FLIGHT.track(9, 2), FLIGHT.track(4, 10, 5, seed=1)
    found = align(outside, inside, "paper")
    outside_m, inside_m = cartesian_m(outside.lat, outside.lon), cartesian_m(inside.lat, inside.lon)

    lags_s = inside.utc_s[:, None] - outside.utc_s
    apart_m = np.linalg.norm(inside_m[:, None] - outside_m, axis=2)
    offset_s = lags_s.flat[np.where(abs(lags_s) <= 60, apart_m, np.inf).argmin()]
    assert found.clock.offset_s == offset_s == 5

    grid_s = np.arange(outside.utc_s[0], outside.utc_s[-1] + 0.1, 5)
    linear_m = np.column_stack([np.interp(grid_s, outside.utc_s, axis) for axis in outside_m.T])
    times_s = np.concatenate([outside.utc_s, inside.utc_s - offset_s, grid_s])
    sources = np.repeat([8, 5, 5], [len(outside), len(inside), len(grid_s)])
    apart_s = abs(times_s - grid_s[:, None])
    weights = sources / (0.5 * apart_s + 1) * (apart_s <= 40)
    expected_m = weights @ np.concatenate([outside_m, inside_m, linear_m]) / weights.sum(1)[:, None]
    rows = found.bearings
    assert rows.utc_s.tolist() == grid_s.tolist()
    assert np.linalg.norm(cartesian_m(rows.lat, rows.lon) - expected_m, axis=1).max() < 0.2  # a chord dips
    chords_deg = GEOD.inv(rows.lon[:-2], rows.lat[:-2], rows.lon[2:], rows.lat[2:])[0] % 360
    assert rows.course_deg[1:-1] == pytest.approx(chords_deg, abs=0.01)
    assert (rows.heading_deg == rows.course_deg).all()


@pytest.mark.parametrize("method", ["paper", "smoother"])
@pytest.mark.parametrize(("gap_s", "answered"), [(43, True), (44, False)])
def test_no_answer_across_a_gap_over_43_75_s(method, gap_s, answered):
    track = FLIGHT.track()
    track = track[(track.utc_s <= START_S + 200) | (track.utc_s >= START_S + 200 + gap_s)]
    rows = align(track, None, method).bearings.at(START_S + np.array([190, 201.5, 220, 242, 260]))
    assert np.isfinite(rows.course_deg).tolist() == [True, answered, answered, answered, True]


def test_the_search_ends_at_60_s():
    assert abs(align(FLIGHT.track(), FLIGHT.track(offset_s=100), "paper").clock.offset_s) <= 60
    assert not align(FLIGHT.track(), FLIGHT.track(offset_s=3600), "paper").clock.known
