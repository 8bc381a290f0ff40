"""The bus, and what follows from declaring a message."""

import asyncio
import csv
import importlib
import subprocess
import sys
from pathlib import Path

import pytest
from recordings import play, record, rows, unix

from skyseam.base import messages
from skyseam.base.messages import Skip, Stored, Table
from skyseam.device.commands import export
from skyseam.device.daemon.bus import Bus
from skyseam.device.requests import GetStatus
from skyseam.device.status import Status

START = "2026-06-21T09:58:00Z"


@pytest.fixture
def rain():
    class Rain(Stored, frozen=True):
        table = Table("rain", "The rain gauge.")

        depth_mm: float
        tips: int
        frozen: bool

    importlib.reload(export)
    yield Rain
    del messages.STORED["rain"]
    importlib.reload(export)


def test_a_new_sensor_is_stored_collected_and_exported(tmp_path, cli, rain):
    async def gauge(daemon, simulation):
        for tips in (1, 2):
            await asyncio.sleep(30)
            daemon.context.publish(rain(0.25 * tips, tips, False))

    play(tmp_path / "data", START, gauge)
    cli("collect", tmp_path / "data", "--out", tmp_path / "copy")
    cli("export", "rain", tmp_path / "copy", "--out", tmp_path / "rain.csv")
    exported = list(csv.DictReader((tmp_path / "rain.csv").read_text().splitlines()))
    assert [(row["depth_mm"], row["tips"], row["frozen"]) for row in exported] == [
        ("0.25", "1", "false"),
        ("0.5", "2", "false"),
    ]
    assert [unix(row["time"]) - unix(START) for row in exported] == pytest.approx([30, 60], abs=0.5)


def test_a_folder_from_before_a_sensor_existed_has_none_of_its_rows(tmp_path, request):
    record(tmp_path, START, 5)
    request.getfixturevalue("rain")
    assert rows(tmp_path, "SELECT * FROM rain") == []


def test_a_slow_subscriber_loses_its_own_oldest_messages():
    bus = Bus()
    slow, quick = bus.inbox(Skip, 2), bus.inbox(Stored, 9)
    for reason in "abc":
        bus.publish(Skip(reason))
    assert [[each.reason for each in asyncio.run(inbox.take())] for inbox in (slow, quick)] == [["b", "c"], [*"abc"]]


def test_status_json_keeps_its_keys(tmp_path, cli):
    async def script(daemon, simulation):

        await asyncio.sleep(130)
        return Status("", True, [], await daemon.bus.ask(GetStatus())).plain()

    live = play(tmp_path, START, script)
    of_the_daemon = "mode utc_s time_source simulated problems cameras receivers board calibration next_slot_utc_s"
    assert set(live) >= {*of_the_daemon.split(), "paused_s", "route", "bearing", "glare", "offset_s", "separation_m"}
    assert set(live["receivers"]["outside"]) >= {"port", "baud", "fix", "satellites", "good_sentences", "tail"}
    of_the_folder = "data running captures days_left problems last_capture skipped last_skip bearings starts mode"
    stopped = cli.json("status", "--data", tmp_path)
    assert set(stopped) == {*of_the_folder.split(), "simulated", "endings", "free_mb", "mb_a_day", "reserve_mb"}


MISSPELT = """
from skyseam.base.messages import Skips
from skyseam.device.daemon.inputs.camera_process import Host
from skyseam.device.daemon.inputs.camera_workers import SkyWorker
from skyseam.device.state import Live

async def use(live: Live, host: Host[SkyWorker]) -> None:
    live.recievers
    await host.call(1, SkyWorker.shot, [0.1], False)
    await host.call(1, SkyWorker.shoot, "0.1", False)
    await host.call(1, SkyWorker.shoot, [0.1], False)
"""


def test_a_misspelt_table_status_key_or_camera_call_fails_the_type_check(tmp_path):
    pytest.importorskip("mypy")
    (tmp_path / "misspelt.py").write_text(MISSPELT)
    command = [sys.executable, "-m", "mypy", tmp_path / "misspelt.py"]
    found = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True).stdout
    assert [int(line.split(":")[1]) for line in found.splitlines() if ": error:" in line] == [2, 8, 9, 10]
