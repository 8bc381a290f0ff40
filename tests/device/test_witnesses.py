"""One source of time or place that is wrong must neither overrule the others nor pass unsaid."""

import asyncio
from dataclasses import replace

import numpy as np
import pytest
from recordings import fault, play, rows, simulated_config, unix

from skyseam.device import requests
from skyseam.device.config.schema import Site
from skyseam.device.daemon.simulated_time import boot, running
from skyseam.device.daemon.timekeeper import Timekeeper
from skyseam.device.daemon.whereabouts import Whereabouts
from skyseam.drivers.nmea import Fix
from skyseam.drivers.sim.camera import Lens
from skyseam.drivers.sim.time import SimClock, run_fast

START = "2026-06-21T09:58:00Z"
DAY_S, TRUE_S = 86_400, 1.8e9
STALE_S = -3 * DAY_S - 5000


class Bench:
    """A timekeeper and whereabouts that are fed by hand, and one record a fix that is restamped as the store would."""

    def __init__(self, system_error_s=0.0, ntp=False, site=None, moves=False):
        self.now_s, self.records = 0.0, []
        self.clock = SimClock(TRUE_S, lambda: self.now_s, system_error_s, ntp)
        self.time = Timekeeper(self.clock, self.restamp)
        self.place = Whereabouts(site or Site(), self.time, moves)

    def restamp(self, change):
        for record in self.records:
            if record["time_source"] in change.doubted_sources and record["monotonic_s"] >= (change.since_s or 0):
                record.update(utc_s=record["monotonic_s"] + change.offset_s, time_source=change.source)

    def hear(self, seconds, **errors_s):
        for _ in range(seconds // 10):
            self.now_s += 10
            for role, error_s in errors_s.items():
                self.time.hear(role, Fix(TRUE_S + self.now_s + error_s, 0.0, 0.0), self.now_s)
            self.time.follow_system()
            self.records.append(dict(vars(self.time.stamp())))
        return self

    def see(self, seconds, **longitudes):
        for _ in range(seconds):
            self.now_s += 1
            for role, longitude in longitudes.items():
                self.place.hear(role, Fix(0.0, 50.0, longitude), self.now_s)
            self.place.weigh()
        return self

    def worst_error_s(self):
        return max(abs(each["utc_s"] - each["monotonic_s"] - TRUE_S) for each in self.records)


@pytest.mark.parametrize("error_s", [-200 * DAY_S, 200 * DAY_S, -3600, 7 * DAY_S + 77])
@pytest.mark.parametrize(("bad", "good"), [("outside", "inside"), ("inside", "outside")])
@pytest.mark.parametrize("bad_is_first", [False, True])
def test_a_receiver_and_the_system_clock_outweigh_the_other_receiver(error_s, bad, good, bad_is_first):
    bench = Bench().hear(100, **({bad: error_s} if bad_is_first else {good: 0})).hear(100, **{bad: error_s, good: 0})
    assert bench.worst_error_s() < 1
    assert (bench.time.errors_s(), bench.time.is_known) == ({bad: pytest.approx(error_s)}, True)


@pytest.mark.parametrize("role", ["outside", "inside"])
@pytest.mark.parametrize("stale_s", [-600, STALE_S, -DAY_S, -400 * DAY_S, 7 * 3600])
def test_one_receiver_corrects_a_stale_system_clock_without_a_problem(role, stale_s):
    bench = Bench(stale_s).hear(100).hear(100, **{role: 0})
    assert (bench.worst_error_s() < 1, bench.time.is_known, bench.time.errors_s()) == (True, True, {})


@pytest.mark.parametrize("error_s", [-200 * DAY_S, 200 * DAY_S, 3600])
def test_a_lone_receiver_that_jumps_is_doubted_until_it_is_back(error_s):
    bench = Bench(STALE_S).hear(1000, outside=0).hear(3000, outside=error_s)
    assert (bench.time.is_known, set(bench.time.errors_s())) == (False, {"outside"})
    bench.hear(100, outside=0)
    assert (bench.worst_error_s() < 1, bench.time.is_known, bench.time.errors_s()) == (True, True, {})


def test_two_receivers_at_odds_with_nothing_to_choose_by_leave_the_time_in_doubt_until_one_yields():
    bench = Bench(STALE_S).hear(2000, outside=3600, inside=0).hear(2000, outside=3600)
    assert not bench.time.is_known
    bench.hear(100, outside=0, inside=0)
    assert (bench.worst_error_s() < 1, bench.time.is_known, bench.time.errors_s()) == (True, True, {})


def test_a_date_before_a_long_stale_system_clock_yields_to_one_after_it():
    assert Bench(-50 * DAY_S - 5000).hear(100, outside=-200 * DAY_S, inside=0).worst_error_s() < 1


def test_ntp_outweighs_one_receiver_and_a_lone_receiver_far_behind_the_system_clock_is_doubted():
    bench = Bench(ntp=True).hear(100, outside=3600)
    assert (bench.time.source, bench.worst_error_s() < 1, set(bench.time.errors_s())) == ("ntp", True, {"outside"})
    assert not Bench().hear(100, outside=-40 * DAY_S - 5000).time.is_known


def test_records_from_before_a_laptop_slept_keep_their_time():
    bench = Bench().hear(1000, outside=0, inside=0)
    earlier = [dict(each) for each in bench.records]
    bench.clock.error_s = 5000
    bench.hear(100, outside=5000, inside=5000)
    assert bench.records[: len(earlier)] == earlier
    assert (bench.time.utc_s(), bench.time.errors_s()) == (pytest.approx(TRUE_S + 6100), {})


def test_the_operator_overrules_both_receivers_and_can_take_a_slip_back():
    bench = Bench(STALE_S).hear(2000, outside=3600, inside=3600)
    bench.time.set_by_hand(TRUE_S + bench.now_s)
    assert bench.hear(100, outside=3600, inside=3600).worst_error_s() < 1
    assert (bench.time.source, set(bench.time.errors_s())) == ("override", {"outside", "inside"})

    bench = Bench().hear(2000, outside=0, inside=0)
    for slip_s in (7200, 15):
        bench.time.set_by_hand(TRUE_S + bench.now_s + slip_s)
    assert (bench.time.source, bench.worst_error_s() < 1, bench.time.errors_s()) == ("gps", True, {})


@pytest.mark.parametrize("moves", [False, True])
@pytest.mark.parametrize(("bad", "good"), [("outside", "inside"), ("inside", "outside")])
def test_a_receiver_that_jumps_away_is_overruled_for_as_long_as_it_stays_there(bad, good, moves):
    bench = Bench(moves=moves).see(10, outside=8.0, inside=8.0).see(600, **{bad: 9.0, good: 8.0})
    assert (bench.place.position(), bench.place.is_overruled(bad)) == ((50, 8), True)
    assert bench.place.errors_m() == {bad: pytest.approx(71_470, rel=0.01)}
    assert bench.see(2, outside=8.0, inside=8.0).place.errors_m() == {}


def test_two_receivers_that_jump_together_cast_doubt_and_do_not_settle_it():
    bench = Bench(STALE_S).hear(2000, outside=0, inside=0).hear(2000, outside=3600, inside=3600)
    assert (bench.worst_error_s() < 1, bench.time.is_known) == (True, False)
    assert not Bench().see(10, outside=8.0, inside=8.0).see(600, outside=-170.0, inside=-170.0).place.is_known


def test_a_place_in_doubt_is_unknown_and_a_site_settles_it():
    assert Bench().see(10, outside=-170.0, inside=8.0).place.position() is None
    assert Bench().see(10, outside=8.0).see(10, outside=-170.0).place.position() is None
    site = Site(latitude_deg=50.2, longitude_deg=8.3)
    assert Bench(site=site).see(10, outside=-170.0, inside=8.0).place.position() == (50, 8)
    wrong = Bench(site=site).see(400, outside=-8.0, inside=-8.0).place
    assert (wrong.position(), set(wrong.errors_m())) == ((50, -8), {"site"})


def problems_over(folder, seconds, *settings, change=lambda daemon, elapsed_s: None, **how):
    """The parts that have a problem, every 100 s."""

    async def script(daemon, simulation):
        seen = []
        for elapsed_s in range(0, seconds, 100):
            change(daemon, elapsed_s)
            await asyncio.sleep(100)
            seen.append(" ".join(sorted(daemon.events.open)))
        return seen

    return play(folder, START, script, *settings, **how)


def changes_of(seen):
    return [each for before, each in zip([None, *seen], seen, strict=False) if each != before]


@pytest.mark.parametrize(
    ("part", "kind", "problem"),
    [("outside", "date_behind", "clock"), ("outside", "jump", "position"), ("inside", "jump", "position")],
)
def test_a_misleading_receiver_is_one_problem_and_spoils_no_record(tmp_path, part, kind, problem):
    seen = problems_over(tmp_path, 1200, fault(part, kind, 200, 600), clock_error_s=STALE_S)
    assert changes_of(seen) == ["", problem, ""]
    assert not rows(tmp_path, "SELECT * FROM skips")
    for table in ("captures", "bearings"):
        stored = rows(tmp_path, f"SELECT * FROM {table}")
        assert max(abs(row["utc_s"] - row["monotonic_s"] - unix(START)) for row in stored) < 11
        assert [row["lon"] for row in stored] == pytest.approx([8.49] * len(stored), abs=0.01)


def test_a_forced_time_outlasts_a_restart_of_the_daemon(tmp_path):
    config = simulated_config(tmp_path, "gps.inside.driver=none", fault("outside", "date_ahead", 0))

    async def main():
        simulation = boot(config, unix(START), clock_error_s=STALE_S)
        async with running(config, simulation) as daemon:
            await asyncio.sleep(200)
            await daemon.bus.ask(requests.SetTime(simulation.clock.true_utc_s()))
        async with running(config, simulation):
            await asyncio.sleep(400)

    run_fast(main())
    for table in ("captures", "bearings", "health"):
        errors_s = [row["utc_s"] - row["monotonic_s"] - unix(START) for row in rows(tmp_path, f"SELECT * FROM {table}")]
        assert np.abs(errors_s).max() < 11


def test_receivers_that_look_swapped_are_a_problem(tmp_path):
    def swap(daemon, elapsed_s):
        for role, satellites in (("outside", 4), ("inside", 27)):
            link = daemon.devices.receivers[role].link
            link.model = replace(link.model, satellites=satellites)

    assert changes_of(problems_over(tmp_path, 300, change=swap)) == ["", "receivers"]


@pytest.mark.parametrize("baud", [230_400, 460_800])
def test_fast_receivers_are_found(tmp_path, baud):
    async def script(daemon, simulation):
        link = daemon.devices.receivers["outside"].link
        link.model = replace(link.model, baud=baud)
        await asyncio.sleep(40)
        return (await daemon.bus.ask(requests.GetStatus())).receivers["outside"]

    state = play(tmp_path, START, script, "mode=flight", "sim.fix_interval_s=1")
    assert (state.baud, bool(state.fix)) == (baud, True)


@pytest.mark.parametrize(("lens", "captures"), [(Lens(capped=True), 2), (Lens(diffuser=True), 12)])
def test_a_covered_lens_is_a_problem_until_it_has_been_clear_for_a_while(tmp_path, lens, captures):
    def cover(daemon, elapsed_s):
        for camera in daemon.devices.cameras.values():
            camera.lens = lens if 100 <= elapsed_s < 1500 else Lens()

    seen = problems_over(tmp_path, 1900, "capture.interval_s=100", change=cover)
    assert changes_of(seen) == ["", "lens", ""]
    assert (seen.index("lens"), seen.count("lens")) == (captures, 17 - captures)


def test_missed_slots_are_a_problem_for_an_hour(tmp_path):
    seen = problems_over(tmp_path, 5000, fault("scheduler", "exception", 10, 900))
    assert changes_of(seen) == ["scheduler", "slots", ""]
    assert seen.count("slots") == pytest.approx(36, abs=1)


def test_one_receiver_of_two_skips_no_slot_in_the_first_hour(tmp_path):
    faults = 'sim.faults=[{part="outside", kind="jump"}, {part="inside", kind="silent"}]'
    problems_over(tmp_path, 5600, faults, "capture.interval_s=1800")
    assert [len(rows(tmp_path, f"SELECT * FROM {table}")) for table in ("captures", "skips")] == [2, 2]
