"""Watching the board: voltage, heat, memory and free space, with a row a minute for the report."""

import asyncio
from contextlib import suppress

from skyseam.base.devices import BoardHealth
from skyseam.base.messages import Health
from skyseam.device.daemon.context import Context
from skyseam.device.daemon.inputs.probe import Probe
from skyseam.device.state import BoardState, ReceiverState

EVERY_S = 60.0
COOLED_BY_C = 3.0
LOW_MEMORY_MB = 40.0
ROOM_AGAIN_MB = 100.0  # above the reserve; more than any one capture


class BoardWatch:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._counted: dict[str, tuple[int, int]] = {}  # good and bad sentences, at the last row
        self._free_bytes = Probe(lambda: context.devices.disk.free_bytes())
        context.supervisor.start("health", self._run)

    async def _run(self) -> None:
        context, health = self._context, BoardHealth()
        while True:
            context.supervisor.expect("health", 3 * EVERY_S)
            context.time.follow_system()
            before, health = health, await asyncio.to_thread(context.devices.board.health)
            context.bus.publish(BoardState(health))
            if health.undervoltage_since_boot and not (health.undervoltage or before.undervoltage_since_boot):
                context.events.note("power", "the supply voltage has dipped briefly")
            self._judge(health)
            free_mb = None
            with suppress(OSError):  # or a time-out; the recorder reports the disk
                free_mb = await self._free_bytes.read() / 1e6
            if free_mb and free_mb > context.config.storage.reserve_mb + ROOM_AGAIN_MB:
                context.events.clear("space")  # the next capture may be a night away
            board = (health.temperature_c, health.undervoltage, health.throttled, health.memory_available_mb, free_mb)
            outside, inside = self._reception("outside"), self._reception("inside")
            context.publish(Health(*board, outside[0], inside[0], outside[1], inside[1]))
            context.events.clear("health")
            await asyncio.sleep(EVERY_S)

    def _judge(self, health: BoardHealth) -> None:
        events = self._context.events
        limit_c = self._context.config.board.hot_c - (COOLED_BY_C if "heat" in events.open else 0)
        is_hot = health.temperature_c is not None and health.temperature_c >= limit_c
        is_short = health.memory_available_mb is not None and health.memory_available_mb < LOW_MEMORY_MB
        for part, holds, cause, remedy in (
            ("power", health.undervoltage, "the supply voltage is too low", "Use a stronger supply and a short cable"),
            ("heat", is_hot, f"the board is at {health.temperature_c or 0:.0f} C", "Shade or ventilate the housing"),
            ("memory", is_short, "memory is nearly used up", "Stop other programs, or choose a smaller sensor mode"),
        ):
            if holds:
                events.hold(part, cause, remedy)
            else:
                events.clear(part)

    def _reception(self, role: str) -> tuple[int | None, float | None]:
        """The satellites, and the share of bad sentences since the last row."""
        if not (state := self._context.bus.latest_by_subject(ReceiverState).get(role)):
            return None, None
        good_before, bad_before = self._counted.get(role, (0, 0))
        self._counted[role] = state.good_sentences, state.bad_sentences
        good, bad = state.good_sentences - good_before, state.bad_sentences - bad_before
        return state.satellites if good else None, bad / (good + bad) if good + bad else None
