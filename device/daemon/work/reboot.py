"""The last resort for a camera: a reboot, which resets its kernel driver and its power."""

import asyncio
from functools import partial

from skyseam.device.daemon.context import Context
from skyseam.device.requests import Flush

EVERY_S = 60.0
FAILING_S = 3600.0
# The uptime that the next reboot waits for, by how many came before. It allows three a day, and needs no clock.
UPTIME_S = (0.0, 4 * 3600.0, 8 * 3600.0, 24 * 3600.0)
FORGIVEN_S = 24 * 3600.0  # with every camera working


def reboot(context: Context) -> None:
    simulated = context.devices.simulated
    cameras = [name for name in context.devices.cameras if name not in simulated or "board" in simulated]
    if context.config.board.reboot and cameras:
        context.supervisor.start("reboot", partial(_run, context, cameras))


async def _run(context: Context, cameras: list[str]) -> None:
    board, events = context.devices.board, context.events
    since_s: dict[str, float] = {}  # of each camera that is failing
    well_since_s = context.time.monotonic_s()
    while (reboots := await asyncio.to_thread(board.reboots)) is not None:
        uptime_s = context.time.monotonic_s()
        faults = {name: events.open[name] for name in cameras if name in events.open}
        since_s = {name: since_s.get(name, uptime_s) for name in faults}
        # Up to its last failure, since a fault stays open all night without a restart being tried.
        failing = [
            name for name, each in faults.items() if each.monotonic_s + each.lasted_s - since_s[name] >= FAILING_S
        ]
        if faults:
            well_since_s = uptime_s
        elif reboots and uptime_s - well_since_s >= FORGIVEN_S:
            await asyncio.to_thread(board.forget_reboots)
        is_due = failing and uptime_s >= UPTIME_S[min(reboots, len(UPTIME_S) - 1)] and not context.paused_s()
        if is_due and await context.bus.ask(Flush()):  # records that are held for the disk would be lost
            events.note("reboot", f"rebooting, since an hour of restarts has not cured {' and '.join(failing)}")
            await asyncio.to_thread(board.reboot)  # systemd then stops the daemon in the usual way
            return
        if not faults:
            events.clear("reboot")
        await asyncio.sleep(EVERY_S)
