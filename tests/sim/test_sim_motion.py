"""Journeys, and the NMEA that tells of them."""

import asyncio
from dataclasses import replace

import numpy as np
import pynmea2
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyproj import Geod

from skyseam.base.arrays import azimuth_deg, wrap_deg
from skyseam.base.errors import DeviceFault
from skyseam.drivers import nmea_out
from skyseam.drivers.sim.faults import Fault, Faults
from skyseam.drivers.sim.journeys import Site, parked, route, survey_flight
from skyseam.drivers.sim.receiver import INSIDE, OUTSIDE, SimReceiver, nmea_log
from skyseam.drivers.sim.replay import ReplayLink
from skyseam.drivers.sim.time import SimClock, run_fast

START = 1_782_043_200.0
FLIGHT = survey_flight(Site(), START)
WGS84 = Geod(ellps="WGS84")


def parsed(log, kind):
    sentences = [pynmea2.parse(line, check=True) for line in log.decode().splitlines()]
    return [sentence for sentence in sentences if sentence.sentence_type == kind]


@given(st.floats(-90, 90), st.floats(-180, 180), st.floats(0, 360), st.floats(1e9, 2e9))
def test_sentences_read_back(latitude, longitude, course, utc_s):
    (fix,) = parsed(nmea_out.rmc(utc_s, latitude, longitude, 10.0, course), "RMC")
    assert (fix.latitude, fix.longitude) == pytest.approx((latitude, longitude), abs=1e-7)
    assert fix.datetime.timestamp() == pytest.approx(utc_s, abs=0.0051)
    assert 0 <= fix.true_course < 360 and abs(wrap_deg(fix.true_course - course)) < 0.0051
    assert float(fix.lat[2:]) < 60 and float(fix.lon[3:]) < 60


def test_unknowns_are_empty_and_rounding_carries():
    assert nmea_out.rmc(86_399.999, np.nan, np.nan, None, np.nan).startswith(b"$GPRMC,000000.00,V,,,,,,,020170,,,N*")
    assert nmea_out.position_fields(-9.99999999999, 179.5) == ("1000.00000", "S", "17930.00000", "E")
    assert nmea_out.sentence("GPHDT", "274.07", "T") == b"$GPHDT,274.07,T*03\r\n"


@pytest.mark.parametrize(
    "journey",
    [FLIGHT, survey_flight(Site(-70, 179.99), START), route(Site(), START)],
    ids=["north", "date line", "loop"],
)
def test_course_and_speed_agree_with_the_positions(journey):
    times = START + np.arange(30.0, 1150, 7)
    before, now, after = (journey.pose(times + shift) for shift in (-0.1, 0, 0.1))
    course, _, metres = WGS84.inv(before.longitude_deg, before.latitude_deg, after.longitude_deg, after.latitude_deg)
    assert abs(wrap_deg(course - now.course_deg)).max() < 0.1
    assert metres / 0.2 == pytest.approx(now.speed_mps, abs=0.03)


def test_the_nose_points_along_the_airflow_and_the_wings_bank_into_turns():
    pose = FLIGHT.pose(START + np.arange(130.0, 1100))
    east = pose.speed_mps * np.sin(np.radians(pose.course_deg)) - pose.wind_east_mps
    north = pose.speed_mps * np.cos(np.radians(pose.course_deg)) - pose.wind_north_mps
    assert abs(wrap_deg(azimuth_deg(east, north) - pose.heading_deg)).max() < 0.01
    assert np.hypot(east, north) == pytest.approx(50, abs=1.5)
    transect, right, left = (FLIGHT.pose(START + seconds) for seconds in (180, 270, 450))
    assert wrap_deg(transect.heading_deg - transect.course_deg) == pytest.approx(-11.5, abs=1.5)
    assert right.bank_deg > 10 and left.bank_deg < -10
    assert FLIGHT.pose(START + np.array([-50, 10, FLIGHT.duration_s + 50])).speed_mps == pytest.approx(0, abs=1e-9)


def test_a_route_comes_round_again_on_its_trail():
    journey = route(Site(), START)
    first, second = (journey.pose(START + np.arange(0, 130.0) + lap * journey.lap_s) for lap in (0, 4))
    assert 0.1 < np.hypot(first.east_m - second.east_m, first.north_m - second.north_m).mean() < 2
    assert abs(journey.loop.offset_m(second.east_m, second.north_m)).max() < 0.41


