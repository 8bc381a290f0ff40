"""`skyseam glare plan`."""

from datetime import UTC, datetime, time, tzinfo
from pathlib import Path
from typing import TYPE_CHECKING

import click
import numpy as np

from skyseam.base.errors import InputError
from skyseam.base.units import DAY_S
from skyseam.device.commands.common import EXISTING_FILE, NEW_FILE, Summary, command
from skyseam.device.commands.glare.options import cloud_option, config_option, model_option, read_mounts
from skyseam.device.commands.options import time_zone
from skyseam.services.bearing import Wind
from skyseam.services.glare.foresee import foresee

if TYPE_CHECKING:
    from skyseam.services.glare import Plan

EXAMPLE = """skyseam glare plan bay.geojson --date 2026-08-14 --speed-mps 51 \\
  --start 09:00 --timezone America/Halifax --out plan.gpx --picture plan.png"""
CLOCK = click.DateTime(["%H:%M"])
EXTRA_FLYING = 1.15  # of the given plan's duration, unless --max-hours says otherwise


@command(EXAMPLE)
@click.argument("survey_file", metavar="SURVEY", type=EXISTING_FILE)
@click.option("--date", type=click.DateTime(["%Y-%m-%d"]), required=True, help="The day, at the survey.")
@click.option("--speed-mps", type=click.FloatRange(1, 300), required=True, help="Airspeed; 100 knots is 51.")
@click.option("--out", type=NEW_FILE.of(".gpx"), required=True, help="The best plan, as a GPX route.")
@click.option("--picture", type=NEW_FILE, help="A chart of glare against time and heading.")
@config_option
@click.option("--camera", "cameras", multiple=True, help="Count only this mount. Repeat it for several.")
@click.option("--spacing-m", type=click.FloatRange(1, 1e6), default=5000.0, help="Between the lines over an area.")
@click.option("--start", type=CLOCK, help="Of the given plan; else it is centred on solar noon.")
@click.option("--orientation-deg", type=click.FloatRange(0, 360), help="Of the given plan; else the area's long axis.")
@click.option("--earliest", type=CLOCK, help="The first leg starts no sooner.")
@click.option("--latest", type=CLOCK, help="The last leg ends no later.")
@click.option("--timezone", type=time_zone, default=UTC, metavar="ZONE", help="Of these times, and the summary's.")
@click.option("--min-sun-deg", type=click.FloatRange(0, 90), default=15.0, help="The lowest sun to survey under.")
@click.option("--max-hours", type=click.FloatRange(0, 24), help="Endurance; else 15% more than the given plan.")
@click.option("--wind", type=Wind.parse, metavar="FROM_DEG/MPS", help="At the aircraft's height.")
@cloud_option
@model_option
def plan(
    survey_file: Path,
    date: datetime,
    speed_mps: float,
    out: Path,
    picture: Path | None,
    config: Path | None,
    cameras: tuple[str, ...],
    spacing_m: float,
    start: datetime | None,
    orientation_deg: float | None,
    earliest: datetime | None,
    latest: datetime | None,
    timezone: tzinfo,
    min_sun_deg: float,
    max_hours: float | None,
    wind: Wind | None,
    cloud: float | None,
    model: Path | None,
) -> Summary:
    """Choose when and which way to fly a survey, to lose the least to glare.

    SURVEY is GeoJSON or GPX. Lines keep their places, and the start and each leg's direction are chosen. Over an area
    the lines' orientation is chosen too.
    """
    from skyseam.services.files import save_figure, write_bytes
    from skyseam.services.glare import MAX_LEGS, load_predictor, plan_figure, plan_gpx, planner, read_survey

    survey = read_survey(survey_file)
    wind_mps, wind_from_deg = (wind.speed_mps, wind.from_deg) if wind else (np.nan, np.nan)
    cloud = np.nan if cloud is None else cloud
    predictor = load_predictor(model) if model else foresee
    flight = planner.Flight(read_mounts(config, cameras), speed_mps, wind_mps, wind_from_deg, cloud, predictor)

    def on_the_day(clock: time, near_s: float) -> float:
        utc_s = datetime.combine(date, clock, timezone).timestamp()
        return utc_s + DAY_S * round((near_s - utc_s) / DAY_S)

    noon_s = planner.solar_noon_s(survey, datetime.combine(date, time(12), timezone).timestamp())
    first_s, last_s = planner.daylight(survey, noon_s, min_sun_deg)
    window_s = (
        max(first_s, on_the_day(earliest.time(), noon_s)) if earliest else first_s,
        min(last_s, on_the_day(latest.time(), noon_s)) if latest else last_s,
    )

    legs = survey.legs
    if survey.rings:
        given_deg = survey.long_axis_deg if orientation_deg is None else orientation_deg
        if not len(legs := survey.transects(given_deg, spacing_m)):
            raise InputError(f"{survey_file}: the area is too small to hold a transect")
    elif orientation_deg is not None:
        raise click.UsageError(f"{survey_file} holds lines, which keep their orientation. Leave out --orientation-deg")
    if len(legs) > MAX_LEGS:
        raise InputError(f"{survey_file}: over the limit of {MAX_LEGS} legs. Widen --spacing-m, or split the survey")
    duration_s = planner.timetable(legs, flight)[-1, 1]
    start_s = on_the_day(start.time(), noon_s) if start else 60 * round((noon_s - duration_s / 2) / 60)
    given = planner.fly(survey, legs, start_s, flight)

    chart = planner.Chart.of(survey, flight, noon_s)
    limit_s = EXTRA_FLYING * duration_s if max_hours is None else 3600 * max_hours
    best = planner.best_plan(survey, given, flight, chart, spacing_m, window_s, limit_s)
    if picture:
        save_figure(plan_figure(survey, chart, given, best, window_s, timezone), picture)
    write_bytes(out, plan_gpx(best).encode())
    allowed = window_s[0] <= start_s <= window_s[1] - duration_s and duration_s <= limit_s
    return {
        "plans": [_row("given", given, timezone), _row("best", best, timezone)],
        "gain_points": 100 * (given.lost_share - best.lost_share),
        "notes": [] if allowed else ["The given plan is outside the daylight or the limits that the best one keeps."],
    }


def _row(name: str, flown: "Plan", zone: tzinfo) -> Summary:
    return {
        "plan": name,
        "start": datetime.fromtimestamp(flown.utc_s[0, 0], zone).isoformat(timespec="minutes"),
        "hours": flown.duration_s / 3600,
        "legs": len(flown.level),
        "km": flown.length_m.sum() / 1e3,
        "first_course_deg": flown.course_deg[0],
        "lost_percent": round(100 * flown.lost_share, 2),
    }
