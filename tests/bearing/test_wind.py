import numpy as np
import pytest
from bearing_flights import Flight, arrivals, as_bearings, rms_deg

from skyseam.base.arrays import wrap_deg
from skyseam.services.bearing import LiveBearing, Wind
from skyseam.services.bearing.align import align


def offline(track, wind=None):
    return align(track, wind=wind).bearings


def live(track, wind=None):
    bearing = LiveBearing(wind)
    return as_bearings(row for e in arrivals(track) for row in bearing.feed(e.role, e.fix, e.at_s))


@pytest.mark.parametrize("run", [offline, live])
def test_the_wind_of_each_height_is_kept_for_a_straight_leg_that_climbs_and_descends(run):
    def alt_m(seconds):
        return np.interp(seconds, [350, 550, 950, 1100, 1200, 1350], [200, 1000, 1000, 200, 200, 1000])

    flight = Flight(
        [(240, 3), (430, 0), (240, 3), (600, 0)], alt_m=alt_m, wind=lambda alt_m: (4 + alt_m / 80) * (0.6 + 0.8j)
    )
    rows = run(flight.track(doppler=True))[950:]
    errors_deg = abs(wrap_deg(rows.heading_deg - flight.heading_deg(rows.utc_s)))
    assert np.ptp(flight.heading_deg(rows.utc_s) - flight.course_deg(rows.utc_s)) > 8
    assert rms_deg(errors_deg, 0) < (1.5 if run is offline else 2)
    assert (errors_deg < 2 * rows.heading_sigma_deg).all()


@pytest.mark.parametrize("run", [offline, live])
def test_a_forecast_serves_until_there_is_a_turn_and_then_gives_way(run):
    flight, forecast = Flight(), Wind(8, 250, is_forecast=True)
    straight, whole = (run(flight.track(doppler=True)[:count], forecast)[20:] for count in (90, 900))
    assert {*straight.heading_source, *whole.heading_source} == {"forecast wind"}
    assert (
        3 < rms_deg(straight.heading_deg, flight.heading_deg(straight.utc_s)) < straight.heading_sigma_deg.min() * 1.5
    )
    assert rms_deg(whole.heading_deg[400:], flight.heading_deg(whole.utc_s[400:])) < 0.7
