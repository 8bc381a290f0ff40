import subprocess
import sys
import tracemalloc
from dataclasses import replace

import numpy as np
import pynmea2
import pytest
from bearing_flights import GEOD, START_S, Arrival, Flight, arrivals, as_bearings, parked, rms_deg
from hypothesis import given
from hypothesis import strategies as st

from skyseam.base.arrays import wrap_deg
from skyseam.base.messages import Bearing
from skyseam.drivers.nmea import Decoder, Fix
from skyseam.drivers.nmea_out import rmc
from skyseam.drivers.sim import journeys, receiver
from skyseam.services.bearing.live import LiveBearing
from skyseam.services.bearing.nmea import bearing_sentences
from skyseam.services.bearing.wind import Wind

FLIGHT = Flight()
OUTSIDE = arrivals(FLIGHT.track(doppler=True))
INSIDE = arrivals(FLIGHT.track(2, 5, 4.3, jumps=0.05, doppler=True, seed=1), "inside", 4.3, latency_s=0.7)


def rows_of(events, live=None):
    live = live or LiveBearing()
    ordered = sorted(events, key=lambda event: event.at_s)
    return [row for event in ordered for row in live.feed(event.role, event.fix, event.at_s)]


def log_of(events, live=None):
    return as_bearings(rows_of(events, live))


def course_error_deg(log, flight=FLIGHT, clock_s=0):
    return rms_deg(log.course_deg, flight.course_deg(log.utc_s - clock_s))


def stepped(events, at_s, step_s):
    return [e if e.at_s < at_s else replace(e, fix=replace(e.fix, utc_s=e.fix.utc_s + step_s)) for e in events]


def test_two_receivers_give_a_row_each_second_their_offset_and_the_wind():
    live = LiveBearing()
    log = log_of(OUTSIDE + INSIDE, live)
    assert log.utc_s.tolist() == np.arange(START_S, FLIGHT.end_s).tolist()
    assert course_error_deg(log) < 0.2
    assert np.mean(abs(wrap_deg(log.course_deg - FLIGHT.course_deg(log.utc_s))) < 2 * log.course_sigma_deg) > 0.9
    assert log.offset_s[60:] == pytest.approx(4.3, abs=0.08)
    assert live.separation_m < 15
    assert set(log.heading_source[:100]) == {"course"}
    assert set(log.heading_source[160:]) == {"learnt wind"}
    assert rms_deg(log.heading_deg[160:], FLIGHT.heading_deg(log.utc_s[160:])) < 1.5


@pytest.mark.parametrize("cut_s", [3.5, 120.2, 431])
def test_cutting_the_input_short_changes_no_earlier_row(cut_s):
    whole, short = rows_of(OUTSIDE + INSIDE), rows_of([e for e in OUTSIDE + INSIDE if e.at_s < cut_s])
    assert len(short) >= int(cut_s)
    assert short == whole[: len(short)]


@pytest.mark.parametrize("first", ["outside", "inside"])
def test_a_turn_through_north_as_bytes_while_the_outside_receiver_dies(first):
    turn, live, rows = Flight([(20, 3)], wind=0, heading_deg=330), LiveBearing(), []
    track = turn.track(0.2, 0, doppler=True)
    decoders = {role: Decoder(START_S) for role in sorted(("outside", "inside"), key=lambda role: role != first)}
    for index, fix in enumerate(zip(track.utc_s, track.lat, track.lon, track.speed_mps, track.course_deg, strict=True)):
        for role, decoder in decoders.items():
            if role == "inside" or index < 70:
                data = b"\xb5\x62\xff\x00" * (index % 7 == 0) + rmc(fix[0] + 4 * (role == "inside"), *fix[1:])
                rows += [row for each in decoder.feed(data) for row in live.feed(role, each, index / 5)]
    log = as_bearings(rows)
    assert (log.utc_s - START_S).tolist() == list(range(20))
    assert abs(wrap_deg(log.course_deg - turn.course_deg(log.utc_s)))[2:].max() < 0.4
    assert log.receivers[[5, 19]].tolist() == ["outside+inside", "inside"]


def test_it_carries_on_with_either_receiver_on_the_outside_clock():
    events = [e for e in OUTSIDE if not 200 < e.at_s < 500] + [e for e in INSIDE if not 600 < e.at_s < 800]
    log = log_of(events)
    assert (np.diff(log.utc_s) == 1).all()
    assert course_error_deg(log) < 0.6
    assert log.receivers[[300, 550, 700]].tolist() == ["inside", "outside+inside", "outside"]


def test_the_inside_receiver_serves_until_the_outside_one_is_heard():
    log = log_of([e for e in OUTSIDE if e.at_s > 50] + INSIDE)
    assert (log.receivers[10], np.isnan(log.offset_s[10])) == ("inside", True)
    assert (np.diff(log.utc_s) > 0).all()
    assert course_error_deg(log[60:]) < 0.2


