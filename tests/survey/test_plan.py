import json
from itertools import pairwise, permutations, product

import cv2
import gpxpy
import numpy as np
import pytest
from glare_scenes import AUGUST_S
from hypothesis import given, settings
from hypothesis import strategies as st
from pyproj import Geod

from skyseam.base.arrays import wrap_deg
from skyseam.base.errors import InputError
from skyseam.base.sun import sun_position
from skyseam.services.glare.foresee import Mount, glare_ahead
from skyseam.services.survey import Legs, planner, read_survey
from skyseam.services.survey.order import shortest_order, transit_m

BOX = [[-63.3, 47.3], [-62.9, 47.3], [-62.9, 47.6], [-63.3, 47.6], [-63.3, 47.3]]
EAST_WEST = [[[-63.3, 47.3 + 0.03 * n], [-62.9, 47.3 + 0.03 * n]][:: (-1) ** n] for n in range(4)]
SIDES = [Mount("left", 270, 30, 60, 40), Mount("right", 90, 30, 60, 40)]
GEOD = Geod(ellps="WGS84")


def geojson(folder, kind, coordinates):
    feature = {"type": "Feature", "geometry": {"type": kind, "coordinates": coordinates}}
    (folder / "survey.geojson").write_text(json.dumps({"type": "FeatureCollection", "features": [feature]}))
    return folder / "survey.geojson"


def planned(cli, survey, *options, date="2026-08-14"):
    out = survey.with_name("plan.gpx")
    summary = cli.json("glare", "plan", survey, "--date", date, "--speed-mps", 50, "--out", out, *options)
    points = gpxpy.parse(out.read_text()).routes[0].points
    return summary, list(zip(points[::2], points[1::2], strict=True))


def course_deg(start, end):
    return GEOD.inv(start.longitude, start.latitude, end.longitude, end.latitude)[0]


def test_lines_over_an_area_run_along_the_suns_azimuth(cli, tmp_path):
    options = ("--orientation-deg", 90, "--earliest", "12:30", "--latest", "14:30", "--timezone", "America/Halifax")
    summary, legs = planned(cli, geojson(tmp_path, "Polygon", [BOX]), *options, "--picture", tmp_path / "plan.png")
    middle_s = (legs[0][0].time.timestamp() + legs[-1][1].time.timestamp()) / 2
    off_the_sun_deg = course_deg(*legs[2]) - sun_position(middle_s, 47.45, -63.1)[0]
    assert abs(wrap_deg(2 * off_the_sun_deg)) / 2 < 15
    assert (
        AUGUST_S + 15.5 * 3600 <= legs[0][0].time.timestamp() < legs[-1][1].time.timestamp() <= AUGUST_S + 17.5 * 3600
    )
    given_plan, best = summary["plans"]
    assert summary["gain_points"] > 15 and best["km"] == pytest.approx(given_plan["km"], rel=0.12)
    assert cv2.imread(str(tmp_path / "plan.png")).std() > 20


def test_the_loss_reported_is_that_of_flying_the_gpx(cli, tmp_path):
    options = ("--earliest", "15:00", "--latest", "17:00")
    summary, legs = planned(cli, geojson(tmp_path, "MultiLineString", EAST_WEST), *options)
    levels = []
    for start, end in legs:
        assert (end.time - start.time).total_seconds() == pytest.approx(start.distance_2d(end) / 50, rel=0.01)
        utc_s = np.linspace(start.time.timestamp(), end.time.timestamp(), 20)
        levels.append(glare_ahead(utc_s, start.latitude, -63.1, course_deg(start, end), SIDES).level)
    assert summary["plans"][1]["lost_percent"] == pytest.approx(100 * np.mean(levels), abs=0.3)
    assert all(before[1].time < after[0].time for before, after in pairwise(legs))


