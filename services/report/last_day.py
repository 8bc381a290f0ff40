"""The last 24 hours, for the live page."""

from skyseam.base.units import DAY_S
from skyseam.services.recording import DataFolder
from skyseam.services.report.blocks import Section
from skyseam.services.report.completeness import completeness_section
from skyseam.services.report.health import health_charts
from skyseam.services.report.parts import find_parts
from skyseam.services.report.rendering import as_html
from skyseam.services.report.route import route_section
from skyseam.services.store import Period


def last_day_html(folder: DataFolder) -> str:
    """Of the record, in the mode of its last run."""
    if not (runs := folder.runs()):
        return ""
    start_s = runs[-1]["last_utc_s"] - DAY_S
    is_younger = min(run["utc_s"] for run in runs) > start_s
    parts = find_parts(folder, Period() if is_younger else Period(start_s))
    part = max(parts, key=lambda each: each.runs[-1]["id"])
    if part.mode == "route":
        return as_html([route_section(part)])
    slots = completeness_section(part) if part.mode == "station" else Section("", [])
    return as_html([Section("", [*slots.headlines, *slots.blocks, *health_charts(part)])])
