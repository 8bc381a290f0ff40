from datetime import UTC, datetime

import pytest
from pyubx2 import GET, UBXMessage

from skyseam.drivers.nmea import Decoder
from skyseam.drivers.nmea_out import rmc

MIDNIGHT_S = 1_782_086_400
TIMES_S = [MIDNIGHT_S + step / 5 for step in range(-4, 4)]


def frame(name, utc_s, **fields):
    of_week_ms = round(1000 * ((utc_s + 18 - 315_964_800) % 604_800))
    return UBXMessage("NAV", f"NAV-{name}", GET, iTOW=of_week_ms, **fields).serialize()


def pvt(utc_s, **changes):
    t = datetime.fromtimestamp(round(utc_s), UTC)
    clock = {"year": t.year, "month": t.month, "day": t.day, "hour": t.hour, "min": t.minute, "second": t.second}
    clock |= {"nano": round((utc_s - round(utc_s)) * 1e9), "validDate": 1, "validTime": 1}
    fix = {"fixType": 3, "gnssFixOk": 1, "lat": -33.5, "lon": 151.25, "hMSL": 762_000, "gSpeed": 11_000, "headMot": 180}
    return frame("PVT", utc_s, **clock | fix | {"numSV": 9} | changes)


def heading_deg(utc_s):
    return 100 + round(5 * (utc_s - MIDNIGHT_S))


def baseline(utc_s, **changes):
    solved = {"version": 1, "isMoving": 1, "relPosHeadingValid": 1, "carrSoln": 2, "accHeading": 0.5}
    return frame("RELPOSNED", utc_s, relPosHeading=heading_deg(utc_s), **solved | changes)


def sentence(utc_s):
    return rmc(utc_s, -33.5, 151.25, 11, 180)


def decoded(data, size=1000, live=False):
    decoder = Decoder(live=live)
    return [fix for at in range(0, len(data), size) for fix in decoder.feed(data[at : at + size])] + decoder.flush()


@pytest.mark.parametrize("size", [1, 7, 10_000])
@pytest.mark.parametrize("makers", [(pvt, baseline), (baseline, pvt), (baseline, sentence), (pvt, baseline, sentence)])
def test_one_fix_an_epoch_through_midnight_with_the_moving_bases_heading(makers, size):
    fixes = decoded(b"".join(make(utc_s) for utc_s in TIMES_S for make in makers), size, live=True)
    assert [fix.utc_s - MIDNIGHT_S for fix in fixes] == pytest.approx([t - MIDNIGHT_S for t in TIMES_S], abs=1e-3)
    assert [fix.heading_deg for fix in fixes[1:]] == pytest.approx(list(map(heading_deg, TIMES_S[1:])), abs=1e-4)
    assert (fixes[3].lat, fixes[3].lon, fixes[3].speed_mps) == pytest.approx((-33.5, 151.25, 11), abs=0.01)


@pytest.mark.parametrize("fault", [{"isMoving": 0}, {"relPosHeadingValid": 0}, {"carrSoln": 1}, {"accHeading": 20}])
def test_a_baseline_that_is_not_solved_or_not_moving_is_no_heading(fault):
    (fix,) = decoded(pvt(MIDNIGHT_S) + baseline(MIDNIGHT_S, **fault))
    assert (fix.heading_deg, fix.alt_m, fix.satellites) == (None, 762, 9)


@pytest.mark.parametrize("fault", [{"fixType": 0}, {"fixType": 5}, {"gnssFixOk": 0}, {"validTime": 0}, {"month": 13}])
def test_what_the_receiver_doubts_is_no_fix(fault):
    assert decoded(pvt(MIDNIGHT_S, **fault)) == []


def test_an_inertial_receivers_attitude():
    (fix,) = decoded(pvt(MIDNIGHT_S) + frame("ATT", MIDNIGHT_S, heading=12, pitch=5, roll=-20, accHeading=1))
    assert (fix.heading_deg, fix.pitch_deg, fix.roll_deg) == pytest.approx((12, 5, -20), abs=1e-4)


def test_a_torn_or_spoilt_frame_costs_only_itself():
    frames = list(map(pvt, TIMES_S))
    frames[2], frames[5] = frames[2][:40], frames[5][:30] + b"\xff" + frames[5][31:]
    assert len(decoded(b"".join(frames), 3)) == 6
