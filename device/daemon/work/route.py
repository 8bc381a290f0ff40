"""Route mode's pace: captures one after another, and the trail ahead."""

import asyncio
from functools import partial

from msgspec import structs

from skyseam.base.errors import DeviceFault
from skyseam.base.messages import Bearing
from skyseam.device.daemon.context import Context
from skyseam.device.daemon.messages import Look, RetestCameras
from skyseam.device.daemon.work.schedule import CAPTURE_S
from skyseam.device.requests import TakeCapture

IDLE_S = 1.0


def route(context: Context) -> None:
    context.supervisor.start("scheduler", partial(_keep_capturing, context))
    context.supervisor.start("reopening", partial(_reopen_cameras, context))
    if "forward" in context.devices.cameras:
        context.supervisor.start("trail", partial(_follow_trail, context))


async def _keep_capturing(context: Context) -> None:
    while True:
        context.supervisor.expect("scheduler", CAPTURE_S)
        context.events.clear("scheduler")
        next_s = context.time.monotonic_s() + context.config.route.interval_s
        try:
            if not context.paused_s():
                await context.bus.ask(TakeCapture("route"))
        except DeviceFault:  # the cameras have recorded it
            await asyncio.sleep(IDLE_S)
        await asyncio.sleep(next_s - context.time.monotonic_s())


async def _reopen_cameras(context: Context) -> None:
    """Beside the captures: starting a failed camera takes seconds, for which the other must not wait."""
    while True:
        await context.bus.ask(RetestCameras())
        context.events.clear("reopening")
        await asyncio.sleep(IDLE_S)


async def _follow_trail(context: Context) -> None:
    while True:
        next_s = context.time.monotonic_s() + context.config.cameras.forward.interval_s
        try:
            steering = await context.bus.ask(Look("forward"))
        except DeviceFault:
            await asyncio.sleep(IDLE_S)
            continue
        bearing = context.fresh(context.bus.latest(Bearing))
        context.publish(
            structs.replace(steering, course_deg=bearing.course_deg if bearing else None), steering.monotonic_s
        )
        context.events.clear("trail")
        await asyncio.sleep(next_s - context.time.monotonic_s())
