"""The LED and the button."""

import asyncio
from collections.abc import Callable

from skyseam.device.daemon.events import Events
from skyseam.drivers.protocols import Panel

LONG_PRESS_S = 3.0
FLASH_S, BETWEEN_FLASHES_S, BETWEEN_GROUPS_S = 0.1, 0.2, 2.0


async def run_panel(panel: Panel, events: Events, on_press: Callable[[], None], on_hold: Callable[[], None]) -> None:
    """One flash at a time says that all is well, three that something is wrong."""
    loop = asyncio.get_running_loop()
    holding: asyncio.TimerHandle | None = None

    def held() -> None:
        nonlocal holding
        holding = None
        on_hold()

    def edge(pressed: bool) -> None:
        nonlocal holding
        if holding:
            holding.cancel()
            if not pressed:
                on_press()
        holding = loop.call_later(LONG_PRESS_S, held) if pressed else None

    def from_any_thread(pressed: bool) -> None:
        loop.call_soon_threadsafe(edge, pressed)

    try:
        await asyncio.to_thread(panel.open, from_any_thread)
        events.clear("panel")
        while True:
            for _ in range(3 if events.open else 1):
                panel.set_led(True)
                await asyncio.sleep(FLASH_S)
                panel.set_led(False)
                await asyncio.sleep(BETWEEN_FLASHES_S)
            await asyncio.sleep(BETWEEN_GROUPS_S)
    finally:
        if holding:
            holding.cancel()
        panel.close()
