"""`skyseam horizon`."""

import functools
import math
from collections.abc import Callable, Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from skyseam.device.commands.common import EXISTING_FOLDER, NEW_FILE, NEW_FOLDER, Summary, command, summary_lines
from skyseam.device.commands.options import edition_option, time_options
from skyseam.services.files.figures import save_figure
from skyseam.services.files.times import BadCell, TimeHints, parse_times
from skyseam.services.horizon.combine import find_horizon
from skyseam.services.horizon.exports import write_horizon
from skyseam.services.horizon.picture import horizon_figure
from skyseam.services.horizon.sunshine import sun_hours
from skyseam.services.store.period import FAR_S, Period
from skyseam.services.store.reader import DataFolder

EXAMPLE = """\
skyseam horizon demo/station --north 0 --out horizon/
skyseam horizon data --end 2026-06-14 --picture before-the-storm.png"""


def period_options(function: Callable[..., Summary]) -> Callable[..., Summary]:
    """Passes `period`."""

    @click.option("--start", metavar="TIME", default="", help="Leave out what is earlier.")
    @click.option("--end", metavar="TIME", default="", help="Leave out what is later.")
    @time_options
    @functools.wraps(function)
    def gather(start: str, end: str, hints: TimeHints, **arguments: Any) -> Summary:
        try:
            start_s, end_s = parse_times([start, end], hints).tolist()
        except BadCell as bad:
            raise click.UsageError(f"{('--start', '--end')[bad.index]} {bad}") from None
        if start_s > end_s:
            raise click.UsageError("--start is after --end")
        period = Period(-FAR_S if math.isnan(start_s) else start_s, FAR_S if math.isnan(end_s) else end_s)
        return function(period=period, **arguments)

    return gather


def _finite(context: click.Context, option: click.Parameter, value: Any) -> Any:
    if value is not None and math.isnan(sum(value) if isinstance(value, tuple) else value):
        raise click.BadParameter("nan is not a number")
    return value


north_option = click.option(
    "--north",
    "north_deg",
    type=click.FloatRange(-360, 360),
    callback=_finite,
    metavar="DEG",
    help="The azimuth, as the skylines count it, at which true north lies.",
)
site_option = click.option(
    "--site",
    type=(click.FloatRange(-90, 90), click.FloatRange(-180, 180)),
    callback=_finite,
    metavar="LAT LON",
    help="By default where the captures were taken.",
)


def lines_with_notes(summary: Summary) -> Iterator[str]:
    yield from summary_lines({key: value for key, value in summary.items() if key != "notes"})
    yield from summary["notes"]


@command(EXAMPLE, lines=lines_with_notes)
@click.argument("folder", type=EXISTING_FOLDER)
@click.option("--out", type=NEW_FOLDER, help="A folder for the tables, the picture and the exports.")
@click.option("--picture", type=NEW_FILE, help="The sun-path picture; by default horizon.png in --out.")
@click.option("--clamp/--no-clamp", default=True, help="Export heights below 0 as 0.")
@north_option
@site_option
@edition_option
@period_options
def horizon(folder: Path, out: Path | None, picture: Path | None, clamp: bool, edition: str, **choices: Any) -> Summary:
    """Combine a station's skylines into its horizon: the median since the view last changed.

    Gives the times of change, the sky-view factor and each month's hours of sun. With true north, --out also gets files
    for PVGIS, pvlib, PVsyst, Stellarium and N.I.N.A.
    """
    with DataFolder(folder, edition) as data:
        found = find_horizon(data, **choices)
    months, wrote = sun_hours(found), []
    if picture := picture or (out and out / "horizon.png"):
        save_figure(horizon_figure(found, months), picture)
        wrote.append(picture)
    if out:
        wrote += write_horizon(found, months, out, clamp)
    return {**found.summary(), "months": list(map(asdict, months)), "wrote": wrote, "notes": found.notes()}
