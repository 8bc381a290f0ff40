"""One known flight, across UTC midnight in the south-west, written in each format and read back."""

import os
from datetime import UTC, date, datetime, timedelta, timezone
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from skyseam.base.errors import InputError
from skyseam.drivers.nmea_out import gga, rmc, sentence
from skyseam.services.bearing import read_tracks
from skyseam.services.files.times import TimeHints
from skyseam.services.tracks.log import Choices
from skyseam.services.tracks.read import read_log, read_track
from skyseam.services.tracks.table import read_times

START = datetime(2026, 6, 21, 23, 59, 50, tzinfo=UTC)
STEP_DEG, LON, ALT_M = 0.0005, -70.25, 762.0
SPEED_MPS = STEP_DEG * 111_195
FLIGHT = [(START + timedelta(seconds=n), round(-33.5 - STEP_DEG * n, 6)) for n in range(20)]
LOCAL = timezone(timedelta(hours=-4))


def rows(layout):
    speeds = {"mps": SPEED_MPS, "kt": SPEED_MPS * 3600 / 1852, "kmh": SPEED_MPS * 3.6}
    return [
        layout.format(
            t=t,
            local=t.astimezone(LOCAL),
            ms=int(1000 * t.timestamp()),
            lat=lat,
            south=-lat,
            since=(t - START).seconds,
            minutes=3300 + 60 * (-lat - 33),
            **speeds,
        )
        for t, lat in FLIGHT
    ]


def csv_text(header, layout):
    return "\n".join([header, *rows(layout)]) + "\n"


def gpx_text(inside="<speed>{mps}</speed>", kind="trkpt"):
    point = f'<{kind} lon="-70.25" lat="{{lat}}"><ele>762</ele><time>{{t:%FT%TZ}}</time>{inside}</{kind}>'
    waypoint = '<wpt lat="1" lon="1"><time>2020-01-01T00:00:00Z</time><ele>5</ele></wpt>'
    return "\n".join(
        [f'<?xml version="1.0"?><gpx>{waypoint}<trk><trkseg/><trkseg>', *rows(point), "</trkseg></trk></gpx>"]
    )


def igc_text(header="HFDTEDATE:210626,01"):
    fixes = [f"B{t:%H%M%S}33{round((-lat - 33) * 60_000):05d}S07015000WA0070000762" for t, lat in FLIGHT]
    return "\r\n".join(["AXXX", header, *fixes])


def nmea_text(*makers):
    return b"".join(make(t.timestamp(), lat) for t, lat in FLIGHT for make in makers).decode()


def with_rmc(utc_s, lat):
    return rmc(utc_s, lat, LON, SPEED_MPS, 180.0)


def with_gga(utc_s, lat):
    return gga(utc_s, lat, LON, ALT_M, 9, 0.9)


@pytest.fixture(scope="module")
def log(tmp_path_factory):
    path = tmp_path_factory.mktemp("logs") / "vol d'été.txt"

    def read(text, **choices):
        path.write_bytes(text.encode() if isinstance(text, str) else text)
        return read_log(path, Choices(**choices))

    return read


def assert_is_the_flight(track, has_speed=True):
    assert track.utc_s.tolist() == [t.timestamp() for t, _ in FLIGHT]
    np.testing.assert_allclose(track.lat, [lat for _, lat in FLIGHT], atol=1e-6, rtol=0)
    np.testing.assert_allclose([track.lon, track.alt_m], [[LON] * 20, [ALT_M] * 20])
    np.testing.assert_allclose(track.speed_mps, SPEED_MPS if has_speed else np.nan, atol=0.01)


