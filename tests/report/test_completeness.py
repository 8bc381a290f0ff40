"""The headline, against slots counted with an independent ephemeris."""

import shutil
import time
from contextlib import closing
from datetime import UTC, datetime

import astral.sun
import pytest
from recordings import fault, record, simulated_config, unix

from skyseam.base.text import iso_time
from skyseam.services.store import Period, reading
from skyseam.services.store.catalogue import open_for_writing
from skyseam.services.store.slots import WRONGLY_DARK, completeness, daylight_slots

NO_RECEIVERS = 'sim.faults=[{part="outside",kind="unplugged"},{part="inside",kind="unplugged"}]'


def daylight(folder, start, end, interval_s=300):
    config = simulated_config(folder)
    site = astral.Observer(config.sim.latitude_deg, config.sim.longitude_deg)
    times = (datetime.fromtimestamp(s, UTC) for s in range(int(unix(start)), int(unix(end)) + 1, interval_s))
    return sum(astral.sun.elevation(site, each) >= config.capture.min_sun_elevation_deg for each in times)


def counted(folder, *limits):
    with reading(folder) as database:
        return daylight_slots(completeness(database, Period(*map(unix, limits))))


@pytest.fixture(scope="module")
def died(tmp_path_factory):
    record(folder := tmp_path_factory.mktemp("died"), "2026-06-01T09:59Z", 700, killed=True)
    return folder


@pytest.fixture
def notes(cli, tmp_path):
    return lambda *given: " ".join(cli.json("report", *given, "--out", tmp_path / "report.html")["notes"])


def test_a_unit_that_died_misses_the_rest_of_the_month(died, notes):
    stored, due = counted(died, "2026-06-01T00:00Z", "2026-07-01T00:00Z")
    assert stored == 3 and due == pytest.approx(daylight(died, "2026-06-01T00:00Z", "2026-07-01T00:00Z"), abs=2)
    said = notes(died, "--start", "2026-06-01", "--end", "2026-07-01")
    assert f"3 of {due:,} daylight slots stored (0%), with 2 gaps." in said and "No fault" not in said


def test_a_record_that_breaks_off_is_said_to_without_an_end(died, notes):
    assert "The record breaks off at 2026-06-01 10:10" in (said := notes(died)) and "No fault" not in said


def test_slots_that_are_still_to_come_are_not_missing(died, notes, monkeypatch):
    monkeypatch.setattr(time, "time", lambda: unix("2026-06-01T10:21Z"))
    assert "3 of 5 daylight slots stored so far, with 1 gap." in notes(died, "--end", "2026-07-01")


@pytest.mark.parametrize("interval_s", [300, 20])
def test_a_night_within_an_outage_is_not_missing_daylight(tmp_path, interval_s):
    for start in ("2026-06-01T17:59:50Z", "2026-06-02T05:59:50Z"):
        record(tmp_path, start, 20, f"capture.interval_s={interval_s}", "sim.fix_interval_s=1")
    true = daylight(tmp_path, "2026-06-01T18:00Z", "2026-06-02T06:00Z", interval_s)
    assert counted(tmp_path) == (2, pytest.approx(true, abs=1))


def test_a_slot_skipped_as_dark_at_noon_is_missing(died, tmp_path):
    with closing(open_for_writing(shutil.copytree(died, tmp_path / "data"))) as database:
        database.execute(
            "INSERT INTO skips (run, monotonic_s, utc_s, time_source, reason) VALUES (1, 0, ?, 'gps', ?)",
            (unix("2026-06-01T10:15Z"), "the sun is too low"),
        )
        assert completeness(database)[-1].outcome == WRONGLY_DARK and daylight_slots(completeness(database)) == (3, 4)


def test_undated_captures_are_said_and_explain_their_gap(died, notes, tmp_path):
    folder = shutil.copytree(died, tmp_path / "data")
    record(folder, "2026-06-01T10:14Z", 400, NO_RECEIVERS, clock_error_s=-999_999_900)
    record(folder, "2026-06-01T10:24Z", 100)
    assert "leaves out 2 captures whose time was never confirmed" in notes(folder)
    with reading(folder) as database:
        assert [(each.slots, each.outcome) for each in completeness(database)][1] == (2, "the time was not known")


def test_a_fault_that_began_before_the_period_and_still_holds_is_shown(notes, tmp_path):
    record(tmp_path / "data", "2026-06-01T09:59Z", 1000, fault("green", "vanish", 0))
    assert "1 fault: green" in notes(tmp_path / "data", "--start", iso_time(unix("2026-06-01T10:12Z")))
