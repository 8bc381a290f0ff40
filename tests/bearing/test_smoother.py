from dataclasses import replace

import numpy as np
import pytest
from bearing_flights import GEOD, START_S, SURVEY, Flight, parked, rms_deg
from hypothesis import example, given
from hypothesis import strategies as st

from skyseam.base.arrays import wrap_deg
from skyseam.base.errors import InputError
from skyseam.services.bearing.align import align
from skyseam.services.bearing.vehicle import Vehicle
from skyseam.services.bearing.wind import Wind
from skyseam.services.tracks.track import Track

FLIGHT = Flight()


def poor_pair(flight, offset_s=7.3, **faults):
    return flight.track(9, 2), flight.track(5.3, 10, offset_s, jumps=0.08, seed=1, **faults)


def course_error_deg(alignment, flight=FLIGHT):
    return rms_deg(alignment.bearings.at(flight.times_s).course_deg, flight.course_deg(flight.times_s))


def notes(alignment):
    return " ".join(alignment.summary()["notes"])


def test_two_poor_receivers_beat_the_paper_sixfold_with_an_honest_sigma():
    ours, theirs = (align(*poor_pair(FLIGHT), method) for method in ("smoother", "paper"))
    assert course_error_deg(ours) < course_error_deg(theirs) / 6
    rows = ours.bearings.at(FLIGHT.times_s)
    sigmas = abs(wrap_deg(rows.course_deg - FLIGHT.course_deg(FLIGHT.times_s))) / rows.course_sigma_deg
    assert np.mean(sigmas < 2) > 0.9
    assert np.median(sigmas) > 0.3
    assert ours.receivers["inside"].noise_m == pytest.approx(10, rel=0.25)
    assert set(rows.receivers) == {"outside+inside"}


@pytest.mark.parametrize(
    ("offset_s", "note"),
    [(0, ""), (-8.37, ""), (200.5, ""), (-7196.2, "-2 h"), (19_803, "+5.5 h"), (-1024 * 604_800, "1024 weeks")],
)
def test_the_offset_is_found_however_large(offset_s, note):
    found = align(*poor_pair(FLIGHT, offset_s))
    assert found.clock.offset_s == pytest.approx(offset_s, abs=0.05)
    assert 0.005 < found.clock.sigma_s < 0.05
    assert found.clock.drift == 0
    assert note in notes(found)
    assert bool(note) == bool(notes(found))


@pytest.mark.parametrize("drift", [2e-4, -3e-3])
def test_drift_is_noticed(drift):
    flight = Flight(SURVEY * 4)
    found = align(*poor_pair(flight, drift=drift))
    true_s = 7.3 + drift * (flight.times_s - flight.times_s.mean())
    assert found.bearings.at(flight.times_s).offset_s == pytest.approx(true_s, abs=0.07)
    assert "drifts" in notes(found)


def test_the_better_receiver_may_be_the_inside_one():
    found = align(FLIGHT.track(9, 8), FLIGHT.track(1, 0.3, 3.4, seed=1))
    assert found.clock.offset_s == pytest.approx(3.4, abs=0.05)
    assert course_error_deg(found) < 0.15


def test_laps_of_one_circle_give_the_least_offset():
    circles = Flight([(1200, 3)], wind=0)
    assert align(circles.track(), circles.track(3, 5, -11, seed=1)).clock.offset_s == pytest.approx(-11, abs=0.05)


def test_a_walker_has_an_offset_too():
    walk = Flight(SURVEY * 2, airspeed_mps=1.4, wind=0)
    assert align(walk.track(1, 2), walk.track(5, 4, 16.4, seed=1)).clock.offset_s == pytest.approx(16.4, abs=0.6)


@pytest.mark.parametrize(
    ("noise_m", "jumps", "doppler"), [(0, 0, False), (1, 0, True), (3, 0, False), (10, 0.08, False)]
)
def test_parked_has_no_offset_and_no_course(noise_m, jumps, doppler):
    still = parked()
    found = align(*(still.track(1, noise_m, 4 * seed, jumps=jumps, doppler=doppler, seed=seed) for seed in (0, 1)))
    assert not found.clock.known
    assert "unknown" in notes(found)
    assert len(found.bearings) >= 595
    assert np.isnan(found.bearings.course_deg).all()
    assert np.isnan(found.bearings.heading_deg).all()


