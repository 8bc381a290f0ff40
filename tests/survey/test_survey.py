import asyncio
import csv
import json
import re
import subprocess
from datetime import datetime

import numpy as np
import pytest
from bearing_flights import GEOD, Flight
from glare_scenes import AUGUST_S, sea_picture
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from recordings import play
from scipy.spatial.transform import Rotation
from survey_photos import gimbal, save_photo
from system_programs import require_programs

from skyseam.device import requests
from skyseam.services.bearing.align import align
from skyseam.services.files import NO_HINTS, write_table
from skyseam.services.glare import Exposures
from skyseam.services.glare.foresee import Mount, Views, foresee
from skyseam.services.survey import Camera, Results, Transects, plane_of, read_marks
from skyseam.services.survey.footprints import footprints
from skyseam.services.tracks import read_track

pytest.importorskip("pyogrio")
shapely = pytest.importorskip("shapely")

NOON_S = AUGUST_S + 16 * 3600
TAN_30, TAN_20 = np.tan(np.radians([30, 20]))


def rows_of(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def place(east_m, north_m):
    return 47.5 + north_m / 111_181, -63 + east_m / 75_345


def gdal(path, query):
    require_programs("ogr2ogr")
    command = ["ogr2ogr", "-f", "CSV", "/vsistdout/", path, "-sql", query]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "warning" not in done.stderr.lower()
    return list(csv.DictReader(done.stdout.splitlines()))


@settings(max_examples=40)
@given(st.floats(0, 360), st.floats(-10, 90), st.floats(-180, 180), st.floats(20, 140), st.floats(20, 100))
def test_a_footprint_holds_just_the_water_that_falls_in_the_frame(azimuth, depression, roll, hfov, vfov):
    one = np.ones(1)
    (found,) = footprints(Views(0, 0, azimuth * one, depression, hfov, vfov, roll), 0j * one, one, 100 * one, 700 * one)
    north, east = np.random.default_rng(0).uniform(-800, 800, (2, 3000))
    camera = Rotation.from_euler("ZYX", [azimuth, -depression, roll], degrees=True)
    ahead, right, down = camera.inv().apply(np.column_stack([north, east, 100 + 0 * east])).T
    half_width, half_height = np.tan(np.radians([hfov, vfov]) / 2)
    in_view = (abs(right) < ahead * half_width) & (abs(down) < ahead * half_height) & (np.hypot(north, east) < 700)
    is_clear = abs(np.hypot(north, east) - 700) > 2
    assert (shapely.contains_xy(found, north, east) == in_view)[is_clear].all()


@pytest.fixture
def flight(tmp_path):
    """East along A and back along half of B, 200 m up, with a measured heading. C is never flown."""
    course = np.radians(np.r_[np.full(120, 90.0), np.linspace(90, -90, 42), np.full(50, -90.0)])
    east_m, north_m = (np.cumsum(50 * part) for part in (np.sin(course), np.cos(course)))
    east_m -= 550
    lat, lon = place(east_m, north_m)
    columns = {"lat": lat, "lon": lon, "alt_m": 200 + 0 * lat, "heading_deg": np.degrees(course) % 360}
    write_table(tmp_path / "log.csv", {"time": NOON_S + np.arange(len(lat))} | columns)
    lines = {"A": 0, "B": north_m[-1], "C": 5000}
    rows = [f"{name},{','.join(map(str, [*place(0, y), *place(5000, y)]))}" for name, y in lines.items()]
    (tmp_path / "lines.csv").write_text("\n".join(["transect,lat1,lon1,lat2,lon2", *rows]))
    for second in [*range(1, 120, 2), 140, *range(171, 210, 10)]:
        save_photo(tmp_path / f"down/{second:03}.jpg", NOON_S + second + 7)
    return tmp_path


def test_a_flight_and_its_photos_become_a_geopackage(cli, flight):
    (flight / "marks.csv").write_text(f"Time,Species\nUTC,\n{NOON_S + 50.5},=porpoise é\n{NOON_S - 900},too soon")
    options = "--photos", flight / "down", "--mount", "down=0,90,60,40", "--clock-offset-s", 7, "--skip-seen"
    more = "--transects", flight / "lines.csv", "--marks", flight / "marks.csv", "--photos-out", flight / "tagged"
    summary = cli.json("survey", flight / "log.csv", *options, *more, "--out", flight / "out")
    assert (summary["photos"], summary["footprints"]) == (65, 65) and "1 of 3 transects were not" in summary["notes"][
        -1
    ]
    assert len(list((flight / "tagged").iterdir())) == 65

    width_m, length_m = 400 * TAN_30, 400 * TAN_20
    a, b, c = rows_of(flight / "out/transects.csv")
    assert float(a["area_km2"]) == pytest.approx(width_m * (4900 + length_m) / 1e6, rel=0.01)  # overlaps count once
    assert float(b["area_km2"]) == pytest.approx(4 * width_m * length_m / 1e6, rel=0.01)
    assert [float(row["flown_km"]) for row in (a, b, c)] == pytest.approx([5, 2.05, 0], abs=0.07)
    assert (a["photos"], c["area_km2"], c["lost_share"], a["seen_lost_share"]) == ("50", "0.0", "", "")
    photos = rows_of(flight / "out/photos.csv")
    levels = [float(row["foreseen_lost_share"]) for row in photos if row["transect"] == "A"]
    assert float(a["lost_share"]) == pytest.approx(np.mean(levels), abs=1e-3) and np.mean(levels) > 0.1
    assert next(row for row in photos if row["file"] == "140.jpg")["transect"] == ""

    package = flight / "out/survey.gpkg"
    (area,) = gdal(package, "SELECT ST_Area(geom, 1) AS m2 FROM surveyed WHERE transect = 'A'")
    assert float(area["m2"]) / 1e6 == pytest.approx(float(a["area_km2"]), rel=0.002)
    mark, early = gdal(package, "SELECT text, time, transect, file, ST_X(geom) AS x FROM marks")
    assert list(mark.values())[:4] == ["=porpoise é", "2026/08/14 16:00:50.500+00", "A", "051.jpg"]
    assert float(mark["x"]) == pytest.approx(place(2025, 0)[1], abs=3e-5) and early["x"] == ""
    assert [row["transect"] for row in gdal(package, "SELECT transect, length_km FROM legs")] == ["A", "B"]
    assert float(gdal(package, "SELECT ST_Length(geom, 1) AS m, time FROM track")[0]["m"]) == pytest.approx(
        10550, rel=0.01
    )

    header, first, *_ = (flight / "out/geo.txt").read_text().splitlines()
    assert (header, first.split()[0]) == ("EPSG:4326", "001.jpg")
    assert list(map(float, first.split()[1:])) == pytest.approx([*place(-450, 0)[::-1], 200, 90, 0, 0], abs=0.01)


def test_what_the_pictures_show_comes_before_what_was_foreseen(cli, flight):
    for second, sun_azimuth_deg in ((30, 0), (60, 180)):
        picture = Image.fromarray(sea_picture(sun_azimuth_deg, size=(160, 90))[0][..., ::-1])
        save_photo(flight / f"sea/{second}.jpg", NOON_S + second, picture=picture)
    (flight / "sea/90.jpg").write_bytes((flight / "sea/60.jpg").read_bytes()[:300])
    options = "--photos", flight / "sea", "--mount", "down=0,90,60,40", "--out", flight / "out"
    assert "90.jpg" in cli.error("survey", flight / "log.csv", *options)
    glaring, clear, torn = rows_of(flight / "out/photos.csv")
    assert [row["seen_glare"] == "none" for row in (glaring, clear)] == [False, True] and torn["water"] == ""
    lost_share = float(rows_of(flight / "out/transects.csv")[0]["lost_share"])
    assert lost_share == pytest.approx(float(glaring["seen_lost_share"]) / 2, abs=0.005) and lost_share > 0.1


def test_the_loss_is_weighed_by_area_and_a_photo_of_land_adds_nothing(flight):
    alignment = align(read_track(flight / "log.csv"))
    exposures = Exposures.of(alignment.at(NOON_S + np.array([20, 50, 80])), Mount("down", 0, 90, 60, 40), None)
    seen = [{"glare": "severe", "lost_share": 1.0}, {"glare": "none", "lost_share": 0.0}, {"glare": None}]
    camera = Camera("down", exposures, np.array([100, 200, 200.0]), foresee(exposures.views), np.array([*"abc"]), seen)
    lines = Transects.found(plane_of(alignment.bearings), alignment.bearings)
    totals = (
        Results(alignment.bearings, lines, [camera], read_marks(flight, None, NO_HINTS)).layers["transects"].columns
    )
    found = [totals[name][0] for name in ("photos_counted", "lost_share", "area_km2", "clear_area_km2")]
    assert found == pytest.approx([2, 0.2, 0.2 * TAN_30 * TAN_20, 0.16 * TAN_30 * TAN_20], rel=0.001)


def test_observers_windows_need_no_photos_and_the_sunny_side_loses_more(cli, flight):
    lost = {}
    for side, azimuth in (("north", 270), ("south", 90)):
        cli("survey", flight / "log.csv", "--mount", f"a={azimuth},45,40,30", "--out", flight / side)
        first, _ = rows_of(flight / side / "transects.csv")
        lost[side] = float(first["lost_share"])
        strip_km = 0.2 * (np.tan(np.radians(60)) - TAN_30)
        assert float(first["area_km2"]) == pytest.approx(strip_km * float(first["flown_km"]), rel=0.1)
    assert lost["north"] < 0.01 < 0.3 < lost["south"]


def test_a_drones_photos_are_enough_even_on_the_date_line(cli, tmp_path):
    for n in range(20):
        lon = (179.9995 + n * 1e-4 + 180) % 360 - 180
        xmp = gimbal(90, -90, RelativeAltitude=50)
        save_photo(tmp_path / f"drone/{n:02}.jpg", AUGUST_S + 2 * n, (-17, lon, 999), xmp, zone=None, focal_mm=36)
    call = "survey", tmp_path / "drone", "--skip-seen", "--out", tmp_path / "out"
    assert "--timezone" in cli.error(*call)
    summary = cli.json(*call, "--timezone", "UTC")
    length_m = GEOD.inv(0, -17, 19e-4, -17)[2] + 50 * 2 / 3
    assert summary["area_km2"] == pytest.approx(50 * length_m / 1e6, rel=0.01)
    (box,) = gdal(tmp_path / "out/survey.gpkg", "SELECT ST_MaxX(geom) - ST_MinX(geom) AS wide, photos FROM surveyed")
    assert float(box["wide"]) < 0.01


@pytest.mark.parametrize(("speed_mps", "line_s", "turn_s"), [(8, 12, 4), (20, 30, 10), (50, 100, 60)])
def test_a_drones_short_lines_are_found_as_an_aeroplanes_are(speed_mps, line_s, turn_s):
    plan = [(line_s, 0), (turn_s, 180 / turn_s), (line_s, 0), (turn_s, -180 / turn_s)] * 2
    track = align(Flight(plan, speed_mps, wind=0).track(0.2, 0.2, doppler=True)).bearings
    spans_s = Transects.found(plane_of(track), track).spans_s
    assert np.diff(spans_s).ravel() == pytest.approx([line_s] * 4, abs=4)


def test_a_data_folder_brings_its_cameras_and_its_marks(cli, tmp_path):

    async def fly(daemon, simulation):
        await asyncio.sleep(170)
        await daemon.context.bus.ask(requests.Mark("whale"))
        await asyncio.sleep(10)

    play(tmp_path / "data", "2026-06-21T10:00:00Z", fly, "mode=flight")
    summary = cli.json("survey", tmp_path / "data", "--out", tmp_path / "out")
    (mark,) = rows_of(tmp_path / "out/marks.csv")
    assert (mark["text"], mark["time"][11:16], bool(mark["lat"])) == ("whale", "10:02", True)
    assert summary["area_km2"] > 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--photos", "down", "--out", "out"], "--mount right=90"),
        (["--photos", "down", "--mount", "a=90", "--out", "out"], "--mount a=90,30"),
        (["--out", "out.gpkg"], "is a folder"),
        (["--marks", "marks.csv", "--out", "."], "also an input"),
    ],
)
def test_a_wrong_call_says_why(cli, flight, monkeypatch, options, message):
    monkeypatch.chdir(flight)
    (flight / "marks.csv").write_text("time,text\n")
    assert message in cli.error("survey", "log.csv", *options, status=2)


