"""Stopping while the disk cannot take the last records."""

import asyncio

import pytest
from catalogues import LATER, START, records_of
from recordings import fault, play, record, rows, unix

from skyseam.device.requests import Flush
from skyseam.services.store import held_runs


@pytest.mark.parametrize(
    ("kind", "where"), [("full", "data/held.bin"), ("unmounted", "/held-"), ("read_only", "/held-")]
)
def test_a_stop_without_a_disk_says_so_and_loses_nothing(tmp_path, undisturbed, cli, kind, where):
    async def script(daemon, simulation):
        await asyncio.sleep(740)
        return daemon.recorder

    folder = tmp_path / "data"
    assert where in play(folder, START, script, fault("disk", kind, 300)).unstored
    assert kind != "full" or "could not store" in cli.error("verify", folder)
    record(folder, "2026-06-21T10:11Z", 1)
    cli("verify", folder)
    for ours, theirs in zip(records_of(folder), records_of(undisturbed), strict=True):
        assert ours[: len(theirs)] == theirs
    assert rows(folder, "SELECT ending FROM runs")[0]["ending"] == "stopped while the disk was full or away"


@pytest.mark.parametrize("kind", ["full", "unmounted"])
def test_a_power_cut_without_a_disk_costs_only_the_last_moments(tmp_path, undisturbed, cli, kind):
    record(tmp_path, START, 800, fault("disk", kind, 300), killed=True)
    for start in ("2026-06-21T10:13Z", "2026-06-21T10:14Z"):
        record(tmp_path, start, 1)
        cli("verify", tmp_path)
        for ours, theirs in zip(records_of(tmp_path), records_of(undisturbed), strict=True):
            assert ours[: len(theirs)] == theirs
    assert rows(tmp_path, "SELECT ending FROM runs")[0]["ending"] == "power cut or reset"
    assert not held_runs(tmp_path)


def test_a_disk_that_returns_leaves_no_draft(tmp_path):
    record(tmp_path, START, 200, fault("disk", "unmounted", 30, 60), killed=True)
    assert not held_runs(tmp_path)


def test_a_stop_on_a_slow_disk_stores_everything_once(tmp_path, cli):
    async def script(daemon, simulation):
        await daemon.bus.ask(Flush())
        await asyncio.sleep(30)
        return daemon.recorder

    for after_s in (29.9, 5):  # the last write ends in time; or it waits behind another, and does not
        folder = tmp_path / str(after_s)
        recorder = play(folder, START, script, "mode=flight", fault("disk", "slow", after_s))
        asyncio.run(recorder.release())  # as the end of its process would
        assert (recorder.unstored is None) == (after_s > 5)
        record(folder, LATER, 1, "mode=flight")
        cli("verify", folder)
        times_s = [row["utc_s"] - unix(START) for row in rows(folder, "SELECT utc_s FROM bearings WHERE run = 1")]
        assert times_s[-20:] == list(range(10, 30))
