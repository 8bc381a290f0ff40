"""Flight and route modes."""

import asyncio
import csv
import os
import tty

import numpy as np
import pytest
from recordings import fault, play, record, rows, unix

from skyseam.base.arrays import wrap_deg
from skyseam.device import requests
from skyseam.device.daemon.inputs.camera_process import InlineHost
from skyseam.device.daemon.messages import View
from skyseam.device.daemon.work.handedness import HandednessWatch
from skyseam.device.status import Status
from skyseam.device.wording import status_lines
from skyseam.drivers.nmea import Decoder
from skyseam.drivers.sim.forward import true_steering_deg
from skyseam.drivers.sim.receiver import OUTSIDE, nmea_log
from skyseam.services.store.reader import DataFolder

START = "2026-06-21T07:00:00Z"


async def screen(daemon):
    status = Status("", True, [], await daemon.bus.ask(requests.GetStatus()))
    assert Status.of(status.plain()) == status
    return "\n".join(status_lines(status))


def delay(monkeypatch, camera, name, seconds):
    """One call into one camera's process takes this long."""
    call = InlineHost.call

    async def late(host, timeout_s, method, *arguments):
        if host._worker.camera is camera and method.__name__ == name:
            await asyncio.sleep(seconds)
        return await call(host, timeout_s, method, *arguments)

    monkeypatch.setattr(InlineHost, "call", late)


def test_a_flight_logs_bearings_and_glare_each_second_and_keeps_the_raw_nmea(tmp_path, cli):
    async def script(daemon, simulation):
        await asyncio.sleep(240)
        return simulation.world.journey, await screen(daemon)

    journey, shown = play(tmp_path / "data", START, script, "mode=flight")
    cli("export", "bearings", tmp_path / "data", "--out", tmp_path / "bearings.csv")
    exported = list(csv.DictReader((tmp_path / "bearings.csv").read_text().splitlines()))
    times = np.array([unix(row["time"]) for row in exported])
    course = np.array([float(row["course_deg"] or "nan") for row in exported])
    truth = journey.pose(times)
    assert set(np.diff(times)) == {1}
    assert np.isnan(course[truth.speed_mps == 0]).all()
    assert np.abs(wrap_deg(course - truth.course_deg))[truth.speed_mps > 30].max() < 1
    assert float(exported[-1]["offset_s"]) == pytest.approx(4, abs=0.2)
    assert {row["simulated"] for row in exported} == {"true"}

    # Northbound on a summer morning, the sun is on the right.
    glare = {row["camera"]: row["level"] for row in rows(tmp_path / "data", "SELECT * FROM glare")}
    assert wrap_deg(truth.course_deg[-1]) == pytest.approx(0, abs=5)
    assert glare["right"] > 5 * glare["left"]
    assert "glare      left none" in shown
    (log,) = (tmp_path / "data").glob("nmea/*outside.nmea")
    assert log.read_bytes() == nmea_log(journey, OUTSIDE, unix(START), 240)


def test_a_kill_costs_under_two_seconds_of_fixes(tmp_path):
    for index, seconds in enumerate((10.0, 10.3, 10.6, 10.9)):
        record(folder := tmp_path / str(index), START, seconds, "mode=flight", killed=True)
        (log,) = folder.glob("nmea/*outside.nmea")
        assert unix(START) + seconds - Decoder().feed(log.read_bytes())[-1].utc_s < 1.2


def test_the_bearing_goes_out_as_nmea(tmp_path):
    ours, theirs = os.openpty()
    tty.setraw(theirs)
    os.set_blocking(ours, False)
    received = bytearray()

    async def script(daemon, simulation):
        asyncio.get_running_loop().add_reader(ours, lambda: received.extend(os.read(ours, 65_536)))
        await asyncio.sleep(130)

    play(tmp_path, START, script, "mode=flight", f"gps.output.port={os.ttyname(theirs)}")
    os.close(ours), os.close(theirs)
    sent = Decoder(live=False).feed(bytes(received))[-1]
    (logged,) = rows(tmp_path, f"SELECT * FROM bearings WHERE utc_s = {sent.utc_s}")
    assert (sent.course_deg, sent.heading_deg) == pytest.approx((logged["course_deg"], logged["heading_deg"]), abs=0.06)


