"""Slots on UTC marks. Each is captured or skipped with its reason, and a missed one is never made up for."""

import asyncio
import math
from collections import deque

from skyseam.base.errors import DeviceFault, describe
from skyseam.base.messages import Skip
from skyseam.device.daemon.context import Context
from skyseam.device.daemon.messages import PrepareCapture, RetestCameras
from skyseam.device.daemon.supervisor import wait_for
from skyseam.device.requests import TakeCapture
from skyseam.device.state import NextSlot
from skyseam.services.store import SUN_TOO_LOW, ClockChange

LOOK_AT_CLOCK_S = 60.0
LATEST_START_S = 60.0
MISSED_SLOTS, AMONG_SLOTS = 3, 24  # so many misses are a problem
SECOND_OPINION_S = 3600.0
CAPTURE_S = 600.0  # every step of a capture has its own, shorter deadline


class Schedule:
    def __init__(self, context: Context) -> None:
        self._context, self._interval_s = context, context.config.capture.interval_s
        self._set_slot(math.ceil(context.time.utc_s() / self._interval_s))
        self._started_s = context.time.monotonic_s()
        self._last_slot: int | None = None
        self._missed: deque[int] = deque(maxlen=MISSED_SLOTS)
        self._clock_changed = asyncio.Event()
        context.bus.subscribe(ClockChange, self._follow_clock)
        context.supervisor.start("scheduler", self._run)

    def _set_slot(self, slot: int) -> None:
        self._slot = slot
        self._context.bus.publish(NextSlot(slot * self._interval_s))

    async def _run(self) -> None:
        context = self._context
        context.supervisor.expect("scheduler", CAPTURE_S)
        await context.bus.ask(PrepareCapture())
        while True:
            context.supervisor.expect("scheduler", CAPTURE_S)
            context.events.clear("scheduler")
            context.time.follow_system()
            if (early_s := self._slot * self._interval_s - context.time.utc_s()) > 1e-3:
                await wait_for(self._clock_changed, min(early_s, LOOK_AT_CLOCK_S))
                continue
            due_s = context.time.monotonic_s() + early_s
            self._last_slot = self._slot
            self._set_slot(self._slot + 1)
            try:
                if reason := self._reason_to_skip(-early_s):
                    context.publish(Skip(reason), due_s)
                    await context.bus.ask(RetestCameras())
                else:
                    await context.bus.ask(TakeCapture("slot"))
            except DeviceFault as fault:
                context.publish(Skip(fault.cause), due_s)
            except Exception as error:
                context.publish(Skip(describe(error)), due_s)
                raise

    def _follow_clock(self, change: ClockChange) -> None:
        slot = math.ceil(self._context.time.utc_s() / self._interval_s)
        if slot != self._slot + 1:  # a small step over a mark leaves that slot to be taken late, or counted as missed
            self._set_slot(slot + 1 if slot == self._last_slot else slot)
        self._clock_changed.set()

    def _reason_to_skip(self, late_s: float) -> str | None:
        if self._context.paused_s():
            return "paused"
        sun_deg = self._context.place.sun_elevation_deg(late_s)  # if it is unknown, record
        if (
            sun_deg is not None
            and sun_deg < self._context.config.capture.min_sun_elevation_deg
            and not self._is_hasty()
        ):
            return SUN_TOO_LOW
        if late_s > min(self._interval_s / 2, LATEST_START_S):
            self._count_miss()
            return "missed: the daemon was busy or recovering"
        return None

    def _is_hasty(self) -> bool:
        """A receiver that has just started may be wrong, so the other is given a while to say so."""
        context = self._context
        is_alone = len(context.devices.receivers) > 1 and len(context.place.ruling.camp) < 2
        is_disputed = bool(context.place.ruling.dissent or context.time.ruling.dissent)
        return (is_alone or is_disputed) and context.time.monotonic_s() - self._started_s < SECOND_OPINION_S

    def _count_miss(self) -> None:
        self._missed.append(self._slot)
        if len(self._missed) == self._missed.maxlen and 0 <= self._slot - self._missed[0] < AMONG_SLOTS:
            remedy = "See 'events' for a cause. With none, captures take too long: raise capture.interval_s"
            self._context.events.loss("slots", "slots are being missed", remedy)
