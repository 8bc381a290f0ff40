import html
import json
import re
import shutil
from contextlib import closing

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from recordings import record
from written_skylines import hills, noisy, write_skylines

from skyseam.services.report import page, rendering, viewer
from skyseam.services.report.chart import Axis, Chart
from skyseam.services.store.catalogue import insert, open_for_writing

NO_RECEIVERS = 'sim.faults=[{part="outside",kind="unplugged"},{part="inside",kind="unplugged"}]'


class Report:
    def __init__(self, cli, folder, out, *options):
        self.summary = cli.json("report", folder, "--out", out, *options)
        self.source = out.read_text()
        visible = re.sub(r"<(script|style).*?</\1>", "", self.source, flags=re.S)
        self.text = " ".join(html.unescape(re.sub(r"<[^>]*>", " ", visible)).split())
        self.titles = re.findall(r"<h2>(.*?)</h2>", self.source)
        data = re.search(r'id="captures">(.*?)</script>', self.source, re.S)
        self.captures = json.loads(data[1]) if data else []

    def figure(self, name):
        return float(re.search(rf"{re.escape(name)} ([-+\d.]+)", self.text)[1])


@pytest.fixture
def report(cli, tmp_path):
    return lambda folder, *options: Report(cli, folder, tmp_path / "out put/é.html", *options)


def test_a_station_names_each_gap_and_its_reason(report, station):
    made = report(station)
    assert made.titles == ["Completeness", "Captures", "Skyline over time", "Horizon", "Health", "History"]
    assert "11 of 15 daylight slots stored (73.3%), with 2 gaps." in made.summary["notes"]
    assert "2026-06-21 08:15:00 2026-06-21 08:15:00 1 green: The green camera is not connected; uv:" in made.text
    assert "2026-06-21 08:50:00 2026-06-21 09:00:00 3 not recording (stopped)" in made.text
    assert re.search(r"Simulated: board,.* green, inside, outside, uv", made.text)
    assert len(made.captures) == 11 and all(capture["picture"] for capture in made.captures)


def test_sun_hours_need_true_north(report, station):
    assert "Hours of sun" not in (text := report(station).text) and "Azimuths are relative" in text
    assert "Hours of sun" in report(station, "--north-deg", 0).text


def test_a_period_holds_only_its_own(report, cli, station, tmp_path):
    made = report(station, "--start", "2026-06-21T08:22Z", "--end", "2026-06-21 10:56", "--timezone", "+02:00")
    assert "5 of 7 daylight slots stored (71.4%), with 1 gap." in made.summary["notes"] and len(made.captures) == 5
    assert "nothing was recorded between" in cli.error(
        "report", station, "--out", tmp_path / "x.html", "--start", "2030-01-01"
    )
    assert not list(tmp_path.glob("*x.html"))


def test_a_night_is_no_gap(report, tmp_path):
    record(tmp_path / "data", "2026-06-21T22:59Z", 700)
    made = report(tmp_path / "data")
    assert "0 of 0 daylight slots stored, with 0 gaps." in made.summary["notes"] and made.figure("at night") == 3
    assert made.captures == [] and "There is no horizon" in made.text


def test_real_records_are_not_called_simulated_and_a_change_is_a_headline(report, tmp_path):
    rows = noisy(hills(), 700)
    rows[408:, 40:50] -= 6
    made = report(write_skylines(tmp_path / "data", rows))
    assert "imulated" not in made.text and "azimuth 40 to 50 is up to" in made.text
    assert "The view changed 1 time, last by 2026-06-02 10:00:00." in made.summary["notes"]
    with closing(open_for_writing(tmp_path / "data")) as database, database:
        database.execute("UPDATE skylines SET flags = 'dew' WHERE capture IN (1, 2, 600)")
    assert "2 skylines flagged" in (text := report(tmp_path / "data", "--end", "2026-06-02").text)
    assert "The view changed" not in text


def test_a_flight_has_the_simulators_offset_wind_and_legs(report, flight):
    made = report(flight)
    assert made.figure("inside clock's offset") == pytest.approx(4, abs=0.1)
    assert made.figure("wind") == pytest.approx(10, abs=1.5)
    assert "2 straight legs and 0 gaps" in made.text
    for title in (
        "north is up",
        "Course and heading",
        "Uncertainty",
        "HDOP",
        "Glare foreseen for port",
        "Marks (1)",
    ):
        assert title in made.text