def test_an_area_that_is_not_known_is_empty_and_not_zero(cli, flight):
    options = "--photos", flight / "down", "--mount", "down=0,90", "--skip-seen", "--out", flight / "out"
    summary = cli.json("survey", flight / "log.csv", *options)
    assert summary["area_km2"] is None and re.search("65 photos have no field of view", json.dumps(summary["notes"]))
    assert rows_of(flight / "out/transects.csv")[0]["area_km2"] == ""


def test_what_a_survey_leaves_out_is_said_and_its_transects_read_back(cli, flight):
    (flight / "marks.csv").write_text(f"time,what\n{NOON_S + 30},seal\n{NOON_S + 7200},whale\n")
    given = ("survey", flight / "log.csv", "--mount", "right=90,30,60,40", "--transects")
    notes = cli.json(*given, flight / "lines.csv", "--marks", flight / "marks.csv", "--out", flight / "out")["notes"]
    assert any(note.startswith("1 marks have no place") for note in notes)
    assert any("sea level, 200 m below" in note for note in notes)
    first = rows_of(flight / "out/transects.csv")[0]
    seconds = datetime.fromisoformat(first["end_time"]) - datetime.fromisoformat(first["time"])
    assert seconds.total_seconds() == pytest.approx(100, abs=12)
    cli(*given, flight / "out/transects.csv", "--out", flight / "again")
    lengths_km = [float(row["length_km"]) for row in rows_of(flight / "again/transects.csv")]
    assert lengths_km == pytest.approx([5, 5, 5], abs=0.02)
