import csv
import json
import subprocess

import numpy as np
import pytest
from bearing_flights import START_S, Flight
from glare_scenes import AUGUST_S, write_era5
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation
from survey_photos import DJI, PIX4D, gimbal, save_photo
from system_programs import require_programs

from skyseam.base.arrays import direction, wrap_deg
from skyseam.services.files import write_table
from skyseam.services.glare.foresee import Mount, mounted_views
from skyseam.services.tracks import Photos, pix4d_angles_deg

NOON_S, GULF = AUGUST_S + 16.28 * 3600, (47.5, -63, 100)


def rows_of(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def exiftool(folder):
    require_programs("exiftool")
    done = subprocess.run(["exiftool", "-n", "-json", "-validate", "-all", folder], capture_output=True, check=True)
    return sorted(json.loads(done.stdout), key=lambda tags: tags["FileName"])


def northwards(path, speed_mps, seconds=60, alt_m=300.0):
    steps = np.arange(seconds)
    columns = {"time": START_S + steps, "lat": 47 + steps * speed_mps / 111_171, "lon": 8.0 + 0 * steps}
    write_table(path, columns | {"alt_m": alt_m + 0 * steps})
    return path


@pytest.mark.parametrize(
    ("xmp", "namespace", "angles"),
    [
        (gimbal(-131.3, -30, 2), DJI, (228.7, 30, 2)),
        ({"CameraYawDegree": 10, "CameraPitchDegree": -45}, "http://www.parrot.com/drone-parrot/1.0/", (10, 45, 0)),
        ({"Yaw": 90, "Pitch": 20, "Roll": 0}, PIX4D, (90, 70, 0)),
        ({"Yaw": 0, "Pitch": 0, "Roll": -60}, PIX4D, (90, 30, -90)),
        ({"Yaw": 35, "Pitch": 0, "Roll": 0}, PIX4D, (35, 90, 0)),
        ({"Yaw": 1.2, "Pitch": 0.1, "Roll": 0.1}, "http://micasense.com/DLS/1.0/", [np.nan] * 3),
        (gimbal(0, 0), DJI, [np.nan] * 3),
        (gimbal(0, -90, FlightYawDegree=120), DJI, [np.nan] * 3),
    ],
)
def test_makers_angles(tmp_path, xmp, namespace, angles):
    save_photo(tmp_path / "a.jpg", NOON_S, GULF, xmp, namespace, focal_mm=36)
    pose = np.ravel(list(Photos.read([tmp_path]).pose.values()))
    assert pose[:5] == pytest.approx([*angles, 53.13, 36.87], abs=0.01, nan_ok=True)


@given(st.floats(0, 360), st.floats(-80, 80), st.floats(-80, 80), st.floats(0, 360), st.floats(0, 90))
def test_a_mounts_angles_are_those_of_the_turned_airframe(heading, pitch, roll, off_nose, depression):
    views = mounted_views((0, 45), heading, [Mount("a", off_nose, depression, 60, 40)], roll, pitch)
    angles = pix4d_angles_deg(views.camera_azimuth_deg, views.camera_depression_deg, views.camera_roll_deg)
    airframe, found = (Rotation.from_euler("ZYX", np.ravel(each), True) for each in ([heading, pitch, roll], angles))
    for ours, elevation in (([0, 0, 1], -depression), ([1, 0, 0], 90 - depression)):  # the axis, and the frame's top
        east, north, up = direction(off_nose, elevation)
        assert found.apply(ours) == pytest.approx(airframe.apply([north, east, -up]), abs=1e-4)


def test_glare_is_foreseen_from_the_gimbal_once_the_zone_is_known(cli, tmp_path):
    for name, xmp in {"north": gimbal(1, -50), "plain": None, "south": gimbal(-179, -50)}.items():
        save_photo(tmp_path / f"photos/{name}.jpg", NOON_S - 3 * 3600, GULF, xmp, zone=None, focal_mm=28)
    call = "glare", "predict", tmp_path / "photos", "--out"
    assert "--timezone" in cli.error(*call, tmp_path / "g.csv")
    summary = cli.json(*call, tmp_path / "g.csv", "--timezone", "America/Halifax")
    found = [(row["file"], row["glare"], row["camera_azimuth_deg"]) for row in rows_of(tmp_path / "g.csv")]
    assert found == [("north.jpg", "none", "1.0"), ("plain.jpg", "", ""), ("south.jpg", "severe", "181.0")]
    assert summary["notes"] == ["Of 3 photos, 1 have no gimbal angles."]
    cli(*call, tmp_path / "g.geojson", "--timezone", "America/Halifax")
    last = json.loads((tmp_path / "g.geojson").read_text())["features"][-1]
    assert (last["geometry"]["coordinates"], last["properties"]["glare"]) == ([-63, 47.5], "severe")


def test_predict_names_unused_columns_and_grades_no_doubtful_heading(cli, tmp_path):
    lines = [f"a.jpg,{NOON_S},47.5,-63,90,{sigma},{cloud},3" for sigma, cloud in ((2, 0), (2, 1), (40, 0))]
    (tmp_path / "b.csv").write_text(
        "\n".join(["file,time,lat,lon,heading_deg,heading_sigma_deg,Cloud,Beaufort", *lines])
    )
    summary = cli.json("glare", "predict", tmp_path / "b.csv", "--out", tmp_path / "g.csv")
    right = [(row["file"], row["glare"]) for row in rows_of(tmp_path / "g.csv") if row["camera"] == "right"]
    assert right == [("a.jpg", "intermediate"), ("a.jpg", "none"), ("a.jpg", "")]
    assert "not used: beaufort." in summary["notes"][0]


def test_no_direction_is_written_that_is_not_known(cli, tmp_path):
    save_photo(tmp_path / "photos/a.jpg", START_S + 20)
    save_photo(tmp_path / "photos/b.jpg", START_S + 30, (47.1, 8.1, 55), gimbal(42.8, -90))
    arguments = "--at", tmp_path / "photos", "--mount", "right=90,30", "--photos-out", tmp_path / "t"
    log = northwards(tmp_path / "log.csv", 5, alt_m=-20.0)
    summary = cli.json("align", log, *arguments, "--out", tmp_path / "b.csv")
    assert (summary["photos_tagged"], summary["with_direction"]) == (2, 1)
    plain, drone = exiftool(tmp_path / "t")
    assert not {"GPSImgDirection", "Yaw"} & set(plain)
    assert (plain["GPSLatitude"], plain["GPSAltitude"]) == pytest.approx((47.0009, -20), abs=1e-5)
    assert [drone[name] for name in ("GPSImgDirection", "GPSLatitude", "GPSAltitude")] == [42.8, 47.1, 55]
    rows = rows_of(tmp_path / "b.csv")
    assert [(row["right_azimuth_deg"], row["camera_azimuth_deg"]) for row in rows] == [("", ""), ("", "42.8")]


@pytest.mark.parametrize(("suffix", "xmp"), [(".jpg", None), (".jpg", {"Rating": 3}), (".tif", None)])
def test_exiftool_and_we_read_the_angles_and_the_time_back(cli, tmp_path, suffix, xmp):
    flight = Flight()
    write_table(tmp_path / "log.csv", flight.track().columns())
    save_photo(source := tmp_path / f"photos/a{suffix}", START_S + 50 + 7207, xmp=xmp, zone=None)
    arguments = "--at", source.parent, "--mount", "right=90,30", "--clock-offset-s", 7207
    cli("align", tmp_path / "log.csv", *arguments, "--photos-out", tmp_path / "t")
    (before,), (tags,) = exiftool(source.parent), exiftool(tmp_path / "t")
    azimuth_deg = flight.heading_deg(START_S + 50) + 90
    assert wrap_deg(np.array([tags["Yaw"], tags["GPSImgDirection"]]) - azimuth_deg) == pytest.approx(0, abs=2)
    assert (tags["Pitch"], tags["Roll"], tags.get("Rating")) == pytest.approx((60, 0, before.get("Rating")), abs=1)
    assert tags["Validate"].startswith("0 ")  # the count of errors
    again = Photos.read([tmp_path / "t"])
    assert again.taken_s() == pytest.approx(START_S + 50, abs=0.01)
    assert again.pose["camera_depression_deg"] == pytest.approx(30, abs=1)


def test_a_camera_with_no_zone_is_not_taken_to_keep_utc_on_a_long_flight(cli, tmp_path):
    save_photo(tmp_path / "photos/a.jpg", START_S + 3700, zone=None)
    call = "align", northwards(tmp_path / "log.csv", 50, 4000), "--at", tmp_path / "photos", "--out", tmp_path / "b.csv"
    assert "fit the log at +00:00, +01:00. Give --timezone" in cli.error(*call)
    cli(*call, "--timezone", "+01:00")
    assert float(rows_of(tmp_path / "b.csv")[0]["lat"]) == pytest.approx(47 + 5000 / 111_171, abs=1e-4)


@pytest.mark.filterwarnings("ignore:numpy.ndarray size changed")
@pytest.mark.parametrize("source", ["--forecast-wind", "--era5"])
def test_a_forecast_turns_the_nose_on_a_flight_with_no_turn(cli, tmp_path, source):
    pytest.importorskip("xarray")
    steps = np.arange(120)
    write_table(
        tmp_path / "log.csv", {"time": NOON_S + steps, "lat": 47.5 + steps * 50 / 111_181, "lon": 0 * steps - 63}
    )
    wind = write_era5(tmp_path / "era5.nc", {"u10": 7, "v10": 0}) if source == "--era5" else "270/10"
    cli("align", tmp_path / "log.csv", source, wind, "--out", tmp_path / "b.csv")
    assert float(rows_of(tmp_path / "b.csv")[60]["heading_deg"]) == pytest.approx(348.7, abs=1)
