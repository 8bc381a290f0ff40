"""UTC as an offset from monotonic time, from the best source heard so far. The system clock is never set."""

import math
from collections import deque
from collections.abc import Callable

from skyseam.base.errors import InputError
from skyseam.base.fix import Fix
from skyseam.base.units import DAY_S
from skyseam.drivers.nmea.dates import COLD_START_S
from skyseam.drivers.protocols import Clock
from skyseam.services.store import ClockChange, Stamp

SOURCES = ("system", "last run", "manual", "inside gps", "ntp", "gps", "pps")  # worst first
DOUBTED = SOURCES[:4]  # records stamped by these are corrected when a better source turns up
OUTSIDE = SOURCES[-2:]  # both take their date from the outside receiver
STEP_S = 1.5  # less than this is a receiver's latency, or drift
AGREEING_FIXES = 3  # one wrong date must not move the clock
AGREEING_S = 1.0  # nor must fixes that queued up during a stall, and then arrived all at once
PULSE_MARGIN_S = 0.02


class Timekeeper:
    def __init__(self, clock: Clock, publish: Callable[[ClockChange], None]) -> None:
        self.source = "ntp" if clock.synchronised() else "system"
        self._clock, self._publish = clock, publish
        self._offset_s = self._system_offset_s()
        self._heard_s: dict[str, deque[float]] = {"outside": deque(maxlen=10), "inside": deque(maxlen=10)}
        self._agreeing_since_s: dict[str, float] = {}
        self._first_dated_s: dict[str, float] = {}

    @property
    def is_known(self) -> bool:
        return self.source != "system"

    def monotonic_s(self) -> float:
        return self._clock.monotonic_s()

    def utc_s(self) -> float:
        return self.monotonic_s() + self._offset_s

    def stamp(self, monotonic_s: float | None = None) -> Stamp:
        monotonic_s = self.monotonic_s() if monotonic_s is None else monotonic_s
        return Stamp(monotonic_s, monotonic_s + self._offset_s, self.source)

    def follow_system(self) -> None:
        """Take the system clock, unless a better source has been heard."""
        self._adopt("ntp" if self._clock.synchronised() else "system", self._system_offset_s())

    def set_by_hand(self, utc_s: float) -> None:
        if SOURCES.index(self.source) > SOURCES.index("manual"):
            raise InputError(f"the time already comes from {self.source}, which is better")
        self._adopt("manual", utc_s - self.monotonic_s(), corrects_itself=True)

    def inherit(self, offset_s: float) -> None:
        """What the last run knew. The monotonic clock has not stopped since."""
        self._adopt("last run", offset_s)

    def hear(self, role: str, fix: Fix, arrived_s: float, pulse_s: float | None = None) -> None:
        if not fix.dated:
            return
        heard_s, latest_s = self._heard_s[role], fix.utc_s - arrived_s
        if heard_s and abs(latest_s - heard_s[-1]) > STEP_S:
            heard_s.clear()
        if not heard_s:
            self._agreeing_since_s[role] = arrived_s
        heard_s.append(latest_s)
        is_settled = self.source in DOUBTED or arrived_s - self._agreeing_since_s[role] >= AGREEING_S
        if len(heard_s) < AGREEING_FIXES or not is_settled:
            return
        offset_s = max(heard_s)  # a sentence is only ever late
        # A receiver that has just started can give the right time of day with a false date.
        is_cold = arrived_s - self._first_dated_s.setdefault(role, arrived_s) < COLD_START_S
        step_s = offset_s - self._offset_s
        mends_date = is_cold and abs(step_s) > STEP_S > abs(math.remainder(step_s, DAY_S))
        if role == "inside":
            self._adopt("inside gps", offset_s, mends_date)
        elif pulse_s is not None and 0 <= arrived_s - pulse_s < 2:
            # The pulse marks a whole second; the sentences, late by under one, say which.
            self._adopt("pps", math.ceil(pulse_s + offset_s - PULSE_MARGIN_S) - pulse_s, mends_date)
        else:
            self.source = "gps" if self.source == "pps" else self.source
            self._adopt("gps", offset_s, mends_date)

    def _adopt(self, source: str, offset_s: float, corrects_itself: bool = False) -> None:
        """Unless it `corrects_itself`, nothing says which side of a step within one source is right."""
        rank, step_s = SOURCES.index(source), offset_s - self._offset_s
        if rank < SOURCES.index(self.source):
            return
        is_news = abs(step_s) > STEP_S or (self.source in DOUBTED and source != self.source) or corrects_itself
        doubted = DOUBTED[:rank]
        if corrects_itself:
            doubted += OUTSIDE if source in OUTSIDE else (source,)
        self.source, self._offset_s = source, offset_s
        if is_news:
            self._publish(ClockChange(source, offset_s, step_s, doubted))

    def _system_offset_s(self) -> float:
        return self._clock.system_utc_s() - self.monotonic_s()