def test_tracks_that_do_not_overlap_are_joined_and_said_to_be():
    whole = FLIGHT.track()
    found = align(whole[:400], whole[500:])
    assert "do not overlap" in notes(found)
    assert found.bearings.at(START_S + np.array([100, 450, 700])).receivers.tolist() == ["outside", "", "inside"]
    assert [(gap.start_utc_s - START_S, gap.end_utc_s - START_S) for gap in found.gaps] == [(399, 500)]


def test_another_vehicle_is_ignored():
    found = align(FLIGHT.track(), Flight(SURVEY[::-1], heading_deg=100).track())
    assert not found.clock.known
    assert course_error_deg(found) < 0.3


@pytest.mark.parametrize(("lat", "lon"), [(-17, 179.97), (82, 15), (89.9, 0), (-89.95, 100), (0.01, 0.01)])
def test_anywhere_on_earth(lat, lon):
    flight = Flight(lat=lat, lon=lon)
    found = align(flight.track(1, 0.5), flight.track(3, 5, 2, seed=1))
    rows = found.bearings.at(flight.times_s)
    assert course_error_deg(found, flight) < 0.2
    assert rms_deg(rows.heading_deg, flight.heading_deg(flight.times_s)) < 1.5
    assert GEOD.inv(rows.lon, rows.lat, *flight.place(flight.times_s)[::-1])[2].max() < 2


def test_nine_thousand_kilometres_along_a_geodesic():
    seconds = np.arange(0, 36_000, 10.0)
    lon, lat, back_deg = GEOD.fwd(*np.broadcast_arrays(140.0, 36.0, 25.0, 250 * seconds))
    rows = align(Track.of(START_S + seconds, lat, lon)).bearings.at(START_S + seconds[5:-5])
    assert abs(wrap_deg(rows.course_deg - back_deg[5:-5] - 180)).max() < 0.01
    assert rows.speed_mps == pytest.approx(250, abs=0.05)


@pytest.mark.parametrize("doppler", [False, True])
def test_jumps_freezes_and_wild_fixes_in_a_lone_track(doppler):
    track = FLIGHT.track(jumps=0.05, doppler=doppler)
    lat, lon = track.lat.copy(), track.lon.copy()
    lat[200:225], lon[200:225] = lat[200], lon[200]
    lat[500:503], lon[0], lat[-1] = 12, 100, -40
    lat[700:706] += 0.001
    found = align(replace(track, lat=lat, lon=lon))
    assert course_error_deg(found) < 0.3
    assert found.screened["outside"]["frozen"] == 24
    assert np.ptp(found.bearings.lat) < 0.3


def test_the_receivers_own_course_helps_and_its_lag_is_learnt():
    plain, helped = align(FLIGHT.track(2, 5)), align(FLIGHT.track(2, 5, doppler=True, lag_s=0.5))
    assert course_error_deg(helped) < min(0.15, course_error_deg(plain) / 2)
    assert helped.receivers["outside"].velocity_lag_s == pytest.approx(0.5, abs=0.05)


@pytest.mark.parametrize(("scale", "turn_deg"), [(1.94, 0), (1, 15), (0, 0)])
def test_speeds_in_knots_or_a_magnetic_course_lose_to_the_positions(scale, turn_deg):
    track = FLIGHT.track(doppler=True)
    wrong = replace(track, speed_mps=track.speed_mps * scale, course_deg=track.course_deg + turn_deg)
    assert course_error_deg(align(wrong)) < 1