def test_one_camera_is_kept_away_from_the_sun_if_there_is_time_to_fly_back(cli, tmp_path):
    survey, options = geojson(tmp_path, "MultiLineString", EAST_WEST), ("--earliest", "15:30", "--latest", "17:00")
    _, legs = planned(cli, survey, *options, "--camera", "left", "--max-hours", 2)
    assert [round(course_deg(*leg)) for leg in legs] == [90] * 4
    summary, legs = planned(cli, survey, *options, "--camera", "left")
    assert summary["plans"][1]["hours"] <= 1.15 * summary["plans"][0]["hours"]
    assert {round(course_deg(*leg)) for leg in legs} == {90, -90}


def test_the_search_finds_what_trying_every_plan_finds(tmp_path):
    survey = read_survey(geojson(tmp_path, "LineString", [[-63, 47], [-62.6, 47.1], [-62.9, 47.3], [-62.4, 47.35]]))
    flight, window_s = planner.Flight(SIDES[:1], 50, 12, 300), (AUGUST_S + 15 * 3600, AUGUST_S + 17 * 3600)
    every = [
        planner.fly(survey, legs.flip(np.array(flips)), start_s, flight)
        for legs, flips, start_s in product(
            (survey.legs, survey.legs[::-1]), product((0, 1), repeat=3), np.arange(*window_s, 600)
        )
    ]
    least = min(plan.lost_share for plan in every if plan.utc_s[-1, 1] <= window_s[1])
    chart = planner.Chart.of(survey.lat, survey.lon, flight, window_s[0])
    assert planner.best_plan(survey, every[0], flight, chart, [survey.legs], window_s, 7200).lost_share <= least + 0.002


def metres(east_m, north_m):
    return [8.5 + east_m / 75_480, 47.4 + north_m / 111_178]


def box(west_m, south_m, width_m, height_m):
    corners = (0, 0), (1, 0), (1, 1), (0, 1), (0, 0)
    return [metres(west_m + width_m * x, south_m + height_m * y) for x, y in corners]


@pytest.mark.parametrize("boxes", [[(0, 0, 100, 80)], [(0, 0, 300, 34), (400, 71, 4, 4)]])
def test_every_part_of_a_small_area_is_near_a_leg(cli, tmp_path, boxes):
    shapely = pytest.importorskip("shapely")
    areas = geojson(tmp_path, "MultiPolygon", [[box(*each)] for each in boxes])
    _, legs = planned(cli, areas, "--spacing-m", 10, "--speed-mps", 8)
    ends = [[((end.longitude - 8.5) * 75_480, (end.latitude - 47.4) * 111_178) for end in leg] for leg in legs]
    seen = shapely.MultiLineString(ends).buffer(5.1)
    for west, south, width, height in boxes:  # lines that meet an edge at a slant leave slivers beside it
        assert shapely.box(west, south, west + width, south + height).difference(seen).area < 0.06 * width * height


def test_a_tight_lawnmower_line_keeps_every_leg(cli, tmp_path):
    points = [metres(x, 10 * row) for row in range(8) for x in (0, 60)[:: (-1) ** row]]
    summary, legs = planned(cli, geojson(tmp_path, "LineString", points), "--speed-mps", 8)
    assert (len(legs), summary["plans"][1]["km"]) == (15, pytest.approx(0.55, abs=0.002))


def test_shuffled_lines_are_flown_side_by_side_unless_their_order_is_kept(cli, tmp_path):
    rows = np.random.default_rng(0).permutation(12)
    survey = geojson(tmp_path, "MultiLineString", [[metres(0, 3000 * n), metres(20e3, 3000 * n)] for n in rows])
    for options, expected in (((), np.arange(12)), (("--keep-order",), rows)):
        flown = [round((start.latitude - 47.4) * 111_178 / 3000) for start, _ in planned(cli, survey, *options)[1]]
        assert flown in (expected.tolist(), expected[::-1].tolist())


