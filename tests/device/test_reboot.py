"""The reboot that follows an hour of a camera's failures."""

import asyncio

import pytest
from recordings import fault, play, unix

START, HOUR_S = "2026-06-21T06:00:00Z", 3600
CHEAP = ("gps.inside.driver=none", "gps.outside.driver=none", "cameras.green.driver=none", "capture.interval_s=1200")
DEAD = fault("uv", "vanish", 0)


def reboot_hours(folder, hours, *settings, earlier=0):
    async def script(daemon, simulation):
        daemon.devices.board.rebooted_utc_s += [0.0] * earlier
        await asyncio.sleep(hours * HOUR_S)
        return [(each - unix(START)) / HOUR_S for each in daemon.devices.board.rebooted_utc_s[earlier:]]

    return play(folder, START, script, *CHEAP, *settings)


@pytest.mark.parametrize(("earlier", "hour"), [(0, 1), (1, 4), (2, 8), (7, 24)])
def test_each_reboot_waits_longer_so_that_a_day_has_three_at_most(tmp_path, earlier, hour):
    (rebooted,) = reboot_hours(tmp_path, hour + 1, DEAD, earlier=earlier)
    assert hour <= rebooted < hour + 0.5


@pytest.mark.parametrize(
    "settings",
    [
        (fault("uv", "vanish", 0, 3000),),
        (DEAD, "board.reboot=false"),
        (DEAD, "capture.interval_s=86400"),
        ('sim.faults=[{part="uv", kind="vanish"}, {part="disk", kind="unmounted", after_s=60, for_s=7000}]',),
    ],
    ids=["cured in time", "turned off", "not tried again", "records are held for the disk"],
)
def test_no_reboot(tmp_path, settings):
    assert reboot_hours(tmp_path, 1.9, *settings) == []


def test_a_day_of_working_cameras_forgives_earlier_reboots(tmp_path):
    async def script(daemon, simulation):
        daemon.devices.board.rebooted_utc_s += [0.0] * 3
        await asyncio.sleep(23.9 * HOUR_S)
        before = daemon.devices.board.reboots()
        await asyncio.sleep(0.2 * HOUR_S)
        return before, daemon.devices.board.reboots()

    assert play(tmp_path, START, script, *CHEAP, "capture.interval_s=86400") == (3, 0)
