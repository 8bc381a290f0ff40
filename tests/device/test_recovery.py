"""Faults that the simulator's timetable cannot make: they are in the files, or at the system's own calls."""

import asyncio
import errno
import os
import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace

import pytest
from recordings import SLOW_RECEIVERS, fault, play, record, rows

from skyseam.base.errors import DeviceFault, InputError
from skyseam.base.messages import Skip
from skyseam.device import requests
from skyseam.device.daemon.outputs.repairer import Repairer
from skyseam.device.daemon.work.glare import GlareForecast
from skyseam.device.state import MapSize
from skyseam.drivers.disk import not_mounted
from skyseam.drivers.nmea_out import rmc
from skyseam.drivers.sim.camera import Lens
from skyseam.services.optics.mirror import Attitude
from skyseam.services.store import writer
from skyseam.services.store.reader import DataFolder

START = "2026-06-21T09:58:00Z"  # slots come 120, 420, 720 ... seconds later


def raising(error):
    def fail(*arguments, **named):
        raise error

    return fail


@pytest.mark.parametrize(
    ("owner", "call", "error"),
    [(os, "fsync", OSError(errno.ENOSPC, "full")), (writer, "catalogue_file", sqlite3.OperationalError("full"))],
)
def test_a_write_that_fails_half_way_repeats_no_byte_and_leaves_no_litter(tmp_path, cli, owner, call, error):
    async def script(daemon, simulation):
        await asyncio.sleep(50)
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(owner, call, raising(error))
            await asyncio.sleep(200)
        await asyncio.sleep(50)

    record(tmp_path / "sound", START, 300)
    play(tmp_path / "faulty", START, script)
    sound, faulty = (
        [log.read_bytes() for log in tmp_path.glob(f"{name}/nmea/*outside*")] for name in ("sound", "faulty")
    )
    assert faulty == sound
    assert rows(tmp_path / "faulty", "SELECT size FROM files WHERE kind = 'nmea-outside'") == [{"size": len(sound[0])}]
    cli("verify", tmp_path / "faulty")


def test_a_folder_emptied_under_the_daemon_starts_again_whole(tmp_path, cli):
    async def script(daemon, simulation):
        await asyncio.sleep(200)
        shutil.rmtree(tmp_path / "data")
        await asyncio.sleep(300)

    play(tmp_path / "data", START, script)
    cli("verify", tmp_path / "data")
    with DataFolder(tmp_path / "data") as data:
        (capture,) = data.captures()
        assert data.panorama(capture).green is not None


def test_north_is_not_lost_with_the_disk_that_holds_the_calibration(tmp_path):
    async def script(daemon, simulation):
        await asyncio.sleep(200)
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(daemon.devices.disk._disk, "_require_mounted", raising(not_mounted(folder)))
            folder.rename(tmp_path / "away")
            await asyncio.sleep(300)
            (tmp_path / "away").rename(folder)
        await asyncio.sleep(300)

    record(folder := tmp_path / "data", START, 200)
    with DataFolder(folder) as data:
        found = data.calibration(data.captures()[0].calibration)
    replace(found, attitude=Attitude(north_deg=90)).save(folder / "calibration.npz")
    play(folder, "2026-06-21T10:03Z", script)
    assert [row["north_known"] for row in rows(folder, "SELECT * FROM skylines")] == [0, 1, 1, 1]


def lose_the_catalogue(folder, patch):
    """Returns the setting for a run whose repair takes 200 s."""

    async def slow(*arguments):
        await asyncio.sleep(200)
        return await in_process(*arguments)

    in_process = Repairer._in_process
    patch.setattr(Repairer, "_in_process", slow)
    (folder / "catalogue.sqlite").unlink()
    return "sim.faults=[]"


def lose_the_disk(folder, patch):
    return fault("disk", "unmounted", 0, 200)


@pytest.mark.parametrize(("harm", "seconds"), [(lose_the_catalogue, 500), (lose_the_disk, 500), (lose_the_disk, 150)])
def test_azimuths_stay_the_same_after_a_start_that_could_not_read_the_folder(tmp_path, monkeypatch, harm, seconds):
    record(tmp_path, START, 150)
    with monkeypatch.context() as patch:
        record(tmp_path, "2026-06-21T12:58Z", seconds, harm(tmp_path, patch))
    record(tmp_path, "2026-06-21T14:58Z", 150)
    first, stopgap, *later = (row["calibration"] for row in rows(tmp_path, "SELECT * FROM skylines ORDER BY capture"))
    assert stopgap != first and later == [first] * (2 if seconds > 420 else 1)


