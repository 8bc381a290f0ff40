import asyncio

import numpy as np
import pytest
from recordings import fault, play, record, rows, unix

from skyseam.base.sun import sun_position
from skyseam.device import requests
from skyseam.services.store.reader import DataFolder

START = "2026-06-21T09:58:00Z"


def outcomes(folder):
    with DataFolder(folder) as data:
        return [(stretch.slots, stretch.outcome) for stretch in data.completeness()]


def test_slots_fall_on_utc_marks_and_give_the_true_skyline(tmp_path):
    world = record(tmp_path, START, 1800, "sim.size=[400, 300]").world
    with DataFolder(tmp_path) as data:
        skylines, captures = data.skylines(), data.captures()
    assert skylines.utc_s == pytest.approx(unix("2026-06-21T10:00Z") + 300 * np.arange(6), abs=0.01)
    assert np.nanmedian(abs(skylines.elevation_deg - world.skyline_deg(360))) < 0.4
    assert all(each.simulated and set(each.bands) == {"uv", "green"} for each in captures)
    assert captures[0].cameras["uv"]["exposures_s"] == pytest.approx(2.0 ** np.arange(-3, 8) / 1e3, abs=15e-6)


def test_slots_are_skipped_with_the_reason_once_the_sun_has_set(tmp_path):
    record(tmp_path, "2026-06-21T19:18:00Z", 3600)
    marks = unix("2026-06-21T19:20Z") + 300 * np.arange(12)
    daylight = int((sun_position(marks, 52.04, 8.49)[1] >= 0).sum())
    assert 0 < daylight < 12
    assert outcomes(tmp_path) == [(daylight, "stored"), (12 - daylight, "the sun is too low")]


def test_missed_slots_are_recorded_and_not_made_up_for(tmp_path):
    record(tmp_path, START, 2400, fault("scheduler", "exception", 500, 1000))
    assert outcomes(tmp_path) == [(2, "stored"), (3, "missed: the daemon was busy or recovering"), (3, "stored")]
    assert min(np.diff([row["utc_s"] for row in rows(tmp_path, "SELECT * FROM captures")])) > 299


def test_a_pause_expires(tmp_path):
    async def script(daemon, simulation):
        await asyncio.sleep(200)
        await daemon.bus.ask(requests.Pause(10))
        await asyncio.sleep(1000)

    play(tmp_path, START, script)
    assert outcomes(tmp_path) == [(1, "stored"), (2, "paused"), (1, "stored")]


def test_time_with_no_daemon_is_explained_by_how_the_last_one_ended(tmp_path):
    record(tmp_path, START, 500, killed=True)
    record(tmp_path, "2026-06-21T10:23:00Z", 200)
    assert outcomes(tmp_path) == [(2, "stored"), (3, "not recording (power cut or reset)"), (1, "stored")]
    assert any("power cut" in event["message"] for event in rows(tmp_path, "SELECT * FROM events WHERE run = 2"))
    assert len({row["calibration"] for row in rows(tmp_path, "SELECT * FROM skylines")}) == 1


def test_raw_brackets_are_kept_for_every_nth_capture_and_fuse_again(tmp_path, cli):
    record(tmp_path / "data", START, 1200, "storage.raw_every=3", "cameras.green.exposures_ms=[1, 4]")
    uv, green = (sorted((tmp_path / "data").glob(f"captures/*/*-raw-{band}")) for band in ("uv", "green"))
    assert [folder.name.split("-")[2] for folder in uv] == ["000001", "000004"]
    assert (len(list(uv[0].glob("*.png"))), len(list(green[0].glob("*.png")))) == (11, 2)
    cli("fuse", uv[0], "--out", tmp_path / "log.tif")
    cli("verify", tmp_path / "data")


@pytest.mark.parametrize(
    ("mode", "table", "where"), [("station", "captures", "cause = 'asked'"), ("flight", "events", "kind = 'mark'")]
)
def test_a_short_press_captures_or_marks_and_a_long_one_shuts_down(tmp_path, mode, table, where):
    async def script(daemon, simulation):
        for held_s in (0.3, 4):
            await asyncio.sleep(5)
            daemon.devices.panel.set_button(True)
            await asyncio.sleep(held_s)
            daemon.devices.panel.set_button(False)
        return daemon.devices.board

    assert not play(tmp_path, START, script, f"mode={mode}", "panel.driver=sim").powered
    assert len(rows(tmp_path, f"SELECT * FROM {table} WHERE {where}")) == 1
    assert rows(tmp_path, "SELECT ending FROM runs") == [{"ending": "shut down by the button"}]


def test_the_led_flashes_in_threes_while_something_is_wrong(tmp_path):
    async def script(daemon, simulation):
        counts = []
        for _ in range(2):
            before = daemon.devices.panel.flashes
            await asyncio.sleep(30)
            counts.append(daemon.devices.panel.flashes - before)
        return counts

    well, unwell = play(tmp_path, START, script, "mode=flight", "panel.driver=sim", fault("inside", "unplugged", 30))
    assert (well, unwell) == pytest.approx((30 / 2.3, 3 * 30 / 2.9), abs=3)
