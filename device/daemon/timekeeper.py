"""UTC as an offset from monotonic time, from the sources that agree. The system clock is never set."""

import math
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from typing import TypeAlias

from skyseam.base.fix import Fix
from skyseam.base.units import DAY_S
from skyseam.device.daemon.witnesses import BOTH_WEIGHT, EARLIER, RECEIVER_WEIGHTS, Claim, Ruling, weigh
from skyseam.drivers.nmea.dates import COLD_START_S
from skyseam.drivers.protocols import Clock
from skyseam.services.store import ClockChange, Stamp

Offset: TypeAlias = Claim[float]  # UTC minus monotonic time

# How far each source may be out and still agree, from the least precise to the most.
TOLERANCES_S = {
    "system": 120,
    "last run": 30,
    "manual": 120,
    "inside gps": 30,
    "override": 120,
    "ntp": 1,
    "gps": 5,
    "pps": 5,
}
SOURCES = tuple(TOLERANCES_S)
DOUBTED = SOURCES[:5]  # records stamped by these are corrected when a more precise source turns up
WITNESS_OF = {"gps": "outside", "pps": "outside", "inside gps": "inside", "ntp": "ntp"}
# One receiver outweighs a stale system clock, NTP outweighs one receiver, and any two that agree outweigh a third.
WEIGHTS = {**RECEIVER_WEIGHTS, "ntp": 5.0, "manual": 2.6, "system": 1.5, "override": 100.0}
STEADY, COLD = 1.125, 0.7  # the weight of what a receiver said before it jumped, against what it says now
LONGEST_STALE_S = 30 * DAY_S  # a system clock is seldom further behind than this, and hardly ever a day ahead
DRIFT = 1e-4  # twice a crystal's usual tolerance
STEP_S = 1.5  # less than this is a receiver's latency, or drift
JUMP_S = 30.0  # less than this may be leap seconds
LONGEST_STALL_S = 600.0  # the watchdog ends a longer one
AGREEING_FIXES = 3  # one wrong date must not move the clock
AGREEING_S = 1.0  # nor must fixes that queued up during a stall, and then arrived all at once
PULSE_MARGIN_S = 0.02
ZONE_S = 900  # every time zone is a multiple of this


