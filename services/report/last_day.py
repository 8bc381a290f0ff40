"""The last 24 hours, for the live page."""

from skyseam.base.units import DAY_S
from skyseam.services.recording import DataFolder
from skyseam.services.report.blocks import Note, when
from skyseam.services.report.completeness import completeness_section
from skyseam.services.report.health import health_charts
from skyseam.services.report.parts import find_parts
from skyseam.services.report.rendering import as_html
from skyseam.services.report.route import route_section
from skyseam.services.store import Period, is_locked


def last_day_html(folder: DataFolder) -> str:
    """Of the record, in the mode of its last run."""
    if not (runs := folder.runs()):
        return ""
    start_s = runs[-1]["last_utc_s"] - DAY_S
    is_younger = min(run["utc_s"] for run in runs) > start_s
    parts = find_parts(folder, Period() if is_younger else Period(start_s))
    part = max(parts, key=lambda each: each.runs[-1]["id"])
    ended = Note(f"Nothing has been recorded since {when(runs[-1]['last_utc_s'])}. These are the hours before.", True)
    blocks: list[object] = [] if is_locked(folder.path) else [ended]
    if part.mode == "station":
        slots = completeness_section(part)
        blocks += [*slots.headlines, *slots.blocks]
    blocks += route_section(part).blocks if part.mode == "route" else health_charts(part)
    return as_html(blocks)