CLEAN = csv_text("time,lat,lon,alt_m,speed_mps", "{t:%FT%TZ},{lat},-70.25,762,{mps}")
SPELLINGS = {
    "clean": CLEAN,
    "reversed and repeated": "\n".join(CLEAN.splitlines()[:3] + CLEAN.splitlines()[:0:-1]),
    "german": "\ufeffFlug 7\r\n\r\n"
    + csv_text("Datum;Uhrzeit;Breite;Länge;Altitude (m);Speed (km/h)", "{t:%d.%m.%Y;%T};{lat};-70.25;762;{kmh}")
    .replace(".", ",")
    .replace(",06,", ".06."),
    "offset": csv_text("LATITUDE,LONGITUDE,Local Time,Alt [ft],SOG (kn)", "{lat},289.75,{local:%F %T%z},2500,{kt}"),
    "offset column": csv_text(
        "Lcl Date,Lcl Time,UTCOfst,lat,lon,ele,GndSpd", "{local:%F,%T},-04:00,{lat},-70.25,762,{kt}"
    ),
    "unix ms": csv_text("timestamp\tlat\tlng\taltitude\tspeed", "{ms}\t{lat}\t-70.25\t762\t{kmh}"),
    "hemispheres": csv_text("UTC,Latitude,N/S,Longitude,E/W,Height,Speed", "{t:%D %r},{south},S,70°15',W,762,{mps}"),
    "units row": csv_text("time,lat,lon,alt,speed\nUTC,deg,deg,ft,knots", "{t:%F %T},{lat},-70.25,2500,{kt}"),
    "some units": csv_text("time,lat,lon,alt_m,speed\n,,,m,km/h", "{t:%F %T},{lat},-70.25,762,{kmh}"),
    "two times": csv_text("Timestamp,GPS time,lat,lon,ele,speed", "5,{ms},{lat},-70.25,762,{mps}"),
    "as in NMEA": csv_text("date,utc,lat,ns,lon,ew,ele,sog", "{t:%Y%m%d,%H%M%S}.00,{minutes},S,07015.0,W,762,{kt}"),
    "Columbus": csv_text(
        "INDEX,TAG,DATE,TIME,LATITUDE N/S,LONGITUDE E/W,HEIGHT,SPEED,HEADING,VOX",
        "1\0\0\0\0\0,T,{t:%y%m%d,%H%M%S},{south}S,070.250000W,762\0\0,{kmh}\0,180,\0\0\0\0\0\0\0\0\0",
    ),
    "Qstarz": csv_text(
        "INDEX,VALID,UTC DATE,UTC TIME,LOCAL DATE,LOCAL TIME,MS,LATITUDE,N/S,LONGITUDE,E/W,HEIGHT,SPEED\n"
        "1,NO FIX,1980/1/6,0:0:1,1980/1/6,0:0:1,0,90,N,0,E,150 M,0 km/h",
        "2,SPS,{t:%Y/%m/%d},{t.hour}:{t.minute}:{t.second},{local:%Y/%m/%d,%T},0,{south},S,70.25,W,762 M,{kmh} km/h",
    ),
    "Flightradar24": csv_text(
        "Timestamp,UTC,Callsign,Position,Altitude,Speed,Direction", '{ms},{t:%FT%TZ},AB1,"{lat},-70.25",2500,{kt},180'
    ),
    "ForeFlight": csv_text(
        "Pilot,Start Latitude,Start Longitude,Start Time\nA,1,1,1782043200000\n"
        "Timestamp,Latitude,Longitude,Altitude,Course,Speed,Bank,Pitch,Horizontal Error",
        "{ms},{lat},-70.25,2500,180,{kt},0,0,5",
    ),
    "Airdata": csv_text(
        "time(millisecond),datetime(utc),latitude,longitude,altitude_above_seaLevel(feet),speed(m/s),"
        " compass_heading(degrees)",
        "{since}000,{t:%F %T},{lat},-70.25,2500,{mps},90",
    ),
    "Movebank": csv_text(
        "timestamp,location-long,location-lat,ground-speed,height-above-msl", "{t:%F %T}.000,-70.25,{lat},{mps},762"
    ),
    "nmea in UTF-16": nmea_text(with_gga, with_rmc).encode("utf-16"),
    "gpx 1.0": gpx_text(),
    "gpx in the wrong unit": gpx_text("<speed>{kt}</speed>"),
    "gpx with a null date": gpx_text().replace(
        "<trkseg/>", '<trkpt lat="1" lon="1"><time>0001-01-01T00:00:00Z</time></trkpt>'
    ),
    "gpx route": "\n " + gpx_text(kind="rtept"),
    "gpx extension": gpx_text("<extensions><x:Point><x:speed>{mps}</x:speed></x:Point></extensions>"),
    "gpx editor": gpx_text('<extensions><gte:gps speed="{kmh}"/></extensions>'),
    "gpx in UTF-16": gpx_text().encode("utf-16"),
    "gpx in cp1252": gpx_text().replace("<trk>", "<trk><name>Bodø</name>").encode("cp1252"),
    "gpx cut short": gpx_text().replace("</trkseg></trk></gpx>", '<trkpt lat="-3\0\0\0'),
    "nmea": nmea_text(with_gga, with_rmc),
}


