"""Completeness: what became of every slot of a station, whether or not the daemon was there to record it."""

import json
import math
import sqlite3
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from statistics import median_low
from typing import NamedTuple

import numpy as np

from skyseam.base.arrays import Array
from skyseam.base.sun import sun_position
from skyseam.base.units import DAY_S
from skyseam.services.store.period import ALWAYS, Period

STORED, SUN_TOO_LOW, UNEXPLAINED = "stored", "the sun is too low", "no reason recorded"
WRONGLY_DARK, UNDATED = "skipped as dark, with the sun up", "the time was not known"
EARLY_SHARE = 0.1  # of an interval: a corrected clock can restamp a capture to some seconds before its mark
UNDER_WAY_S = 600.0  # a slot this near the start or end of a run may not have had its turn
TWILIGHT_DEG = 0.2  # this near the threshold, the daemon's own choice between day and night stands
SUN_STEP_S = 300.0
LONGEST_OUTAGE_S = 3660 * DAY_S  # a period is cut off this far beyond the record


@dataclass(frozen=True)
class Stretch:
    """Consecutive slots with one outcome: STORED, or the reason why not."""

    first_utc_s: float
    last_utc_s: float
    slots: int
    outcome: str
    is_dark: bool = False  # a slot is stored in the dark if the daemon could not tell that it was

    @property
    def is_gap(self) -> bool:
        return self.outcome != STORED and not self.is_dark


class Daylight(NamedTuple):
    stored: int
    due: int


@dataclass(frozen=True)
class _Run:
    id: int
    interval_s: float
    first_utc_s: float
    last_utc_s: float
    ending: str | None
    sunrise_deg: float | None  # None if its time or place cannot say where the sun was
    site: tuple[float, float]

    def above_sunrise_deg(self, utc_s: Array) -> Array:
        if self.sunrise_deg is None:
            return np.full(len(utc_s), np.nan)
        return sun_position(utc_s, *self.site)[1] - self.sunrise_deg


def completeness(database: sqlite3.Connection, period: Period = ALWAYS) -> list[Stretch]:
    """Every slot of the period. Where that is open-ended, it ends where the record does."""
    runs, undated = _runs(database)
    if not runs:
        return []
    slots = _recorded(database, runs)
    start_s, end_s = _limits(period, list(runs.values()), [mark_s for mark_s, _, _ in slots])
    stepped = {run for (run,) in database.execute("SELECT run FROM events WHERE part = 'clock' AND kind = 'step'")}

    def why_absent(before: _Run, after: _Run | None) -> str:
        if before is after:
            return "the clock was corrected" if before.id in stepped else UNEXPLAINED
        if any(before.id < run < (after.id if after else math.inf) for run in undated):
            return UNDATED
        return f"not recording ({before.ending or 'it was not heard from again'})"

    stretches: list[Stretch] = []
    before, last = next(iter(runs.values())), next(reversed(runs.values()))
    next_s = slots[0][0] if slots else before.first_utc_s
    reason = UNDATED if min(undated, default=math.inf) < before.id else "not recording (not yet started)"
    pieces = [_absent(before, start_s, min(next_s - before.interval_s / 2, end_s), reason)]
    for mark_s, run, stretch in slots:
        if mark_s - next_s > before.interval_s / 4:
            until_s = min(mark_s - before.interval_s / 2, end_s)
            pieces.append(_absent(before, max(next_s, start_s), until_s, why_absent(before, run)))
        if start_s <= mark_s <= end_s:
            pieces.append([stretch])
        before, next_s = run, mark_s + run.interval_s
    alive_s = last.last_utc_s - UNDER_WAY_S
    pieces.append(_absent(before, max(next_s, start_s), min(alive_s, end_s), why_absent(before, last)))
    pieces.append(
        _absent(before, max(next_s, start_s, alive_s + 0.01 * last.interval_s), end_s, why_absent(last, None))
    )
    for piece in pieces:
        for stretch in piece:
            _extend(stretches, stretch)
    return stretches


def daylight_slots(stretches: Iterable[Stretch]) -> Daylight:
    lit = [each for each in stretches if not each.is_dark]
    return Daylight(sum(each.slots for each in lit if each.outcome == STORED), sum(each.slots for each in lit))


def undated_captures(database: sqlite3.Connection) -> int:
    """Those that `completeness` cannot count, since a run that never learnt the time has no place among the slots."""
    runs, undated = _runs(database)
    counts = dict(database.execute("SELECT run, count(*) FROM captures WHERE cause = 'slot' GROUP BY run").fetchall())
    if undated or any(run.sunrise_deg is not None for run in runs.values()):
        return sum(counts.get(run, 0) for run in undated)
    counted = sum(stretch.outcome == STORED for _, _, stretch in _recorded(database, runs))
    return int(sum(counts.get(run, 0) for run in runs) - counted)  # an unset clock can pass the same mark twice


def _runs(database: sqlite3.Connection) -> tuple[dict[int, _Run], list[int]]:
    """Those that can be placed in time, by id; and the ids of the rest."""
    rows = database.execute("SELECT * FROM runs WHERE interval_s IS NOT NULL ORDER BY id").fetchall()
    rows = [row for row in rows if row["mode"] == "station"] or rows
    placed = [row for row in rows if row["time_source"] != "system"] or rows
    sites, runs = _sites(database), {}
    site = next((sites[row["id"]] for row in placed if row["id"] in sites), None)
    for row in placed:
        config = json.loads(row["config"] or "{}")
        site = sites.get(row["id"], site) or _site_without_captures(database, config)
        sees_sun = site and row["time_source"] != "system" and row["mode"] == "station"
        sunrise_deg = config.get("capture", {}).get("min_sun_elevation_deg") if sees_sun else None
        times = row["interval_s"], row["utc_s"], row["last_utc_s"]
        runs[row["id"]] = _Run(row["id"], *times, row["ending"], sunrise_deg, site or (0.0, 0.0))
    return runs, [row["id"] for row in rows if row["id"] not in runs]


