"""Debian's Chromium, for the report and the live page."""

import shutil
from contextlib import contextmanager

import pytest
from system_programs import require_programs

PHONE, DESKTOP = 360, 1200
MARGIN_LEFT, MARGIN_RIGHT, MARGIN_TOP, MARGIN_BOTTOM = 48, 14, 6, 38


@contextmanager
def chromium():
    """For one module at a time: while Playwright runs, no other event loop can."""
    sync_api = pytest.importorskip("playwright.sync_api")
    require_programs("chromium")
    flags = ["--disable-gpu", "--disable-quic"]
    with sync_api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)


@contextmanager
def opened(browser, url, width=DESKTOP):
    """Far from UTC. Any error in the page, or request to elsewhere, fails the test."""
    is_file, troubles = url.startswith("file:"), []
    size = {"width": width, "height": 800}
    context = browser.new_context(offline=is_file, viewport=size, has_touch=width == PHONE, timezone_id="Asia/Tokyo")
    own = (url.partition("#")[0] if is_file else url.rpartition("/")[0], "data:", "blob:")
    page = context.new_page()
    page.set_default_timeout(90_000)
    page.on("pageerror", troubles.append)
    page.on(
        "console", lambda said: said.type == "error" and "status of" not in said.text and troubles.append(said.text)
    )
    page.on("request", lambda request: request.url.startswith(own) or troubles.append(request.url))
    page.goto(url)
    try:
        yield page
    finally:
        context.close()
    assert troubles == []


def chart(page, title):
    """Scrolled into sight, and drawn."""
    figure = page.locator("figure", has=page.locator("h3", has_text=title)).first
    figure.evaluate("figure => figure.scrollIntoView({block: 'center'})")
    figure.locator("output > *").wait_for(state="attached")
    return figure


def spot(figure, across, up=0.5):
    """Shares of the plot, as a position in its frame."""
    box = figure.locator(".plot").bounding_box()
    return {
        "x": MARGIN_LEFT + across * (box["width"] - MARGIN_LEFT - MARGIN_RIGHT),
        "y": MARGIN_TOP + (1 - up) * (box["height"] - MARGIN_TOP - MARGIN_BOTTOM),
    }


def readout(figure, holding):
    figure.locator("output", has_text=holding).wait_for()
    return figure.locator("output").inner_text()


def plotted(figure, part):
    """Plotly's `data` or `layout`."""
    return figure.locator(".js-plotly-plot").evaluate(f"plot => JSON.parse(JSON.stringify(plot.{part}))")
