"""One drive: the places seen again, the visual compass beside the GPS, and the trail."""

from collections.abc import Iterator
from itertools import groupby
from typing import Any

import numpy as np

from skyseam.base.arrays import Array, known_median, wrap_deg
from skyseam.services.bearing import Bearings
from skyseam.services.report.blocks import Facts, Moment, Note, Section, Table, counted, duration, number, when
from skyseam.services.report.chart import DIRECTIONS, Axis, Chart
from skyseam.services.report.health import health_charts, over_time
from skyseam.services.report.journey import Journey
from skyseam.services.report.parts import Part

SAME_REVISIT_S = 10.0


def route_section(part: Part) -> Section:
    title = f"Route of {when(part.time.low)[:16]}"
    rows, seen = Bearings.of(part.selection.table("bearings")), part.selection.table("revisits")
    accepted = seen["accepted"] > 0
    error_deg = wrap_deg(seen["compass_heading_deg"] - seen["gps_heading_deg"])
    frames, found = part.selection.count("trail"), part.selection.count("trail", "steering_deg")
    facts = {
        "logged": duration(part.time.high - part.time.low),
        "look-ups": f"{len(accepted):,}",
        "revisits": f"{accepted.sum():,}",
        "compass against GPS, median": number(known_median(abs(error_deg)), ".1f", "°"),
        "frames with a trail": f"{found:,} of {frames:,}",
    }
    blocks: list[Any] = [Facts(facts)]
    if len(rows):
        journey = Journey(part, rows)
        facts["distance"] = f"{journey.length_m:,.0f} m"
        plan = journey.draw_map()
        plan.points(seen["utc_s"][accepted], "big green", "revisits")
        blocks += [plan.finished(), journey.marks_table()]
    else:
        blocks.append(Note("Neither receiver had a fix, so there is no map.", True))
    blocks += [chart for chart in _charts(part, rows, seen, error_deg) if chart.layers]
    blocks += [_revisits(part), *health_charts(part)]
    return Section(title, blocks, [Note(f"{title}: {counted(int(accepted.sum()), 'revisit')} in {facts['logged']}.")])


def _charts(part: Part, rows: Bearings, seen: dict[str, Array], error_deg: Array) -> Iterator[Chart]:
    utc_s, accepted = seen["utc_s"], seen["accepted"] > 0
    scores = Chart("How well the best stored place matches", part.time, Axis.around(0, 1), "low")
    yield scores.dots(utc_s[~accepted], seen["score"][~accepted], "grey", "not accepted").dots(
        utc_s[accepted], seen["score"][accepted], "green", "revisit"
    )
    headings = Chart("Heading by the skyline compass and by GPS", part.time, DIRECTIONS)
    headings.dots(utc_s, seen["compass_heading_deg"], "big green", "compass")
    yield headings.dots(rows.utc_s, rows.heading_deg, "ink", "GPS")
    yield Chart("Compass minus GPS, degrees", part.time, Axis.around(error_deg, -1, 1, unit="°"), "low").dots(
        utc_s, error_deg, "green"
    )
    steering, confidence, branches = part.binned("trail", "steering_deg", "confidence", "branches")
    chart = over_time(part, "Steering angle, degrees to the right", {"": steering}, -1, 1, unit="°")
    yield chart.dots(steering.utc_s, np.where(branches.high > 1, steering.mean, np.nan), "big orange", "fork")
    yield over_time(part, "Confidence in the trail", {"": confidence}, 0, 1)


def _revisits(part: Part) -> Table:
    """A row for each stretch that is driven again."""
    first_seen = part.folder.place_times()
    found = list(part.selection.rows("revisits", "utc_s", "place", "score", accepted=True))
    stretches = np.cumsum(np.diff([row["utc_s"] for row in found], prepend=0) > SAME_REVISIT_S)
    rows = []
    for _, numbered in groupby(zip(stretches, found, strict=True), lambda pair: pair[0]):
        own = [row for _, row in numbered]
        earlier = when(first_seen[own[0]["place"]]) if own[0]["place"] in first_seen else "on the given map"
        score = number(known_median([row["score"] for row in own]), ".2f")
        rows.append((Moment(own[0]["utc_s"]), duration(own[-1]["utc_s"] - own[0]["utc_s"]), earlier, len(own), score))
    return Table(
        "Stretches seen again", ("From", "For", "First seen", "Revisits", "Score"), rows, "skyseam export revisits"
    )
