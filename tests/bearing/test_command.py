import csv
import json
from datetime import UTC, datetime
from xml.etree import ElementTree

import gpxpy
import numpy as np
import pytest
from bearing_flights import GEOD, START_S, Flight, rms_deg
from PIL import Image
from PIL.ExifTags import GPS, IFD, Base
from recordings import record, unix

from skyseam.base.arrays import wrap_deg
from skyseam.services.bearing.align import align
from skyseam.services.bearing.picture import alignment_figure
from skyseam.services.files.csv_out import write_table
from skyseam.services.files.figures import encode_figure

FLIGHT = Flight(lat=-17, lon=179.97)
SHOTS_S = START_S + np.array([50, 130, 210, 290, 480, 680])


@pytest.fixture
def logs(tmp_path):
    """With a gap in both."""
    tracks = {"outside é.csv": FLIGHT.track(), "inside.csv": FLIGHT.track(3, 5, 6.5, seed=1)}
    for name, track in tracks.items():
        write_table(tmp_path / name, track[abs(track.utc_s - START_S - 780) > 35].columns())
    return [tmp_path / name for name in tracks]


def read(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def numbers(rows, name):
    return np.array([float(row[name] or "nan") for row in rows])


def take_photos(folder, clock_error_s=0.0, geotagged=False, suffix=".jpg", endian="<"):
    folder.mkdir()
    for number, utc_s in enumerate(SHOTS_S):
        tags = Image.Exif()
        tags.endian, tags[Base.Make] = endian, "A maker"
        stamp = f"{datetime.fromtimestamp(utc_s + clock_error_s, UTC):%Y:%m:%d %H:%M:%S}"
        tags[IFD.Exif] = {Base.DateTimeOriginal: stamp, Base.MakerNote: b"private bytes"}
        if geotagged:
            lat, lon = FLIGHT.place(utc_s)
            place = {GPS.GPSLatitudeRef: "S", GPS.GPSLatitude: (-lat, 0, 0), GPS.GPSLongitude: (abs(lon), 0, 0)}
            tags[IFD.GPSInfo] = place | {GPS.GPSLongitudeRef: "EW"[lon < 0], GPS.GPSImgDirection: 1.0}
        Image.new("RGB", (32, 24), (number, 99, 200)).save(folder / f"a&b {number}{suffix}", exif=tags.tobytes())
    return folder


def test_all_four_formats_hold_the_same_flight(cli, logs, tmp_path):
    outs = [tmp_path / f"b.{suffix}" for suffix in ("csv", "GPX", "geojson", "kml")]
    summary = cli.json("align", *logs, *(word for out in outs for word in ("--out", out)))
    assert summary["offset_s"] == pytest.approx(6.5, abs=0.05)
    assert len(summary["gaps"]) == 1
    rows = read(outs[0])
    assert len(rows) == summary["rows"]
    assert rms_deg(numbers(rows, "course_deg"), FLIGHT.course_deg(np.array([unix(row["time"]) for row in rows]))) < 0.3
    row = rows[100]

    segments = gpxpy.parse(outs[1].read_text()).tracks[0].segments
    point = segments[0].points[100]
    assert (len(segments), sum(len(each.points) for each in segments)) == (2, len(rows))
    assert (point.time.timestamp(), point.latitude) == (unix(row["time"]), float(row["lat"]))
    assert point.course == pytest.approx(float(row["course_deg"]), abs=1e-3)

    features = json.loads(outs[2].read_text())["features"]
    lines, points = ([f for f in features if f["geometry"]["type"] == kind] for kind in ("LineString", "Point"))
    assert len(lines) > 2
    assert all(np.ptp(np.array(line["geometry"]["coordinates"])[:, 0]) < 1 for line in lines)
    assert points[100]["geometry"]["coordinates"] == [float(row["lon"]), float(row["lat"])]
    assert points[100]["properties"]["heading_deg"] == pytest.approx(float(row["heading_deg"]), abs=1e-3)

    kml = ElementTree.parse(outs[3])
    when, coord, angles = (kml.findall(f".//{{*}}{name}")[100].text.split() for name in ("when", "coord", "angles"))
    assert (when[0], float(coord[0]), float(coord[1])) == (row["time"], float(row["lon"]), float(row["lat"]))
    assert float(angles[0]) == pytest.approx(float(row["heading_deg"]), abs=1e-3)


def test_at_gives_a_row_for_each_time_in_its_order(cli, logs, tmp_path):
    times_s = START_S + np.array([480.25, 780, 50.5, -100])
    write_table(tmp_path / "at.csv", {"time": times_s})
    mounts = "--mount", "left=-90", "--mount", "right=90"
    printed = cli("align", *logs, "--at", tmp_path / "at.csv", *mounts, "--out", tmp_path / "b.csv").stdout
    rows = read(tmp_path / "b.csv")
    assert [unix(row["time"]) for row in rows] == times_s.tolist()
    assert [bool(row["lat"]) for row in rows] == [True, False, True, False]
    assert rms_deg(numbers(rows[::2], "left_azimuth_deg"), FLIGHT.heading_deg(times_s[::2]) - 90) < 1.5
    assert "2 of 4 times" in printed

    write_table(tmp_path / "at.csv", {"time": times_s + 6.5})
    cli("align", *logs, "--at", tmp_path / "at.csv", "--at-clock", "inside", "--out", tmp_path / "c.csv")
    assert numbers(read(tmp_path / "c.csv"), "lat") == pytest.approx(numbers(rows, "lat"), abs=3e-5, nan_ok=True)


def test_mounts_and_wind_from_a_config(cli, logs, tmp_path):
    config = tmp_path / "config.toml"
    config.write_text(
        '[flight]\nwind_from_deg = 270\nwind_speed_mps = 12\n[[mounts]]\nname = "tail"\nazimuth_deg = 180\n'
    )
    cli("align", logs[0], "--config", config, "--out", tmp_path / "b.csv")
    row = read(tmp_path / "b.csv")[50]
    assert row["heading_source"] == "given wind"
    assert float(row["tail_azimuth_deg"]) == pytest.approx(160, abs=0.5)
    assert cli.json("align", logs[0], "--config", config, "--wind", "90/3")["wind_mps"] == pytest.approx(3)


@pytest.mark.parametrize(
    ("camera", "as_inside"),
    [
        ({}, False),
        ({"suffix": ".tif"}, False),
        ({"geotagged": True, "clock_error_s": 3607, "endian": ">"}, False),
        ({"geotagged": True, "clock_error_s": -7}, True),
    ],
)
def test_directions_go_into_copies_of_photos(cli, logs, tmp_path, camera, as_inside):
    photos = take_photos(tmp_path / "photos", **camera)
    originals = {path: path.read_bytes() for path in sorted(photos.iterdir())}
    outs = [word for suffix in ("csv", "kml", "gpx") for word in ("--out", tmp_path / f"b.{suffix}")]
    arguments = "--at", photos, "--mount", "right=90", "--photos-out", tmp_path / "tagged", *outs
    assert cli.json("align", logs[0], photos if as_inside else logs[1], *arguments)["photos_tagged"] == 6
    names = [path.name for path in originals]
    assert [row["file"] for row in read(tmp_path / "b.csv")] == names
    for suffix in ("kml", "gpx"):
        assert [name.text for name in ElementTree.parse(tmp_path / f"b.{suffix}").findall(".//{*}name")] == names
    for (path, data), utc_s in zip(originals.items(), SHOTS_S, strict=True):
        assert path.read_bytes() == data
        with Image.open(path) as original, Image.open(tmp_path / "tagged" / path.name) as copy:
            gps, exif = (copy.getexif().get_ifd(part) for part in (IFD.GPSInfo, IFD.Exif))
            assert (exif[Base.MakerNote], copy.getexif()[Base.Make]) == (b"private bytes", "A maker")
            assert copy.tobytes() == original.tobytes()
        assert abs(wrap_deg(float(gps[GPS.GPSImgDirection]) - FLIGHT.heading_deg(utc_s) - 90)) < 2
        assert abs(wrap_deg(float(gps[GPS.GPSTrack]) - FLIGHT.course_deg(utc_s))) < 0.7
        assert (gps[GPS.GPSImgDirectionRef], gps[GPS.GPSLatitudeRef]) == ("T", "S")
        lat, lon = (np.array(gps[tag], float) @ [1, 1 / 60, 1 / 3600] for tag in (GPS.GPSLatitude, GPS.GPSLongitude))
        east = 1 if gps[GPS.GPSLongitudeRef] == "E" else -1
        assert GEOD.inv(east * lon, -lat, *FLIGHT.place(utc_s)[::-1])[2] < 3


def test_originals_are_never_written_to(cli, logs, tmp_path):
    photos = take_photos(tmp_path / "photos")
    first = min(photos.iterdir())
    data, arguments = first.read_bytes(), ("align", *logs, "--mount", "right=90", "--at")
    assert "also an input" in cli.error(*arguments, photos, "--photos-out", photos, status=2)
    assert "among the input images" in cli.error(*arguments, photos, "--picture", first, status=2)
    (links := tmp_path / "links").mkdir()
    (links / first.name).symlink_to(first)
    assert "also an input" in cli.error(*arguments, links, "--photos-out", photos)
    assert first.read_bytes() == data


def test_a_photo_that_cannot_be_tagged_is_named(cli, logs, tmp_path):
    photos = take_photos(tmp_path / "photos", suffix=".png")
    assert "0.png: not a JPEG" in cli.error(
        "align", *logs, "--at", photos, "--mount", "a=0", "--timezone", "UTC", "--photos-out", tmp_path / "t"
    )


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["--out", "b.xlsx"], 2, "Use .csv"),
        (["--wind", "strong"], 2, "270/10"),
        (["--wind", "400/3"], 2, "0 to 360"),
        (["--mount", "90"], 2, "NAME=DEG"),
        (["--flying-speed-mps", "nan"], 2, "--flying-speed-mps"),
        (["--photos-out", "t"], 2, "--at"),
        (["--start", "soon"], 2, "--start"),
        (["--start", "2031-01-01"], 1, "no fix"),
        (["--picture", "p.doc"], 2, ".png"),
    ],
)
def test_a_wrong_call_says_why_and_writes_nothing(cli, logs, tmp_path, monkeypatch, arguments, status, message):
    monkeypatch.chdir(tmp_path)
    assert message in cli.error("align", *logs, "--out", "b.csv", *arguments, status=status)
    assert sorted(tmp_path.iterdir()) == sorted(logs)


