import asyncio
from dataclasses import replace

import pytest
from recordings import beside, fault, play, record, simulated_config, unix

from skyseam.device.assembly import Assembly
from skyseam.device.daemon.outputs.control_socket import ControlSocket
from skyseam.device.daemon.simulated_time import boot
from skyseam.device.preflight import check_idle
from skyseam.drivers.sim.camera import Lens
from skyseam.drivers.sim.time import run_fast


def failures(folder, *settings, change=lambda devices: None):
    config = simulated_config(folder, "mode=station", *settings)

    async def main():
        assembly = Assembly(config, boot(config, unix("2026-06-21T10:01Z")))
        devices = assembly.devices()
        devices.disk.free_bytes = lambda: 20e9
        change(devices)
        return await check_idle(config, 30, devices)

    checks = run_fast(main())
    assert all(each.remedy for each in checks if not each.ok)
    return {each.name: each.detail for each in checks if not each.ok}


def test_a_sound_unit_is_a_go_and_the_check_leaves_nothing_behind(tmp_path):
    assert failures(tmp_path / "data") == {}
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("setting", "failed"),
    [
        (fault("green", "stuck_exposure", 0), {"green"}),
        (fault("inside", "silent", 0), {"inside"}),
        (fault("board", "undervoltage", 0), {"power"}),
        (fault("disk", "unmounted", 0), {"disk"}),
        ("storage.reserve_mb=15000", {"disk"}),
        ("optics.calibration=absent.npz", {"calibration"}),
    ],
)
def test_each_failure_is_named_with_a_remedy(tmp_path, setting, failed):
    assert set(failures(tmp_path, setting)) == failed


def test_a_lens_cap_is_a_no_go(tmp_path):
    def cap(devices):
        devices.cameras["uv"].lens = Lens(capped=True)

    found = failures(tmp_path, change=cap)
    assert "black" in found["uv"]
    assert "calibration" in found


def test_receivers_that_disagree_are_a_no_go(tmp_path):
    def misplace(devices):
        inside = devices.receivers["inside"].link
        inside.model = replace(inside.model, drift_m=600)

    assert set(failures(tmp_path, change=misplace)) == {"agreement"}


def test_a_translucent_cover_is_a_no_go_although_the_mirror_is_known(tmp_path):
    record(tmp_path, "2026-06-21T09:58Z", 200)

    def cover(devices):
        for camera in devices.cameras.values():
            camera.lens = Lens(diffuser=True)

    (calibration,) = tmp_path.glob("*/*.npz")
    assert set(failures(tmp_path, f"optics.calibration={calibration}", change=cover)) == {"lens"}


@pytest.mark.parametrize(
    ("kind", "failed"), [("date_behind", "clock"), ("jump", "position"), ("few_satellites", "receivers")]
)
def test_a_misleading_outside_receiver_is_a_no_go(tmp_path, kind, failed):
    def open_sky(devices):
        inside = devices.receivers["inside"].link
        inside.model = replace(inside.model, satellites=12)

    assert set(failures(tmp_path, fault("outside", kind, 0), change=open_sky)) - {"agreement"} == {failed}


def test_strict_status_fails_on_a_problem_and_only_then(tmp_path, cli):
    async def script(daemon, simulation):
        ControlSocket(daemon.context)
        await asyncio.sleep(60)
        return await beside(cli.json, "status", "--data", tmp_path, "--strict")

    assert play(tmp_path, "2026-06-21T09:58Z", script, "storage.reserve_mb=0")["failed"] == []
    assert cli.json("status", "--data", tmp_path)["problems"] == []
    assert "daemon: not running" in cli.error("status", "--data", tmp_path, "--strict")
