from dataclasses import replace

import numpy as np
import pytest
from bearing_flights import GEOD, START_S, Flight, arrivals, as_bearings, rms_deg

from skyseam.base.arrays import wrap_deg
from skyseam.services.bearing import LiveBearing, Vehicle, Wind, given_vehicle
from skyseam.services.bearing.align import align
from skyseam.services.tracks import Track


def driven(velocity, alt_m=None, doppler=False):
    """A fix a second, from velocities as north + i east."""
    path, ones = np.cumsum(velocity) - velocity / 2, np.ones(len(velocity))
    lon, lat, _ = GEOD.fwd(8 * ones, 5 * ones, np.angle(path, deg=True), abs(path))
    others = {"speed_mps": abs(velocity), "course_deg": np.angle(velocity, deg=True) % 360} if doppler else {}
    return Track.of(START_S + np.arange(len(path)), lat, lon, alt_m=ones * np.nan if alt_m is None else alt_m, **others)


def live(track, **settings):
    bearing = LiveBearing(**settings)
    return as_bearings(row for e in arrivals(track) for row in bearing.feed(e.role, e.fix, e.at_s))


def offline(track):
    return align(track).bearings


SECONDS = np.arange(900)
ROAD = np.cumsum(np.where(SECONDS % 150 < 30, np.radians(3), 0))
CRUISING = (27 + 5 * np.cos(ROAD)) * np.exp(1j * ROAD)  # faster northwards, as if in a south wind
IN_TRAFFIC = CRUISING * ((abs(SECONDS % 200 - 100) - 10) / 20).clip(0, 1)


def test_a_car_that_could_be_a_slow_aeroplane_gets_no_wind_and_a_note():
    found = align(driven(CRUISING))
    assert (found.vehicle, set(found.bearings.heading_source)) == ("unknown", {"course"})
    assert found.bearings.heading_sigma_deg.min() > 15
    assert "--vehicle" in found.summary()["notes"][0]
    assert "learnt wind" in align(driven(CRUISING), vehicle=Vehicle("aircraft")).bearings.heading_source


@pytest.mark.parametrize("run", [offline, live])
def test_a_car_that_stops_and_goes_points_where_it_goes(run):
    rows = run(driven(IN_TRAFFIC, doppler=True))[540:680]
    assert set(rows.heading_source) == {"course"}
    assert rows.heading_sigma_deg.max() < 2
    assert rms_deg(rows.heading_deg, np.degrees(ROAD[540:680])) < 0.5


@pytest.mark.parametrize("run", [offline, live])
def test_a_multicopter_has_a_course_and_no_heading(run):
    velocity = 8 * np.sin(SECONDS[:300] / 15) * (SECONDS[:300] > 47) + 0j
    rows = run(driven(velocity, np.minimum(2.0 * SECONDS[:300], 60), doppler=True))
    assert np.isfinite(rows.course_deg).sum() > 200
    assert np.isnan(rows.heading_deg).all()


def test_what_the_log_says_of_its_vehicle_holds_unless_the_user_overrules_it():
    track = replace(driven(CRUISING[:100]), vehicle="multicopter")
    assert [align(track, vehicle=Vehicle(kind)).vehicle for kind in ("auto", "ground")] == ["multicopter", "ground"]


GLIDER = Flight(airspeed_mps=17, wind=4j, plan=[(40, 0), (120, 12), (100, 0), (15, 12), (100, 0)])


@pytest.mark.parametrize("run", [offline, live, lambda track: live(track, wind=Wind(4, 270))])
def test_a_slow_glider_has_a_heading(run):
    rows = run(GLIDER.track(doppler=True))[170:]
    assert set(rows.heading_source) <= {"learnt wind", "given wind"}
    assert rms_deg(rows.heading_deg, GLIDER.heading_deg(rows.utc_s)) < 2


def test_with_the_wind_given_a_glider_has_its_heading_within_seconds_and_a_taxiing_aeroplane_none():
    assert set(live(GLIDER.track(doppler=True)[:40], wind=Wind(4, 270)).heading_source[10:]) == {"given wind"}
    roll = np.r_[np.full(60, 8.0), np.linspace(8, 14, 6)] + 0j
    assert set(live(driven(roll, doppler=True), wind=Wind(8, 270)).heading_source) == {"course"}


@pytest.mark.parametrize("run", [offline, live])
@pytest.mark.parametrize("doppler", [False, True])
def test_a_parked_receivers_wander_is_no_course_but_a_slow_walk_is(run, doppler):
    rng, drift = np.random.default_rng(3), [0j]
    for kick in rng.normal(0, 0.13, (1200, 2)) @ [1, 1j]:
        drift.append(0.9 * drift[-1] + kick)
    rows = run(driven(np.r_[drift, np.full(100, 1.2j)], doppler=doppler))
    assert np.isnan(rows.course_deg[:1180]).all()
    assert abs(wrap_deg(rows.course_deg[1205 if run is offline else 1230 :] - 90)).max() < 10


def test_flags_come_before_the_config():
    config = {"mode": "flight", "flight": {"vehicle": "multicopter"}}
    assert [given_vehicle(config, kind).kind for kind in (None, "ground")] == ["multicopter", "ground"]
    assert given_vehicle({"mode": "route"}).kind == "ground"


def test_the_logged_attitude_is_sampled_at_its_full_rate():
    track = Flight([(20, 0)]).track(0.1)
    elapsed = track.utc_s - START_S
    found = align(replace(track, heading_deg=200 * elapsed % 360, roll_deg=20 * np.sin(4 * elapsed)))
    row = found.at(np.array([START_S + 5.4, START_S + 99]))
    assert (row.heading_deg[0] + 1) % 360 == pytest.approx(1, abs=0.1)
    assert row.roll_deg[0] == pytest.approx(20 * np.sin(21.6), abs=0.1)
    assert np.isnan([row.pitch_deg[0], row.heading_deg[1]]).all()


def test_a_heading_sensor_that_is_mounted_sideways_is_noted():
    track = driven(CRUISING[:100], doppler=True)
    assert (
        "90 degrees from the course" in align(replace(track, heading_deg=track.course_deg + 90)).summary()["notes"][0]
    )


def test_a_jump_of_the_altitude_between_sparse_fixes_is_no_multicopter():
    assert align(driven(np.full(300, 1 + 0j), 40.0 * (SECONDS[:300] > 150))[::20]).vehicle == "unknown"