def test_wind_heading_turn_rate_and_bank():
    found = align(*poor_pair(FLIGHT))
    rows = found.bearings.at(FLIGHT.times_s)
    assert rms_deg(rows.course_deg, FLIGHT.heading_deg(FLIGHT.times_s)) > 9
    assert rms_deg(rows.heading_deg, FLIGHT.heading_deg(FLIGHT.times_s)) < 1.5
    assert set(rows.heading_source) == {"learnt wind"}
    assert found.summary()["wind_mps"] == pytest.approx(12, abs=1)
    assert found.summary()["wind_from_deg"] == pytest.approx(270, abs=5)
    turns = found.bearings.at(START_S + np.array([130.0, 290.0]))
    assert turns.bank_deg == pytest.approx([14.95, -14.95], abs=1)
    assert turns.turn_rate_deg_s == pytest.approx([2.45, -2.45], abs=0.2)
    courses_deg = FLIGHT.course_deg(START_S + np.array([50.0, 210, 360, 480, 680, 850]))
    assert [leg.course_deg for leg in found.legs] == pytest.approx(courses_deg, abs=0.5)


@pytest.mark.parametrize(("step_s", "noise_m"), [(1, 1), (1, 5), (9, 10)])
def test_with_no_turn_heading_is_the_course_and_says_so(step_s, noise_m):
    straight = Flight([(3600, 0)])
    found = align(straight.track(step_s, noise_m))
    rows = found.bearings
    assert set(rows.heading_source) == {"course"}
    assert (rows.heading_deg == rows.course_deg).all()
    assert rows.heading_sigma_deg.min() > 10
    assert np.isnan(rows.wind_mps).all()
    assert "no turn" in notes(found)


def test_a_given_wind_needs_no_turn():
    straight = Flight([(200, 0)])
    rows = align(straight.track(), wind=Wind(12, 270)).bearings.at(straight.times_s)
    assert rms_deg(rows.heading_deg, straight.heading_deg(straight.times_s)) < 0.3
    assert set(rows.heading_source) == {"given wind"}


def test_a_measured_heading_is_used_and_teaches_the_wind():
    straight = Flight([(400, 0)])
    track = straight.track()
    heading_deg = np.where(track.utc_s < START_S + 200, straight.heading_deg(track.utc_s), np.nan)
    rows = align(replace(track, heading_deg=heading_deg)).bearings.at(START_S + np.array([100.0, 300.0]))
    assert rows.heading_source.tolist() == ["receiver", "learnt wind"]
    assert rows.heading_deg == pytest.approx(straight.heading_deg(rows.utc_s), abs=1)  # of 13 degrees of drift


def test_a_vehicle_on_the_ground_does_not_drift():
    rows = align(FLIGHT.track(), vehicle=Vehicle("ground")).bearings
    assert (rows.heading_deg == rows.course_deg).all()
    assert rows.heading_sigma_deg == pytest.approx(rows.course_sigma_deg)


def test_the_inside_receiver_alone_is_named():
    assert set(align(FLIGHT.track()[:0], FLIGHT.track()).bearings.receivers) == {"inside"}


def test_too_long_a_log_is_refused():
    seconds = np.arange(0, 210 * 3600, 30.0)
    with pytest.raises(InputError, match="--start"):
        align(Track.of(START_S + seconds, 1 + 0 * seconds, 1 + 0 * seconds))


FIXES = st.lists(
    st.tuples(
        st.floats(0, 100) | st.floats(0, 1e9),
        st.floats(45, 45.01) | st.floats(-90, 90),
        st.floats(7, 7.01) | st.floats(-180, 180),
        st.floats(0, 100) | st.just(np.nan),
    ),
    min_size=1,
    max_size=30,
)


@example([(0, 45, 7, np.nan), (1, 45, 0, 1)], [(0, 45, 7, np.nan)], "smoother")
@given(FIXES, FIXES, st.sampled_from(["smoother", "paper"]))
def test_any_fixes_give_bearings_or_a_plain_refusal(outside, inside, method):
    columns = map(np.transpose, (outside, inside))
    tracks = [Track.of(START_S + t, lat, lon, speed_mps=other, course_deg=other) for t, lat, lon, other in columns]
    try:
        found = align(*tracks, method)
    except InputError:
        return
    assert (np.diff(found.bearings.utc_s) > 0).all()
    assert np.isfinite(found.bearings.lat).all()
    assert found.summary()["method"] == method
