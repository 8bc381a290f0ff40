"""What became of a station's slots."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from skyseam.base.units import DAY_S
from skyseam.services.report.blocks import Facts, Note, Section, Table, counted, when
from skyseam.services.report.chart import Axis, Chart
from skyseam.services.report.parts import Part
from skyseam.services.store import STORED, SUN_TOO_LOW, Period, Stretch


def completeness_section(part: Part) -> Section:
    stretches = list(_within(part.folder.completeness(), part.period))
    if not stretches:
        return Section("Completeness", [], [Note("The station has not reached its first slot.")])
    slots = Counter[str]()
    for stretch in stretches:
        slots[stretch.outcome] += stretch.slots
    due, gaps = (
        slots.total() - slots[SUN_TOO_LOW],
        [each for each in stretches if each.outcome not in (STORED, SUN_TOO_LOW)],
    )
    partial = [row for row in part.selection.rows("captures", "utc_s", "note") if row["note"]]
    facts = {"slots": f"{slots.total():,}", "stored": f"{slots[STORED]:,}", "at night": f"{slots[SUN_TOO_LOW]:,}"}
    facts |= {"missing": f"{due - slots[STORED]:,}", "stored only in part": f"{len(partial):,}"}
    blocks = [
        Facts(facts),
        _calendar(stretches, [round(row["utc_s"]) for row in partial], part.runs[-1]["interval_s"]),
        Table("Slots by outcome", ("Outcome", "Slots"), slots.most_common()),
        Table(
            "Gaps, other than nights",
            ("From", "To", "Slots", "Reason"),
            [(when(gap.first_utc_s), when(gap.last_utc_s), gap.slots, gap.outcome) for gap in gaps],
            "skyseam export slots",
        ),
        Table(
            "Stored only in part",
            ("What is missing", "Captures"),
            Counter(row["note"] for row in partial).most_common(),
        ),
    ]
    # Rounded down, so that 100% means all.
    share = f" ({math.floor(1000 * slots[STORED] / due) / 10:g}%)" if due else ""
    headline = f"{slots[STORED]:,} of {counted(due, 'daylight slot')} stored{share}, with {counted(len(gaps), 'gap')}."
    headlines = [Note(headline, bool(gaps))]
    if partial:
        headlines.append(Note(f"{counted(len(partial), 'capture')} stored only in part.", True))
    return Section("Completeness", blocks, headlines)


def _within(stretches: Iterable[Stretch], period: Period) -> Iterator[Stretch]:
    for stretch in stretches:
        step_s = (stretch.last_utc_s - stretch.first_utc_s) / max(stretch.slots - 1, 1) or 1e-3
        first = max(math.ceil((period.start_utc_s - stretch.first_utc_s) / step_s), 0)
        last = min(math.floor((period.end_utc_s - stretch.first_utc_s) / step_s), stretch.slots - 1)
        if first <= last:
            first_s, last_s = (stretch.first_utc_s + slot * step_s for slot in (first, last))
            yield replace(stretch, first_utc_s=first_s, last_utc_s=last_s, slots=last - first + 1)


def _calendar(stretches: list[Stretch], partial_utc_s: list[float], interval_s: float) -> Chart:
    """A row for each day."""
    first_day, last_day = stretches[0].first_utc_s // DAY_S, stretches[-1].last_utc_s // DAY_S
    days = np.arange(first_day, last_day + 1)
    ticks = {day + 0.5: when(day * DAY_S)[5:10] for day in days[:: len(days) // 7 + 1].tolist()}
    hours = Axis(0, DAY_S, {hour * 3600: f"{hour:02}:00" for hour in range(0, 25, 6)}, "time of day, UTC")
    chart = Chart("Every slot", hours, Axis(last_day + 1, first_day, ticks), "low" if len(days) < 8 else "")

    def paint(spans: Iterable[tuple[float, float]], colour: str, label: str) -> None:
        boxes = (
            (max(first_s - day * DAY_S, 0), min(last_s + interval_s - day * DAY_S, DAY_S), day, day + 1)
            for first_s, last_s in spans
            for day in range(int(first_s // DAY_S), int(last_s // DAY_S) + 1)
        )
        chart.boxes(boxes, f"solid {colour}", label)

    spans = [(each.outcome, (each.first_utc_s, each.last_utc_s)) for each in stretches]
    paint((span for outcome, span in spans if outcome == SUN_TOO_LOW), "grey", "night")
    paint((span for outcome, span in spans if outcome == STORED), "blue", "stored")
    paint(((utc_s, utc_s) for utc_s in partial_utc_s), "orange", "in part")
    paint((span for outcome, span in spans if outcome not in (SUN_TOO_LOW, STORED)), "red", "missing")
    return chart
