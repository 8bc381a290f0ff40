import contextlib
import json
import re
import subprocess
import zipfile
from xml.etree import ElementTree

import gpxpy
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pyproj import Transformer
from system_programs import require_programs

from skyseam.base.errors import InputError
from skyseam.services.survey import read, read_survey

pytest.importorskip("pyogrio")

LINES = {
    "7": [[-63.3, 47.3, 150.0], [-63.1, 47.3, 150.0]],
    "Baie <é>": [[-63.3, 47.36, 300.0], [-63.1, 47.36, 300.0]],
    "=9": [[-63.1, 47.33, 180.0], [-63.3, 47.33, 180.0]],
}
DAY = "--date", "2026-08-14", "--speed-mps", 50


@pytest.fixture
def lines(tmp_path):
    features = [
        {"type": "Feature", "properties": {"Transect": name}, "geometry": {"type": "LineString", "coordinates": points}}
        for name, points in LINES.items()
    ]
    (path := tmp_path / "lines.geojson").write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    return path


def run(*command):
    require_programs(command[0])
    return subprocess.run(list(map(str, command)), capture_output=True, text=True, check=True).stdout


def check_lines(survey, names=True, altitudes=True):
    found = sorted(survey.lines, key=lambda line: line.points[0, 1])
    for line, (name, points) in zip(found, sorted(LINES.items(), key=lambda item: item[1][0][1]), strict=True):
        assert line.name.lstrip("'") == name or not names
        got, expected = np.array(sorted(line.points.tolist())), np.array(sorted(points))
        assert got[:, : 2 + altitudes] == pytest.approx(expected[:, : 2 + altitudes], abs=2e-6)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("utm.shp", ("-t_srs", "EPSG:32620", "-lco", "ENCODING=UTF-8")),
        ("lambert.gpkg", ("-t_srs", "EPSG:3347")),
        ("utm.geojson", ("-t_srs", "EPSG:32620")),
        ("earth.kml", ()),
        ("earth.kmz", ("-f", "LIBKML")),
    ],
)
def test_what_gdal_writes_in_any_coordinate_system_is_read(lines, name, options):
    run("ogr2ogr", *options, lines.with_name(name), lines)
    check_lines(read_survey(lines.with_name(name)))


def test_a_shapefile_zipped_or_without_its_projection(lines, tmp_path):
    run("ogr2ogr", "-t_srs", "EPSG:32620", tmp_path / "a.shp", lines)
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        for suffix in ("shp", "shx", "dbf", "prj"):
            archive.write(tmp_path / f"a.{suffix}", f"a.{suffix}")
    check_lines(read_survey(tmp_path / "a.zip"))
    (tmp_path / "a.prj").unlink()
    with pytest.raises(InputError, match="--crs"):
        read_survey(tmp_path / "a.shp")
    check_lines(read_survey(tmp_path / "a.shp", crs="EPSG:32620"))


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("", "{n}.{end}N,{lat},{lon}"),
        ("Summer lines,,\n\n", "{n}.{end}N,{lat},{lon}"),
        ("Name;Latitude;Longitude\n", "T{n} {word};{lat};{lon}"),
        ("line,lon,lat\n", "{n},{lon},{lat}"),
        ("id,easting,northing\n", "{n}{letter},{x},{y}"),
    ],
)
def test_waypoints_in_csv_are_paired_by_their_names(tmp_path, header, row):
    to_utm, rows = Transformer.from_crs(4326, 32620, always_xy=True), []
    for n, points in enumerate(LINES.values(), 1):
        for end, (lon, lat, _) in enumerate(points):
            x, y = to_utm.transform(lon, lat)
            words = {"word": ("start", "end")[end], "letter": "AB"[end], "end": end + 1}
            rows.append(row.format(n=n, lat=lat, lon=lon, x=x, y=y, **words))
    (tmp_path / "w.csv").write_text(header + "\n".join(rows))
    survey = read_survey(tmp_path / "w.csv", crs="EPSG:32620")
    check_lines(survey, names=False, altitudes=False)
    assert [re.sub(r"\D", "", line.name) for line in survey.lines] == ["1", "2", "3"]


def test_a_row_for_each_transect_with_its_height_in_feet(tmp_path):
    rows = [f"{name},{a[1]},{a[0]},{b[1]},{b[0]},{a[2] / 0.3048}" for name, (a, b) in LINES.items()]
    (tmp_path / "t.csv").write_text("\n".join(["Transect,Start Lat,Start Lon,End Lat,End Lon,Altitude (ft)", *rows]))
    check_lines(read_survey(tmp_path / "t.csv"))


def test_every_format_reads_back_as_the_transects(cli, lines, tmp_path):
    outs = [
        tmp_path / f"p.{each}" for each in ("gpx", "kml", "geojson", "gpkg", "shp", "csv", "fpl", "plan", "waypoints")
    ]
    cli("glare", "plan", lines, *DAY, *(word for out in outs for word in ("--out", out)))
    for out in outs:
        is_mission = out.suffix in (".plan", ".waypoints")
        survey = read_survey(out, "pairs" if is_mission else None)
        check_lines(survey, names=not is_mission and out.suffix != ".fpl", altitudes=out.suffix != ".fpl")
    assert "Baie <é>B" in run("gpsbabel", "-r", "-i", "gpx", "-f", outs[0], "-o", "unicsv", "-F", "-")
    for out in outs[1:5]:
        assert run("ogrinfo", "-al", out).count("LINESTRING Z (-63") == 3


