"""Answering the person at the console: the status, the events, the last skyline, marks and pauses."""

from msgspec import structs

from skyseam.base.devices import BoardHealth
from skyseam.base.errors import InputError
from skyseam.base.messages import Bearing, Capture, Event, Glare, Revisit, Steering
from skyseam.device import state
from skyseam.device.daemon.context import Context
from skyseam.device.requests import GetEvents, GetSkyline, GetStatus, Mark, Pause

LONGEST_PAUSE_MINUTES = 24 * 60


class Operator:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._last_skyline: Capture | None = None
        context.bus.subscribe(Capture, self._keep_skyline)
        context.bus.answer(GetStatus, self._status)
        context.bus.answer(GetEvents, self._events)
        context.bus.answer(GetSkyline, self._skyline)
        context.bus.answer(Mark, self._mark)
        context.bus.answer(Pause, self._pause)

    async def _status(self, request: GetStatus) -> state.Live:
        context, bus = self._context, self._context.bus
        bearing, agreement = context.fresh(bus.latest(Bearing)), bus.latest(state.Agreement) or state.Agreement()
        board, next_slot = bus.latest(state.BoardState), bus.latest(state.NextSlot)
        return state.Live(
            mode=context.config.mode,
            moves=context.mode.moves,
            outing=context.mode.outing,
            utc_s=context.time.utc_s(),
            time_source=context.time.source,
            simulated=context.devices.simulated,
            problems=context.events.problems(),
            cameras={name: camera.sensor for name, camera in bus.latest_by_subject(state.CameraState).items()},
            receivers=bus.latest_by_subject(state.ReceiverState),
            board=board.health if board else BoardHealth(),
            calibration=bus.latest(state.CalibrationState) or state.CalibrationState(),
            next_slot_utc_s=next_slot.utc_s if next_slot else None,
            paused_s=context.paused_s(),
            reserve_mb=context.config.storage.reserve_mb,
            route=self._route(),
            bearing=bearing,
            glare=[each for each in bus.latest_by_subject(Glare).values() if bearing and each.utc_s == bearing.utc_s],
            offset_s=agreement.offset_s,
            separation_m=agreement.separation_m,
        )

    def _route(self) -> state.RouteState | None:
        context, bus = self._context, self._context.bus
        if not (size := bus.latest(state.MapSize)):
            return None
        revisit, steering = context.fresh(bus.latest(Revisit)), context.fresh(bus.latest(Steering))
        revisit = structs.replace(revisit, record=None) if revisit else None
        return state.RouteState(size.places, revisit, steering, size.share)

    async def _events(self, request: GetEvents) -> list[Event]:
        return self._context.events.recent()

    def _keep_skyline(self, capture: Capture) -> None:
        if capture.skyline:
            self._last_skyline = capture

    async def _skyline(self, request: GetSkyline) -> Capture | None:
        return self._last_skyline

    async def _mark(self, request: Mark) -> None:
        self._context.events.note("console", request.text or "marked", "mark")

    async def _pause(self, request: Pause) -> None:
        context, minutes = self._context, request.minutes
        if not 0 <= minutes <= LONGEST_PAUSE_MINUTES:
            raise InputError(f"a pause lasts up to {LONGEST_PAUSE_MINUTES} minutes")
        context.bus.publish(state.Paused(context.time.monotonic_s() + 60 * minutes))
        context.events.note("console", f"captures paused for {minutes:g} min" if minutes else "captures resumed")