def test_tick_gives_rows_between_slow_fixes_and_stops_after_the_last():
    live = LiveBearing()
    rows_of(OUTSIDE[:41:4], live)
    due = [[row.utc_s - START_S for row in live.tick(now_s)] for now_s in (40.9, 41.7, 42.7)]
    assert due == [[], [41], [42]]
    assert len(live.tick(1000)) == 5
    assert live.tick(2000) == []


def test_rows_can_be_more_frequent():
    assert np.diff(log_of(OUTSIDE[:20], LiveBearing(interval_s=0.2)).utc_s) == pytest.approx(0.2, abs=1e-5)


@pytest.mark.parametrize("step_s", [-1, 1, -18, 3600, -3600, 1024 * 604_800])
@pytest.mark.parametrize("role", ["outside", "inside"])
def test_a_clock_step_costs_seconds(role, step_s):
    outside_step_s = step_s * (role == "outside")
    log = log_of(stepped(OUTSIDE[:400], 200, outside_step_s) + stepped(INSIDE[:200], 200, step_s - outside_step_s))
    assert len(log) > 390
    assert course_error_deg(log[-170:], clock_s=outside_step_s) < 0.25
    assert log.offset_s[-1] == pytest.approx(4.3 + step_s - 2 * outside_step_s, abs=0.15)


def test_a_stall_of_the_reader_is_no_clock_step():
    held = [replace(e, at_s=124 + e.at_s / 1e4) if 120 < e.at_s < 124 else e for e in OUTSIDE + INSIDE]
    assert rows_of(held) == rows_of(OUTSIDE + INSIDE)


@pytest.mark.parametrize("first", ["outside", "inside"])
@pytest.mark.parametrize("stall_s", [2, 5, 30])
@pytest.mark.parametrize("airspeed_mps", [1e-6, 50])
def test_a_stall_at_the_first_fixes_is_forgotten(first, stall_s, airspeed_mps):
    turn, live = Flight([(stall_s + 19, 3)], airspeed_mps, wind=0), LiveBearing()
    outside = [e for e in arrivals(turn.track(0.2, 0.1, doppler=True)) if e.at_s < stall_s + 13]
    inside = arrivals(turn.track(0.2, 0.1, 4, doppler=True), "inside", 4)
    held = [replace(e, at_s=max(e.at_s, stall_s + (e.role != first) / 100 + e.at_s / 1e4)) for e in outside + inside]
    log = log_of(held, live)
    assert live.offset_s == pytest.approx(4, abs=0.15)
    assert (log.utc_s - START_S).tolist() == list(range(stall_s + 19))
    assert airspeed_mps < 1 or abs(wrap_deg(log.course_deg - turn.course_deg(log.utc_s))).max() < 0.6


@pytest.mark.parametrize("late", ["outside", "inside"])
@pytest.mark.parametrize("latency_s", [2, 4.5])
def test_positions_overrule_arrival_times_when_one_line_is_always_late(late, latency_s):
    events = [replace(e, at_s=e.at_s + latency_s * (e.role == late)) for e in OUTSIDE[:200] + INSIDE[:100]]
    log = log_of(events)
    assert log.offset_s[40:] == pytest.approx(4.3, abs=0.15)
    assert course_error_deg(log[40:]) < 1.5  # rows are foreseen across the delay


def test_no_rows_in_a_gap_and_good_ones_after_it():
    log = log_of([e for e in OUTSIDE if not 100 < e.at_s < 130 and not 250 < e.at_s < 400])
    assert [part.stop - part.start for part in log.stretches()] == [102, 122, 500]
    assert course_error_deg(log) < 0.3


@pytest.mark.parametrize("doppler", [False, True])
def test_jumps_and_freezes_are_ridden_out(doppler):
    events = arrivals(FLIGHT.track(jumps=0.03, doppler=doppler))
    events[200:208] = [replace(e, fix=replace(events[200].fix, utc_s=e.fix.utc_s)) for e in events[200:208]]
    log = log_of(events)
    assert len(log) > 890
    assert course_error_deg(log[5:]) < (0.25 if doppler else 1.5)


def test_sparse_positions_with_multipath_give_a_course_whose_sigma_is_honest():
    outside, inside = arrivals(FLIGHT.track(9, 2)), arrivals(FLIGHT.track(7, 10, 4, jumps=0.08, seed=1), "inside", 4)
    log = log_of(outside + inside)[30:]
    assert len(log) > 850
    assert course_error_deg(log) < 7
    assert np.mean(abs(wrap_deg(log.course_deg - FLIGHT.course_deg(log.utc_s))) < 2 * log.course_sigma_deg) > 0.9


@pytest.mark.parametrize("seed", range(4))
def test_a_parked_unit_stays_put_between_slow_fixes(seed):
    log = log_of(arrivals(parked(120).track(10, 3, seed=seed)))
    assert GEOD.inv(log.lon, log.lat, np.full(len(log), -63), np.full(len(log), 47))[2].max() < 12
    assert log.speed_mps.max() < 3 and np.isnan(log.course_deg).all()


