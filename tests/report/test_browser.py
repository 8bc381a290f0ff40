"""The report as Chromium shows it, asked the questions that a reader has."""

import base64
import re
from contextlib import ExitStack

import cv2
import numpy as np
import pytest
from browser import DESKTOP, PHONE, chart, chromium, opened, plotted, readout, spot
from recordings import record, unix
from written_skylines import hills, write_skylines

from skyseam.base.sun import sun_position
from skyseam.services.recording import DataFolder
from skyseam.services.report import write_report

NORTH_DEG = 90


@pytest.fixture(scope="module")
def reports(station, flight, tmp_path_factory):
    out = tmp_path_factory.mktemp("reports")
    settings = "mode=route", "route.interval_s=2", "cameras.forward.interval_s=2", "route.images_every=3"
    record(out / "route", "2026-06-21T10:00Z", 12, *settings)
    rows = np.tile(hills(), (600, 1))
    rows[301, 123] += 8  # one azimuth of one capture
    folders = {"station": station, "flight": flight, "route": out / "route", "bird": write_skylines(out / "bird", rows)}
    for name, folder in folders.items():
        write_report(folder, out / f"{name}.html", north_deg=NORTH_DEG)
    return out


@pytest.fixture(scope="module")
def browser(reports):
    with chromium() as launched:
        yield launched


@pytest.fixture
def visit(reports, browser):
    with ExitStack() as stack:
        yield lambda name, width=DESKTOP: stack.enter_context(
            opened(browser, (reports / f"{name}.html").as_uri(), width)
        )


def type_in(field, text):
    field.fill(text)
    field.press("Enter")


def figure_after(words, text):
    return float(re.search(rf"{words} ([-\d.]+)", text)[1])


def strips_at(page, time):
    type_in(page.locator("#typed-time"), time)
    figure = chart(page, "UV")
    page.locator("#capture-time", has_text=time).wait_for()
    (picture,) = plotted(figure, "layout.images")
    webp = np.frombuffer(base64.b64decode(picture["source"].partition(",")[2]), np.uint8)
    return np.split(cv2.imdecode(webp, cv2.IMREAD_GRAYSCALE), 3), figure


def test_a_typed_time_shows_that_captures_bands_and_skyline_turned_to_north(visit, station):
    page = visit("station")
    strips, figure = strips_at(page, "08:05:00")
    with DataFolder(station) as data:
        panorama, skyline = data.panorama(data.captures()[1]), list(data.each_skyline())[1]
    quarter = len(skyline.elevation_deg) // 4
    truths = np.roll([panorama.uv, panorama.green, panorama.uv - panorama.green], -quarter, axis=2)
    likeness = np.corrcoef([each.ravel() for each in (*strips, *truths)])[:3, 3:]
    assert likeness.argmax(axis=1).tolist() == [0, 1, 2] and likeness.diagonal().min() > 0.95
    drawn_deg = np.array(plotted(figure, "data")[0]["y"], float)
    assert drawn_deg == pytest.approx(np.roll(skyline.elevation_deg, -quarter), abs=0.13, nan_ok=True)

    (uv, green, contrast), _ = strips_at(page, "08:10:00")
    assert uv.std() > 30 and green.std() < 3 and contrast.std() < 3
    assert "green: The green camera is not connected" in page.inner_text("#capture-notes")


def test_a_tap_gives_its_capture_or_says_that_there_is_none(visit):
    page = visit("station", PHONE)
    figure = chart(page, "by time and azimuth")  # from 07:52:30 to 09:12:30
    figure.locator(".plot").tap(position=spot(figure, 12.5 / 80))
    page.locator("#capture-time", has_text="08:05:00").wait_for()
    figure.locator(".plot").tap(position=spot(figure, 62.5 / 80))
    assert "no capture here" in readout(figure, "08:5") and page.inner_text("#capture-link") == "No capture here"
    assert "not recording (stopped)" in readout(chart(page, "Every slot"), "08:5")
    page.click("#later")
    page.locator("#capture-time", has_text="09:05:00").wait_for()


def test_the_horizon_at_one_azimuth_and_the_sun_on_one_day(visit, reports):
    page, true_deg = visit("bird"), np.roll(hills(), -NORTH_DEG)
    figure = chart(page, "The median skyline")
    type_in(figure.get_by_label("azimuth", exact=True), "200.5")
    assert figure_after("median", readout(figure, "200.5°")) == pytest.approx(true_deg[200], abs=0.06)
    labels = {text.strip() for trace in plotted(figure, "data") for text in trace.get("text", ()) if text}
    assert {"21 Jun", "21 Dec", "9 h", "15 h"} <= labels

    figure = chart(page, "Hours of sun")
    figure.get_by_label("day", exact=True).fill("2031-03-05")
    with DataFolder(reports / "bird") as data:
        azimuth_deg, elevation_deg = sun_position(unix("2026-03-05T00:00Z") + 60 * np.arange(1440), *data.site())
    hours = np.sum(elevation_deg > true_deg.clip(0)[azimuth_deg.astype(int)]) / 60
    assert figure_after("here", readout(figure, "5 March")) == pytest.approx(hours, abs=0.15)


