import asyncio
import shutil
from dataclasses import replace

import numpy as np
import pytest
from recordings import fault, play, record, rows, unix

from skyseam.base.errors import DeviceFault, InputError
from skyseam.base.messages import Bearing, Skip
from skyseam.device import requests
from skyseam.device.daemon.outputs import backlog
from skyseam.drivers.disk import LocalDisk
from skyseam.services.optics.calibration import Calibration
from skyseam.services.optics.mirror import Attitude
from skyseam.services.store.reader import DataFolder
from skyseam.services.store.records import Received

START = "2026-06-21T09:58:00Z"  # slots come 120, 420, 720 ... seconds later


def faults(folder):
    return rows(folder, "SELECT * FROM events WHERE kind = 'fault'")


def captures(folder):
    with DataFolder(folder) as data:
        return data.captures()


@pytest.mark.parametrize("kind", ["hang", "vanish", "freeze", "stuck_exposure"])
def test_uv_skylines_go_on_while_the_green_camera_is_dead(tmp_path, kind):
    record(tmp_path, START, 1400, fault("green", kind, 300, 1019))
    stored = captures(tmp_path)
    assert [len(each.bands) for each in stored] == [2, 1, 1, 1, 2]
    assert all(each.calibration for each in stored)
    assert stored[1].note.startswith("green: ")
    events = faults(tmp_path)
    assert {(event["part"], event["open"]) for event in events} == {("green", 0)}
    assert len(events) == 1
    assert events[0]["count"] >= 3


def test_green_images_are_kept_while_the_uv_camera_is_dead(tmp_path):
    record(tmp_path, START, 800, fault("uv", "vanish", 0, 500))
    assert [(each.bands, bool(each.calibration)) for each in captures(tmp_path)][1:] == [
        (("green",), False),
        (("green", "uv"), True),
    ]


def test_a_missing_real_camera_is_a_fault_and_never_a_simulated_one(tmp_path):
    record(tmp_path, START, 200, "cameras.uv.driver=picamera2", "cameras.green.driver=picamera2")
    assert captures(tmp_path) == []
    assert {event["part"] for event in faults(tmp_path)} == {"uv", "green"}
    assert "uv: " in rows(tmp_path, "SELECT * FROM skips")[0]["reason"]


@pytest.mark.parametrize(
    ("kind", "message"),
    [("unplugged", "unplugged"), ("silent", "silent"), ("garbage", "not NMEA"), ("exception", "simulated bug")],
)
def test_bearings_go_on_while_one_receiver_fails(tmp_path, kind, message):
    record(tmp_path, START, 220, "mode=flight", fault("outside", kind, 80, 90))
    bearings = rows(tmp_path, "SELECT * FROM bearings")
    times = np.array([row["utc_s"] for row in bearings]) - unix(START)
    assert np.isin(np.arange(5, 219), times).mean() > 0.95
    assert {row["receivers"] for row, at in zip(bearings, times, strict=True) if 100 < at < 160} == {"inside"}
    assert bearings[-1]["receivers"].startswith("outside")
    (event,) = faults(tmp_path)
    assert (event["part"], event["open"]) == ("outside", 0)
    assert message in event["message"]


def test_another_baud_rate_is_hunted_for(tmp_path):
    async def script(daemon, simulation):
        await asyncio.sleep(60)
        return (await daemon.bus.ask(requests.GetStatus())).receivers["outside"]

    state = play(tmp_path, START, script, "mode=flight", fault("outside", "other_baud", 20))
    assert state.baud == 38_400
    assert state.fix.utc_s == pytest.approx(unix(START) + 60, abs=1)


