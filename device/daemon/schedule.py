"""Slots on UTC marks. Each is captured or skipped with its reason, and a missed one is never made up for."""

import asyncio
import math

from skyseam.base.errors import DeviceFault, describe
from skyseam.device.daemon.captures import Capturer
from skyseam.device.daemon.context import Context
from skyseam.device.daemon.navigation import Navigation
from skyseam.device.daemon.supervisor import wait_for
from skyseam.services.store.slots import SUN_TOO_LOW

LOOK_AT_CLOCK_S = 60.0
LATEST_START_S = 60.0
CAPTURE_S = 600.0  # every step of a capture has its own, shorter deadline


class Pause:
    """It expires, and a restart ends it: a forgotten pause must not cost a month."""

    def __init__(self, context: Context) -> None:
        self._time, self._until_s = context.time, -math.inf

    def set(self, seconds: float) -> None:
        self._until_s = self._time.monotonic_s() + seconds

    def left_s(self) -> float:
        return max(self._until_s - self._time.monotonic_s(), 0.0)


class Schedule:
    def __init__(self, context: Context, capturer: Capturer, navigation: Navigation, pause: Pause) -> None:
        self._context, self._capturer, self._navigation, self._pause = context, capturer, navigation, pause
        self._interval_s = context.config.capture.interval_s
        self._slot = math.ceil(context.time.utc_s() / self._interval_s)
        self._last_slot: int | None = None
        self._clock_changed = asyncio.Event()
        context.time.listeners.append(lambda change: self._start_over())

    @property
    def next_utc_s(self) -> float:
        return self._slot * self._interval_s

    async def run(self) -> None:
        context = self._context
        context.supervisor.expect("scheduler", CAPTURE_S)
        await self._capturer.prepare()
        while True:
            context.supervisor.expect("scheduler", CAPTURE_S)
            context.events.clear("scheduler")
            context.time.follow_system()
            if (early_s := self.next_utc_s - context.time.utc_s()) > 1e-3:
                await wait_for(self._clock_changed, min(early_s, LOOK_AT_CLOCK_S))
                continue
            due_s = context.time.monotonic_s() + early_s
            self._last_slot, self._slot = self._slot, self._slot + 1
            try:
                if reason := self._reason_to_skip(-early_s):
                    context.record("skips", due_s, reason=reason)
                    await self._capturer.retest()
                else:
                    await self._capturer.capture("slot")
            except DeviceFault as fault:
                context.record("skips", due_s, reason=fault.cause)
            except Exception as error:
                context.record("skips", due_s, reason=describe(error))
                raise

    def _start_over(self) -> None:
        slot = math.ceil(self._context.time.utc_s() / self._interval_s)
        if slot != self._slot + 1:  # a small step over a mark leaves that slot to be taken late, or counted as missed
            self._slot = slot + (slot == self._last_slot)
        self._clock_changed.set()

    def _reason_to_skip(self, late_s: float) -> str | None:
        if self._pause.left_s():
            return "paused"
        sun_deg = self._navigation.sun_elevation_deg(late_s)  # if it is unknown, record
        if sun_deg is not None and sun_deg < self._context.config.capture.min_sun_elevation_deg:
            return SUN_TOO_LOW
        if late_s > min(self._interval_s / 2, LATEST_START_S):
            return "missed: the daemon was busy or recovering"
        return None