def test_one_cell_still_shows_on_a_phone_and_is_turned_to_north(visit):
    (drawn,) = plotted(chart(visit("bird", PHONE), "Its difference"), "data")
    cells = np.array(drawn["z"], float)
    assert cells.shape[0] <= 212 and cells.shape[1] <= PHONE and np.nanmax(cells) == pytest.approx(8, abs=0.2)
    row = np.unravel_index(np.nanargmax(cells), cells.shape)[0]
    assert drawn["y0"] + row * drawn["dy"] == pytest.approx(123.5 - NORTH_DEG, abs=1)


def test_a_flights_charts_and_map_share_a_cursor_which_back_and_reload_keep(visit, flight, markup):
    page = visit("flight")
    assert page.locator("td", has_text=markup).count() == 2 and page.locator("img[src=x]").count() == 0
    with DataFolder(flight) as data:
        true = data.bearings().at(np.array([unix("2026-06-22T08:06:00Z")]))
    type_in(page.locator("#typed-time"), "8:06")
    plan = chart(page, "north is up")
    assert "leg 2" in (said := readout(plan, "08:06:00"))
    assert figure_after("course", said) == pytest.approx(true.course_deg[0], abs=1)
    assert [text.strip() for trace in plotted(plan, "data") for text in trace.get("text", ())] == ["1", "2", "M1"]
    figure = chart(page, "Course and heading")
    assert figure_after("heading", readout(figure, "08:06:00")) == pytest.approx(true.heading_deg[0], abs=3)

    figure.get_by_label("Zoom in").press("Enter")
    figure.get_by_label("Zoom in").press("Enter")
    figure.locator(".plot").press("ArrowRight")
    low_deg, high_deg = plotted(figure, "layout.yaxis.range")
    assert 170 < low_deg < high_deg < 200  # rescaled to the one leg
    zoomed, scrolled = plotted(figure, "layout.xaxis.range"), page.evaluate("scrollY")
    page.reload()
    assert "heading" in readout(figure, "08:06:01") and plotted(figure, "layout.xaxis.range") == zoomed
    assert page.evaluate("scrollY") == pytest.approx(scrolled, abs=100)
    assert plotted(chart(page, "Ground speed"), "layout.xaxis.range") == zoomed

    page.get_by_role("link", name="2026-06-22 08:02:07").click()
    assert "leg 1" in readout(chart(page, "north is up"), "08:02:07")
    page.go_back()
    page.wait_for_function("() => document.getElementById('typed-time').value.endsWith('08:06:01')")


def test_a_drag_zooms_and_a_pointer_reads(visit):
    page = visit("flight")
    figure = chart(page, "Altitude")  # of 430 s
    box = figure.locator(".plot").bounding_box()
    (left, y), (right, _) = ((box["x"] + spot(figure, share)["x"], box["y"] + 50) for share in (0.5, 0.75))
    page.mouse.move(left, y)
    assert figure_after(":35", readout(figure, "08:03:35")) == pytest.approx(300, abs=5)
    page.mouse.down()
    page.mouse.move(right, y, steps=3)
    page.mouse.up()
    page.wait_for_function("() => location.hash.includes('x.')")
    assert [end[11:18] for end in plotted(figure, "layout.xaxis.range")] == ["08:03:3", "08:05:2"]


def test_a_routes_slider_jumps_between_the_captures_that_have_pictures(visit):
    page = visit("route")
    page.locator("#slider").fill("1")
    page.locator("#capture-notes", has_text="no images are kept").wait_for()
    assert len(plotted(chart(page, "UV"), "data")[0]["y"]) >= 360
    page.click("#later-picture")
    assert page.inner_text("#capture-notes").startswith("capture 4")


@pytest.mark.parametrize("name", ["station", "flight"])
def test_every_chart_draws_and_fits_a_phone(visit, name, markup):
    page = visit(name, PHONE)
    assert name == "flight" or (page.inner_text("h1"), page.title()) == (markup, f"{markup} (simulated)")
    page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
    for title in page.locator("figure h3").all_inner_texts():
        assert plotted(chart(page, title), "layout.width") <= PHONE
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE
