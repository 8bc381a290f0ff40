"""One flight, aligned afresh from the receivers' raw logs."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np

from skyseam.base.arrays import known_median, wrap_deg
from skyseam.base.errors import InputError
from skyseam.services.bearing import Alignment, Bearings, find_gaps, find_legs, folder_tracks, given_wind
from skyseam.services.bearing.align import align
from skyseam.services.glare import GRADES
from skyseam.services.report.blocks import (
    Facts,
    Note,
    Section,
    Table,
    counted,
    direction,
    duration,
    number,
    when,
)
from skyseam.services.report.chart import DIRECTIONS, Axis, Chart
from skyseam.services.report.health import COLOURS, health_charts, over_time
from skyseam.services.report.journey import Journey
from skyseam.services.report.parts import Part, with_gaps

MOST_SIGMA_DEG = 20.0  # the charts' reach
MOST_MOUNTS = 6


def flight_section(part: Part) -> Section:
    title = f"Flight of {when(part.time.low)[:16]}"
    alignment, notes = None, []
    try:
        alignment = _aligned(part)
    except (InputError, OSError) as error:
        reason = str(error).removeprefix(f"{part.folder.path}: ")
        notes.append(Note(f"The raw logs could not be aligned ({reason}), so these are the live bearings.", True))
    rows = alignment.bearings if alignment else Bearings.of(part.selection.table("bearings"))
    if not len(rows := rows[part.period.holds(rows.utc_s)]):
        return Section(title, health_charts(part), [Note(f"{title}: neither receiver had a fix.", True)])

    journey, legs, gaps = Journey(part, rows), find_legs(rows), find_gaps(rows)
    facts = {
        "logged": duration(rows.utc_s[-1] - rows.utc_s[0]),
        "distance": f"{journey.length_m / 1000:.1f} km",
        "course uncertainty": number(known_median(rows.course_sigma_deg), ".2f", "°"),
        "heading uncertainty": number(known_median(rows.heading_sigma_deg), ".1f", "°"),
        "inside clock's offset": number(known_median(rows.offset_s), "+.2f", " s"),
    }
    if alignment:
        summary = alignment.summary()
        notes += map(Note, summary["notes"])
        facts["wind"] = number(summary["wind_mps"], ".1f", f" m/s from {summary['wind_from_deg']:.0f}°")
    plan = journey.draw_map()
    plan.stretches([(leg.start_utc_s, leg.end_utc_s) for leg in legs], "wide green", "straight legs")
    plan.stretches([(gap.start_utc_s, gap.end_utc_s) for gap in gaps], "red", "gaps")
    severe_s = [row[0] for row in part.selection.rows("glare", "utc_s", glare="severe")]
    plan.points(np.array(severe_s), "big orange", "severe glare")
    blocks: list[Any] = [Facts(facts), *notes, plan.finished(), journey.marks_table()]
    for chart in _bearing_charts(journey):
        if chart.layers:
            blocks.append(chart.spans(((gap.start_utc_s, gap.end_utc_s) for gap in gaps), "red", "gaps"))
    leg_rows = [
        (
            when(leg.start_utc_s),
            f"{leg.length_m / 1000:.1f}",
            direction(leg.course_deg),
            direction(leg.heading_deg),
        )
        for leg in legs
    ]
    gap_rows = [(when(gap.start_utc_s), duration(gap.end_utc_s - gap.start_utc_s)) for gap in gaps]
    blocks += [
        Table("Straight legs", ("From", "km", "Course", "Heading"), leg_rows, "skyseam align"),
        Table("Gaps in the bearings", ("From", "For"), gap_rows, "skyseam align"),
        *_glare(part),
        *(_receivers(part, alignment) if alignment else ()),
        *health_charts(part),
    ]
    headline = f"{title}: {facts['distance']}, {counted(len(legs), 'straight leg')} and {counted(len(gaps), 'gap')}."
    return Section(title, blocks, [Note(headline, bool(gaps) or not alignment)])


def _aligned(part: Part) -> Alignment:
    tracks = folder_tracks(part.folder.path, [run["token"] for run in part.runs])
    return align(*tracks, wind=given_wind(part.config.get("flight", {})))


def _bearing_charts(journey: Journey) -> Iterator[Chart]:
    rows, utc_s, time = journey.bearings, journey.utc_s, journey.part.time
    both = Chart("Course and heading, true", time, DIRECTIONS)
    yield both.dots(utc_s, rows.heading_deg, "pink", "heading").dots(utc_s, rows.course_deg, "ink", "course")

    drift_deg = wrap_deg(rows.heading_deg - rows.course_deg)
    low, high = (drift_deg + sign * 2 * rows.heading_sigma_deg for sign in (-1, 1))
    in_view = np.clip([low, high], -MOST_SIGMA_DEG, MOST_SIGMA_DEG)
    drift = Chart("Heading minus course, degrees", time, Axis.around(drift_deg, in_view), "low")
    yield drift.band(utc_s, low, high, "pink", "two standard deviations").line(utc_s, drift_deg, "pink")

    decades = Axis(-2, 2, {power: f"{10.0**power:g}°" for power in range(-2, 3)})
    doubt = Chart("Uncertainty, one standard deviation", time, decades, "low")
    for sigma_deg, colour, label in (
        (rows.heading_sigma_deg, "pink", "heading"),
        (rows.course_sigma_deg, "ink", "course"),
    ):
        doubt.line(utc_s, np.log10(sigma_deg.clip(0.01, 100)), colour, label)
    yield doubt

    for title, values, margin in (
        ("Ground speed, m/s", rows.speed_mps, 0),
        ("Altitude, m", rows.alt_m, 0),
        ("Inside clock minus outside clock, s", rows.offset_s, 0.2),
    ):
        yield Chart(title, time, Axis.around(values - margin, values + margin), "low").line(utc_s, values, "blue")


def _glare(part: Part) -> Iterator[Chart | Table]:
    tally = part.selection.tally("glare", "camera", "glare")
    seconds = Counter[str]()
    for (camera, _), count in tally.items():
        seconds[camera] += count
    for camera in list(seconds)[:MOST_MOUNTS]:
        (level,) = part.binned("glare", "level", camera=camera)
        (severe,) = part.binned("glare", "level", camera=camera, glare="severe")
        is_severe = np.isin(part.bin_of(level.utc_s), part.bin_of(severe.utc_s))
        chart = over_time(part, f"Glare foreseen for {camera}: the share of contrast lost", {"": level}, 0, 1)
        yield chart.dots(level.utc_s, np.where(is_severe, level.mean, np.nan), "orange", "severe")
    rows = [(camera, *(f"{tally[camera, grade] / seconds[camera]:.0%}" for grade in GRADES)) for camera in seconds]
    yield Table("Glare, as a share of the time", ("Camera", *map(str.capitalize, GRADES)), rows)


def _receivers(part: Part, alignment: Alignment) -> Iterator[Chart | Table]:
    rows = [
        (each["role"], each["fixes"], each["frozen"], each["jumps"], number(each.get("noise_m"), ".1f", " m"))
        for each in alignment.summary()["receivers"]
    ]
    yield Table("Receivers", ("Receiver", "Fixes", "Frozen", "Jumps", "Noise"), rows)
    decades = Axis(-1, 3, {power: f"{10.0**power:g}" for power in range(-1, 4)})
    misses = Chart("Distance of fixes from the path, m", part.time, decades, "low")
    hdop = Chart(
        "HDOP",
        part.time,
        Axis.around(0, *(each.track.hdop.clip(0, 20) for each in alignment.receivers.values())),
        "low",
    )
    for role, receiver in alignment.receivers.items():
        misses.dots(receiver.track.utc_s, np.log10(receiver.residuals_m.clip(0.1, 1000)), COLOURS[role], role)
        utc_s, values = with_gaps(np.column_stack([receiver.track.utc_s, receiver.track.hdop])).T
        hdop.line(utc_s, values, COLOURS[role], role)
    yield from (chart for chart in (misses, hdop) if chart.layers)