@pytest.mark.parametrize(("model", "least_m", "most_m"), [(OUTSIDE, 0.5, 2.5), (INSIDE, 2.5, 7)])
def test_receivers_err_as_stated(model, least_m, most_m):
    fixes = parsed(nmea_log(FLIGHT, model, START, 600), "RMC")
    assert len(fixes) == round(600 / model.interval_s)
    truth = FLIGHT.pose(np.array([fix.datetime.timestamp() for fix in fixes]) - model.clock_offset_s)
    said = np.array([(fix.longitude, fix.latitude) for fix in fixes])
    assert least_m < np.median(WGS84.inv(*said.T, truth.longitude_deg, truth.latitude_deg)[2]) < most_m
    frozen = (np.diff(said, axis=0) == 0).all(axis=1) & (truth.speed_mps[1:] > 20)
    assert frozen.any() == (model is INSIDE)


def test_a_cold_start_has_no_fix():
    log = nmea_log(FLIGHT, replace(INSIDE, first_fix_s=3), START, 5)
    assert [fix.status for fix in parsed(log, "RMC")] == list("VVVAA")


def listen(model, seconds, faults=None, baud=9600):
    """What arrives, and when, for a reader that keeps cancelling its reads."""

    async def main():
        clock = SimClock(START, asyncio.get_running_loop().time)
        link, heard = SimReceiver(parked(), model, clock.true_utc_s, faults), []
        await link.open(baud)
        while clock.monotonic_s() < seconds:
            try:
                burst = await asyncio.wait_for(link.read(), model.interval_s / 7)
                heard.append((clock.monotonic_s(), burst))
            except TimeoutError:
                continue
        return [(at_s, burst) for at_s, burst in heard if at_s < seconds]

    return run_fast(main())


@pytest.mark.parametrize("interval_s", [0.1, 1, 60])
def test_the_link_sends_the_log_on_time(interval_s):
    model = replace(OUTSIDE, interval_s=interval_s)
    times, bursts = zip(*listen(model, 10 * interval_s), strict=True)
    assert times == pytest.approx(np.arange(10) * interval_s + model.latency_s, abs=1e-4)
    assert b"".join(bursts) == nmea_log(parked(), model, START, 10 * interval_s)


@pytest.mark.parametrize(
    ("kind", "baud", "heard", "clean"),
    [
        ("silent", 9600, [0, 3], [0, 3]),
        ("garbage", 9600, [0, 1, 2, 3], [0, 3]),
        ("other_baud", 9600, [0, 1, 2, 3], [0, 3]),
        ("other_baud", 38400, [0, 1, 2, 3], [1, 2]),
    ],
)
def test_faults_on_the_line(kind, baud, heard, clean):
    arrivals = listen(INSIDE, 4, Faults((Fault("inside", kind, START + 1, START + 3),)), baud)
    assert [int(at_s) for at_s, _ in arrivals] == heard
    assert [int(at_s) for at_s, burst in arrivals if burst.startswith(b"$GPRMC")] == clean


@pytest.mark.parametrize("from_s", [0, 2])
def test_unplugged(from_s):
    with pytest.raises(DeviceFault, match="unplugged"):
        listen(INSIDE, 4, Faults((Fault("inside", "unplugged", START + from_s),)))


def test_replay_keeps_the_bytes_and_the_pace_across_midnight(tmp_path):
    log = b"\xb5\x62junk" + b"".join(nmea_out.rmc(t, 1, 2) + nmea_out.gga(t, 1, 2) for t in (86_399, 86_399.5, 86_403))
    log += nmea_out.rmc(5000, 1, 2)
    (path := tmp_path / "log.nmea").write_bytes(log)

    async def main():
        link, heard = ReplayLink(path), []
        for _ in range(4):
            await link.open(4800)
            heard.append((await link.read(), asyncio.get_running_loop().time()))
            link.close()
        await link.open(4800)
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(link.read(), 1000)
        return zip(*heard, strict=True)

    bursts, times = run_fast(main())
    assert b"".join(bursts) == log
    assert times == pytest.approx([0, 0.5, 4, 5])


def test_replay_refuses_what_is_no_log(tmp_path):
    (tmp_path / "notes.txt").write_text("hello")
    for name in ("notes.txt", "missing"):
        with pytest.raises(DeviceFault, match=name):
            run_fast(ReplayLink(tmp_path / name).open(9600))
