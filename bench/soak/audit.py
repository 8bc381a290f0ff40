"""Holding the data folder against the truth. A fault excuses only the slots and the rows that it covers."""

import random
import sqlite3
from itertools import pairwise
from pathlib import Path

import numpy as np

from bench.soak.harms import SPOILT_PAGE
from bench.soak.life import COUNTED, Findings
from bench.soak.plan import BOOT_UTC_S, BUSY_FIX_S, QUIET_FIX_S, SLOT_S, START_UTC_S, Plan, Run, Spans, slot_of
from bench.soak.problems import HARMLESS, WRONG_DATES
from skyseam.base.devices import ROLES
from skyseam.base.messages import STORED as TABLES
from skyseam.base.sun import sun_position
from skyseam.device.config.schema import Sim
from skyseam.device.daemon.supervisor import LONGEST_PAUSE_S
from skyseam.drivers.sim.board import SLOW_WRITE_S
from skyseam.services.recording import repair_folder
from skyseam.services.store import Period, check_catalogue, check_files, reading
from skyseam.services.store.journal import GATHER_S
from skyseam.services.store.slots import EARLY_SHARE, STORED, SUN_TOO_LOW, UNEXPLAINED, completeness, daylight_slots

SITE = Sim().latitude_deg, Sim().longitude_deg
UNSYNCED_S = 2.0  # what a power cut may cost
HEARD_S = 5 * BUSY_FIX_S  # in which a sound receiver gives the time
RECOVERED_S = SLOT_S  # a receiver may have to hunt for its baud rate first
TIME_ERRORS_S = {"gps": 1.0, "inside gps": 5.0, "last run": 5.0}  # the simulated inside clock is 4 s fast
BEARING_ERROR_S = 12.0  # that, and a stall
TWILIGHT_DEG = 0.25
MOST_GROWTH_MB = 15.0
PERIODS = 20


def audit(folder: Path, plan: Plan, found: Findings) -> None:
    if check_catalogue(folder) and SPOILT_PAGE in (*plan.harms.values(), *(run.harm_before for run in plan.runs)):
        found.checked["repairs by hand, of a page that the daemon had not yet met"] += 1
        repair_folder(folder)
    found.failures += [*check_catalogue(folder), *filter(None, check_files(folder))][:20]
    truth = Truth(plan)
    with reading(folder) as database:
        _check_rows_are_kept(database, truth, found)
        _check_times_and_places(database, truth, found)
        _check_slots(database, truth, found)
    settled = plan.slots // 4
    if (growth_mb := found.memory_mb[settled:].max() - found.memory_mb[:settled].max()) > MOST_GROWTH_MB:
        found.failures.append(f"memory grew by {growth_mb:.0f} MB")
    if found.open_files[settled:].max() > found.open_files[:settled].max():
        found.failures.append(f"open files grew to {found.open_files.max()}")


class Truth:
    """When the daemon could not have done better."""

    def __init__(self, plan: Plan) -> None:
        self.plan, runs = plan, plan.runs
        self.down = Spans((before.end_s, after.start_s) for before, after in pairwise(runs))
        unwritten = plan.spans(["disk", "recorder"], after_s=LONGEST_PAUSE_S + 3 * SLOW_WRITE_S)
        self.lost = Spans(
            ((unwritten.touching(run.end_s) or (run.end_s,))[0] - UNSYNCED_S, run.end_s)
            for run in runs
            if run.is_killed
        )
        # The journal gathers frequent rows, so the last of a run that could not close it are in the catalogue alone.
        unclosed = (unwritten.touching(run.end_s) or (run.is_killed and (run.end_s,)) for run in runs)
        is_harmed = plan.harms or any(run.harm_before for run in runs)
        self.unjournalled = Spans((span[0] - GATHER_S - UNSYNCED_S, span[0]) for span in unclosed if span and is_harmed)
        self.spoilt = plan.spans(["uv", "green", "disk", "skyline"], but=["slow"], after_s=1)
        self.late = plan.spans(["scheduler", "disk"], ["exception", "slow"], after_s=0)
        self.queued = plan.spans(["bearing"], after_s=LONGEST_PAUSE_S + QUIET_FIX_S)
        self._faulty = [plan.spans([role], but=HARMLESS, after_s=RECOVERED_S) for role in ROLES]
        self._any_faulty = plan.spans(ROLES, but=HARMLESS, after_s=RECOVERED_S)
        self._misdated, self.jumped = (
            plan.spans(ROLES, WRONG_DATES),
            plan.spans(ROLES, ["jump"], after_s=3 * BUSY_FIX_S),
        )
        self.unset = Spans((run.start_s, self._time_heard_s(run)) for run in runs)
        self.misled = Spans(span for run in runs for span in self._misled(run))

    def _time_heard_s(self, run: Run) -> float:
        return (
            min((spans.touching(run.start_s, run.start_s + HEARD_S) or (0, run.start_s))[1] for spans in self._faulty)
            + HEARD_S
        )

    def _misled(self, run: Run) -> list[tuple[float, float]]:
        """A run with a false date on offer, which never heard both receivers sound."""
        spell = self._any_faulty.touching(run.start_s, run.start_s + HEARD_S)
        is_blind = spell and spell[1] + HEARD_S >= run.end_s and self._misdated.touching(run.start_s, run.end_s)
        return [(run.start_s - 1, run.end_s + 60)] if is_blind else []

    def is_undated(self, utc_s: float) -> bool:
        """Whether its run ended before the time was heard, or before that could be written."""
        unset = self.unset.touching(utc_s)
        return bool(unset and (self.down.touching(utc_s, unset[1]) or self.lost.touching(utc_s, unset[1])))

    def is_alone(self, utc_s: float) -> bool:
        """Whether a receiver had jumped with no sound one to contradict it, then or since the start."""
        if not self.jumped.touching(utc_s):
            return False
        since_s, _ = self._any_faulty.touching(utc_s)
        starts_in_it = any(since_s - HEARD_S <= run.start_s <= utc_s for run in self.plan.runs)
        return starts_in_it or all(each.touching(utc_s) for each in self._faulty)