@settings(max_examples=10)
@given(st.integers(0, 1000))
def test_the_order_is_near_the_shortest_of_all(seed):
    legs = Legs.of(np.random.default_rng(seed).uniform(0, 1e4, (5, 2, 2)) @ [1, 1j], np.arange(5))
    flips = np.array(list(product((0, 1), repeat=5)))
    ends = np.where(flips[..., None], legs.ends[:, ::-1], legs.ends)[:, list(permutations(range(5)))]
    least_m = abs(ends[..., 1:, 0] - ends[..., :-1, 1]).sum(-1).min()
    found = shortest_order(legs)
    assert transit_m(found) <= least_m + 0.08 * (least_m + abs(np.diff(legs.ends)).sum())
    assert sorted(found.line) == list(range(5))
    assert (found.flip(found.flipped).ends == legs.ends[found.line]).all()


@pytest.mark.parametrize(
    ("kind", "shape"),
    [("MultiLineString", [[[-63.5, 47 + n / 40], [-62.7, 47 + n / 40]] for n in range(40)]), ("Polygon", [BOX])],
)
def test_sorties_keep_to_the_endurance_the_breaks_and_the_daylight(cli, tmp_path, kind, shape):
    options = "--max-hours", 2.5, "--base", 46.9, -63.1, "--wind", "200/8", "--spacing-m", 600
    summary, _ = planned(cli, geojson(tmp_path, kind, shape), *options)
    routes = [route.points for route in gpxpy.parse((tmp_path / "plan.gpx").read_text()).routes]

    def ferry_s(point, way):
        azimuth_deg, _, distance_m = GEOD.inv(-63.1, 46.9, point.longitude, point.latitude)
        off = np.radians(azimuth_deg - 20)
        return distance_m / (np.sqrt(50**2 - (8 * np.sin(off)) ** 2) + way * 8 * np.cos(off))

    spans_s = [(r[0].time.timestamp() - ferry_s(r[0], 1), r[-1].time.timestamp() + ferry_s(r[-1], -1)) for r in routes]
    assert len(routes) == len(summary["sorties"]) > 3 and routes[-1][0].time.day > 14
    assert all(3600 < landing - take_off < 9010 for take_off, landing in spans_s[:-1])
    assert all(after[0] - before[1] > 2690 for before, after in pairwise(spans_s))
    points = [point for route in routes for point in route]
    assert all(sun_position(each.time.timestamp(), each.latitude, each.longitude)[1] > 14.8 for each in points)
    assert len({(each.latitude, each.longitude) for each in points}) == len(points) == 2 * summary["plans"][1]["legs"]
    assert summary["plans"][1]["km"] == pytest.approx(summary["plans"][0]["km"], rel=0.03)


def test_the_nose_points_into_a_crosswind():
    heading_deg, speed_mps = planner.Flight(SIDES, 50, 10, 270).wind_triangle(np.array([0.0, 90.0]))
    assert (*heading_deg, *speed_mps) == pytest.approx((348.46, 90, 48.99, 60), abs=0.01)


def test_the_day_is_the_surveys_own_even_across_the_date_line(cli, tmp_path):
    fiji = [[179.9, -17], [-179.9, -17], [-179.9, -16.8], [179.9, -16.8]]
    summary, legs = planned(cli, geojson(tmp_path, "Polygon", [fiji]), "--timezone", "Pacific/Fiji")
    assert summary["plans"][1]["start"].startswith("2026-08-14") and summary["plans"][1]["km"] < 120
    assert all(sun_position(point.time.timestamp(), -16.9, 180)[1] > 14.9 for leg in legs for point in leg)


@settings(max_examples=15)
@given(st.floats(0, 180))
def test_transects_cover_an_area_and_skip_its_island(tmp_path_factory, orientation_deg):
    island = [[-63.2, 47.4], [-63.0, 47.4], [-63.0, 47.5], [-63.2, 47.5]]
    survey = read_survey(geojson(tmp_path_factory.getbasetemp(), "Polygon", [BOX, island]))
    legs = survey.transects(orientation_deg, 300)
    outer, inner = (abs(GEOD.polygon_area_perimeter(*np.transpose(ring))[0]) for ring in (BOX, island))
    assert 300 * np.abs(np.diff(legs.ends)).sum() == pytest.approx(outer - inner, rel=0.02)


