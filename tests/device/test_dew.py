"""The dew point and the heater, on the simulated enclosure."""

import asyncio
import threading
from itertools import pairwise

import pytest
from recordings import fault, play, record, rows, simulated_config

from skyseam.base.errors import InputError
from skyseam.base.humidity import dew_point_c
from skyseam.device.daemon.inputs import probe
from skyseam.drivers.sim.enclosure import SimEnclosure

NIGHT = "2026-12-21T00:00:00Z"
HEATED = ("dew.heater_pin=22", "gps.inside.driver=none", "gps.outside.driver=none", "capture.interval_s=86400")


@pytest.mark.parametrize(("air_c", "percent", "tabled_c"), [(20, 50, 9.3), (30, 80, 26.2), (0, 100, 0), (5, 40, -7.5)])
def test_the_dew_point_is_that_of_the_tables(air_c, percent, tabled_c):
    assert dew_point_c(air_c, percent) == pytest.approx(tabled_c, abs=0.1)


def test_the_heater_keeps_the_optics_above_the_dew_point_with_hysteresis(tmp_path, cli):
    record(tmp_path / "data", "2026-12-21T18:00:00Z", 10 * 3600, *HEATED)
    weather = rows(tmp_path / "data", "SELECT *, temperature_c - dew_point_c AS margin_c FROM weather ORDER BY utc_s")
    assert len(weather) >= 600 and all(row["dew_point_c"] == pytest.approx(9) for row in weather)
    assert not weather[0]["heater_on"] and min(row["margin_c"] for row in weather) > 2.5
    switches = [after for before, after in pairwise(weather) if before["heater_on"] != after["heater_on"]]
    assert 4 < len(switches) < 60
    assert all(row["margin_c"] < 3 if row["heater_on"] else row["margin_c"] >= 5 for row in switches)
    cli("export", "weather", tmp_path / "data", "--out", tmp_path / "weather.csv")
    assert "dew_point_c" in (tmp_path / "weather.csv").read_text()


def test_without_a_heater_the_night_reaches_the_dew_point(tmp_path):
    record(tmp_path, "2026-12-21T02:00:00Z", 100, *HEATED[1:])
    assert {tuple(row.values()) for row in rows(tmp_path, "SELECT humidity_percent, heater_on FROM weather")} == {
        (100, None)
    }


@pytest.mark.parametrize("killed", [False, True])
def test_the_heater_is_off_without_the_reading_or_the_daemon(tmp_path, killed):
    async def script(daemon, simulation):
        seen = []
        for wait_s in (90, 40, 150):
            await asyncio.sleep(wait_s)
            seen.append((simulation.enclosure.heating, "dew" in daemon.events.open))
        return seen, simulation.enclosure

    seen, enclosure = play(tmp_path, NIGHT, script, *HEATED, fault("dew", "unplugged", 100, 100), killed=killed)
    assert seen == [(True, False), (False, True), (True, False)] and not enclosure.heating


@pytest.mark.parametrize(("temperature_c", "heats"), [(39.0, True), (41.0, False)])
def test_a_soaked_sensor_cannot_overheat_the_optics(tmp_path, monkeypatch, temperature_c, heats):
    async def script(daemon, simulation):
        await asyncio.sleep(1)
        return simulation.enclosure.heating

    monkeypatch.setattr(SimEnclosure, "read", lambda self: (temperature_c, 100.0))
    assert play(tmp_path, NIGHT, script, *HEATED) is heats


def test_a_heater_without_a_sensor_is_a_problem(tmp_path):
    record(tmp_path, NIGHT, 5, *HEATED, "dew.driver=none")
    assert {"part": "heater"} in rows(tmp_path, "SELECT part FROM events WHERE kind = 'fault'")


def test_a_reading_that_hangs_times_out_and_holds_one_thread(monkeypatch):
    monkeypatch.setattr(probe, "TIMEOUT_S", 0.01)
    freed, calls = threading.Event(), []

    async def main():
        hanging = probe.Probe(lambda: calls.append(1) or freed.wait(30))
        for _ in range(3):
            with pytest.raises(TimeoutError):
                await hanging.read()
        freed.set()

    asyncio.run(main())
    assert calls == [1]


@pytest.mark.parametrize("pin", [4, 14])
def test_a_pin_that_would_heat_during_boot_is_refused(tmp_path, pin):
    with pytest.raises(InputError, match="low at boot"):
        simulated_config(tmp_path, f"dew.heater_pin={pin}")