@pytest.mark.parametrize("name", SPELLINGS)
def test_every_spelling_gives_the_flight(log, name):
    assert_is_the_flight(log(SPELLINGS[name]).track)


@pytest.mark.parametrize(
    ("text", "remedy", "choices"),
    [
        (csv_text("time,lat,lon,ele", "{t:%T},{lat},-70.25,762"), "--date", {"day": date(2026, 6, 21)}),
        (igc_text("HFDTE000000"), "--date", {"day": date(2026, 6, 21)}),
        (nmea_text(with_gga), "--date", {"day": date(2026, 6, 21)}),
        (
            csv_text("local time,lat,lon,ele", "{local:%F %T},{lat},-70.25,762"),
            "--timezone",
            {"times": TimeHints(ZoneInfo("America/Santiago"))},
        ),
        (csv_text("time,Y,X,ele", "{ms},{lat},-70.25,762"), "--column", {"columns": {"lat": "Y", "lon": "x"}}),
        (
            csv_text("time,Latitude,GPS lat,lon,ele", "{ms},5,{lat},-70.25,762"),
            "'Latitude' and 'GPS lat'.*--column",
            {"columns": {"lat": "GPS lat"}},
        ),
        (csv_text("date,time,lat,lon,ele", "{t:%d%m%y,%H%M%S},{lat},-70.25,762"), "--date", {"day": date(2026, 6, 21)}),
        (
            csv_text("Time (s),lat,lon,ele", "{since},{lat},-70.25,762"),
            "--time-zero",
            {"zero_utc_s": START.timestamp()},
        ),
    ],
    ids=["csv date", "igc date", "nmea date", "zone", "headings", "two latitudes", "packed date", "elapsed"],
)
def test_what_a_file_leaves_open_names_the_flag_that_settles_it(log, text, remedy, choices):
    with pytest.raises(InputError, match=remedy):
        log(text)
    assert_is_the_flight(log(text, **choices).track, has_speed=False)


def test_an_nmea_log_is_dated_by_its_last_line_after_midnight(log):
    text = nmea_text(with_gga) + sentence("GPZDA", "000010.00", "22", "06", "2026", "00", "00").decode()
    assert_is_the_flight(log(text).track, has_speed=False)


def test_igc_passes_midnight_and_skips_void_and_torn_records(log):
    found = log(igc_text() + "\r\nB0000103330000S07015000WV0070000762\r\nB00001133300")
    assert_is_the_flight(found.track, has_speed=False)
    assert found.skipped == 2


def test_igc_saved_as_utf_16(log):
    assert_is_the_flight(log(igc_text().encode("utf-16")).track, has_speed=False)