class Timekeeper:
    def __init__(self, clock: Clock, publish: Callable[[ClockChange], None]) -> None:
        self._clock, self._publish = clock, publish
        self._claims: dict[str, Offset] = {}  # by witness
        self._heeds_system = True
        self._kept = self._ask_system()
        self.ruling = Ruling({self._kept.witness: self._kept}, {}, True)
        self._origin = ""  # the witness whose claim EARLIER remembers
        self._kept_since_s: float | None = None  # records from before this were right by an earlier offset
        self._confirmed_s: float | None = None  # when two witnesses first agreed on the kept time
        self._heard_s: dict[str, deque[float]] = {"outside": deque(maxlen=10), "inside": deque(maxlen=10)}
        self._agreeing_since_s: dict[str, float] = {}
        self._steady_since_s: dict[str, float] = {}

    @property
    def source(self) -> str:
        return self._kept.source

    @property
    def is_known(self) -> bool:
        """Well enough to skip a slot by."""
        return self.source != "system" and self.ruling.is_sure

    def monotonic_s(self) -> float:
        return self._clock.monotonic_s()

    def utc_s(self) -> float:
        return self.monotonic_s() + self._kept.value

    def stamp(self, monotonic_s: float | None = None) -> Stamp:
        monotonic_s = self.monotonic_s() if monotonic_s is None else monotonic_s
        return Stamp(monotonic_s, monotonic_s + self._kept.value, self.source)

    def errors_s(self) -> dict[str, float]:
        """How far ahead of the kept time each dissenting witness is."""
        return {name: claim.value - self._kept.value for name, claim in self.ruling.dissent.items()}

    def follow_system(self) -> None:
        """Look at the system clock again, and weigh everything anew."""
        self._weigh()

    def ignore_system(self) -> None:
        """For a replayed log, whose date is rightly not today's."""
        self._heeds_system = False
        self._claims.pop("ntp", None)

    def set_by_hand(self, utc_s: float) -> None:
        """It is one more witness. If that does not settle the matter, it overrules the others."""
        now_s = self.monotonic_s()
        self._claims["operator"] = Claim("operator", utc_s - now_s, WEIGHTS["manual"], now_s, "manual")
        if not ((ruling := self._rule()).is_sure and "operator" in ruling.camp):
            self._claims["operator"] = Claim("operator", utc_s - now_s, WEIGHTS["override"], now_s, "override")
        self._weigh(by_hand=True)

    def inherit(self, offset_s: float, source: str = "last run") -> None:
        """What the last run knew, and from where. The monotonic clock has not stopped since."""
        if source == "override":
            self._claims["operator"] = Claim("operator", offset_s, WEIGHTS[source], self.monotonic_s(), source)
        else:
            self._origin = WITNESS_OF.get(source, "")
            weight = STEADY * WEIGHTS[self._origin] if self._origin else WEIGHTS["manual"]
            self._claims[EARLIER] = Claim(EARLIER, offset_s, weight, self.monotonic_s(), "last run")
        self._weigh()

    def hear(self, role: str, fix: Fix, arrived_s: float, pulse_s: float | None = None) -> None:
        if not fix.dated or (offset_s := self._settled_offset_s(role, fix, arrived_s)) is None:
            return
        source = "gps" if role == "outside" else "inside gps"
        if role == "outside" and pulse_s is not None and 0 <= arrived_s - pulse_s < 2:
            # The pulse marks a whole second; the sentences, late by under one, say which.
            source, offset_s = "pps", math.ceil(pulse_s + offset_s - PULSE_MARGIN_S) - pulse_s
        before = self._claims.get(role)
        if before and before.source == source and abs(offset_s - before.value) <= STEP_S:
            before.value, before.heard_s = offset_s, arrived_s  # the kept time follows, if this is its claim
            return
        claim = Claim(role, offset_s, WEIGHTS[role], arrived_s, source)
        if not before or abs(offset_s - before.value) > JUMP_S + DRIFT * (arrived_s - before.heard_s):
            if before and role in self.ruling.camp:
                self._remember(before, arrived_s - self._steady_since_s[role] >= COLD_START_S)
            self._steady_since_s[role] = arrived_s
        self._claims[role] = claim
        self._weigh()

    def retimed(self, role: str, fix: Fix, arrived_s: float) -> Fix:
        """A fix whose time is overruled, moved to the kept time. Its position may still be good."""
        error_s = fix.utc_s - arrived_s - self._kept.value
        if abs(error_s) <= JUMP_S or self.source == "system":
            return fix
        is_overruled = role == "outside" and (error_s > 0 or role in self.ruling.dissent)  # and not merely held up
        is_backed = self.source == "override" or not self.ruling.camp.keys().isdisjoint((*RECEIVER_WEIGHTS, EARLIER))
        if not (_is_whole_days(error_s) or (is_backed and (is_overruled or abs(error_s) > LONGEST_STALL_S))):
            return fix
        unit_s = ZONE_S if abs(math.remainder(error_s, ZONE_S)) <= JUMP_S else 1
        return replace(fix, utc_s=fix.utc_s - unit_s * round(error_s / unit_s))

    def _settled_offset_s(self, role: str, fix: Fix, arrived_s: float) -> float | None:
        heard_s, latest_s = self._heard_s[role], fix.utc_s - arrived_s
        if heard_s and abs(latest_s - heard_s[-1]) > STEP_S:
            heard_s.clear()
        if not heard_s:
            self._agreeing_since_s[role] = arrived_s
        heard_s.append(latest_s)
        is_settled = arrived_s - self._agreeing_since_s[role] >= AGREEING_S
        return max(heard_s) if is_settled and len(heard_s) >= AGREEING_FIXES else None  # a sentence is only ever late

    def _remember(self, claim: Offset, was_steady: bool) -> None:
        """A receiver that has just started can give a false date, so only a steady one outweighs its own jump."""
        weight = claim.weight * (STEADY if was_steady else COLD)
        if was_steady and all(role in self.ruling.camp for role in RECEIVER_WEIGHTS):
            weight = BOTH_WEIGHT
        if EARLIER not in self.ruling.camp or self._claims[EARLIER].weight < weight:
            self._claims[EARLIER], self._origin = replace(claim, witness=EARLIER, weight=weight), claim.witness

    def _ask_system(self) -> Offset:
        """NTP's last word is kept when it falls silent."""
        now_s, name = self.monotonic_s(), "ntp" if self._heeds_system and self._clock.synchronised() else "system"
        claim = Claim(name, self._clock.system_utc_s() - now_s, WEIGHTS[name], now_s, name)
        self._claims.pop("system", None)
        if name == "ntp" or "ntp" not in self._claims:
            self._claims[name] = claim
        return claim

    def _rule(self) -> Ruling[float]:
        system = self._ask_system()

        def weight(claim: Offset) -> float:
            ahead_s = claim.value - system.value
            if -DAY_S + JUMP_S < ahead_s < LONGEST_STALE_S or not self._heeds_system:
                return claim.weight
            if ahead_s > 0:
                return 0.6 * claim.weight
            # By whole days, it is the date that is wrong: the system clock's time of day would not be right by chance.
            return (0.3 if _is_whole_days(ahead_s) else 0.44) * claim.weight

        earlier, origin = self._claims.get(EARLIER), self._claims.get(self._origin)
        if earlier and origin and abs(earlier.value - origin.value) <= JUMP_S + _drift_s(earlier, origin):
            del self._claims[EARLIER]  # one witness must not count twice
        ruling = weigh(self._claims.values(), _agree, weight, only_supports="system")
        if (earlier := ruling.dissent.get(EARLIER)) and earlier.weight < WEIGHTS["inside"]:
            del self._claims[EARLIER]
            return self._rule()
        if any(claim.source == "override" for claim in ruling.camp.values()):
            return replace(ruling, is_sure=True)
        lone, *others = ruling.camp.values()
        if self._heeds_system and not others and lone.witness != "operator" and system.value - lone.value > DAY_S:
            return Ruling(ruling.camp, {**ruling.dissent, "system": system}, False)
        return ruling

    def _weigh(self, by_hand: bool = False) -> None:
        if forgotten := (ruling := self._rule()).forgotten(self.monotonic_s()):
            self._claims = {name: claim for name, claim in self._claims.items() if name not in forgotten}
            ruling = self._rule()
        self.ruling = ruling
        before, kept = self._kept, max(ruling.camp.values(), key=lambda claim: SOURCES.index(claim.source))
        self._kept, step_s = kept, kept.value - before.value
        doubted = DOUBTED[: SOURCES.index(kept.source)]
        if by_hand and kept.witness == "operator":
            doubted = SOURCES
        elif not _agree(before, kept) and before.source != "system":
            doubted = SOURCES
            if self._was_right(before, step_s):
                doubted, self._kept_since_s = (), self.monotonic_s()
            self._confirmed_s = None
        if kept.witness == "operator":
            self._confirmed_s = None
        elif self._confirmed_s is None and ruling.is_sure and len(ruling.camp) > 1:
            self._confirmed_s = self.monotonic_s()
        if abs(step_s) > STEP_S or (before.source in DOUBTED and kept.source != before.source) or doubted == SOURCES:
            self._publish(ClockChange(kept.source, kept.value, step_s, doubted, self._kept_since_s))

    def _was_right(self, before: Offset, step_s: float) -> bool:
        """Records by a confirmed time keep it. If all then move together, the computer has probably been asleep."""
        if self._confirmed_s is None:
            return before.source == "ntp"
        return self.monotonic_s() - self._confirmed_s > COLD_START_S or not _is_whole_days(step_s)


def _agree(one: Offset, other: Offset) -> bool:
    tolerance_s = TOLERANCES_S[one.source] + TOLERANCES_S[other.source] + _drift_s(one, other)
    if EARLIER in (one.witness, other.witness) or one.witness == other.witness:
        tolerance_s += JUMP_S
    return abs(one.value - other.value) <= tolerance_s


def _drift_s(one: Offset, other: Offset) -> float:
    return DRIFT * abs(one.heard_s - other.heard_s)


def _is_whole_days(error_s: float) -> bool:
    return abs(error_s) > DAY_S / 2 and abs(math.remainder(error_s, DAY_S)) <= JUMP_S
