from datetime import datetime

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from skyseam.drivers.nmea import Decoder, Fix, Framer
from skyseam.drivers.nmea.framer import MAX_SENTENCE_BYTES
from skyseam.drivers.nmea_out import sentence
from skyseam.services.tracks.track import Track

PLACE = "4530.0000,N,06315.0000,W"
UBX = b"\xb5\x62\x01\x07\x5c\x00$\xff*\n\x00$G"


def utc_s(text):
    return datetime.fromisoformat(text + "Z").timestamp()


def rmc(time="120000", date="020127", status="A", mode="A", place=PLACE, talker="GN"):
    return sentence(f"{talker}RMC,{time},{status},{place},100.0,359.5,{date},,,{mode}")


def gga(time="120000", quality="1", place=PLACE, talker="GN"):
    return sentence(f"{talker}GGA,{time},{place},{quality},09,0.8,152.5,M,-20.0,M,,")


def decode(*parts, near_utc_s=None):
    """Live receivers and logs must agree."""
    live, log = (Decoder(near_utc_s, live) for live in (True, False))
    fixes = log.feed(b"".join(parts)) + log.flush()
    assert live.feed(b"".join(parts)) + live.flush() == fixes
    assert live.reception == log.reception
    return fixes, log.reception


def times(*parts, near_utc_s=None):
    return Track.decoded(parts, Decoder(near_utc_s, live=False)).utc_s.tolist()


NOON_S = utc_s("2027-01-02T12:00:00")


def test_an_epoch_is_merged_into_one_fix():
    (fix,), reception = decode(UBX, rmc(mode="A,V"), UBX, gga("120000.00"), sentence("HEHDT,12.5,T"), sentence("PUBX"))
    assert fix == Fix(NOON_S, 45.5, -63.25, 152.5, pytest.approx(51.444, abs=1e-3), 359.5, 12.5, 0.8, 9)
    assert (reception.good_sentences, reception.bad_sentences, reception.satellites) == (4, 0, 9)
    assert reception.has_fix


@pytest.mark.parametrize("talker", ["GP", "GN", "GL", "BD", "II"])
@pytest.mark.parametrize(
    "body",
    [
        "GLL,3330.0,S,15115.0,E,120000,A,A",
        "GNS,120000,3330.0,S,15115.0,E,NA,09,0.8,5,0,,",
        "GLL,3330,S,15115,E,120000,A",
    ],
)
def test_the_other_sentences_from_any_talker(talker, body):
    others = ["VTG,80.0,T,,M,,N,36.0,K,A", "THS,77.5,A", "ZDA,120000,02,01,2027,-05,00"]
    (fix,), _ = decode(*(sentence(talker + each) for each in (body, *others)))
    assert (fix.utc_s, fix.lat, fix.lon, fix.dated) == (NOON_S, -33.5, 151.25, True)
    assert (fix.speed_mps, fix.course_deg, fix.heading_deg) == (pytest.approx(10), 80, 77.5)


@pytest.mark.parametrize(
    "data",
    [
        rmc(status="V"),
        rmc(mode="N"),
        rmc(status="V") + gga(),
        rmc(mode="E") + gga(quality="0"),
        rmc(place=",,,"),
        rmc(place="0000.0,N,00000.0,E"),
        rmc(place="9130.0,N,06315.0,W"),
        rmc(place="4575.0,N,06315.0,W"),
        rmc(place="nan,N,06315.0,W"),
        rmc(place="4530.0,,06315.0,W"),
        rmc(time="250000"),
        rmc(time=""),
        rmc(talker="PG"),
        gga(quality="0"),
        gga(quality=""),
        sentence(f"GPGLL,{PLACE},120000,V"),
        sentence(f"GNGNS,120000,{PLACE},NNN,00,,,,,"),
    ],
)
def test_no_fix_is_never_a_fix(data):
    fixes, reception = decode(data)
    assert (fixes, reception.has_fix, reception.demo_mode) == ([], False, False)


@pytest.mark.parametrize("data", [rmc(status="V", mode="S"), rmc(mode="S"), gga(quality="8"), rmc() + gga(quality="8")])
def test_demo_mode_is_never_a_fix(data):
    fixes, reception = decode(data)
    assert (fixes, reception.has_fix, reception.demo_mode) == ([], False, True)


def test_one_constellation_without_a_fix_does_not_void_the_epoch():
    (fix,), _ = decode(gga(quality="0", place=",,,", talker="GL"), gga(talker="GP"), gga(quality="0", talker="GA"))
    assert fix.alt_m == 152.5


def test_an_invalid_heading_is_unknown_and_a_lost_fix_shows():
    (fix,), reception = decode(rmc(), sentence("GPTHS,77.5,V"), sentence("GPHDT,,T"), sentence("GPRMC,,V,,,,,,,,,,N"))
    assert (fix.heading_deg, reception.has_fix) == (None, False)


@pytest.mark.parametrize("cut", range(7, len(rmc()) - 2, 3))
def test_a_torn_sentence_is_never_a_fix(cut):
    for end in (b"", b"\r\n"):
        fixes, reception = decode(rmc(), rmc("120001")[:cut] + end, rmc("120002"))
        assert ([fix.utc_s - NOON_S for fix in fixes], reception.bad_sentences) == ([0, 2], 1)


