"""The page as Chromium shows it."""

import shutil

import numpy as np
import pytest
from recordings import record
from system_programs import require_programs

from skyseam.services.report.page import write_report
from skyseam.services.store.reader import DataFolder

PHONE, DESKTOP = 360, 1200
PIXELS = """canvas => !canvas.width ? null : [canvas.width, Array.from(
    canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data).filter((_, at) => at % 4 == 0)]"""
OVERLAPS = """[...document.querySelectorAll(".plot")].filter(plot => {
    const boxes = [...plot.querySelectorAll(".tick.x span")].map(label => label.getBoundingClientRect());
    return boxes.some((box, at) => at && box.left < boxes[at - 1].right)}).map(plot => plot.innerText)"""


@pytest.fixture(scope="module")
def browser():
    """Of this module alone: while Playwright runs, no other event loop can."""
    sync_api = pytest.importorskip("playwright.sync_api")
    require_programs("chromium")
    with sync_api.sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-gpu", "--disable-quic"]
        )


@pytest.fixture(scope="module")
def reports(station, flight, tmp_path_factory):
    out = tmp_path_factory.mktemp("reports")
    record(out / "route", "2026-06-21T10:00Z", 12, "mode=route", "route.interval_s=2", "cameras.forward.interval_s=2")
    for name, folder in {"station": station, "flight": flight, "route": out / "route"}.items():
        write_report(folder, out / f"{name}.html", north_deg=0)
    return out


@pytest.fixture
def visit(reports, browser):
    """Opens a report offline, and fails the test on any error in it or any request from it."""
    context, troubles = browser.new_context(offline=True), []

    def open_page(name, width=DESKTOP):
        page = context.new_page()
        page.set_viewport_size({"width": width, "height": 800})
        page.on("pageerror", troubles.append)
        page.on("console", lambda message: message.type == "error" and troubles.append(message.text))
        page.on("request", lambda request: request.is_navigation_request() or troubles.append(request.url))
        page.goto((reports / f"{name}.html").as_uri())
        return page

    yield open_page
    context.close()
    assert troubles == []


def slide_to(page, index, time):
    page.locator("#slider").fill(str(index))
    page.locator("#capture-time", has_text=time).wait_for()
    found = (canvas.evaluate(PIXELS) for canvas in page.locator("canvas").all())
    return [each and np.reshape(each[1], (-1, each[0])) for each in found]


def test_the_slider_shows_each_band_and_the_skyline_of_a_capture(visit, station):
    page = visit("station")
    strips = slide_to(page, 1, "08:05:00")
    with DataFolder(station) as data:
        panorama, skyline = data.panorama(data.captures()[1]), list(data.each_skyline())[1]
    truths = panorama.uv, panorama.green, panorama.uv - panorama.green
    likeness = np.corrcoef([each.ravel() for each in (*strips, *truths)])[:3, 3:]
    assert likeness.argmax(axis=1).tolist() == [0, 1, 2] and likeness.diagonal().min() > 0.95

    path = page.locator(".ink.skyline").get_attribute("d").replace("M", " ").replace("L", " ")
    azimuth_deg, down = np.array(path.split(), float).reshape(-1, 2).T
    known = np.isfinite(skyline.elevation_deg)
    assert azimuth_deg == pytest.approx(skyline.azimuth_deg[known])
    assert 45 - 65 * down / 254 == pytest.approx(skyline.elevation_deg[known], abs=0.13)


def test_a_dead_camera_leaves_the_other_ones_picture(visit):
    page = visit("station")
    uv, green, contrast = slide_to(page, 2, "08:10:00")
    assert uv.std() > 30 and green.std() < 3 and contrast.std() < 3
    assert "green: The green camera is not connected" in page.inner_text("#capture-notes")
    uv, green, _ = slide_to(page, 3, "08:20:00")
    assert uv.std() < 3 and green.std() > 30 and page.inner_text("#capture-rims") == "(none)"


def test_the_buttons_and_the_picture_of_time_move_the_slider(visit):
    page = visit("station", PHONE)
    slide_to(page, 0, "08:00:00")
    page.click("#earlier")
    page.click("#later")
    page.locator("#capture-time", has_text="08:05:00").wait_for()
    plot = page.locator("[data-start]").first
    plot.click(position={"x": plot.bounding_box()["width"] - 2, "y": 20})
    page.locator("#capture-time", has_text="09:10:00").wait_for()
    assert page.input_value("#slider") == page.get_attribute("#slider", "max")


def test_a_capture_without_images_still_shows_its_skyline(visit):
    page = visit("route")
    assert slide_to(page, 1, "10:00:0") == [None] * 3
    assert "no images are kept" in page.inner_text("#capture-notes") and page.get_attribute(".ink.skyline", "d")


def test_text_from_the_config_and_from_marks_stays_text(visit, markup):
    page = visit("station")
    assert (page.inner_text("h1"), page.title()) == (markup, f"{markup} (simulated)")
    page = visit("flight")
    assert page.locator("td", has_text=markup).count() == 2
    assert page.locator("img[src=x]").count() == 0


@pytest.mark.parametrize("name", ["station", "flight", "route"])
def test_it_fits_a_phone(visit, name):
    page = visit(name, PHONE)
    page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE
    assert page.evaluate(OVERLAPS) == []
    sizes = (
        "Math.min(...[...document.querySelectorAll('body *')].map(each => parseFloat(getComputedStyle(each).fontSize)))"
    )
    assert page.evaluate(sizes) >= 12