def test_a_first_run_that_began_without_its_disk_still_fixes_the_azimuths(tmp_path):
    record(tmp_path, START, 300, fault("disk", "unmounted", 0, 200))
    record(tmp_path, "2026-06-21T12:58Z", 150)
    first, second = rows(tmp_path, "SELECT calibration FROM skylines")
    assert first == second


@pytest.mark.parametrize("harm", [lose_the_catalogue, lose_the_disk])
def test_a_route_takes_up_the_earlier_places_once_they_can_be_read(tmp_path, monkeypatch, harm):
    async def script(daemon, simulation):
        await asyncio.sleep(190)
        assert "cannot be read" in daemon.events.open["map"].message
        await asyncio.sleep(70)
        assert "map" not in daemon.events.open
        return daemon.bus.latest(MapSize).places

    settings = "mode=route", "route.interval_s=57", "cameras.forward.driver=none", *SLOW_RECEIVERS
    record(tmp_path, START, 60, *settings)
    on_the_map = play(tmp_path, "2026-06-21T10:03Z", script, *settings, harm(tmp_path, monkeypatch))
    learnt = [row["run"] for row in rows(tmp_path, "SELECT run FROM revisits WHERE record NOT NULL")]
    assert (set(learnt), on_the_map) == ({1, 2}, len(learnt))


@pytest.mark.parametrize("by_itself", [False, True])
def test_images_can_be_deleted_from_a_disk_too_full_for_the_catalogue(tmp_path, monkeypatch, cli, by_itself):
    async def script(daemon, simulation):
        def commit(*arguments):
            if oldest.exists():
                raise OSError(errno.ENOSPC, "full")
            return real_commit(*arguments)

        await asyncio.sleep(200)
        oldest, real_commit = min(tmp_path.glob("captures/*/*")), writer.StoreWriter._commit
        monkeypatch.setattr(writer.StoreWriter, "_commit", commit)
        daemon.devices.disk.free_bytes = lambda: 0 if oldest.exists() else 1e10
        await asyncio.sleep(100)
        assert list(daemon.events.open) == ["disk"]
        assert by_itself or (await daemon.bus.ask(requests.FreeSpace(1))).images == 3
        await asyncio.sleep(150)
        assert not daemon.events.open

    play(tmp_path, START, script, f"storage.delete_oldest_images={str(by_itself).lower()}")
    cli("verify", tmp_path)
    with DataFolder(tmp_path) as data:
        assert [len(each.bands) for each in data.captures()] == [0, 2]


def test_images_that_cannot_be_written_stay_a_problem_although_the_catalogue_works(tmp_path):
    async def script(daemon, simulation):
        (tmp_path / "captures").touch()
        await asyncio.sleep(400)
        assert list(daemon.events.open) == ["disk"]
        (tmp_path / "captures").unlink()
        await asyncio.sleep(100)
        assert not daemon.events.open

    play(tmp_path, START, script)


def test_freed_space_is_noticed_before_the_next_capture(tmp_path):
    async def script(daemon, simulation):
        for free_bytes, problems in ((1e6, ["space"]), (1e10, [])):
            daemon.devices.disk.free_bytes = lambda free_bytes=free_bytes: free_bytes
            await asyncio.sleep(150)
            assert list(daemon.events.open) == problems

    play(tmp_path, START, script)


@pytest.mark.parametrize(
    ("mode", "key", "table"),
    [
        ("station", "skyline.method", "skylines"),
        ("flight", "flight.glare_model", "bearings"),
        ("route", "route.map", "revisits"),
    ],
)
def test_a_damaged_file_that_the_config_names_does_not_stop_the_recording(tmp_path, mode, key, table):
    (tmp_path / "torn").write_bytes(b"PK")
    settings = (f"mode={mode}", f"{key}={tmp_path / 'torn'}", "route.interval_s=3", "cameras.forward.driver=none")
    record(tmp_path / "data", "2026-06-21T09:59:55Z", 10, *settings)
    assert rows(tmp_path / "data", f"SELECT * FROM {table}")
    assert rows(tmp_path / "data", "SELECT part FROM events WHERE open") == [{"part": key}]