def test_a_part_by_the_papers_method(cli, logs):
    summary = cli.json(
        "align", *logs, "--method", "paper", "--start", "2026-12-31T23:59Z", "--end", "2027-01-01T00:01Z"
    )
    assert (summary["rows"], summary["start"]) == (25, "2026-12-31T23:59:00.000Z")


def test_a_data_folder_is_joined_across_reboots(cli, tmp_path):
    folder = tmp_path / "data"
    for start in ("2026-06-21T10:00:00Z", "2026-06-21T10:05:00Z"):
        simulation = record(folder, start, 150, "mode=flight")
    with max((folder / "nmea").glob("*-outside.nmea")).open("ab") as log:
        log.write(b"$GNRMC,1007")
    summary = cli.json("align", folder, "--out", tmp_path / "b.csv")
    assert summary["offset_s"] == pytest.approx(4, abs=0.1)
    assert [gap["seconds"] for gap in summary["gaps"]] == [pytest.approx(150, abs=5)]
    rows = read(tmp_path / "b.csv")[-60:]
    truth = simulation.world.journey.pose(np.array([unix(row["time"]) for row in rows]))
    assert rms_deg(numbers(rows, "course_deg"), truth.course_deg) < 0.3
    assert rms_deg(numbers(rows, "right_azimuth_deg"), numbers(rows, "heading_deg") + 90) < 1e-3


def test_the_picture(cli, logs, tmp_path):
    cli("align", *logs, "--picture", tmp_path / "p.png")
    with Image.open(tmp_path / "p.png") as picture:
        assert np.asarray(picture.convert("L")).std() > 10


@pytest.mark.parametrize(
    ("fixes", "method", "labels"),
    [(900, "paper", ["path", "start"]), (900, "smoother", ["straight legs (6)", "path"]), (1, "smoother", ["start"])],
)
def test_the_figure_of_one_receiver(fixes, method, labels):
    figure = alignment_figure(align(FLIGHT.track()[:fixes], None, method))
    assert set(labels) <= {line.get_label() for line in figure.axes[0].lines}
    assert b"one receiver" in encode_figure(figure, ".svg")