def _check_rows_are_kept(database: sqlite3.Connection, truth: Truth, found: Findings) -> None:
    for table in COUNTED:
        lost = truth.lost | truth.unjournalled if table in ("bearings", "health") else truth.lost
        made, true_s = found.made[table], BOOT_UTC_S + _column(database, f"SELECT monotonic_s FROM {table}")
        stored = np.bincount(((true_s - START_UTC_S) // SLOT_S).astype(int) + 1, minlength=len(made))
        found.checked["rows counted"] += int(made.sum())
        if table == "bearings":  # a repair works out more of them from the raw NMEA, which is right unless they repeat
            stored = np.minimum(stored, made)
            query = """SELECT monotonic_s FROM bearings WHERE receivers != 'inside'
                GROUP BY run, utc_s HAVING count(*) > 1"""  # alone at first, the inside receiver has its own clock
            for monotonic_s in _column(database, query):
                if not truth.misled.touching(BOOT_UTC_S + monotonic_s):
                    found.fail(BOOT_UTC_S + monotonic_s, "a bearing is stored twice")
        for index in np.flatnonzero(stored != made):
            mark_s = START_UTC_S + (index - 1) * SLOT_S
            # A health row is made as the run starts, before the soak can listen.
            is_unheard = (
                table == "health" and stored[index] == made[index] + 1 and truth.unset.touching(mark_s, mark_s + SLOT_S)
            )
            if not (is_unheard or (stored[index] < made[index] and lost.touching(mark_s, mark_s + SLOT_S))):
                found.fail(mark_s, f"{made[index]} rows of {table} were made, and {stored[index]} are stored")


def _check_times_and_places(database: sqlite3.Connection, truth: Truth, found: Findings) -> None:
    for table in ("runs", "captures", *TABLES):
        place = "lat, lon" if table in ("bearings", "captures") else "NULL, NULL"
        query = f"SELECT monotonic_s, utc_s, time_source, {place} FROM {table} ORDER BY monotonic_s"
        said_s = before_s = last_s = 0.0
        for monotonic_s, utc_s, source, lat, lon in database.execute(query):
            true_s, fault = BOOT_UTC_S + monotonic_s, None
            before_s, last_s = (last_s, true_s) if true_s > last_s else (before_s, last_s)
            if table == "bearings":  # a row is published when the filter gets the fix after it
                waited_s = min(before_s, (truth.queued.touching(true_s) or (true_s,))[0]) - QUIET_FIX_S
                is_true = waited_s - BEARING_ERROR_S <= utc_s <= true_s + BEARING_ERROR_S
            else:
                is_true = abs(utc_s - true_s) <= TIME_ERRORS_S.get(source, -1)
            if not (is_true or truth.misled.touching(true_s) or (source == "system" and truth.is_undated(true_s))):
                fault = f"is {utc_s - true_s:+.1f} s out, by {source}"
            if lat is not None and max(abs(lat - SITE[0]), abs(lon - SITE[1])) > 0.05 and not truth.is_alone(true_s):
                fault = f"is placed at {lat:.3f} {lon:.3f}"
            if fault and true_s > said_s + 3600:
                found.fail(said_s := true_s, f"a row of {table} {fault}")
            found.checked["times"] += 1


def _check_slots(database: sqlite3.Connection, truth: Truth, found: Findings) -> None:
    plan = truth.plan
    marks_s = START_UTC_S + SLOT_S * np.arange(plan.slots + 2 * 288)  # and two days after the end
    sun_deg = sun_position(marks_s, *SITE)[1]
    query = "SELECT monotonic_s FROM captures WHERE cause = 'slot' AND time_source != 'system' {}"
    whole = """AND note = '' AND id IN (SELECT capture FROM skylines)
        AND id IN (SELECT capture FROM files WHERE kind = 'green')"""
    is_stored, is_whole = np.zeros((2, len(marks_s)), bool)
    for flags, more in ((is_stored, ""), (is_whole, whole)):
        slots = np.floor(
            (BOOT_UTC_S + _column(database, query.format(more)) - START_UTC_S) / SLOT_S + EARLY_SHARE
        ).astype(int)
        flags[slots[slots >= 0]] = True

    outcomes = [None] * plan.slots
    for stretch in completeness(database, Period(START_UTC_S, plan.end_s)):
        found.outcomes[stretch.outcome] += stretch.slots
        for slot in range(slot_of(stretch.first_utc_s), slot_of(stretch.last_utc_s) + 1):
            outcomes[slot] = stretch.outcome
    if found.outcomes.total() != plan.slots:
        found.failures.append(f"{plan.slots} slots passed, and {found.outcomes.total()} are on record")
    for slot, outcome in enumerate(outcomes):
        if fault := _slot_fault(truth, marks_s[slot], outcome, sun_deg[slot], is_stored[slot], is_whole[slot], found):
            found.fail(marks_s[slot], f"'{outcome}', {fault}")

    rng = random.Random(0)
    for first, last in [(0, len(marks_s) - 1), *(sorted(rng.sample(range(len(marks_s)), 2)) for _ in range(PERIODS))]:
        said = daylight_slots(completeness(database, Period(marks_s[first] - 1, marks_s[last] + 1)))
        part, found.checked["completeness figures"] = slice(first, last + 1), found.checked["completeness figures"] + 1
        unsure = np.array([bool(truth.misled.touching(mark_s)) for mark_s in marks_s[part]])
        lit, maybe_lit = sun_deg[part] > TWILIGHT_DEG, sun_deg[part] > -TWILIGHT_DEG
        least = (is_stored[part] & lit & ~unsure).sum(), lit.sum()
        most = (is_stored[part] & maybe_lit).sum(), maybe_lit.sum()
        if not (least[0] <= said.stored <= most[0] and least[1] <= said.due <= most[1]):
            found.fail(marks_s[first], f"up to slot {last} it says {said}, and the truth is from {least} to {most}")


def _slot_fault(
    truth: Truth, mark_s: float, outcome: str | None, sun_deg: float, is_stored: bool, is_whole: bool, found: Findings
) -> str | None:
    if truth.misled.touching(mark_s):
        found.checked["slots excused by a false date that nothing contradicted"] += 1
        return None
    if outcome in (None, UNEXPLAINED) or (outcome == STORED) != is_stored:
        return f"although a capture is {'' if is_stored else 'not '}stored"
    if outcome == SUN_TOO_LOW or sun_deg < -TWILIGHT_DEG:
        is_true = outcome == STORED or (outcome == SUN_TOO_LOW and sun_deg < TWILIGHT_DEG)
        return None if is_true else f"with the sun at {sun_deg:.1f} degrees"
    is_off = truth.down.touching(mark_s) or truth.lost.touching(mark_s) or truth.unset.touching(mark_s)
    if is_whole:
        return None
    is_late = truth.late.touching(mark_s - 1, mark_s + 1)
    if outcome.startswith("not recording") and not (is_off or is_late):
        return "although it was"
    if is_off or truth.spoilt.touching(mark_s, mark_s + 1) or is_late:
        found.checked["slots excused by a fault that covered them"] += 1
        return None
    return "and not whole, with no fault at that time"


def _column(database: sqlite3.Connection, query: str) -> np.ndarray:
    return np.fromiter((row[0] for row in database.execute(query)), float)