def test_a_wild_first_fix_is_given_up():
    log = log_of([replace(OUTSIDE[0], fix=replace(OUTSIDE[0].fix, lat=12.0)), *OUTSIDE[1:60]])
    assert log.lat[-50:] == pytest.approx(47, abs=0.1)


@pytest.mark.parametrize(("noise_m", "doppler"), [(0, False), (1, True), (2, False)])
def test_no_course_while_standing(noise_m, doppler):
    rows = rows_of(arrivals(parked().track(1, noise_m, doppler=doppler)))
    assert len(rows) == 600
    assert {(row.course_deg, row.heading_deg, row.heading_source) for row in rows} == {(None, None, "")}


@pytest.mark.parametrize(("lat", "lon"), [(-17, 179.97), (89.5, 0)])
def test_far_across_the_date_line_and_near_the_pole(lat, lon):
    jet = Flight(airspeed_mps=250, lat=lat, lon=lon, plan=[(200, 0), (60, 1), (400, 0)], heading_deg=20)
    log = log_of(arrivals(jet.track(doppler=True)))
    assert course_error_deg(log, jet) < 0.1
    assert rms_deg(log.heading_deg[300:], jet.heading_deg(log.utc_s[300:])) < 0.6


def test_a_given_wind_and_a_measured_heading():
    log = log_of(OUTSIDE[:50], LiveBearing(Wind(12, 270)))
    assert rms_deg(log.heading_deg, FLIGHT.heading_deg(log.utc_s)) < 0.3
    assert set(log.heading_source) == {"given wind"}
    (row,) = rows_of([Arrival(0, "outside", Fix(START_S, 47, 8, speed_mps=0, heading_deg=123.4))])
    assert (row.course_deg, row.heading_deg, row.heading_source) == (None, pytest.approx(123.4), "receiver")


def test_memory_does_not_grow():
    live = LiveBearing()
    rows_of(OUTSIDE[:300], live)
    tracemalloc.start()
    rows_of(OUTSIDE[300:400], live)
    before = tracemalloc.get_traced_memory()[0]
    rows_of(OUTSIDE[400:], live)
    after = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert after - before < 20_000


OPTIONAL = st.none() | st.floats(0, 359)
ANY_FIX = st.builds(
    Fix,
    st.floats(START_S, START_S + 30) | st.floats(0, 4e9),
    st.floats(45, 45.001) | st.floats(-90, 90),
    st.floats(7, 7.001) | st.floats(-180, 180),
    *[OPTIONAL] * 4,
)


@given(st.lists(st.builds(Arrival, st.floats(0, 60), st.sampled_from(["outside", "inside"]), ANY_FIX), max_size=40))
def test_any_fixes_give_a_bounded_number_of_sound_rows(events):
    rows = rows_of(events)
    assert len(rows) <= 30 * len(events)
    assert all(abs(row.lat) <= 90 and abs(row.lon) <= 180 for row in rows)


def test_the_sentences_for_survey_software():
    row = Bearing(-33.5, 151.25, utc_s=START_S, speed_mps=51.44, course_deg=359.999, heading_deg=12.3)
    position, nose = (pynmea2.parse(line, check=True) for line in bearing_sentences(row).decode().splitlines())
    assert (position.datetime.timestamp(), position.latitude, position.longitude) == (START_S, -33.5, 151.25)
    assert (position.spd_over_grnd, position.true_course, float(nose.heading)) == (99.99, 0, 12.3)
    assert b"$GPHDT,,T*" in bearing_sentences(Bearing(1, 2, utc_s=START_S))


def test_the_daemon_pays_for_no_heavy_import():
    code = "import sys, skyseam.services.bearing.live; print(*{'scipy', 'pyproj', 'matplotlib'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout.strip() == b""


def test_hdt_is_empty_while_the_heading_is_only_the_course_in_an_unknown_wind():
    row = {"course_deg": 90.0, "course_sigma_deg": 0.1, "heading_deg": 90.0, "heading_source": "course"}
    assert b"$GPHDT,,T*" in bearing_sentences(Bearing(1, 2, utc_s=START_S, heading_sigma_deg=9.0, **row))
    assert b"$GPHDT,90.0" in bearing_sentences(Bearing(1, 2, utc_s=START_S, heading_sigma_deg=0.1, **row))


def test_an_hour_at_rest_keeps_the_place_and_gives_no_course():
    station = journeys.parked(journeys.Site(52.04, 8.49))
    events = [
        Arrival(fix.utc_s - model.clock_offset_s + model.latency_s, model.name, fix)
        for model in (replace(receiver.OUTSIDE, interval_s=1), receiver.INSIDE)
        for fix in Decoder(live=False).feed(receiver.nmea_log(station, model, 1_782_035_880, 3600))
    ]
    log = log_of(events)
    assert len(log.utc_s) > 3590
    assert np.isnan(log.course_deg).all()
    assert log.lat == pytest.approx(52.04, abs=5e-5)
