"""The LED and the button."""

import asyncio
from contextlib import suppress
from functools import partial

from skyseam.base.errors import DeviceFault
from skyseam.device.daemon.context import Context
from skyseam.device.requests import TakeCapture
from skyseam.drivers.protocols import Panel

BY_BUTTON = "shut down by the button"
LONG_PRESS_S = 3.0
FLASH_S, BETWEEN_FLASHES_S, BETWEEN_GROUPS_S = 0.1, 0.2, 2.0


def panel(context: Context) -> None:
    if context.devices.panel:
        context.supervisor.start("panel", partial(_run, context, context.devices.panel))


def _on_press(context: Context) -> None:
    async def capture() -> None:
        with suppress(DeviceFault):  # the cameras have recorded it
            await context.bus.ask(TakeCapture())
        context.events.clear("button")

    if context.mode.moves:
        context.events.note("button", "marked", "mark")
    elif "button" not in context.supervisor.running():
        context.supervisor.start("button", capture)


async def _run(context: Context, panel: Panel) -> None:
    """One flash at a time says that all is well, three that something is wrong."""
    loop = asyncio.get_running_loop()
    holding: asyncio.TimerHandle | None = None

    def held() -> None:
        nonlocal holding
        holding = None
        context.stop(BY_BUTTON)

    def edge(pressed: bool) -> None:
        nonlocal holding
        if holding:
            holding.cancel()
            if not pressed:
                _on_press(context)
        holding = loop.call_later(LONG_PRESS_S, held) if pressed else None

    def from_any_thread(pressed: bool) -> None:
        loop.call_soon_threadsafe(edge, pressed)

    try:
        await asyncio.to_thread(panel.open, from_any_thread)
        context.events.clear("panel")
        while True:
            for _ in range(3 if context.events.open else 1):
                panel.set_led(True)
                await asyncio.sleep(FLASH_S)
                panel.set_led(False)
                await asyncio.sleep(BETWEEN_FLASHES_S)
            await asyncio.sleep(BETWEEN_GROUPS_S)
    finally:
        if holding:
            holding.cancel()
        panel.close()