def test_a_replayed_log_gives_its_own_positions(tmp_path):
    journey = record(tmp_path / "first", START, 20, "mode=flight").world.journey
    (log,) = tmp_path.glob("first/nmea/*outside.nmea")
    replay = ("gps.outside.driver=replay", f"gps.outside.port={log}", "gps.inside.driver=none")
    record(tmp_path / "second", "2026-07-01T00:00Z", 21, "mode=flight", *replay)
    last = rows(tmp_path / "second", "SELECT * FROM bearings")[-1]
    assert last["lat"] == pytest.approx(float(journey.pose(last["utc_s"]).latitude_deg), abs=1e-4)
    assert last["utc_s"] - unix(START) == pytest.approx(20, abs=3)


def test_on_a_route_a_failed_camera_holds_up_no_capture_and_an_old_fix_is_no_position(tmp_path, monkeypatch):
    async def script(daemon, simulation):
        await asyncio.sleep(1)
        delay(monkeypatch, daemon.devices.cameras["green"], "open", 8)
        await asyncio.sleep(24)
        await daemon.supervisor.stop("outside", "inside")
        await asyncio.sleep(20)

    play(
        tmp_path,
        START,
        script,
        "mode=route",
        "route.interval_s=2",
        "cameras.forward.driver=none",
        fault("green", "vanish", 5, 15),
    )
    stored = rows(tmp_path, "SELECT * FROM captures WHERE monotonic_s > 13")
    assert np.diff([row["monotonic_s"] for row in stored]).max() < 3
    assert [(row["note"][:6], row["lat"] is None) for row in (stored[0], stored[-1])] == [("green:", False), ("", True)]


def test_on_the_move_brackets_from_two_places_are_not_paired(tmp_path, monkeypatch):
    async def script(daemon, simulation):
        views = daemon.bus.inbox(View, 1)
        delay(monkeypatch, daemon.devices.cameras["uv"], "shoot", 20)
        await daemon.bus.ask(requests.TakeCapture())
        return await views.take()

    (view,) = play(tmp_path, "2026-06-21T07:01Z", script, "mode=flight", "capture.in_flight=true")
    assert (view.panorama.green, view.capture.note[:14]) == (None, "green: dropped")


def test_a_route_is_recognised_on_the_second_lap_and_its_trail_is_followed(tmp_path, cli):
    async def script(daemon, simulation):
        await asyncio.sleep(190)
        return simulation.world.journey, await screen(daemon)

    settings = ("mode=route", "route.interval_s=1.9", "cameras.forward.interval_s=1", "sim.size=[240, 180]")
    journey, shown = play(tmp_path / "data", "2026-06-21T10:00Z", script, *settings)
    revisits = {row["name"]: row for row in rows(tmp_path / "data", "SELECT * FROM revisits")}
    accepted = [row for row in revisits.values() if row["accepted"]]
    assert len(accepted) > 10
    for row in accepted:
        here, there = journey.pose(row["utc_s"]), journey.pose(revisits[row["place"]]["utc_s"])
        assert np.hypot(here.east_m - there.east_m, here.north_m - there.north_m) < 8
    compass = [(row["compass_heading_deg"], row["utc_s"]) for row in accepted if row["compass_heading_deg"] is not None]
    assert np.median([abs(wrap_deg(heading - journey.pose(at).heading_deg)) for heading, at in compass]) < 3

    trail = rows(tmp_path / "data", "SELECT * FROM trail WHERE steering_deg IS NOT NULL")
    assert len(trail) > 150
    assert np.median([abs(row["steering_deg"] - true_steering_deg(journey, row["utc_s"])) for row in trail]) < 3
    assert not rows(tmp_path / "data", "SELECT * FROM events WHERE part = 'compass'")
    assert "places " in shown
    assert "trail " in shown
    with DataFolder(tmp_path / "data") as data:
        assert [bool(each.bands) for each in data.captures()[:22]] == [True, *[False] * 19, True, False]
    assert cli.json("export", "map", tmp_path / "data", "--out", tmp_path / "map.npz")["places"] > 50


def test_a_compass_that_turns_against_the_gps_is_withheld_until_it_is_calibrated(tmp_path):
    async def script(daemon, simulation):
        def headings(sense, reversing_deg=0):
            """At a place that was learnt facing 350 degrees."""
            turns = [(350 + sense * turn, sense * turn, 350 + turn + reversing_deg) for turn in (90, 30, -40, 150, 0)]
            return [watch.checked(compass % 360, rotation, gps % 360) for compass, rotation, gps in turns]

        watch = HandednessWatch(daemon.events)
        assert headings(1, reversing_deg=180) == [80, 20, 310, 140, 350]
        assert headings(-1)[3:] == [None, None] and "mirror image" in daemon.events.open["compass"].message
        assert headings(1)[3:] == [140, 350] and not daemon.events.open

    play(tmp_path, START, script)
