"""Giving each fix to the timekeeper and the whereabouts, passing on those that they trust, and saying who disagrees."""

import asyncio
from collections.abc import Iterable

from skyseam.base.devices import ROLES
from skyseam.base.errors import DeviceFault
from skyseam.base.units import DAY_S
from skyseam.device.daemon.context import Context
from skyseam.device.daemon.inputs.receivers import FixDecoded
from skyseam.device.daemon.messages import FixHeard
from skyseam.device.daemon.timekeeper import STEP_S
from skyseam.device.daemon.witnesses import EARLIER
from skyseam.device.requests import SetTime
from skyseam.services.store import ClockChange

WEIGH_EVERY_S = 60.0
GLITCH_S = 3.0  # a place that is wrong for less than this is only left out
NAMES = {
    "outside": "the outside receiver",
    "inside": "the inside receiver",
    "ntp": "NTP",
    "system": "the system clock",
    "operator": "the time set by hand",
    "site": "the config's site",
    EARLIER: "what was heard earlier",
}


class ClockAndPlace:
    def __init__(self, context: Context) -> None:
        self._context, self._events, self._time, self._place = context, context.events, context.time, context.place
        self._misplaced_since_s: float | None = None
        if any(context.config.gps[role].driver == "replay" for role in ROLES):
            context.time.ignore_system()
        context.bus.subscribe(FixDecoded, self._hear)
        context.bus.subscribe(ClockChange, self._note)
        context.bus.answer(SetTime, self._set_by_hand)
        context.supervisor.start("weighing", self._keep_weighing)
        if earlier := context.bus.latest(ClockChange):  # the last run's time, taken over as the folder was opened
            self._note(earlier)

    async def _keep_weighing(self) -> None:
        while True:
            self._time.follow_system()
            self._place.weigh()
            self._report()
            self._events.expire()
            self._events.clear("weighing")
            await asyncio.sleep(WEIGH_EVERY_S)

    def _hear(self, decoded: FixDecoded) -> None:
        role, fix, arrived_s = decoded.role, decoded.fix, decoded.arrived_s
        self._place.hear(role, fix, arrived_s)
        self._time.hear(role, fix, arrived_s, self._last_pulse_s() if role == "outside" else None)
        self._report()
        if not self._place.is_overruled(role):
            self._context.bus.publish(FixHeard(role, self._time.retimed(role, fix, arrived_s), arrived_s))

    def _last_pulse_s(self) -> float | None:
        if not (pulses := self._context.devices.pulses):
            return None
        try:
            pulse_s = pulses.last_pulse_s()
        except DeviceFault as fault:
            self._events.hold("pps", fault.cause, fault.remedy)
            return None
        self._events.clear("pps")
        return pulse_s

    def _report(self) -> None:
        time, place = self._time, self._place
        if time.ruling.dissent:
            said = (f"{NAMES[name]} is {_lead(error_s)}" for name, error_s in time.errors_s().items())
            cause = f"{', and '.join(said)} {_listed(time.ruling.camp)}{_consequence(time.is_known)}"
            self._events.hold("clock", cause, "Give the right time with the console's 'time', or reset the receiver")
        else:
            self._events.settle("clock")
        if not place.ruling.dissent:
            self._misplaced_since_s = None
            self._events.settle("position")
        elif self._misplaced_since_s is None:
            self._misplaced_since_s = time.monotonic_s()
        elif time.monotonic_s() - self._misplaced_since_s >= GLITCH_S:
            said = (f"{NAMES[name]} is {error_m / 1e3:.0f} km from" for name, error_m in place.errors_m().items())
            cause = f"{', and '.join(said)} {_listed(place.ruling.camp)}{_consequence(place.is_known)}"
            remedy = "Reset the receiver that is wrong. Or put the true place in the config's site, and restart"
            self._events.hold("position", cause, remedy)

    def _note(self, change: ClockChange) -> None:
        if abs(change.step_s) > STEP_S:
            self._events.note("clock", f"stepped by {change.step_s:+.1f} s, by {change.source}", "step")
        else:
            self._events.note("clock", f"now kept by {change.source}")

    async def _set_by_hand(self, request: SetTime) -> None:
        self._time.set_by_hand(request.utc_s)
        self._events.clear("clock")
        self._report()


def _lead(error_s: float) -> str:
    unit_s, unit = next(each for each in ((DAY_S, "days"), (3600, "hours"), (0, "s")) if abs(error_s) >= 2 * each[0])
    return f"{abs(error_s) / max(unit_s, 1):.0f} {unit} {'ahead of' if error_s > 0 else 'behind'}"


def _listed(witnesses: Iterable[str]) -> str:
    return " and ".join(NAMES[name] for name in NAMES if name in witnesses)


def _consequence(is_known: bool) -> str:
    return ", and is not believed" if is_known else "; while it is in doubt, no slot is skipped"
