"""The whole report: one file that needs no network."""

from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path
from typing import Any

from skyseam.base.errors import InputError
from skyseam.services.batch import Workers
from skyseam.services.files import writing
from skyseam.services.recording import DataFolder
from skyseam.services.report.blocks import Note, Section, counted, when
from skyseam.services.report.completeness import completeness_section
from skyseam.services.report.health import health_charts
from skyseam.services.report.history import history_section
from skyseam.services.report.parts import Part, find_parts
from skyseam.services.report.rendering import packed_plotly, templates
from skyseam.services.report.route import route_section
from skyseam.services.report.station import horizon_section, skylines_section
from skyseam.services.report.viewer import Progress, Viewer
from skyseam.services.store import ALWAYS, ORIGINAL, Period

MOST_BYTES = 24_000_000  # under 25 MB however that is counted
MOST_TRIPS = 20
ONE_PROCESS = Workers()


def write_report(
    folder: Path,
    out: Path,
    edition: str = ORIGINAL,
    period: Period = ALWAYS,
    north_deg: float | None = None,
    site: tuple[float, float] | None = None,
    workers: Workers = ONE_PROCESS,
    progress: Progress = lambda items, unit, total: items,
) -> dict[str, Any]:
    """Returns a summary. `north_deg` and `site` are as `find_horizon` takes them."""
    with writing(out) as scratch, scratch.open("wb") as file:  # first, so that a wrong path fails at once
        with DataFolder(folder, edition) as data:
            if not (parts := find_parts(data, period)):
                between = "" if period == ALWAYS else " between --start and --end"
                raise InputError(f"{folder}: nothing was recorded{between}")
            viewer = Viewer(data, period, north_deg or 0.0)
            sections = [*_sections(parts, viewer, north_deg, site), history_section(data, period)]
            simulated = {
                device for part in parts for run in part.runs for device in run["simulated"].split(",") if device
            }
            times_s = [end for part in parts for end in (part.time.low, part.time.high)]
            page: dict[str, Any] = {
                "name": data.config().get("name", "skyseam"),
                "span": f"{when(min(times_s))} to {when(max(times_s))}",
                "simulated": sorted(simulated),
                "edition": edition,
                "version": version("skyseam"),
                "sections": sections,
                "viewer": viewer,
                "start_utc_s": min(times_s),
                "plotly": packed_plotly(),
            }
            template = templates([block for section in sections for block in section.blocks]).get_template("page.html")
            viewer.read_catalogue(MOST_BYTES - len(template.render(page).encode(errors="backslashreplace")))
        viewer.draw(workers, progress)
        if viewer.unreadable:
            text = f"The images of {counted(len(viewer.unreadable), 'capture')} cannot be read. Run `skyseam verify`."
            sections[-1].headlines.append(Note(text, True))
        if not any(note.is_warning for section in sections for note in section.headlines):
            sections[-1].headlines.append(Note("No fault was recorded."))
        template.stream(page).dump(file, "utf-8", "backslashreplace")
    return {
        "megabytes": out.stat().st_size / 1e6,
        "captures": viewer.stored,
        "captures_shown": len(viewer.ids),
        "simulated": page["simulated"],
        "notes": [note.text for section in sections for note in section.headlines],
    }


def _sections(
    parts: list[Part], viewer: Viewer, north_deg: float | None, site: tuple[float, float] | None
) -> Iterator[Section]:
    captures = Section("Captures", [viewer] if viewer.ids else [])
    if len(viewer.ids) < viewer.stored:
        thinned = f"The slider holds {len(viewer.ids):,} of {viewer.stored:,} captures, evenly spread."
        captures.headlines.append(Note(f"{thinned} For all of a shorter time, give --start and --end."))
    station = next((part for part in parts if part.mode == "station"), None)
    if station:
        yield completeness_section(station)
        yield captures
        yield skylines_section(station, north_deg or 0.0)
        yield horizon_section(station, north_deg, site)
        yield Section("Health", health_charts(station))
    trips = [part for part in parts if part is not station]
    if len(trips) > MOST_TRIPS:
        text = f"Only the last {MOST_TRIPS} of {len(trips)} flights and routes are shown. For the others, give --end."
        yield Section("Earlier", [], [Note(text, True)])
    for part in trips[-MOST_TRIPS:]:
        if part.mode == "flight":
            from skyseam.services.report.flight import flight_section  # it brings scipy

            yield flight_section(part)
        else:
            yield route_section(part)
    if not station:
        yield captures