@pytest.mark.parametrize("kind", ["slow", "full", "read_only", "unmounted"])
def test_a_failing_disk_costs_no_skyline_and_no_fix(tmp_path, cli, kind):
    record(tmp_path / "sound", START, 1100)
    record(tmp_path / "faulty", START, 1100, fault("disk", kind, 300, 500))
    stored = captures(tmp_path / "faulty")
    assert [bool(each.calibration) for each in stored] == [True] * 4
    assert [len(each.bands) for each in stored] == ([2, 2, 2, 2] if kind == "slow" else [2, 0, 0, 2])
    sound, faulty = (
        b"".join(map(type(tmp_path).read_bytes, sorted(tmp_path.glob(f"{name}/nmea/*outside*"))))
        for name in ("sound", "faulty")
    )
    assert faulty == sound
    assert [(event["part"], event["open"]) for event in faults(tmp_path / "faulty")] == [("disk", 0)]
    cli("verify", tmp_path / "faulty")


def test_nothing_is_written_in_place_of_a_disk_that_is_not_mounted(tmp_path):
    async def script(daemon, simulation):
        await asyncio.sleep(500)
        return await daemon.bus.ask(requests.GetStatus()), await daemon.bus.ask(requests.GetSkyline())

    (tmp_path / "disk").mkdir()
    status, skyline = play(tmp_path / "disk/data", START, script, f"storage.mount={tmp_path / 'disk'}")
    assert list((tmp_path / "disk").iterdir()) == []
    assert [problem.part for problem in status.problems] == ["disk"]
    assert "not mounted" in status.problems[0].message
    assert skyline.utc_s == pytest.approx(unix(START) + 420, abs=1)


def test_a_mount_in_fstab_is_required_without_being_named(tmp_path):
    (tmp_path / "fstab").write_text(f"# comment\nUUID=1 / ext4 defaults\nUUID=2 {tmp_path}/my\\040disk ext4 nofail\n")
    with pytest.raises(DeviceFault, match=r"not mounted at .*my disk"):
        asyncio.run(LocalDisk(tmp_path / "my disk/data", fstab=tmp_path / "fstab").perform(int))
    assert asyncio.run(LocalDisk(tmp_path / "other", fstab=tmp_path / "fstab").perform(int)) == 0


def test_a_nearly_full_disk_stops_images_only_and_deletes_nothing(tmp_path):
    record(tmp_path, START, 200)
    record(tmp_path, "2026-06-21T10:03:00Z", 500, f"storage.reserve_mb={shutil.disk_usage(tmp_path).total / 1e6}")
    assert [(len(each.bands), bool(each.calibration)) for each in captures(tmp_path)] == [
        (2, True),
        (0, True),
        (0, True),
    ]
    assert [(event["part"], event["count"]) for event in faults(tmp_path)] == [("space", 1)]
    assert rows(tmp_path, "SELECT * FROM bearings WHERE run = 2")


def test_the_oldest_images_make_room_if_the_config_asks(tmp_path, cli):
    async def script(daemon, simulation):
        def used():
            return sum(path.stat().st_size for path in tmp_path.glob("captures/*/*"))

        await asyncio.sleep(200)
        room = 3.5 * used()
        daemon.devices.disk.free_bytes = lambda: room - used()
        await asyncio.sleep(1500)

    play(tmp_path, START, script, "storage.reserve_mb=0", "storage.delete_oldest_images=true")
    kept = [len(each.bands) for each in captures(tmp_path)]
    assert kept == sorted(kept)
    assert (kept[0], kept[-2:]) == (0, [2, 2])
    cli("verify", tmp_path)


@pytest.mark.parametrize(("kind", "part"), [("undervoltage", "power"), ("heat", "heat")])
def test_the_boards_troubles_are_recorded_once(tmp_path, kind, part):
    record(tmp_path, START, 600, fault("board", kind, 100, 300))
    (event,) = faults(tmp_path)
    assert (event["part"], event["count"], event["open"], event["lasted_s"]) == (part, 1, 0, pytest.approx(300))
    assert len(captures(tmp_path)) == 2