def test_severe_glare_is_in_the_headline_and_in_its_legs_row(report, flight):
    """At 08:00 in June the sun is in the east, which is to port on the way south."""
    made = report(flight)
    assert any(
        re.match(r"Severe glare for port on leg 2: 2.* min in all, from 08:05", n) for n in made.summary["notes"]
    )
    assert re.search(r"Glare, port 1 2026-06-22 08:02:\d\d 08:03:\d\d .*?° none 2 .*?° severe, 100%", made.text)


def test_a_flight_on_the_inside_receiver_alone_shows_where_that_failed(report, tmp_path):
    faults = '[{part="outside",kind="unplugged"},{part="inside",kind="unplugged",after_s=60,for_s=70}]'
    record(tmp_path / "data", "2026-06-22T08:00Z", 170, "mode=flight", f"sim.faults={faults}")
    made = report(tmp_path / "data")
    assert "and 1 gap." in made.text and "inside clock's offset unknown" in made.text
    gap = re.search(r"Gaps in the bearings \(1\) From For 2026-06-22 08:01:0\d (\d+) s", made.text)
    assert 70 <= int(gap[1]) <= 102  # the daemon tries a port at least every 30 s


@pytest.mark.parametrize("mode", ["flight", "route"])
def test_a_few_fixes_are_enough_for_a_map(report, tmp_path, mode):
    record(tmp_path / "data", "2026-06-22T08:00Z", 2.5, f"mode={mode}", "route.interval_s=5")
    assert "north is up" in report(tmp_path / "data").text


def test_a_flight_without_its_logs_shows_the_live_bearings(report, flight, tmp_path):
    folder = shutil.copytree(flight, tmp_path / "data", ignore=shutil.ignore_patterns("nmea"))
    assert "these are the live bearings" in (text := report(folder).text) and "Course and heading" in text


def test_a_route_sets_the_compass_beside_the_gps(report, tmp_path):
    record(
        tmp_path / "data",
        "2026-06-21T10:00Z",
        20,
        "mode=route",
        "route.interval_s=5",
        "cameras.forward.interval_s=5",
        "sim.size=[320, 240]",
    )
    with closing(open_for_writing(tmp_path / "data")) as database, database:
        first = dict(database.execute("SELECT * FROM revisits WHERE record IS NOT NULL").fetchone())
        again = {"place": first["name"], "name": "again", "accepted": 1, "score": 0.8, "record": None}
        headings = {"compass_heading_deg": 358.5, "gps_heading_deg": 1.0}
        database.execute("UPDATE revisits SET compass_heading_deg = NULL")
        insert(database, "revisits", first | again | headings | {"utc_s": first["utc_s"] + 15})
    made = report(tmp_path / "data")
    assert (made.figure("revisits"), made.figure("compass against GPS, median")) == (1, 2.5)
    assert "Steering angle" in made.text and "Stretches seen again (1)" in made.text and "given map" not in made.text


def test_a_mixed_folder_joins_a_restarted_flight_and_parts_the_others(report, station, tmp_path):
    folder = shutil.copytree(station, tmp_path / "data")
    for start in ("2026-06-22T08:00:30Z", "2026-06-22T08:02Z", "2026-06-23T08:00:30Z"):
        record(folder, start, 30, "mode=flight", "sim.fix_interval_s=1", "capture.in_flight=true")
    titles = report(folder).titles
    assert titles[0] == "Completeness" and titles[-3:-1] == ["Flight of 2026-06-22 08:00", "Flight of 2026-06-23 08:00"]


@pytest.mark.parametrize("mode", ["station", "flight", "route"])
def test_a_moment_with_no_fix_says_that_the_time_is_in_doubt(report, tmp_path, mode):
    record(tmp_path / "data", "2026-06-21T09:59:59Z", 2, f"mode={mode}", NO_RECEIVERS, "route.interval_s=5")
    made = report(tmp_path / "data")
    assert "In 1 run the time was never confirmed" in made.text
    assert all("the time was never confirmed" in capture["notes"] for capture in made.captures)


