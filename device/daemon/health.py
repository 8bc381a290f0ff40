"""Watching the board: voltage, heat, memory and free space, with a row a minute for the report."""

import asyncio
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from skyseam.device.daemon.context import Context
from skyseam.device.daemon.receivers import Receiver
from skyseam.drivers.protocols import Board, BoardHealth, Disk

EVERY_S = 60.0
COOLED_BY_C = 3.0
LOW_MEMORY_MB = 40.0
ROOM_AGAIN_MB = 100.0  # above the reserve; more than any one capture


class Health:
    def __init__(self, context: Context, board: Board, disk: Disk, receivers: Mapping[str, Receiver]) -> None:
        self.latest = BoardHealth()
        self._context, self._board, self._disk, self._receivers = context, board, disk, receivers
        self._counted = dict.fromkeys(receivers, (0, 0))

    async def run(self) -> None:
        context = self._context
        while True:
            context.supervisor.expect("health", 3 * EVERY_S)
            context.time.follow_system()
            before, health = self.latest, await asyncio.to_thread(self._board.health)
            self.latest = health
            if health.undervoltage_since_boot and not (health.undervoltage or before.undervoltage_since_boot):
                context.events.note("power", "the supply voltage has dipped briefly")
            self._judge(health)
            free_mb = None
            with suppress(OSError):  # the recorder reports the disk
                free_mb = await asyncio.to_thread(self._disk.free_bytes) / 1e6
            if free_mb and free_mb > context.config.storage.reserve_mb + ROOM_AGAIN_MB:
                context.events.clear("space")  # the next capture may be a night away
            board = {name: value for name, value in vars(health).items() if not name.endswith("since_boot")}
            context.record("health", **board, free_mb=free_mb, **self._reception())
            context.events.clear("health")
            await asyncio.sleep(EVERY_S)

    def _judge(self, health: BoardHealth) -> None:
        events = self._context.events
        limit_c = self._context.config.board.hot_c - COOLED_BY_C * ("heat" in events.open)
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

    def _reception(self) -> dict[str, Any]:
        values = {}
        for role, receiver in self._receivers.items():
            state, (good_before, bad_before) = receiver.state(), self._counted[role]
            self._counted[role] = state["good_sentences"], state["bad_sentences"]
            good, bad = state["good_sentences"] - good_before, state["bad_sentences"] - bad_before
            values[f"{role}_satellites"] = state["satellites"] if good else None
            values[f"{role}_bad_share"] = bad / (good + bad) if good + bad else None
        return values
