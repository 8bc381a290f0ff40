"""One flight, aligned afresh from the receivers' raw logs."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from skyseam.base.arrays import known_median, wrap_deg
from skyseam.base.errors import InputError
from skyseam.services.bearing import Alignment, Bearings, find_gaps, find_legs, folder_tracks, given_wind
from skyseam.services.bearing.align import align
from skyseam.services.report.blocks import (
    Facts,
    Moment,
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
from skyseam.services.report.flight_glare import FlightGlare, leg_numbers
from skyseam.services.report.health import COLOURS, health_charts
from skyseam.services.report.journey import Journey
from skyseam.services.report.parts import Part, with_gaps

MOST_SIGMA_DEG = 20.0  # the charts' reach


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
    glare = FlightGlare(part)
    plan.stretches([(each.start_utc_s, each.end_utc_s) for each in glare.episodes], "wide orange", "severe glare")
    middles_s = np.array([(leg.start_utc_s + leg.end_utc_s) / 2 for leg in legs])
    plan.tags(middles_s, [str(number) for number in range(1, len(legs) + 1)])
    plan.chart.reading(journey.utc_s, leg_numbers(legs, rows.utc_s), "leg", "")
    leg_rows = [
        (
            number,
            Moment(leg.start_utc_s),
            when(leg.end_utc_s)[11:],
            f"{leg.length_m / 1000:.1f}",
            direction(leg.course_deg),
            direction(leg.heading_deg),
            *(glare.worst(camera, leg) for camera in glare.cameras),
        )
        for number, leg in enumerate(legs, 1)
    ]
    leg_header = ("Leg", "From", "To", "km", "Course", "Heading", *(f"Glare, {camera}" for camera in glare.cameras))
    blocks: list[Any] = [Facts(facts), *notes, plan.finished()]
    blocks += [Table("Straight legs", leg_header, leg_rows, "skyseam align"), glare.table(legs), journey.marks_table()]
    for chart in _bearing_charts(journey):
        if chart.layers:
            blocks.append(chart.spans(((gap.start_utc_s, gap.end_utc_s) for gap in gaps), "red", "gaps"))
    gap_rows = [(Moment(gap.start_utc_s), duration(gap.end_utc_s - gap.start_utc_s)) for gap in gaps]
    blocks += [
        Table("Gaps in the bearings", ("From", "For"), gap_rows, "skyseam align"),
        *glare.charts(),
        *(_receivers(part, alignment) if alignment else ()),
        *health_charts(part),
    ]
    headline = f"{title}: {facts['distance']}, {counted(len(legs), 'straight leg')} and {counted(len(gaps), 'gap')}."
    return Section(title, blocks, [Note(headline, bool(gaps) or not alignment), *glare.headlines(legs)])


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
    drift = Chart("Heading minus course, degrees", time, Axis.around(drift_deg, in_view, unit="°"), "low")
    yield drift.band(utc_s, low, high, "pink", "two standard deviations").line(utc_s, drift_deg, "pink", "drift")

    decades = Axis(0.01, 200, unit="°", log=True)
    doubt = Chart("Uncertainty, one standard deviation", time, decades, "low")
    for sigma_deg, colour, label in (
        (rows.heading_sigma_deg, "pink", "heading"),
        (rows.course_sigma_deg, "ink", "course"),
    ):
        doubt.line(utc_s, sigma_deg.clip(0.01), colour, label)
    yield doubt

    for title, values, margin in (
        ("Ground speed, m/s", rows.speed_mps, 0),
        ("Altitude, m", rows.alt_m, 0),
        ("Inside clock minus outside clock, s", rows.offset_s, 0.2),
    ):
        y = Axis.around(values - margin, values + margin, unit=title.rpartition(" ")[2])
        yield Chart(title, time, y, "low").line(utc_s, values, "blue")


def _receivers(part: Part, alignment: Alignment) -> Iterator[Chart | Table]:
    rows = [
        (each["role"], each["fixes"], each["frozen"], each["jumps"], number(each.get("noise_m"), ".1f", " m"))
        for each in alignment.summary()["receivers"]
    ]
    yield Table("Receivers", ("Receiver", "Fixes", "Frozen", "Jumps", "Noise"), rows)
    decades = Axis(0.1, 1000, unit="m", log=True)
    misses = Chart("Distance of fixes from the path, m", part.time, decades, "low")
    hdop = Chart(
        "HDOP",
        part.time,
        Axis.around(0, *(each.track.hdop.clip(0, 20) for each in alignment.receivers.values())),
        "low",
    )
    for role, receiver in alignment.receivers.items():
        misses.dots(receiver.track.utc_s, receiver.residuals_m.clip(0.1, 1000), COLOURS[role], role)
        utc_s, values = with_gaps(np.column_stack([receiver.track.utc_s, receiver.track.hdop])).T
        hdop.line(utc_s, values, COLOURS[role], role)
    yield from (chart for chart in (misses, hdop) if chart.layers)