def _sites(database: sqlite3.Connection) -> dict[int, tuple[float, float]]:
    """The median for each run, which a receiver's jump does not move."""
    places = defaultdict(list)
    for run, lat, lon in database.execute("SELECT run, lat, lon FROM captures WHERE lat IS NOT NULL"):
        places[run].append((lat, lon))
    return {run: (median_low(p[0] for p in own), median_low(p[1] for p in own)) for run, own in places.items()}


def _site_without_captures(
    database: sqlite3.Connection, config: dict[str, dict[str, float]]
) -> tuple[float, float] | None:
    if fix := database.execute("SELECT lat, lon FROM bearings ORDER BY rowid DESC LIMIT 1").fetchone():
        return fix["lat"], fix["lon"]
    given = config.get("site", {})
    return None if given.get("latitude_deg") is None else (given["latitude_deg"], given.get("longitude_deg") or 0.0)


def _recorded(database: sqlite3.Connection, runs: dict[int, _Run]) -> list[tuple[float, _Run, Stretch]]:
    """The slots that have a capture or a skip, in time order, each with its mark."""
    query = f"""SELECT run, utc_s, '{STORED}' FROM captures WHERE cause = 'slot'
        UNION ALL SELECT run, utc_s, reason FROM skips"""
    known: dict[float, tuple[int, str]] = {}
    for run, utc_s, outcome in database.execute(query):
        if run in runs:
            mark_s = math.floor(utc_s / runs[run].interval_s + EARLY_SHARE) * runs[run].interval_s
            if mark_s not in known or outcome == STORED:
                known[mark_s] = run, outcome
    by_run = defaultdict(list)
    for mark_s, (run, _) in known.items():
        by_run[run].append(mark_s)
    slots = []
    for run, marks_s in by_run.items():
        for mark_s, sun_deg in zip(marks_s, runs[run].above_sunrise_deg(np.array(marks_s)).tolist(), strict=True):
            outcome, is_dark = known[mark_s][1], sun_deg < -TWILIGHT_DEG
            if outcome == SUN_TOO_LOW:
                outcome, is_dark = (WRONGLY_DARK, False) if sun_deg > TWILIGHT_DEG else (SUN_TOO_LOW, True)
            elif outcome != STORED and sun_deg < 0:
                outcome, is_dark = SUN_TOO_LOW, True
            slots.append((mark_s, runs[run], Stretch(mark_s, mark_s, 1, outcome, is_dark)))
    return sorted(slots, key=lambda slot: slot[0])


def _limits(period: Period, runs: list[_Run], marks_s: list[float]) -> tuple[float, float]:
    first_s = min([runs[0].first_utc_s + UNDER_WAY_S, *marks_s[:1]])
    last_s = max([runs[-1].last_utc_s - UNDER_WAY_S, *marks_s[-1:]])
    return (
        first_s if period.start_utc_s == ALWAYS.start_utc_s else max(period.start_utc_s, first_s - LONGEST_OUTAGE_S),
        last_s if period.end_utc_s == ALWAYS.end_utc_s else min(period.end_utc_s, last_s + LONGEST_OUTAGE_S),
    )


def _absent(run: _Run, start_s: float, end_s: float, reason: str) -> Iterable[Stretch]:
    """The slots between two times that have no record. Those at night would not have been taken anyway."""
    slots = range(math.ceil(start_s / run.interval_s - 1e-3), math.floor(end_s / run.interval_s + 1e-3) + 1)
    return [
        Stretch(first * run.interval_s, last * run.interval_s, last - first + 1, SUN_TOO_LOW if dark else reason, dark)
        for first, last, dark in (_days_and_nights(run, slots) if slots else ())
    ]


def _days_and_nights(run: _Run, slots: range) -> Iterator[tuple[int, int, bool]]:
    """Each one's first and last slot, and whether it is dark. With short intervals, dusk and dawn are bisected."""

    def is_dark(numbers: Iterable[int]) -> Array:
        return run.above_sunrise_deg(np.fromiter(numbers, float) * run.interval_s) < 0

    def first_changed(between: range, was_dark: bool) -> int:
        return between.start + bisect_left(between, True, key=lambda number: is_dark([number])[0] != was_dark)

    samples = [*slots[:: math.ceil(SUN_STEP_S / run.interval_s)], slots[-1]]
    dark, first = is_dark(samples), slots[0]
    for index in np.flatnonzero(np.diff(dark)):
        change = first_changed(range(samples[index] + 1, samples[index + 1]), dark[index])
        yield first, change - 1, bool(dark[index])
        first = change
    yield first, slots[-1], bool(dark[-1])


def _extend(stretches: list[Stretch], new: Stretch) -> None:
    if stretches and (stretches[-1].outcome, stretches[-1].is_dark) == (new.outcome, new.is_dark):
        stretches[-1] = replace(stretches[-1], last_utc_s=new.last_utc_s, slots=stretches[-1].slots + new.slots)
    else:
        stretches.append(new)
