"""All that will befall the unit, drawn before it starts. Times are true UTC."""

import random
from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from bench.soak.harms import HARMS
from skyseam.base.devices import ROLES
from skyseam.base.units import DAY_S
from skyseam.drivers.sim.faults import KINDS, Fault, Faults

START_UTC_S = 1_780_290_000  # 2026-06-01T05:00Z, a slot's mark
BOOT_UTC_S = START_UTC_S - 150  # when the monotonic clock reads 0
SLOT_S = 300
SLOTS_A_DAY = DAY_S // SLOT_S
LONGEST_FAULT_S = 8 * SLOT_S
# Fixes cost more than all else, so they are sparse while nothing happens to a receiver.
QUIET_FIX_S, BUSY_FIX_S = 150.0, 10.0
FAST_STRETCHES = ((1.0, 120.0), (0.1, 20.0))  # the time between fixes, and for how long
COVERS = ("cap", "diffuser")
BACKUP_AGE_SLOTS = 3


class Spans:
    """A union of closed intervals."""

    def __init__(self, spans: Iterable[tuple[float, float]]) -> None:
        self.starts, self.ends = [], []
        for start, end in sorted(spans):
            if self.ends and start <= self.ends[-1]:
                self.ends[-1] = max(self.ends[-1], end)
            else:
                self.starts.append(start)
                self.ends.append(end)

    def __or__(self, other: "Spans") -> "Spans":
        return Spans(zip(self.starts + other.starts, self.ends + other.ends, strict=True))

    def touching(self, start: float, end: float | None = None) -> tuple[float, float] | None:
        """The last one that holds a moment, or any moment of an interval."""
        index = bisect_right(self.starts, start if end is None else end) - 1
        return (self.starts[index], self.ends[index]) if index >= 0 and self.ends[index] >= start else None


@dataclass(frozen=True)
class Run:
    start_s: float
    end_s: float
    is_killed: bool
    clock_error_s: float | None  # None if only the daemon was restarted, and not the board
    is_full: bool  # with the default skyline, whole brackets, the dew sensor and a bearing a second
    harm_before: str | None


@dataclass(frozen=True)
class Plan:
    slots: int
    faults: Faults
    runs: list[Run]
    harms: dict[int, str]  # by the slot in which a running daemon meets it
    paces: list[tuple[float, Spans]]  # the time between fixes, fastest first

    def fix_interval_s(self, utc_s: float) -> float:
        return next((interval_s for interval_s, spans in self.paces if spans.touching(utc_s)), QUIET_FIX_S)

    def spans(
        self, parts: Iterable[str], kinds: Iterable[str] = (), but: Iterable[str] = (), after_s: float = 0
    ) -> Spans:
        chosen = (f for f in self.faults.timetable if f.part in parts and f.kind not in but)
        return Spans((f.start_utc_s, f.end_utc_s + after_s) for f in chosen if f.kind in kinds or not kinds)

    @cached_property
    def end_s(self) -> float:
        return START_UTC_S + self.slots * SLOT_S - 1


def draw_plan(slots: int, faults: int, restarts: int, harms: int, seed: int) -> Plan:
    rng = random.Random(seed)
    runs = _draw_runs(rng, slots, restarts)
    kinds = [(part, kind) for part, each in KINDS.items() if part not in ("forward", "places") for kind in each]
    kinds += [("lens", cover) for cover in COVERS]
    rng.shuffle(kinds)
    timetable = []
    for index in range(faults):
        part, kind = kinds[index % len(kinds)]
        lasts_s = rng.uniform(20, LONGEST_FAULT_S) * (3 if part == "lens" else 1)
        start_s = START_UTC_S + rng.uniform(3, slots - 15) * SLOT_S
        if len(runs) > 1 and rng.random() < 0.2:  # a fault is at its worst across a stop or a start
            before = rng.randrange(len(runs) - 1)
            start_s = rng.choice([runs[before].end_s, runs[before + 1].start_s]) - rng.uniform(0, lasts_s)
        end_s = min(start_s + lasts_s, START_UTC_S + (slots - 6) * SLOT_S)
        timetable.append(Fault(part, kind, min(max(start_s, START_UTC_S + 3 * SLOT_S), end_s - 20), end_s))

    of_receivers = [each for each in timetable if each.part in ROLES]
    busy = [(each.start_utc_s - 2 * QUIET_FIX_S, each.end_utc_s + 2 * SLOT_S) for each in of_receivers]
    busy += [(run.start_s - 1, run.start_s + SLOT_S) for run in runs]
    paces = []
    for interval_s, lasts_s in FAST_STRETCHES:
        moments_s = [START_UTC_S + rng.randrange(slots) * SLOT_S for _ in range(1 + slots // (7 * SLOTS_A_DAY))]
        moments_s += [each.start_utc_s for each in of_receivers if each.kind == "stall" or rng.random() < 0.03]
        moments_s += [run.start_s for run in runs if rng.random() < 0.05]
        chosen = [(at_s - BUSY_FIX_S, at_s + lasts_s) for at_s in moments_s[len(paces) :: 2] or moments_s]
        busy += [(start_s - 2 * QUIET_FIX_S, end_s) for start_s, end_s in chosen]
        paces.insert(0, (interval_s, Spans(chosen)))
    runs, by_slot = _draw_harms(rng, runs, harms)
    return Plan(slots, Faults(tuple(timetable)), runs, by_slot, [*paces, (BUSY_FIX_S, Spans(busy))])


def _draw_runs(rng: random.Random, slots: int, restarts: int) -> list[Run]:
    stops_s = [START_UTC_S + (slot + rng.random()) * SLOT_S for slot in rng.sample(range(9, slots - 9, 9), restarts)]
    runs, start_s, error_s = [], float(BOOT_UTC_S), 0.0
    ends_s = [*sorted(stops_s), START_UTC_S + slots * SLOT_S - 1]
    for index, end_s in enumerate(ends_s):
        is_last = index == restarts
        runs.append(Run(start_s, end_s, not is_last and rng.random() < 0.7, error_s, index % 16 == 1, None))
        if not is_last:
            outage_s = rng.uniform(1, 3 * SLOT_S) if rng.random() < 0.97 else rng.uniform(0, DAY_S)
            start_s = min(end_s + outage_s, ends_s[index + 1] - 4 * SLOT_S)
            # With no RTC, a board wakes with the time that it last saved.
            error_s = rng.choice([None, 0.0, end_s - start_s - rng.uniform(0, 3600), -rng.uniform(0, 60 * DAY_S)])
    return runs


def _draw_harms(rng: random.Random, runs: list[Run], harms: int) -> tuple[list[Run], dict[int, str]]:
    """Each kind in turn: while the daemon runs, and in the next round between two runs."""
    runs, by_slot, kinds = list(runs), {}, list(HARMS)
    for index in range(harms):
        kind = kinds[index % len(kinds)]
        if index // len(kinds) % 2 and len(runs) > 1:
            at = rng.randrange(1, len(runs))
            runs[at] = Run(**vars(runs[at]) | {"harm_before": kind})
        else:
            (run,) = rng.choices(runs, [each.end_s - each.start_s for each in runs])
            by_slot[slot_of(rng.uniform(run.start_s + SLOT_S, run.end_s - 2 * SLOT_S))] = kind
    return runs, by_slot


def slot_of(utc_s: float) -> int:
    return int((utc_s - START_UTC_S) // SLOT_S)