G1000 = (
    "Lcl Date, Lcl Time, UTCOfst, Latitude, Longitude, AltMSL, GndSpd, Pitch, Roll, HDG, TRK, AltGPS, MagVar, GPSfix"
)
G3X = "Lcl Date,Lcl Time,UTC Time,UTCOfst,Latitude,Longitude,AltGPS,GndSpd,Pitch,Roll,HDG,TRK,MagVar,GPSfix"


@pytest.mark.parametrize(
    "text",
    [
        csv_text(
            f"#airframe_info,\n{G1000}", "{local:%F, %T}, -04:00, {lat}, -70.25, 2500, {kt}, 2, -5, 163, 168, 2, 12, 3D"
        )
        + "2026-06-21, 20:00:10, -04:00, -33.51, -7\0\0\0",
        csv_text(
            f"Date (yyyy-mm-dd),Time (hh:mm:ss),UTC Time (hh:mm:ss),Latitude (deg),Longitude (deg)\n{G3X}",
            "{local:%F,%T},{t:%T},-04:00,{lat},-70.25,2500,{kt},2,-5,163,180,-12,3D",
        ).replace("-12,3D", "0.0,3D", 1),
    ],
    ids=["G1000", "G3X"],
)
def test_garmin_logs_are_in_feet_and_magnetic(log, text):
    track = log(text).track
    assert_is_the_flight(track)
    angles_deg = np.transpose([track.course_deg, track.heading_deg, track.pitch_deg, track.roll_deg])
    assert (track.vehicle, angles_deg.tolist()) == ("aircraft", [[180, 175, 2, -5]] * 20)


def test_a_course_that_the_positions_contradict_is_left_out(log):
    found = log(csv_text("time,lat,lon,course", "{ms},{lat},-70.25,168"))
    assert np.isnan(found.track.course_deg).all() and "-12 degrees" in found.notes[0]


@pytest.mark.parametrize(("saved_days", "weeks_early"), [(3, 0), (900, 1024)])
def test_a_rolled_over_log_is_dated_by_when_it_was_saved_or_else_noted(tmp_path, saved_days, weeks_early):
    early_s = 1024 * 604_800
    (path := tmp_path / "old.nmea").write_text(nmea_text(lambda utc_s, lat: with_rmc(utc_s - early_s, lat)))
    os.utime(path, (0, START.timestamp() + 86_400 * saved_days))
    found = read_log(path, Choices())
    assert found.track.utc_s[0] == START.timestamp() - 604_800 * weeks_early
    assert "2006-11-05" in found.notes[0] and "2026-06-21" in found.notes[0]
    for day, first_s in ((START.date(), START.timestamp()), (date(2006, 11, 5), START.timestamp() - early_s)):
        assert read_log(path, Choices(day=day)).track.utc_s[0] == first_s


def test_the_inside_log_dates_an_outside_one_that_rolled_over(tmp_path):
    (tmp_path / "old.csv").write_text(CLEAN.replace("2026-06-21", "2006-11-05").replace("2026-06-22", "2006-11-06"))
    (tmp_path / "new.csv").write_text(CLEAN)
    outside, _, (note,) = read_tracks(tmp_path / "old.csv", tmp_path / "new.csv", TimeHints())
    assert_is_the_flight(outside)
    assert "rolled over" in note


def test_igc_extensions_add_digits(log):
    track = log("AXXX\nHFDTE210626\nI043636LAD3737LOD3838TDS3940SIU\nB1200005130000N00015000EA00010-001252512\n").track
    assert (track.utc_s % 60, track.alt_m, track.satellites) == (0.5, -12, 12)
    assert [*track.lat, *track.lon] == pytest.approx([51 + 30.0005 / 60, 15.0002 / 60], abs=1e-9)


def test_a_speed_that_fits_no_unit_and_a_bare_heading_are_not_believed(log):
    found = log(csv_text("time,lat,lon,alt_m,speed,heading", "{ms},{lat},-70.25,762,7,180"))
    assert_is_the_flight(found.track, has_speed=False)
    assert np.isnan(found.track.heading_deg).all() and "left out" in found.notes[0]


