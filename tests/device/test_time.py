import asyncio

import numpy as np
import pytest
from recordings import play, record, rows, simulated_config, unix

from skyseam.device import requests
from skyseam.device.daemon.inputs.receivers import FixDecoded
from skyseam.device.daemon.simulated_time import boot, running
from skyseam.device.daemon.timekeeper import Timekeeper
from skyseam.drivers.nmea import Fix
from skyseam.drivers.sim.time import SimClock, run_fast
from skyseam.services.store.reader import DataFolder

START = "2026-06-21T09:58:00Z"
NO_GPS = ("gps.outside.driver=none", "gps.inside.driver=none")
LATE_GPS = ("gps.inside.driver=none", 'sim.faults=[{part="outside", kind="silent", for_s=1000}]')


def clock_errors_s(folder, table):
    return [row["utc_s"] - row["monotonic_s"] - unix(START) for row in rows(folder, f"SELECT * FROM {table}")]


@pytest.mark.parametrize("error_s", [-400 * 86_400 - 43_277, 7 * 3600 + 41])
def test_records_from_before_the_first_fix_are_corrected(tmp_path, error_s):
    simulation = record(
        tmp_path, START, 2000, *LATE_GPS, "site.latitude_deg=52", "site.longitude_deg=8", clock_error_s=error_s
    )
    for table in ("captures", "events", "health", "runs"):
        assert np.abs(clock_errors_s(tmp_path, table)).max() < 0.2
    with DataFolder(tmp_path) as data:
        times = [each.utc_s for each in data.captures()]
        assert {stretch.outcome for stretch in data.completeness()} <= {"stored", "the clock was corrected"}
    assert len(times) >= 6  # although the wrong clock said that it was night
    assert times[-1] % 300 == pytest.approx(0, abs=0.01)
    assert simulation.clock.error_s == error_s  # the system clock is left alone


def test_a_clock_that_repeats_overwrites_nothing(tmp_path, cli):
    for _ in range(2):
        record(tmp_path, START, 500, *NO_GPS)
    assert [row["time_source"] for row in rows(tmp_path, "SELECT * FROM captures")] == ["system"] * 4
    assert len(list(tmp_path.glob("captures/*/*-uv.png"))) == 4
    cli("verify", tmp_path)


@pytest.mark.parametrize("step_s", [-3600, 86_400, -2])
def test_a_step_of_the_system_clock_brings_no_burst_and_no_stall(tmp_path, step_s):
    async def script(daemon, simulation):
        await asyncio.sleep(421)
        simulation.clock.error_s += step_s
        await asyncio.sleep(1000)

    play(tmp_path, START, script, *NO_GPS)
    began_s = [row["monotonic_s"] for row in rows(tmp_path, "SELECT * FROM captures")]
    assert np.diff(began_s) == pytest.approx([300] * 4, abs=2.1)


def test_the_time_can_be_set_by_hand_until_there_is_a_fix(tmp_path):
    async def script(daemon, simulation):
        await asyncio.sleep(500)
        for wrong_by_s in (3600, 0):
            await daemon.bus.ask(requests.SetTime(simulation.clock.true_utc_s() + wrong_by_s))
        await daemon.recorder.flush()
        assert {row["time_source"] for row in rows(tmp_path, "SELECT * FROM captures")} == {"manual"}
        assert np.abs(clock_errors_s(tmp_path, "captures")).max() < 0.01
        await asyncio.sleep(600)
        await daemon.bus.ask(requests.SetTime(simulation.clock.true_utc_s() + 20))  # which only bears the receiver out

    play(tmp_path, START, script, *LATE_GPS, clock_error_s=-1e7)
    assert {row["time_source"] for row in rows(tmp_path, "SELECT * FROM captures")} == {"gps"}


def test_a_time_set_by_hand_outlasts_a_restart_of_the_daemon_but_not_a_reboot(tmp_path):
    config = simulated_config(tmp_path, *NO_GPS)

    async def main():
        simulation = boot(config, unix(START), clock_error_s=-1e7)
        async with running(config, simulation) as daemon:
            await daemon.bus.ask(requests.SetTime(unix(START)))
        async with running(config, simulation):
            await asyncio.sleep(200)

    run_fast(main())
    assert clock_errors_s(tmp_path, "captures") == pytest.approx([0], abs=0.01)
    record(tmp_path, START, 1, *NO_GPS)
    assert [row["time_source"] for row in rows(tmp_path, "SELECT * FROM runs")] == ["manual", "last run", "system"]


def test_the_false_date_of_a_cold_start_is_corrected_and_earlier_boots_are_left_alone(tmp_path):
    async def script(daemon, simulation):
        for second in range(1, 400):
            await asyncio.sleep(1)
            false_s = -1000 * 86_400 * (second < 200)
            daemon.bus.publish(FixDecoded("outside", Fix(unix(START) + second + false_s, 52.0, 8.0), second))

    record(tmp_path, "2026-06-20T09:58Z", 200)
    earlier = [rows(tmp_path, f"SELECT * FROM {table}") for table in ("captures", "bearings")]
    play(tmp_path, START, script, *NO_GPS)
    for table, kept in zip(("captures", "bearings"), earlier, strict=True):
        assert rows(tmp_path, f"SELECT * FROM {table} WHERE run = 1") == kept
        assert np.abs(clock_errors_s(tmp_path, f"{table} WHERE run = 2")).max() < 2
    assert rows(tmp_path, "SELECT * FROM bearings WHERE run = 2 AND monotonic_s < 200")


def hear(time, role, seconds, latency_s=0.3, error_s=0.0, pulse=False, dated=True):
    """The true time is 1000 s ahead of the monotonic clock."""
    for second in seconds:
        fix = Fix(utc_s=1000 + second + error_s, lat=1.0, lon=1.0, dated=dated)
        time.hear(role, fix, second + latency_s, second + int(latency_s) if pulse else None)


@pytest.fixture
def changes():
    return []


@pytest.fixture
def time(changes):
    return Timekeeper(SimClock(0.0, lambda: 0.0), changes.append)


def test_one_wrong_date_and_undated_fixes_do_not_move_the_clock(time):
    hear(time, "outside", range(5), dated=False)
    assert not time.is_known
    hear(time, "outside", range(5))
    hear(time, "outside", [5], error_s=1e8)
    hear(time, "outside", [6])
    assert time.utc_s() == pytest.approx(999.7)


def test_fixes_that_queued_up_during_a_stall_do_not_step_the_clock(time, changes):
    hear(time, "outside", range(5))
    changes.clear()
    for second in range(5, 15):
        time.hear("outside", Fix(utc_s=1000 + second, lat=1.0, lon=1.0), 14.3)
    hear(time, "outside", range(15, 20))
    assert (changes, time.utc_s()) == ([], pytest.approx(999.7))


def test_the_inside_clock_serves_only_until_the_outside_one_is_heard(time):
    hear(time, "inside", range(5), error_s=16)
    assert time.utc_s() == pytest.approx(1015.7)
    hear(time, "outside", range(5))
    hear(time, "inside", range(5, 50), error_s=16)
    assert (time.source, time.utc_s()) == ("gps", pytest.approx(999.7))


def test_the_pulse_takes_out_the_latency_even_when_a_sentence_slips_into_the_next_second(time):
    hear(time, "outside", range(4), latency_s=0.6, pulse=True)
    hear(time, "outside", [4], latency_s=1.1, pulse=True)
    assert (time.source, time.utc_s()) == ("pps", pytest.approx(1000))
