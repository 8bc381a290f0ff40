"""What became of a station's slots."""

import math
import time
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from itertools import groupby
from operator import attrgetter

import numpy as np

from skyseam.base.units import DAY_S
from skyseam.services.report.blocks import Facts, Moment, Note, Section, Table, counted, when
from skyseam.services.report.chart import Axis, Chart
from skyseam.services.report.parts import Part
from skyseam.services.store import (
    ALWAYS,
    STORED,
    SUN_TOO_LOW,
    UNDER_WAY_S,
    Stretch,
    daylight_slots,
    is_locked,
    undated_captures,
)


def completeness_section(part: Part) -> Section:
    period, is_recording = part.period, is_locked(part.folder.path)
    last_s = part.folder.runs()[-1]["last_utc_s"]
    present_s = last_s - UNDER_WAY_S if is_recording else max(time.time(), last_s)
    is_unfinished = period.end_utc_s != ALWAYS.end_utc_s and period.end_utc_s > present_s
    if is_unfinished:  # slots that are still to come are not missing
        recorded = part.folder.completeness()
        present_s = max([present_s, *(stretch.last_utc_s for stretch in recorded[-1:])])
        period = replace(period, end_utc_s=min(present_s, period.end_utc_s))
    undated = undated_captures(part.folder.database)
    asides = [Note(f"That leaves out {counted(undated, 'capture')} whose time was never confirmed.", True)]
    asides = asides if undated else []
    if not (stretches := part.folder.completeness(period)):
        return Section("Completeness", [], [Note("The station has not reached its first slot."), *asides])
    slots = Counter[str]()
    for stretch in stretches:
        slots[stretch.outcome] += stretch.slots
    (stored, due), gaps = daylight_slots(stretches), _gaps(stretches)
    partial = [row for row in part.selection.rows("captures", "utc_s", "note") if row["note"]]
    facts = {"slots": f"{slots.total():,}", "stored": f"{slots[STORED]:,}", "at night": f"{slots.total() - due:,}"}
    facts |= {"missing": f"{due - stored:,}", "stored only in part": f"{len(partial):,}"}
    blocks = [
        Facts(facts),
        _calendar(stretches, [round(row["utc_s"]) for row in partial], part.runs[-1]["interval_s"]),
        Table("Slots by outcome", ("Outcome", "Slots"), slots.most_common()),
        Table(
            "Gaps, other than nights",
            ("From", "To", "Slots", "Reason"),
            [(Moment(gap.first_utc_s), when(gap.last_utc_s), gap.slots, gap.outcome) for gap in gaps],
            "skyseam export slots",
        ),
        Table(
            "Stored only in part",
            ("What is missing", "Captures"),
            Counter(row["note"] for row in partial).most_common(),
        ),
    ]
    # Rounded down, so that 100% means all. A period that is not over has no share yet.
    share = " so far" if is_unfinished else f" ({math.floor(1000 * stored / due) / 10:g}%)" if due else ""
    headline = f"{stored:,} of {counted(due, 'daylight slot')} stored{share}, with {counted(len(gaps), 'gap')}."
    headlines = [Note(headline, bool(gaps)), *asides]
    if partial:
        headlines.append(Note(f"{counted(len(partial), 'capture')} stored only in part.", True))
    return Section("Completeness", blocks, headlines)


def _gaps(stretches: list[Stretch]) -> list[Stretch]:
    """An outage of several days is one gap, of its daylight slots."""
    gaps = []
    for _, same in groupby((each for each in stretches if not each.is_dark), attrgetter("outcome")):
        if (days := list(same))[0].is_gap:
            gaps.append(replace(days[0], last_utc_s=days[-1].last_utc_s, slots=sum(day.slots for day in days)))
    return gaps


def _calendar(stretches: list[Stretch], partial_utc_s: list[float], interval_s: float) -> Chart:
    """A row for each day."""
    start_s, end_s = stretches[0].first_utc_s // DAY_S * DAY_S, (stretches[-1].last_utc_s // DAY_S + 1) * DAY_S
    days_s = np.arange(start_s, end_s, DAY_S)
    ticks = {day_s + DAY_S / 2: when(day_s)[5:10] for day_s in days_s[:: len(days_s) // 7 + 1].tolist()}
    hours = Axis(0, 24, "hour of the day, UTC", ticks={hour: f"{hour:02}:00" for hour in range(0, 25, 6)})
    days = Axis(end_s, start_s, cursor="day", ticks=ticks)
    chart = Chart("Every slot", hours, days, "low" if len(days_s) < 8 else "", is_calendar=True)

    def paint(chosen: Iterable[Stretch], colour: str, label: str) -> None:
        boxes, texts = [], []
        for each in chosen:
            for day in range(int(each.first_utc_s // DAY_S), int(each.last_utc_s // DAY_S) + 1):
                ends_s = np.clip(np.array([each.first_utc_s, each.last_utc_s + interval_s]) - day * DAY_S, 0, DAY_S)
                boxes.append((*(ends_s / 3600), day * DAY_S, (day + 1) * DAY_S))
                texts.append(each.outcome)
        chart.boxes(boxes, f"solid {colour}", label, texts)

    paint((each for each in stretches if each.outcome == SUN_TOO_LOW), "grey", "night")
    paint((each for each in stretches if each.outcome == STORED), "blue", "stored")
    paint((Stretch(utc_s, utc_s, 1, "only in part") for utc_s in partial_utc_s), "orange", "in part")
    paint((each for each in stretches if each.is_gap), "red", "missing")
    return chart