def test_garmins_names_are_short_and_its_routes_fit_the_unit(cli, tmp_path):
    area = {"type": "Polygon", "coordinates": [[[8, 47], [8.01, 47], [8.01, 47.0065], [8, 47.0065]]]}
    (tmp_path / "a.json").write_text(json.dumps(area))
    summary = cli.json("glare", "plan", tmp_path / "a.json", *DAY, "--spacing-m", 12, "--out", tmp_path / "p.fpl")
    names = []
    for path in summary["wrote"]:
        root = ElementTree.parse(path).getroot()
        route = [each.text for each in root.iterfind("{*}route/{*}route-point/{*}waypoint-identifier")]
        assert route == [each.text for each in root.iterfind("{*}waypoint-table/{*}waypoint/{*}identifier")]
        assert len(route) < 100 and all(re.fullmatch("[A-Z0-9]{1,5}", name) for name in route)
        names += route
    assert len(set(names)) == 2 * summary["plans"][1]["legs"] > 100


def mission(path):
    """A take-off, two transects over a hill with a turnaround between them, and a return."""
    on, off = (206, 2, 25, 0, 0, 0), (206, 2, 0, 0, 0, 0)

    def at(east, north, alt_m):
        return 16, 3, 0, 47 + north / 1000, 8 + east / 1000, alt_m

    items = [(16, 0, 0, 47, 8, 400), (22, 3, 0, 0, 0, 30), at(0, 0, 50), on, at(3, 0, 90), at(6, 0, 50), off]
    items += [at(7, 0.5, 50), at(6, 1, 50), on, at(0, 1, 50), off, (20, 2, 0, 0, 0, 0)]
    rows = [
        f"{n}\t0\t{frame}\t{do}\t{first}\t0\t0\t0\t{y}\t{x}\t{z}\t1"
        for n, (do, frame, first, y, x, z) in enumerate(items)
    ]
    path.write_text("\r\n".join(["QGC WPL 110", *rows]))
    return path


def test_a_mission_keeps_its_take_off_its_camera_and_every_altitude(cli, tmp_path):
    mavwp = pytest.importorskip("pymavlink.mavwp")
    outs = "--out", tmp_path / "p.plan", "--out", tmp_path / "p.gpx"
    summary = cli.json("glare", "plan", mission(tmp_path / "m.waypoints"), *DAY, *outs)
    assert summary["plans"][1]["legs"] == 2 and "1 mission items between" in summary["notes"][0]
    assert {point.elevation for point in gpxpy.parse((tmp_path / "p.gpx").read_text()).routes[0].points} == {450}
    cli("glare", "plan", tmp_path / "p.plan", *DAY, "--out", tmp_path / "p.waypoints")
    loader = mavwp.MAVWPLoader()
    loader.load(str(tmp_path / "p.waypoints"))
    home, take_off, *route, back = loader.wpoints
    assert (home.z, take_off.command, take_off.z, back.command) == (400, 22, 30, 20)
    assert sorted((item.frame, item.z) for item in route if item.command == 16) == [(3, 50)] * 4 + [(3, 90)]
    assert [item.param1 for item in route if item.command == 206] == [25, 0, 25, 0]


def test_no_mission_is_written_without_altitudes_or_over_its_source(cli, lines, tmp_path):
    (flat := tmp_path / "flat.csv").write_text("lat,lon\n47,8\n47.1,8")
    outs = "--out", tmp_path / "p.gpx", "--out", tmp_path / "p.plan"
    assert "--altitude-m" in cli.error("glare", "plan", flat, *DAY, *outs)
    assert not (tmp_path / "p.gpx").exists()
    source = lines.rename(tmp_path / "p-01.plan")
    assert "also an input" in cli.error("glare", "plan", source, *DAY, "--max-hours", 0.1, *outs, status=2)


def test_the_pilots_page_has_a_sheet_for_each_sortie(cli, lines, tmp_path):
    options = "--max-hours", 0.22, "--timezone", "America/Halifax", "--out", tmp_path / "p.html"
    sorties = cli.json("glare", "plan", lines, *DAY, *options)["sorties"]
    page = (tmp_path / "p.html").read_text()
    assert re.findall(r"First leg <b>(.*?)<", page) == [each["start"][11:16] for each in sorties] and len(sorties) == 2
    assert "Baie &lt;é&gt;" in page and "N 47° 21.600" in page and "984<br>above sea" in page


@pytest.fixture(scope="module")
def written(cli, tmp_path_factory):
    folder = tmp_path_factory.mktemp("written")
    outs = [folder / f"p.{each}" for each in ("gpx", "kml", "geojson", "csv", "fpl", "plan", "waypoints")]
    cli("glare", "plan", mission(folder / "m.txt"), *DAY, *(word for out in outs for word in ("--out", out)))
    return outs


@settings(max_examples=200)
@given(st.integers(0, 6), st.floats(0, 1), st.integers(0, 40), st.text('0189.,-"{}[]<>/e\n\t', max_size=3))
def test_a_damaged_file_is_read_or_refused_with_a_message(written, which, where, lost, added):
    text, damaged = written[which].read_text(), written[which].with_stem("damaged")
    damaged.write_text(text[: (at := int(where * len(text)))] + added + text[at + lost :])
    with contextlib.suppress(InputError):
        assert np.isfinite(read_survey(damaged).legs.ends).all()


def test_a_file_past_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "huge.kml").open("wb") as file:
        file.truncate(read.MAX_BYTES + 1)
    with pytest.raises(InputError, match="over the limit"):
        read_survey(tmp_path / "huge.kml")


def test_a_transects_name_may_change_its_letter_case(tmp_path):
    rows = [f"{name},46.{at},-63" for at, name in enumerate(["Baie é", "baie é", "BAIE E\u0301", "baie é"])]
    (tmp_path / "t.csv").write_text("\n".join(["transect,lat,lon", *rows]), encoding="utf-8")
    assert [(line.name, len(line.points)) for line in read.read_drawing(tmp_path / "t.csv").lines] == [("Baie é", 4)]