def test_a_phones_minus_one_is_unknown(log):
    track = log("time,lat,lon,speed_mps,course\n1782043200,1,1,-1,-1\n1782043201,1,1,2,-90\n").track
    np.testing.assert_array_equal([track.speed_mps, track.course_deg], [[np.nan, 2], [np.nan, 270]])


def test_times_cut_to_the_minute_keep_only_the_first_fix_of_each(log):
    found = log(csv_text("time,lat,lon", "{t:%F %R},{lat},-70.25"))
    assert (found.track.lat.tolist(), found.skipped) == ([FLIGHT[0][1], FLIGHT[10][1]], 18)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        (b"\xff\xd8\xff", "Give its folder"),
        (b"\x0e\x10\0\0.FIT".ljust(99, b"\0"), "not text"),
        ("<kml></kml>", "not GPX"),
        ('<gpx><trk><trkseg><trkpt lat="1" lon="2"/></trkseg></trk></gpx>', "no fix with both a time and a position"),
        ('<gpx>\n<trkpt lat="1" lon="2"><time>noon</time></trkpt></gpx>', "line 2: time 'noon'"),
        ("<gpx>\n\n<trk></gpx>", "line 3: mismatched tag"),
        ('<!DOCTYPE gpx [<!ENTITY a "aaaa">]><gpx>&a;</gpx>', "entities"),
        ("time,lat,lon\n2026-06-21T12:00Z,4807.038,1131.0\n", "line 2: lat '4807.038' is beyond 90"),
        ("time,lat,lon\n2026-06-21T12:00Z,0,0\n", "no fix"),
    ],
)
def test_unusable_files_say_why(log, text, message):
    with pytest.raises(InputError, match=f"vol d'été.txt.*{message}"):
        log(text)


@given(st.sampled_from([CLEAN, gpx_text(), igc_text(), SPELLINGS["nmea"]]), st.floats(0, 1), st.binary(max_size=9))
def test_damage_anywhere_gives_a_track_or_an_input_error(log, text, share, junk):
    at = int(share * len(text))
    try:
        track = log(text[:at].encode() + junk + text[at + 5 :].encode()).track
    except InputError:
        return
    assert (np.diff(track.utc_s) > 0).all() and (abs(track.lat) <= 90).all()


def test_times_alone_keep_their_rows(tmp_path):
    (tmp_path / "at.csv").write_text("Date;Time;Photo\n21.06.2026;23:59:51;b\n;;c\n21.06.2026;23:59:50;a\n")
    np.testing.assert_array_equal(read_times(tmp_path / "at.csv") - START.timestamp(), [1, np.nan, 0])


def test_the_command_writes_a_track_that_reads_back(cli, tmp_path):
    source, out = tmp_path / "log.csv", tmp_path / "fixes.csv"
    source.write_text(csv_text("time,Y,lon,Altitude,speed_kt", "{local:%T},{lat},-70.25,2500,{kt}"))
    assert "--column" in cli.error("track", source, "--out", out) and not out.exists()
    assert "NAME=HEADING" in cli.error("track", source, "--out", out, "--column", "Y", status=2)
    flags = ["--column", "lat=Y", "--column", "alt_ft=Altitude", "--date", "2026-06-21", "--timezone", "-04:00"]
    summary = cli.json("track", source, "--out", out, *flags)
    assert (summary["fixes"], summary["start"], summary["length_km"]) == (20, "2026-06-21T23:59:50.000Z", 1.056)
    assert out.read_text().startswith("time,lat,lon,alt_m,speed_mps,course_deg,")
    assert_is_the_flight(read_track(out))
    cli.json("track", out, "--out", tmp_path / "fixes.gpx")
    assert_is_the_flight(read_track(tmp_path / "fixes.gpx"))
