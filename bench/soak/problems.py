"""What the daemon's problems should be at the end of a slot: none without a cause, and no lasting fault without one."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from bench.soak.plan import SLOT_S, START_UTC_S, Plan, Spans
from skyseam.base.devices import BANDS, ROLES
from skyseam.base.messages import Event
from skyseam.device.daemon.events import LOSS_SHOWN_S

WRONG_DATES = ("date_behind", "date_ahead")
HARMLESS = ("stall", "few_satellites")  # to the time and the place
SHOWN_AS = {
    **dict.fromkeys(WRONG_DATES, "clock"),
    "jump": "position",
    "few_satellites": "receivers",
    "undervoltage": "power",
    "heat": "heat",
}
# A problem cannot end while the part that would see it end has a fault of its own.
ENDED_BY = {
    **dict.fromkeys(("clock", "position", "receivers"), ROLES),
    **dict.fromkeys(("power", "heat"), ("health",)),
    **dict.fromkeys(BANDS, ("scheduler",)),
    "disk": ("recorder",),
    "repair": ("disk", "recorder"),
}
UNSEEN = ("stall", "other_baud", "skyline", "lens")  # no problem at all, or only at a capture


class Expected:
    def __init__(self, plan: Plan, checked: Counter[str]) -> None:
        self._plan, self._checked = plan, checked
        self._parts = sorted({each.part for each in plan.faults.timetable})
        # A problem may outlast its fault into the next slot.
        causes = {part: plan.spans([part], but=[*SHOWN_AS, "stall"], after_s=SLOT_S) for part in self._parts}
        for part in SHOWN_AS.values():
            causes[part] = plan.spans(
                self._parts, [kind for kind in SHOWN_AS if SHOWN_AS[kind] == part], after_s=SLOT_S
            )
        # Two receivers that start in one wrong place and then jump to the right one look spoofed, until a restart.
        jumps = [plan.spans([role], ["jump"]) for role in ROLES]
        misplaced = (
            run for run in plan.runs if all(each.touching(run.start_s, run.start_s + SLOT_S) for each in jumps)
        )
        causes["position"] |= Spans((run.start_s, run.end_s) for run in misplaced)
        causes["slots"] = plan.spans(["scheduler", "disk"], after_s=LOSS_SHOWN_S + SLOT_S)
        harmed_s = [START_UTC_S + (slot + 1) * SLOT_S for slot in plan.harms]
        harmed = Spans((at_s, at_s + SLOT_S) for at_s in (*harmed_s, *(r.start_s for r in plan.runs if r.harm_before)))
        self._causes = causes | {"repair": harmed}
        self._blocked = {part: plan.spans(names, but=HARMLESS, after_s=SLOT_S) for part, names in ENDED_BY.items()}
        self._at_a_capture = {
            "skyline": plan.spans(["skyline"]),
            "space": plan.spans(["disk"], ["full"]),
            # A run that cannot read its calibration seeks the mirror, perhaps in the dark or under a cover.
            "optics": harmed | plan.spans(["disk", "lens"], after_s=SLOT_S),
        }

    def failures(
        self, problems: Mapping[str, Event], now_s: float, start_s: float, flags: Sequence[str], captured_s: float
    ) -> Iterator[str]:
        """`flags` are those of the run's latest skylines by daylight, and `captured_s` is its last whole capture."""
        for part, event in problems.items():
            if not self._has_cause(part, now_s, flags, captured_s):
                yield f"{part} has no cause, or has not recovered: {event.message}"
        since_s = now_s - 2 * SLOT_S
        for part in self._parts:
            kind = self._plan.faults.active(part, now_s)
            if not kind or since_s < start_s or {part, kind} & {*UNSEEN}:
                continue
            if self._is_plain(part, kind, since_s, now_s, captured_s):
                self._checked["lasting faults that had to be problems"] += 1
                if SHOWN_AS.get(kind, part) not in problems:
                    yield f"{part} has been '{kind}' for two slots, and only these are problems: {list(problems)}"
        if len(flags) >= 12 and all(flags[-12:]):
            self._checked["dozens of flagged captures that had to be problems"] += 1
            if "lens" not in problems:
                yield "a dozen captures in a row are flagged, and that is no problem"

    def _has_cause(self, part: str, now_s: float, flags: Sequence[str], captured_s: float) -> bool:
        if part == "lens":
            return any(flags[-3:])
        if part in self._at_a_capture:
            return bool(self._at_a_capture[part].touching(captured_s - 60, now_s))
        if part not in self._causes:
            return False
        spell = (self._causes[part] | self._blocked[part]).touching(now_s) if part in self._blocked else None
        return bool(self._causes[part].touching(spell[0] if spell else now_s, now_s))

    def _is_plain(self, part: str, kind: str, since_s: float, now_s: float, captured_s: float) -> bool:
        """Whether a fault has lasted, with no other to hide it."""

        def kinds_of(name: str) -> set[str | None]:
            return {self._plan.faults.active(name, at_s) for at_s in range(int(since_s), int(now_s), 10)}

        hiding = {"power": "health", "heat": "health", "disk": "recorder"}.get(SHOWN_AS.get(kind, part))
        if part in ROLES and kind in SHOWN_AS:
            (hiding,) = set(ROLES) - {part}
        if part in BANDS and captured_s < now_s - SLOT_S:  # no camera is used at night
            return False
        return kinds_of(part) == {kind} and (not hiding or kinds_of(hiding) == {None})
