from dataclasses import replace

import pytest
from recordings import fault, simulated_config, unix

from skyseam.device.assembly import Assembly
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
