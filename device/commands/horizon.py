"""`skyseam horizon`."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from skyseam.device.commands.common import EXISTING_FOLDER, NEW_FILE, NEW_FOLDER, Summary, command
from skyseam.device.commands.options import edition_option, north_option, period_options, site_option
from skyseam.services.files import save_figure
from skyseam.services.horizon import find_horizon, horizon_figure, sun_hours, write_horizon
from skyseam.services.recording import DataFolder

EXAMPLE = """\
skyseam horizon demo/station --north-deg 0 --out horizon/
skyseam horizon data --end 2026-06-14 --picture before-the-storm.png"""


@command(EXAMPLE)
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
