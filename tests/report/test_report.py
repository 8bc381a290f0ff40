import html
import json
import re
import shutil
from contextlib import closing
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from recordings import record
from written_skylines import JUNE_UTC_S, hills, noisy, write_skylines

from skyseam.services.report import page, viewer
from skyseam.services.report.chart import SIDE, Axis, Chart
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
    assert "Simulated: board, green, inside, outside, uv" in made.text
    assert len(made.captures) == 11 and all(capture["picture"] for capture in made.captures)


def test_sun_hours_need_true_north(report, station):
    assert "Hours of sun" not in (text := report(station).text) and "relative azimuth" in text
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
    assert (page.MOST_BYTES - 5e6) / viewer.MOST_CAPTURES > 2000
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


@given(st.floats(-1e6, 1e6), st.floats(0, 1e9))
def test_an_axis_has_a_few_distinct_ticks_within_it(low, span):
    for axis in (Axis.around(low, low + span, np.nan), Axis.of_time(JUNE_UTC_S + low, JUNE_UTC_S + low + span)):
        assert 1 <= len(axis.ticks) <= 7 and all(one != other for one, other in pairwise(axis.ticks.values()))
        assert all(-1e-3 <= axis.share(tick) <= 1.001 for tick in axis.ticks)


def test_thinning_a_line_closes_no_gap():
    x = np.linspace(0, 1, 100_000)
    y = np.where(np.arange(len(x)) == 50_001, np.nan, x)
    (layer,) = Chart("", Axis(0, 1, {}), Axis(0, 1, {})).line(x, y, "ink").layers
    assert layer.path.count("M") == 2 and layer.path.startswith(f"M0 {SIDE} ") and len(layer.path) < 20_000
