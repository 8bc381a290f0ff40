"""The live page in Chromium, on a simulated unit that runs in real time."""

import re
from pathlib import Path

import numpy as np
import pytest
from browser import DESKTOP, PHONE, chart, chromium, opened, plotted
from recordings import rows, unix
from served_page import MORNING, served, simulated

from skyseam.device.config.load import load_config
from skyseam.device.daemon.simulated_time import boot
from skyseam.drivers.sim.time import run_fast
from skyseam.drivers.sim.world import World

CROOKED = """
[sim]
size = [400, 300]
weather = "overcast"
north_deg = 70
tilt_deg = 3
tilt_azimuth_deg = 200
"""
FLIGHT = "mode=flight", "flight.wind_speed_mps=10", "flight.wind_from_deg=270"  # so that the heading is soon sure
MARKUP = "<img src=x onerror=document.title=1>"


@pytest.fixture(scope="module")
def truth(tmp_path_factory):
    async def simulation():
        return boot(load_config(path, True, (), path.parent), unix(MORNING))

    (path := tmp_path_factory.mktemp("truth") / "config.toml").write_text(CROOKED)
    return run_fast(simulation())


@pytest.fixture(scope="module")
def browser(truth):
    with chromium() as launched:
        yield launched


def press(page, name):
    """What the page says when it is done."""
    (button := page.get_by_role("button", name=name, exact=True)).click()
    button.and_(page.locator(":enabled")).wait_for()
    return button.locator("xpath=../following-sibling::*[1]").inner_text()


def test_a_crooked_unit_is_mounted_calibrated_and_checked_from_a_phone(browser, truth, tmp_path):
    with served(tmp_path, CROOKED) as (_, url), opened(browser, url, PHONE) as page:
        page.locator("#problems", has_text="daemon: not running").wait_for()
        with simulated(tmp_path):
            page.locator("#verdict", has_text="No problems").wait_for()
            page.get_by_role("link", name="Mount").tap()
            page.tap("#view")
            page.locator("#scores", has_text=re.compile(r"best \d\d")).wait_for()
            page.get_by_text("1. Aim and focus").tap()
            page.locator("#view", has_text="Start").wait_for(state="attached")  # out of sight, so it stopped

            for step in ("2. Darks", "3. The mirror", "4. Level", "5. Proof"):
                page.get_by_text(step).tap()
            assert re.search(r"uv black level\s+60\b", press(page, "Take darks"))
            centre = re.search(r"centre px\s+([\d.]+), ([\d.]+)", press(page, "Find the rims")).groups()
            assert np.array(centre, float) == pytest.approx(truth.rig.centre_px, abs=0.5)

            press(page, "Take a picture")
            page.locator("#zoom").fill("3")
            scale = page.locator("#landscape").bounding_box()["width"] / 400
            for azimuth_deg, elevation_deg in ((20, 25), (110, 15), (190, 30), (290, 20)):
                x, y = (scale * (float(each) + 0.5) for each in truth.rig.pixel_of(azimuth_deg, elevation_deg))
                page.locator("#landscape").tap(position={"x": x, "y": y})
                page.locator("#landmarks").get_by_label("azimuth").last.fill(str(azimuth_deg))
                page.locator("#landmarks").get_by_label("elevation").last.fill(str(elevation_deg))
            tilt, towards = re.search(
                r"([\d.]+)° off level, leaning towards (\d+)°", press(page, "Find north")
            ).groups()
            assert float(tilt) == pytest.approx(3, abs=0.5) and float(towards) == pytest.approx(200, abs=10)

            said = press(page, "Store a capture and read it back")
            assert "read back against its checksums" in said and "Its azimuths are true" in said
            found_deg = np.array(plotted(chart(page, "As read from the disk"), "data")[0]["y"], float)
            assert np.nanmedian(abs(found_deg - truth.world.skyline_deg(len(found_deg)))) < 0.6
            assert page.evaluate("document.documentElement.scrollWidth") == PHONE

            page.get_by_role("link", name="Status").tap()
            assert (said := press(page, "Go or no-go")).startswith("GO") and "with true north" in said, said
        page.locator("#checks", has_text="NO-GO").wait_for()  # the daemon has gone


def test_a_fisheye_station_is_calibrated_and_shown(browser, tmp_path):
    config = '[optics]\nlens = "equidistant"\n[sim]\nweather = "clear"\nnorth_deg = 70'
    with served(tmp_path, config) as (web, url), simulated(tmp_path), opened(browser, f"{url}#view=mount") as page:
        page.locator("#verdict", has_text="No problems").wait_for()
        for step in ("4. Level", "5. Proof"):
            page.get_by_text(step).click()
        assert "The sun is in view" in press(page, "Take a picture")
        page.click("#add-sun")
        assert "The tilt is not measured" in press(page, "Find north")
        assert "Its azimuths are true" in press(page, "Store a capture and read it back")
        figure = chart(page, "As read from the disk")
        found_deg = np.array(plotted(figure, "data")[0]["y"], float)
        assert np.nanmedian(abs(found_deg - World().skyline_deg(len(found_deg)))) < 1.5
        assert plotted(figure, "layout.yaxis.range")[1] == 90
        assert "numpy" not in Path(f"/proc/{web.pid}/maps").read_text()


def test_in_flight_it_shows_the_bearings_and_marks_an_event(browser, tmp_path):
    with served(tmp_path) as (_, url), simulated(tmp_path, *FLIGHT), opened(browser, url, DESKTOP) as page:
        page.locator("#figures", has_text=re.compile(r"ground speed\s*\d.*glare, left.*glare, right")).wait_for()
        page.fill("#mark-text", MARKUP)
        assert press(page, "Mark").endswith(MARKUP) and page.title() == "skyseam"
        assert rows(tmp_path / "data", "SELECT message FROM events WHERE kind = 'mark'") == [{"message": MARKUP}]

        page.get_by_role("link", name="Actions").click()
        page.select_option("#setting", "capture.interval_s")
        page.fill("#value", "60")
        assert "+ interval_s = 60" in press(page, "Change")
        page.get_by_role("button", name="Apply").click()
        page.get_by_text("takes effect when the daemon is restarted").wait_for()
        assert load_config(tmp_path / "config.toml").capture.interval_s == 60
        with page.expect_download() as download:
            press(page, "Support bundle")
        assert download.value.suggested_filename == "support.zip"
