"""The stream through the real socket, with the daemon in simulated time."""

import asyncio
import json
import os
import socket
from contextlib import aclosing

import pytest
from recordings import beside, fault, play, rows

from skyseam.base.errors import SkyseamError
from skyseam.base.messages import Bearing, Capture, Event, Lost, Skip
from skyseam.device import client, control, requests
from skyseam.device.daemon.outputs import control_socket
from skyseam.device.daemon.outputs.control_socket import ControlSocket

START = "2026-06-21T09:59:50Z"


async def served(daemon):
    ControlSocket(daemon.context)
    await asyncio.sleep(0.01)


def test_a_reader_gets_every_message_that_is_stored_of_the_kinds_that_it_chose(tmp_path):
    async def script(daemon, simulation):
        await served(daemon)
        seen = []
        async with aclosing(client.watch_async(tmp_path, Bearing, Event)) as stream:
            async for message in stream:
                seen.append(message)
                if isinstance(message, Event) and message.kind == "fault":
                    break
        return seen

    *seen, failure = play(tmp_path, START, script, "mode=flight", fault("inside", "unplugged", 20))
    assert (failure.part, {type(each) for each in seen}) == ("inside", {Bearing, Event})
    stored = [(row["utc_s"], row["lat"]) for row in rows(tmp_path, "SELECT * FROM bearings")]
    assert len(stored) > 15
    assert [(each.utc_s, each.lat) for each in seen if isinstance(each, Bearing)] == stored


@pytest.mark.parametrize("flags", [(), ("--json",)])
def test_the_command_prints_a_capture(tmp_path, cli, flags):
    async def script(daemon, simulation):
        await served(daemon)
        others = len(daemon.bus._subscribers[Capture])
        printing = asyncio.create_task(
            beside(cli, "watch", "--data", tmp_path, "--type", "CAPTURE", "--count", 1, *flags)
        )
        while not daemon.bus._subscribers[Capture][others:]:  # noqa: ASYNC110
            await asyncio.sleep(0)
        await daemon.bus.ask(requests.TakeCapture())
        return (await printing).stdout

    printed = play(tmp_path, START, script)
    if flags:
        capture = json.loads(printed)
        assert (capture["type"], capture["time"][:18], set(capture["cameras"])) == (
            "capture",
            START[:18],
            {"uv", "green"},
        )
        assert {len(capture["skyline"][name]) for name in ("elevation_deg", "confidence", "at_least")} == {360}
    else:
        assert " capture number=1 cause='asked' " in printed


def test_a_stalled_reader_delays_nothing_and_is_told_what_it_lost(tmp_path):
    async def script(daemon, simulation):
        await served(daemon)
        async with aclosing(client.watch_async(tmp_path, Skip)) as stream:
            first = asyncio.create_task(anext(stream))
            await asyncio.sleep(1)
            for number in range(3000):
                daemon.context.publish(Skip(f"{number:1000}"))
                await asyncio.sleep(0.01)
            seen = [await first]
            while getattr(seen[-1], "reason", "").strip() != "2999":
                seen.append(await anext(stream))
            return seen

    seen = play(tmp_path, START, script)
    lost = sum(each.count for each in seen if isinstance(each, Lost))
    assert lost > 1000
    assert lost + sum(isinstance(each, Skip) for each in seen) == len(rows(tmp_path, "SELECT * FROM skips")) == 3000


def test_readers_are_limited_and_one_that_left_makes_room(tmp_path, monkeypatch):
    monkeypatch.setattr(control_socket, "MOST_READERS", 1)

    async def first_bearing():
        async with aclosing(client.watch_async(tmp_path, Bearing)) as stream:
            return await anext(stream)

    async def script(daemon, simulation):
        await served(daemon)
        with control.asking(tmp_path, requests.Watch(()), 1), pytest.raises(SkyseamError, match="too many"):
            await first_bearing()
        await asyncio.sleep(2 * control.SIGN_OF_LIFE_S)
        return await first_bearing()

    assert play(tmp_path, START, script, "mode=flight").lat == pytest.approx(52.04, abs=0.01)


def test_without_a_daemon_the_command_says_so(tmp_path, cli):
    assert "not running" in cli.error("watch", "--data", tmp_path)


@pytest.mark.skipif(os.getuid() != 0, reason="only root can be another user")
def test_the_daemons_group_may_read_and_may_not_command(tmp_path, monkeypatch):
    def as_member(request):
        with socket.socket(socket.AF_UNIX) as line:
            name = control.address(tmp_path)
            os.setegid(65_534), os.seteuid(65_534)
            try:
                line.connect(name)
            finally:
                os.seteuid(0), os.setegid(0)
            line.sendall(control.encode(request))
            line.shutdown(socket.SHUT_WR)
            return line.makefile("rb").read()

    async def script(daemon, simulation):
        await served(daemon)
        monkeypatch.setattr(os, "getgid", lambda: 65_534)
        return [await beside(as_member, each) for each in (requests.GetEvents(), requests.Pause(5))]

    events, refusal = play(tmp_path, START, script, "gps.outside.driver=none", "gps.inside.driver=none")
    assert (b"started in station mode" in events, b"only the daemon's own user" in refusal) == (True, True)
