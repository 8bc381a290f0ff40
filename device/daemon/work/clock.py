"""Giving each fix to the timekeeper and the whereabouts, and recording what the clock then does."""

from skyseam.base.errors import DeviceFault
from skyseam.device.daemon.context import Context
from skyseam.device.daemon.messages import FixHeard
from skyseam.device.daemon.timekeeper import STEP_S
from skyseam.device.requests import SetTime
from skyseam.services.store import ClockChange


def clock(context: Context) -> None:
    events, pulses = context.events, context.devices.pulses

    def last_pulse_s() -> float | None:
        try:
            pulse_s = pulses.last_pulse_s() if pulses else None
        except DeviceFault as fault:
            events.hold("pps", fault.cause, fault.remedy)
            return None
        events.clear("pps")
        return pulse_s

    def hear(heard: FixHeard) -> None:
        context.place.hear(heard.fix, heard.arrived_s)
        context.time.hear(heard.role, heard.fix, heard.arrived_s, last_pulse_s() if heard.role == "outside" else None)

    def note(change: ClockChange) -> None:
        if abs(change.step_s) > STEP_S:
            events.note("clock", f"stepped by {change.step_s:+.1f} s, by {change.source}", "step")
        else:
            events.note("clock", f"now kept by {change.source}")

    async def set_by_hand(request: SetTime) -> None:
        context.time.set_by_hand(request.utc_s)

    context.bus.subscribe(FixHeard, hear)
    context.bus.subscribe(ClockChange, note)
    context.bus.answer(SetTime, set_by_hand)
    if earlier := context.bus.latest(ClockChange):  # the last run's time, taken over as the folder was opened
        note(earlier)