@pytest.mark.parametrize(
    ("wrap", "tag", "points", "legs"),
    [
        ("<rte>{}</rte>", "rtept", BOX[:4], 3),
        ("<trk><trkseg>{}</trkseg></trk>", "trkpt", [[-63, 47 + n / 500] for n in range(50)], 1),
        ("{}", "wpt", BOX[:4], 2),
        ("<rte>{}</rte>", "rtept", [*BOX[:2], BOX[0]], 2),
        ("<rte>{}</rte>", "rtept", BOX, 0),
    ],
)
def test_gpx_routes_tracks_waypoints_and_outlines(tmp_path, wrap, tag, points, legs):
    body = wrap.format("".join(f'<{tag} lat="{lat}" lon="{lon}"/>' for lon, lat in points))
    (tmp_path / "s.gpx").write_text(f'<?xml version="1.0"?>\r\n<gpx version="1.1">{body}</gpx>', encoding="utf-8-sig")
    survey = read_survey(tmp_path / "s.gpx")
    assert (len(survey.legs), len(survey.rings)) == (legs, int(legs == 0))


def test_a_written_plan_reads_back_as_its_legs_alone(cli, tmp_path):
    planned(cli, geojson(tmp_path, "MultiLineString", EAST_WEST))
    assert len(read_survey(tmp_path / "plan.gpx").legs) == 4


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("a,b,c\n1.5,2.5,3.5", "Or give a shapefile"),
        ("lat,lon", "no line"),
        ("lat1,lon1,lat2,lon2\n47,8,,8", "line 2: end_lat"),
        ("[1]", "cannot be read as a"),
        ("<gpx><rte>", "cut short"),
        ("QGC WPL 110\n0 1 0 16", "line 2 has 4 fields"),
        ("name,lat,lon\na,47,8\nb,,8", "line 3: lat"),
        ("x,y\n500000,5200000\n510000,5200000", "--crs"),
        ("<kml><Document>", "s.json"),
        ("PK\3\4", "not a sound ZIP"),
        ('{"type": "Point", "coordinates": [1, 2]}', "has no length"),
        ('{"type": "Polygon"}', "'coordinates' is missing"),
        ('{"type": "LineString", "coordinates": [[500000, 5200000], [510000, 5200000]]}', "WGS 84"),
        ('{"type": "LineString", "coordinates": [[1, null], [2, 3]]}', "WGS 84"),
        ('{"type": "LineString", "coordinates": [[1, 2], [1, 2]]}', "has no length"),
        ('{"type": "LineString", "coordinates": [[1, 2], [91, 2]]}', "over 1500 km"),
    ],
)
def test_a_bad_survey_is_named(tmp_path, text, message):
    (tmp_path / "s.json").write_text(text)
    with pytest.raises(InputError, match=message):
        read_survey(tmp_path / "s.json")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--min-sun-deg", 70), "the sun rises only to 57 degrees"),
        (("--max-hours", 0.1), "one leg takes"),
        (("--earliest", "17:00", "--latest", "15:00"), "leave no daylight"),
        (("--spacing-m", 10), "over the limit of 2000 legs"),
        (("--wind", "270/60"), "as fast as the aircraft"),
    ],
)
def test_an_impossible_plan_says_why(cli, tmp_path, options, message):
    arguments = (geojson(tmp_path, "Polygon", [BOX]), "--date", "2026-08-14", "--speed-mps", 50)
    assert message in cli.error("glare", "plan", *arguments, "--out", tmp_path / "p.gpx", *options)
    assert not (tmp_path / "p.gpx").exists()
