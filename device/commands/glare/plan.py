"""`skyseam glare plan`."""

import math
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, tzinfo
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
import numpy as np

from skyseam.base.errors import InputError
from skyseam.device.commands.common import EXISTING_FILE, NEW_FILE, Summary, command
from skyseam.device.commands.glare.options import (
    cloud_option,
    config_option,
    model_option,
    read_mounts,
    transect_options,
    wind_type,
)
from skyseam.device.commands.options import time_zone

if TYPE_CHECKING:
    from skyseam.services.bearing import Wind
    from skyseam.services.survey import Legs, Limits, Sortie, Survey

EXAMPLE = """skyseam glare plan transects.shp --date 2026-08-14 --speed-mps 51 --max-hours 4 \\
  --timezone America/Halifax --out plan.gpx --out plan.fpl --out pilot.html"""
FORMATS = (".gpx", ".fpl", ".plan", ".waypoints", ".kml", ".geojson", ".gpkg", ".shp", ".csv", ".html")
CLOCK = click.DateTime(["%H:%M"])
PLACE = (click.FloatRange(-90, 90), click.FloatRange(-180, 180))
USUAL_SPACING_M = 5000.0


@command(EXAMPLE)
@click.argument("survey_file", metavar="SURVEY", type=EXISTING_FILE)
@click.option("--date", type=click.DateTime(["%Y-%m-%d"]), required=True, help="The first day, at the survey.")
@click.option("--speed-mps", type=click.FloatRange(1, 300), required=True, help="Airspeed; 100 knots is 51.")
@click.option(
    "--out", type=NEW_FILE.of(*FORMATS), required=True, multiple=True, help=f"{' '.join(FORMATS)}; may be repeated."
)
@click.option("--picture", type=NEW_FILE, help="A chart of glare against time and heading.")
@transect_options
@config_option
@click.option("--camera", "cameras", multiple=True, help="Count only this mount. Repeat it for several.")
@click.option("--spacing-m", type=click.FloatRange(1, 1e6), help="Between the lines over an area; else 5000.")
@click.option("--altitude-m", type=click.FloatRange(0, 2e4), help="Above the take-off point; else the file's.")
@click.option("--keep-order", is_flag=True, help="Fly the lines in the file's order.")
@click.option("--start", type=CLOCK, help="Of the given plan; else it is centred on solar noon.")
@click.option("--orientation-deg", type=click.FloatRange(0, 360), help="Of the given plan; else the area's long axis.")
@click.option("--earliest", type=CLOCK, help="A day's first leg starts no sooner.")
@click.option("--latest", type=CLOCK, help="A day's last leg ends no later.")
@click.option("--timezone", type=time_zone, default=UTC, metavar="ZONE", help="Of these times, and the summary's.")
@click.option("--min-sun-deg", type=click.FloatRange(0, 90), default=15.0, help="The lowest sun to survey under.")
@click.option("--max-hours", type=click.FloatRange(0, 24), help="Of a sortie; else a day's light is the limit.")
@click.option("--base", type=PLACE, metavar="LAT LON", help="The airfield. Flights to and from it count in a sortie.")
@click.option("--break-min", type=click.FloatRange(0, 1440), default=45.0, help="On the ground between sorties.")
@click.option("--sorties-a-day", type=click.IntRange(1), help="At most; else as many as fit.")
@click.option("--wind", type=wind_type, metavar="FROM_DEG/MPS", help="At the aircraft's height.")
@cloud_option
@model_option
def plan(
    survey_file: Path,
    speed_mps: float,
    out: tuple[Path, ...],
    picture: Path | None,
    reading: dict[str, Any],
    config: Path | None,
    cameras: tuple[str, ...],
    spacing_m: float | None,
    altitude_m: float | None,
    keep_order: bool,
    start: datetime | None,
    orientation_deg: float | None,
    wind: "Wind | None",
    cloud: float | None,
    model: Path | None,
    **limit_flags: Any,
) -> Summary:
    """Choose when, in what order and which way to fly a survey, to lose the least to glare.

    SURVEY is a shapefile, GeoPackage, KML, GeoJSON, GPX, CSV, .plan, .waypoints or .fpl. Lines keep their places, names
    and altitudes. Over an area the lines' orientation is chosen too. A long survey is split into sorties and days.
    """
    from skyseam.services.files import save_figure
    from skyseam.services.glare import load_predictor
    from skyseam.services.glare.foresee import foresee
    from skyseam.services.survey import Flight, Programme, Scheduler, lost_share, plan_figure, read_survey, write_plans

    survey, limits = read_survey(survey_file, **reading), _limits(**limit_flags)
    weather = (wind.speed_mps, wind.from_deg) if wind else (np.nan, np.nan)
    predictor = load_predictor(model) if model else foresee
    flight = Flight(read_mounts(config, cameras), speed_mps, *weather, np.nan if cloud is None else cloud, predictor)
    notes = list(survey.drawing.notes)
    if spacing_m and not survey.areas:
        notes.append("--spacing-m is not used, since these are lines. If they outline an area: --read-as area.")
    elif survey.areas and not (spacing_m := spacing_m or survey.drawing.spacing_m):
        notes.append(f"The lines are {USUAL_SPACING_M:.0f} m apart. --spacing-m sets that.")
    legs = _given_legs(survey_file, survey, orientation_deg, spacing_m or USUAL_SPACING_M)

    scheduler = Scheduler(survey, flight, limits)
    given, best = scheduler.plans(legs, start.time() if start else None, spacing_m or USUAL_SPACING_M, keep_order)
    wrote, more = write_plans(out, Programme.of(scheduler, best, survey_file.stem, altitude_m), survey_file)
    if picture:
        save_figure(plan_figure(scheduler, given, best), picture)
    plans = [{"plan": name, **_row(sorties, limits.zone)} for name, sorties in (("given", given), ("best", best))]
    return {
        "plans": plans,
        "sorties": [{"sortie": n, **_row([each], limits.zone)} for n, each in enumerate(best, 1) if len(best) > 1],
        "gain_points": 100 * (lost_share(given) - lost_share(best)),
        "wrote": [*wrote, *([picture] if picture else [])],
        "notes": [*notes, *more, *_doubts(given, best, limits)],
    }