@pytest.mark.parametrize("reason", ["\udcff", 2**70, object(), "its column is gone"])
def test_a_record_that_can_never_be_stored_is_dropped_with_a_fault_and_holds_up_no_other(tmp_path, reason):
    async def script(daemon, simulation):
        if reason == "its column is gone":
            with closing(sqlite3.connect(tmp_path / "catalogue.sqlite")) as database:
                database.execute("ALTER TABLE skips RENAME reason TO why")
        daemon.context.publish(Skip(reason))
        await asyncio.sleep(200)
        assert len(rows(tmp_path, "SELECT * FROM captures")) == 1
        assert [each.message[:24] for each in daemon.events.problems()] == ["a Skip cannot be stored,"]

    play(tmp_path, START, script)


def test_restarting_a_camera_says_whether_it_is_cured(tmp_path):
    async def script(daemon, simulation):
        await asyncio.sleep(150)
        with pytest.raises(DeviceFault, match="frozen"):
            await daemon.bus.ask(requests.Restart("green"))
        await asyncio.sleep(100)
        await daemon.bus.ask(requests.Restart("green"))
        return list(daemon.events.open)

    assert play(tmp_path, START, script, fault("green", "freeze", 0, 200)) == []


def test_a_covered_lens_is_a_problem_in_the_status(tmp_path, cli):
    async def script(daemon, simulation):
        await asyncio.sleep(200)
        daemon.devices.cameras["uv"].lens = Lens(capped=True)
        await asyncio.sleep(300)

    play(tmp_path, START, script)
    assert [each["part"] for each in cli.json("status", "--data", tmp_path)["problems"]] == ["lens"]


def test_a_failure_in_glare_costs_no_bearing(tmp_path, monkeypatch):
    monkeypatch.setattr(GlareForecast, "_foresee", raising(RuntimeError("a bug")))
    record(tmp_path, START, 30, "mode=flight")
    assert len(rows(tmp_path, "SELECT * FROM bearings")) >= 28
    assert rows(tmp_path, "SELECT part FROM events WHERE open") == [{"part": "glare"}]


def test_a_receiver_that_repeats_one_fix_has_none(tmp_path):
    async def stuck():
        await asyncio.sleep(1)
        return rmc(1.8e9, 52.0, 8.0, 0.0, 0.0)

    async def script(daemon, simulation):
        daemon.devices.receivers["inside"].link.read = stuck
        await asyncio.sleep(130)
        return daemon.events.open["inside"].message

    assert play(tmp_path, START, script) == "it has no fix"


def test_a_dip_in_the_voltage_between_two_looks_is_recorded(tmp_path):
    async def script(daemon, simulation):
        await asyncio.sleep(15)
        daemon.devices.board.health()  # the firmware sees it
        await asyncio.sleep(200)

    play(tmp_path, START, script, fault("board", "undervoltage", 10, 10))
    assert len(rows(tmp_path, "SELECT * FROM events WHERE part = 'power'")) == 1


def test_a_request_that_ends_after_the_stop_does_not_make_it_a_crash(tmp_path):
    async def script(daemon, simulation):
        daemon.stop()
        await asyncio.sleep(5)
        await daemon.bus.ask(requests.Mark("late"))
        await daemon.bus.ask(requests.Flush())
        await daemon.recorder.release()

    play(tmp_path, START, script)
    assert rows(tmp_path, "SELECT ending FROM runs") == [{"ending": "stopped"}]


def test_without_cameras_the_receivers_tell_simulated_from_real(tmp_path):
    record(tmp_path, START, 200)
    record(tmp_path, START, 5, "mode=flight")
    with pytest.raises(InputError, match="holds simulated"):
        record(tmp_path, START, 5, "mode=flight", "gps.outside.driver=none", "gps.inside.driver=none")
    record(flight := tmp_path / "flight", START, 5, "mode=flight")
    with sqlite3.connect(flight / "catalogue.sqlite") as database:
        database.execute("UPDATE runs SET simulated = ''")
    database.close()
    with pytest.raises(InputError, match="holds real"):
        record(flight, START, 5, "mode=flight")
