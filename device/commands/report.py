"""`skyseam report`."""

from pathlib import Path
from typing import Any

import click

from skyseam.device.commands.common import EXISTING_FOLDER, NEW_FILE, Summary, command, progress
from skyseam.device.commands.options import edition_option, north_option, period_options, site_option, worker_options
from skyseam.services.report import write_report

EXAMPLE = """\
skyseam report demo/station --out station.html
skyseam report data --start 2026-06-01 --end 2026-07-01 --jobs 4 --out june.html"""


@command(EXAMPLE)
@click.argument("folder", type=EXISTING_FOLDER)
@click.option("--out", type=NEW_FILE.of(".html", ".htm"), required=True, help="The HTML file to write.")
@north_option
@site_option
@edition_option
@period_options
@worker_options
def report(folder: Path, out: Path, **choices: Any) -> Summary:
    """Write one page about a deployment, flights or routes. It opens offline and stays under 25 MB."""
    return write_report(folder, out, progress=progress, **choices)
