import csv
from datetime import UTC, datetime

import numpy as np
import piexif
import pytest
from glare_scenes import AUGUST_S, GULF, sea_picture, write_era5
from PIL import Image

from skyseam.base.arrays import wrap_deg
from skyseam.drivers.sim.journeys import Site, survey_flight
from skyseam.services.files.csv_out import write_table
from skyseam.services.glare.dataset import labels_by_file

pytest.importorskip("xarray")
pytestmark = pytest.mark.filterwarnings("ignore:numpy.ndarray size changed")  # netCDF4's, on import

START_S = AUGUST_S + 15 * 3600
CAMERA_AHEAD_S = 7
PICTURE = Image.fromarray(sea_picture(0, size=(160, 90))[0][..., ::-1])


def write_photo(path, camera_s, lat=None, lon=None):
    tags = {"Exif": {piexif.ExifIFD.DateTimeOriginal: f"{datetime.fromtimestamp(camera_s, UTC):%Y:%m:%d %H:%M:%S}"}}
    if lat is not None:
        north, west = ([(round(abs(angle) * 1e7), 10**7), (0, 1), (0, 1)] for angle in (lat, lon))
        tags["GPS"] = {1: "N", 2: north, 3: "W", 4: west}
    PICTURE.save(path, exif=piexif.dump(tags))


def build(cli, folder, *options, status=0):
    arguments = (folder / "photos", "--outside", folder / "outside.csv", "--out", folder / "set.csv")
    if status and "--json" not in options:
        return cli.error("glare", "dataset", *arguments, "--camera", "left", *options, status=status)
    summary = cli.json("glare", "dataset", *arguments, "--camera", "left", *options, status=status)
    return summary, {row["file"]: row for row in csv.DictReader((folder / "set.csv").read_text().splitlines())}


@pytest.fixture
def northbound(tmp_path):
    """From Prince Edward Island out over the gulf, with a minute of no fixes. The coast is passed near 270 s."""
    seconds = np.r_[0:600, 660:900]
    write_table(
        tmp_path / "outside.csv", {"time": START_S + seconds, "lat": 46.3 + seconds / 2000, "lon": 0 * seconds - 63.2}
    )
    (tmp_path / "photos").mkdir()
    for name, second in {"land": 20, "sea": 500, "gap": 630, "later": 800, "landed": 2000}.items():
        write_photo(tmp_path / f"photos/{name}.jpg", START_S + second)
    PICTURE.save(tmp_path / "photos/undated.jpg")
    return tmp_path


def test_each_image_is_kept_or_left_out_for_a_reason(cli, northbound):
    (northbound / "labels.csv").write_text("File;Label\nC:\\survey\\SEA.JPG;Severe\nland;none\n")
    weather = {"u10": 6, "v10": 0, "mwd": 200, "swh": 1.5, "tcc": 0.25}
    era5 = write_era5(northbound / "era5.nc", weather, lats=np.arange(47, 45.9, -0.25))
    options = ("--era5", era5, "--labels", northbound / "labels.csv", "--left-out", northbound / "why.csv")
    summary, rows = build(cli, northbound, *options)
    reasons = {"in a GPS gap over 43.75 s": 1, "over land": 1, "outside the GPS log": 1, "no time": 1}
    assert summary["left_out"] == reasons and "land.jpg,over land" in (northbound / "why.csv").read_text()
    assert "hcc (high cloud cover)" in summary["missing_weather"]
    assert {name: row["label"] for name, row in rows.items()} == {"later.jpg": "", "sea.jpg": "severe"}
    expected = {"camera_azimuth_deg": 270, "wind_mps": 6, "wind_off_camera_deg": 0, "waves_off_camera_deg": 70}
    expected |= {"lat": 46.55, "wave_height_m": 1.5, "cloud_cover": 0.25, "cloud_above": 0, "outside_fixes": 61}
    assert {name: float(rows["sea.jpg"][name]) for name in expected} == pytest.approx(expected, abs=0.05)
    assert float(rows["sea.jpg"]["sun_off_camera_deg"]) == pytest.approx(119, abs=1.5)
    assert float(rows["sea.jpg"]["lost_share"]) > 0.2 and rows["sea.jpg"]["low_cloud"] == ""
    assert cli.json("glare", "predict", northbound / "set.csv", "--out", northbound / "p.csv")["none"] == 2


def test_a_times_table_stands_in_for_exif_and_an_unreadable_image_is_reported(cli, northbound):
    (northbound / "photos/torn.jpg").write_bytes(b"\xff\xd8\xff")
    write_table(northbound / "t.csv", {"file": ["undated.jpg", "torn.jpg"], "time": START_S + np.array([30, 40])})
    options = ("--times", northbound / "t.csv", "--clock-offset-s", 10, "--keep-land", "--json")
    summary, rows = build(cli, northbound, *options, status=1)
    assert summary["left_out"] == {"no time": 5, "unreadable": 1}
    assert [row["time"] for row in rows.values()] == ["2026-08-14T15:00:20.000Z"]


def test_the_wrong_weather_clock_or_camera_is_named(cli, northbound):
    era5 = write_era5(northbound / "era5.nc", {"u10": 1}, times=[3, 4], lats=np.arange(47, 45.9, -0.25))
    assert "is outside its times" in build(cli, northbound, "--era5", era5, "--keep-land", status=1)
    assert "5 outside the GPS log" in build(cli, northbound, "--timezone", "+05:00", status=1)
    assert "The config has left, right" in build(cli, northbound, "--camera", "port", status=2)
    assert not (northbound / "set.csv").exists()


def test_geotags_set_the_cameras_clock_and_the_view_follows_the_nose(cli, tmp_path):
    journey = survey_flight(Site(*GULF, 0), START_S, transects=3, wind_mps=12)
    flown = journey.pose(utc_s := START_S + np.arange(0, journey.duration_s, 1.0))
    write_table(tmp_path / "outside.csv", {"time": utc_s, "lat": flown.latitude_deg, "lon": flown.longitude_deg})
    (tmp_path / "photos").mkdir()
    taken = np.arange(130, 590, 10)
    for at in taken:
        place = flown.latitude_deg[at], flown.longitude_deg[at]
        write_photo(tmp_path / f"photos/{at}.jpg", utc_s[at] + CAMERA_AHEAD_S, *place)
    _, rows = build(cli, tmp_path, "--keep-land")
    times_s = [datetime.fromisoformat(row["time"]).timestamp() for row in rows.values()]
    assert times_s == pytest.approx(utc_s[taken], abs=0.3)
    azimuths_deg = np.array([float(row["camera_azimuth_deg"]) for row in rows.values()])
    assert np.median(np.abs(wrap_deg(azimuths_deg + 90 - flown.heading_deg[taken]))) < 2  # the course is 14 off
    assert int(rows["300.jpg"]["inside_fixes"]) in (6, 7)


def test_a_typed_accent_finds_a_file_that_macos_named(tmp_path):
    (tmp_path / "labels.csv").write_text("file,label\nCaf\u00e9.jpg,severe\nb.jpg,none\n", encoding="utf-8")
    images = [tmp_path / "cafe\u0301.jpg", tmp_path / "b.jpg"]
    assert labels_by_file(tmp_path / "labels.csv", images).tolist() == ["severe", "none"]