def _limits(
    date: datetime,
    timezone: tzinfo,
    min_sun_deg: float,
    earliest: datetime | None,
    latest: datetime | None,
    max_hours: float | None,
    base: tuple[float, float] | None,
    break_min: float,
    sorties_a_day: int | None,
) -> "Limits":
    from skyseam.services.survey import Limits

    first, last = (each.time() if each else None for each in (earliest, latest))
    endurance_s = math.inf if max_hours is None else 3600 * max_hours
    return Limits(date.date(), timezone, min_sun_deg, first, last, endurance_s, base, 60 * break_min, sorties_a_day)


def _given_legs(path: Path, survey: "Survey", orientation_deg: float | None, spacing_m: float) -> "Legs":
    from skyseam.services.survey import MAX_LEGS

    if not survey.areas:
        if orientation_deg is not None:
            raise click.UsageError(f"{path} holds lines, which keep their orientation. Leave out --orientation-deg")
        return survey.legs
    legs = survey.transects(survey.long_axis_deg if orientation_deg is None else orientation_deg, spacing_m)
    if not len(legs):
        raise InputError(f"{path}: the area is too small to hold a transect")
    if len(legs) > MAX_LEGS:
        raise InputError(f"{path}: over the limit of {MAX_LEGS} legs. Widen --spacing-m, or split the survey")
    return legs


def _row(sorties: Sequence["Sortie"], zone: tzinfo) -> Summary:
    from skyseam.services.survey import lost_share

    first = sorties[0].plan
    return {
        "start": datetime.fromtimestamp(first.utc_s[0, 0], zone).isoformat(timespec="minutes"),
        "hours": sum(each.plan.duration_s + sum(each.ferry_s) for each in sorties) / 3600,
        "legs": sum(len(each.plan.legs) for each in sorties),
        "km": sum(each.plan.length_m.sum() for each in sorties) / 1e3,
        "first_course_deg": first.course_deg[0],
        "lost_percent": round(100 * lost_share(sorties), 2),
    }


def _doubts(given: Sequence["Sortie"], best: Sequence["Sortie"], limits: "Limits") -> Iterator[str]:
    def is_allowed(sortie: "Sortie") -> bool:
        (first_s, last_s), plan = sortie.window_s, sortie.plan
        return first_s <= plan.utc_s[0, 0] <= last_s - plan.duration_s and plan.duration_s <= limits.endurance_s

    if not all(map(is_allowed, given)):
        yield "The given plan is outside the daylight or the limits that the best one keeps."
    if math.isinf(limits.endurance_s) and (hours := max(each.plan.duration_s for each in best) / 3600) > 5:
        yield f"A sortie takes {hours:.1f} h. Give the aircraft's endurance with --max-hours."
