"""`skyseam track`: the valid fixes of any log."""

from datetime import datetime
from pathlib import Path

import click
import numpy as np

from skyseam.base.text import iso_time
from skyseam.device.commands.common import EXISTING, NEW_FILE, TABLE, Summary, command
from skyseam.device.commands.options import time_options
from skyseam.services.bearing import write_places
from skyseam.services.files import BadCell, TimeHints, parse_times
from skyseam.services.tracks import ALIASES, Choices, distances_m, read_log


def _column_choice(text: str) -> tuple[str, str]:
    name, _, heading = text.partition("=")
    if name not in ALIASES or not heading:
        raise ValueError(f"write NAME=HEADING, where NAME is one of {', '.join(ALIASES)}")
    return name, heading


@command("skyseam track flight.nmea --out fixes.csv\nskyseam track photos/ --timezone Europe/Rome --out fixes.csv")
@click.argument("log", type=EXISTING)
@click.option(
    "--out", type=NEW_FILE.of(*TABLE, ".gpx", ".geojson", ".kml"), required=True, help=".csv, .gpx, .geojson or .kml."
)
@click.option(
    "--date",
    type=click.DateTime(["%Y-%m-%d"]),
    help="The day on which the log begins, if it has no dates or rolled-over ones.",
)
@click.option(
    "--column", type=_column_choice, multiple=True, metavar="NAME=HEADING", help="A CSV's own heading, as in lat=Y."
)
@click.option("--time-zero", metavar="TIME", help="For a CSV whose times count from a start: when that was.")
@time_options
def track(
    log: Path, out: Path, date: datetime | None, column: list[tuple[str, str]], time_zero: str | None, hints: TimeHints
) -> Summary:
    """Write the valid fixes of a log, one row an epoch.

    LOG is NMEA, UBX, GPX, IGC, CSV (Garmin's too), PX4 .ulg, ArduPilot .BIN or .tlog, or a folder of geotagged photos.
    """
    try:
        zero_utc_s = float(parse_times([time_zero], hints, "--time-zero")[0]) if time_zero else None
    except BadCell as bad:
        raise click.UsageError(f"--time-zero {bad}") from None
    found = read_log(log, Choices(hints, date.date() if date else None, dict(column), zero_utc_s))
    fixes = found.track
    steps_s = np.diff(fixes.utc_s)
    write_places(out, fixes.columns(), [slice(0, len(fixes))])
    return {
        "format": found.format,
        "vehicle": fixes.vehicle or None,
        "fixes": len(fixes),
        "skipped": found.skipped,
        "start": iso_time(fixes.utc_s[0]),
        "end": iso_time(fixes.utc_s[-1]),
        "interval_s": np.median(steps_s).round(3) if steps_s.size else None,
        "longest_gap_s": steps_s.max().round(3) if steps_s.size else None,
        "length_km": distances_m(fixes).sum().round() / 1e3,
        "notes": found.notes,
    }