def test_an_undated_run_does_not_stretch_the_axes(report, station, tmp_path):
    folder = shutil.copytree(station, tmp_path / "data")
    settings = NO_RECEIVERS, "sim.size=[320, 240]"
    record(folder, "2026-06-21T10:00Z", 400, *settings, clock_error_s=-1_000_000_000)
    made = report(folder)
    assert "2026-06-21 07:59:00 to 2026-06-21 09:1" in made.text and len(made.captures) == 12


def test_damaged_images_and_calibrations_are_said_and_survived(report, station, tmp_path):
    folder = shutil.copytree(station, tmp_path / "data")
    next(folder.glob("captures/*/*-uv.png")).write_bytes(b"")
    assert "The images of 1 capture cannot be read" in report(folder).text
    shutil.rmtree(folder / "calibrations")
    made = report(folder)
    assert "sky-view factor" in made.text and sum("skyline" in capture for capture in made.captures) == 10


def test_images_that_were_never_unwrapped_are_shown_as_they_are(report, station, tmp_path):
    folder = shutil.copytree(station, tmp_path / "data")
    with closing(open_for_writing(folder)) as database, database:
        database.execute("DELETE FROM skylines")
    assert all(capture["picture"] and "not unwrapped" in capture["notes"] for capture in report(folder).captures)


@pytest.mark.parametrize("bytes_each", [2000, 3500, 12_000])
def test_the_pictures_shrink_to_keep_the_page_within_its_size(report, station, monkeypatch, bytes_each):
    """A month of polar days leaves each capture the least of these."""
    assert (page.MOST_BYTES - 6e6) / viewer.MOST_CAPTURES >= 2000
    roomy = report(station)
    rest = len(roomy.source.encode()) - len(json.dumps(roomy.captures, separators=(",", ":")))
    monkeypatch.setattr(page, "MOST_BYTES", rest + 11 * bytes_each)
    made = report(station)
    assert 0.5 * 11 * bytes_each < len(made.source.encode()) - rest <= 11 * bytes_each
    assert all(capture["picture"] for capture in made.captures)


def test_too_many_captures_are_thinned_and_that_is_said(report, station, monkeypatch):
    monkeypatch.setattr(viewer, "MOST_CAPTURES", 3)
    made = report(station)
    assert [capture["id"] for capture in made.captures] == [1, 6, 11] and "holds 3 of 11 captures" in made.text


def test_wrong_paths_leave_nothing_behind(cli, station, tmp_path):
    assert "not a data folder" in cli.error("report", tmp_path, "--out", tmp_path / "x.html")
    assert "part of a data folder" in cli.error("report", station, "--out", station / "catalogue.sqlite", status=2)
    assert not any(tmp_path.iterdir())


@given(st.integers(0, 99_999), st.integers(0, 99_999))
def test_thinning_a_line_closes_no_gap_and_loses_no_spike(gap, spike):
    x, y = np.arange(100_000.0), np.ones(100_000)
    y[spike], y[gap] = 9, np.nan
    (layer,) = Chart("", Axis(0, 1e5), Axis(0, 10)).line(x, y, "ink").plain(600)["layers"]
    assert len(layer["x"]) <= 602 and np.nanmax(layer["y"]) == np.nanmax(y)
    assert np.array(layer["x"])[np.isnan(layer["y"])].tolist() == [gap]


def test_many_long_flights_are_thinned_to_fit(report, flight, monkeypatch):
    whole = len(report(flight).source)
    monkeypatch.setattr(rendering, "MOST_CHART_BYTES", 10_000)
    monkeypatch.setattr(rendering, "LEAST_POINTS", 50)
    assert len((made := report(flight)).source) < whole - 10_000 and "Long lines are thinned" in made.text


def test_a_fisheye_station_has_one_picture_up_to_the_zenith(report, tmp_path):
    record(
        tmp_path / "data",
        "2026-06-21T09:59Z",
        100,
        "optics.lens=equidistant",
        "sim.size=[480, 360]",
        "sim.weather=overcast",
    )
    made = report(tmp_path / "data")
    assert " Blue " in made.text and "Contrast" not in made.text and "sky-view factor" in made.text
    assert [(each["rims"][1], bool(each["picture"])) for each in made.captures] == [(90, True)]