def test_checksums():
    fixes, reception = decode(rmc().replace(b"4530", b"4531"), sentence("GPGSV,1,1,00").replace(b"00", b"01"))
    assert (fixes, reception.good_sentences, reception.bad_sentences) == ([], 0, 2)
    assert len(decode(rmc()[:-4] + rmc()[-4:].lower())[0]) == 1


def test_a_receiver_that_sends_no_checksums_is_believed_when_its_lines_are_whole():
    assert times(rmc()[:-5] + b"\r\n", rmc("120001")[:45] + b"\r\n") == [NOON_S]


def test_fixes_do_not_wait_for_the_next_epoch():
    alone, several = Decoder(), Decoder()
    for time in ("120000.0", "120000.2", "120100.0"):
        assert len(alone.feed(rmc(time)[:-2])) == 1
    several.feed(rmc("115959") + gga("115959"))
    for time in ("120000", "120001", "120002"):
        assert several.feed(rmc(time)) == []
        assert [fix.alt_m for fix in several.feed(gga(time))] == [152.5]
    assert several.feed(rmc("120003")) == []
    assert [fix.alt_m for fix in several.feed(rmc("120004") + gga("120004"))] == [None, 152.5]


NEW_YEAR_S = utc_s("2027-01-01T00:00:00")


@pytest.mark.parametrize(
    "after", [gga("000000"), rmc("000000", "010127"), rmc("000000", "311226")], ids=["no date", "new date", "late date"]
)
def test_midnight(after):
    assert times(rmc("235959", "311226"), after, rmc("000001", "010127")) == [NEW_YEAR_S + s for s in (-1, 0, 1)]


def test_a_leap_second_is_skipped():
    parts = rmc("235959", "311226"), rmc("235960", "311226"), gga("000000")
    assert times(*parts) == [NEW_YEAR_S - 1, NEW_YEAR_S]


@pytest.mark.parametrize("last", [rmc("020001", "010127"), sentence("GPZDA,020001,01,01,2027,,")])
def test_a_date_that_comes_only_at_the_end_dates_the_whole_log(last):
    found = times(gga("090000"), gga("230000"), gga("020000"), last)
    assert found[:3] == [NEW_YEAR_S + 3600 * hours for hours in (-15, -1, 2)]


def test_without_a_date_the_day_is_a_flagged_guess():
    (fix,), _ = decode(gga(), near_utc_s=NOON_S + 40_000)
    assert (fix.utc_s, fix.dated) == (NOON_S, False)


@pytest.mark.parametrize(
    "cold",
    [
        rmc("115958", "060180") + rmc("115959", "060180"),
        rmc("115958", "150619") + rmc("115959", "150619"),
        rmc("115957", "010120", status="V") + sentence("GPZDA,115957,01,01,2020,,") + gga("115958") + gga("115959"),
    ],
)
def test_the_false_date_of_a_cold_start_is_put_right(cold):
    assert times(cold, rmc()) == [NOON_S - 2, NOON_S - 1, NOON_S]


def test_week_rollover():
    assert times(rmc(date="190507"), near_utc_s=NOON_S - 4e7) == [NOON_S]
    assert times(rmc(date="190507")) == [utc_s("2007-05-19T12:00:00")]
    assert times(rmc(date="020115"), near_utc_s=NOON_S) == [utc_s("2015-01-02T12:00:00")]
    assert times(rmc(date="220899")) == [utc_s("2019-04-07T12:00:00")]
    assert times(rmc(), rmc("120001", "190507")) == [NOON_S, NOON_S + 1]


def test_a_track_is_sorted_and_loses_only_repeats_and_nonsense():
    track = Track.of(np.array([3, 1, 1, 1, np.nan, 4, 5]), [3, 1, 1, 2, 9, 0, 95], [350, 1, 1, 1, 9, 0, 1])
    assert (track.utc_s.tolist(), track.lat.tolist(), track.lon.tolist()) == ([1, 1, 3], [1, 2, 3], [1, 1, -10])
    assert len(Track.joined([track, track[2:]])) == 3


PIECES = st.lists(
    st.binary(max_size=40) | st.sampled_from([rmc(), gga(), rmc()[:30], b"$", b"*", b"$GPTXT," + b"x" * 300])
)


@given(PIECES, st.integers(1, 50))
def test_framing_is_bounded_and_blind_to_how_bytes_arrive(pieces, size):
    data, framer, found = b"".join(pieces), Framer(), []
    for start in range(0, len(data), size):
        found += framer.feed(data[start : start + size])
        assert len(framer.pending) <= MAX_SENTENCE_BYTES
    assert found == Framer().feed(data)
    assert found.count(rmc().decode().strip()) == pieces.count(rmc())


FIELDS = st.sampled_from(
    ["", "A", "N", "E", "1", "-1", "1e999", "nan", "4530.5", "120000", "999999", "020127", "2027", "_"]
)


@given(
    st.lists(
        st.tuples(st.sampled_from([rmc(), gga(), sentence("GPZDA,120000,02,01,2027,,")]), st.integers(1, 12), FIELDS)
    )
)
def test_any_field_may_be_nonsense(changes):
    lines = []
    for line, index, field in changes:
        fields = line[1:-5].decode().split(",")
        lines.append(sentence(*fields[:index], field, *fields[index + 1 :]))
    fixes, reception = decode(*lines)
    assert reception.good_sentences == len(lines)
    assert all(abs(fix.lat) <= 90 and abs(fix.lon) <= 180 and np.isfinite(fix.utc_s) for fix in fixes)