@pytest.mark.parametrize("task", ["skyline", "bearing", "recorder", "health"])
def test_an_exception_restarts_its_task_and_spares_the_rest(tmp_path, task):
    record(tmp_path, START, 1100, fault(task, "exception", 200, 600))
    (event,) = faults(tmp_path)
    assert (event["part"], event["open"]) == (task, 0)
    assert 2 <= event["count"] < 30  # with backoff
    assert [len(each.bands) for each in captures(tmp_path)] == [2] * 4
    for table in ("bearings", "health"):
        assert rows(tmp_path, f"SELECT max(utc_s) AS last FROM {table}")[0]["last"] > unix(START) + 1000


def test_a_damaged_catalogue_is_kept_aside_and_rebuilt_while_recording_goes_on(tmp_path, cli):
    record(tmp_path, START, 200)
    (tmp_path / "catalogue.sqlite").write_bytes(b"\xff" * 8192)
    record(tmp_path, "2026-06-21T10:03:00Z", 200)
    assert [len(each.bands) for each in captures(tmp_path)] == [2, 2]
    assert (tmp_path / "catalogue.joined-1.sqlite").read_bytes() == b"\xff" * 8192
    assert [(event["part"], event["open"]) for event in faults(tmp_path)] == [("repair", 0)]
    cli("verify", tmp_path)


def test_simulated_captures_are_kept_out_of_a_real_folder(tmp_path):
    record(tmp_path, START, 200)
    with pytest.raises(InputError, match="holds simulated captures"):
        record(tmp_path, START, 200, "cameras.uv.driver=picamera2", "cameras.green.driver=picamera2")


def test_a_calibration_is_applied_and_stored_but_another_cameras_is_refused(tmp_path):
    record(tmp_path, START, 200)
    with DataFolder(tmp_path) as data:
        found = data.calibration(data.captures()[0].calibration)
    turned = replace(found, attitude=Attitude(north_deg=90))
    turned.save(tmp_path / "calibration.npz")
    record(tmp_path, "2026-06-21T10:03:00Z", 200)
    Calibration(attitude=Attitude()).with_camera("uv", "another", (120, 160)).save(tmp_path / "calibration.npz")
    record(tmp_path, "2026-06-21T10:08:00Z", 200)
    with DataFolder(tmp_path) as data:
        first, second, third = data.each_skyline()
        assert data.calibration(second.calibration).id == turned.id
    assert (first.north_known, second.north_known, third.north_known) == (False, True, False)
    assert min(np.nanmedian(abs(np.roll(first.elevation_deg, by) - second.elevation_deg)) for by in (90, -90)) < 0.3
    assert "'another'" in faults(tmp_path)[0]["message"]


def test_the_backlog_is_bounded_and_a_flood_of_bearings_pushes_out_no_slot():
    held = backlog.Backlog()
    held.add(skip := Skip("paused"))
    for _ in range(backlog.MOST_FREQUENT_ROWS + 5):
        held.add(Bearing(0, 0))
    held.add(Received("outside", b"a" * backlog.MOST_NMEA_BYTES, 1))
    held.add(Received("outside", b"z", 2))
    nmea, *others = held.take()
    assert (len(nmea.data), nmea.data[-1:]) == (backlog.MOST_NMEA_BYTES, b"z")
    assert (len(others), others[-1], held.dropped) == (backlog.MOST_FREQUENT_ROWS + 1, skip, 6)


def test_the_watchdog_is_fed_only_while_the_work_moves(tmp_path):
    class Systemd:
        fed = 0

        def watchdog(self):
            self.fed += 1

        def status(self, text):
            self.text = text

    async def script(daemon, simulation):
        systemd = Systemd()
        daemon.supervisor.start("watchdog", lambda: daemon.supervisor.feed_watchdog(systemd, 60))
        await asyncio.sleep(295)
        assert (systemd.fed, systemd.text) == (10, "all is well")
        perform, daemon.devices.disk.perform = daemon.devices.disk.perform, lambda work: asyncio.sleep(1e6)
        await asyncio.sleep(400)
        fed = systemd.fed
        await asyncio.sleep(200)
        daemon.devices.disk.perform = perform
        return fed, systemd

    fed, systemd = play(tmp_path, START, script)
    assert systemd.fed == fed
    assert "stuck: recorder" in systemd.text
