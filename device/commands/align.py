"""`skyseam align`: two receivers, or one, into course and heading."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import click
import numpy as np

from skyseam.base.devices import ROLES
from skyseam.device.commands.common import EXISTING, NEW_FILE, NEW_FOLDER, Summary, command, progress, summary_lines
from skyseam.device.commands.flight_options import Aircraft, aircraft_options, clock_offset_option, photo_mount
from skyseam.device.commands.options import time_options
from skyseam.services.bearing import Shots, alignment_figure, write_bearings
from skyseam.services.files import TimeHints, save_figure
from skyseam.services.glare import MAX_HEADING_SIGMA_DEG, Exposures, known_heading_deg

EXAMPLE = """skyseam align cockpit.nmea handheld.gpx --out bearings.csv --picture flight.png
skyseam align demo/flight --out flight.kml
skyseam align cockpit.nmea photos/ --at photos/ --mount right=90 --photos-out tagged/ --out shots.csv"""
FORMATS = (".csv", ".gpx", ".geojson", ".kml")
SPANS_SHOWN = 12


def _lines(summary: Summary) -> Iterator[str]:
    """The first gaps and legs; `--json` has them all."""
    spans = {name: summary[name][:SPANS_SHOWN] for name in ("gaps", "legs")}
    more = {f"more_{name}": count for name in spans if (count := len(summary[name]) - len(spans[name]))}
    return summary_lines(summary | spans | more)


@command(EXAMPLE, lines=_lines)
@click.argument("outside", type=EXISTING)
@click.argument("inside", type=EXISTING, required=False)
@click.option("--out", type=NEW_FILE.of(*FORMATS), multiple=True, help=f"{' '.join(FORMATS)}; may be repeated.")
@click.option("--picture", type=NEW_FILE, help="Draw the map, offset, residuals, gaps and legs.")
@click.option("--at", type=EXISTING, help="Give a row for each time in this CSV, or each photo in this folder.")
@click.option("--at-clock", type=click.Choice(ROLES), help="Whose clock --at is on. Geotagged photos show their own.")
@clock_offset_option
@click.option("--photos-out", type=NEW_FOLDER, help="Copy the photos of --at here, with their place and direction.")
@click.option("--camera", metavar="NAME", help="The mount that took the photos, if there are several.")
@time_options
@aircraft_options
def align(
    outside: Path,
    inside: Path | None,
    out: tuple[Path, ...],
    picture: Path | None,
    at: Path | None,
    at_clock: str | None,
    clock_offset_s: float | None,
    photos_out: Path | None,
    camera: str | None,
    hints: TimeHints,
    aircraft: Aircraft,
) -> Summary:
    """Align two receivers into course and heading, a row a second on the outside receiver's clock.

    OUTSIDE and INSIDE are logs that 'skyseam track' reads, or folders of geotagged photos; one alone will do. A data
    folder stands for both of its receivers.
    """
    if clock_offset_s is not None and (not at or at_clock):
        raise click.UsageError("--clock-offset-s needs --at, and takes the place of --at-clock")
    shots = Shots.read(at, hints, clock_offset_s) if at else None
    photos, mount = shots.photos if shots else None, None
    if photos_out:
        if not at or not photos:
            raise click.UsageError("--photos-out needs --at with a folder of photos")
        mount = photo_mount(aircraft.mounts, camera, at, photos.has_gimbal)
    alignment, notes = aircraft.align(outside, inside, hints)
    bearings = alignment.bearings
    if shots:
        is_inside = not at_clock and inside and shots.path.samefile(inside)
        bearings = shots.bearings(alignment, "inside" if is_inside else at_clock, notes)

    heading_deg = known_heading_deg(bearings.heading_deg, bearings.heading_sigma_deg)
    more = {f"{name}_azimuth_deg": (heading_deg + each.azimuth_deg) % 360 for name, each in aircraft.mounts.items()}
    if more and (doubtful := int((bearings.heading_sigma_deg > MAX_HEADING_SIGMA_DEG).sum())):
        notes.append(
            f"{doubtful} rows give no mount's direction: the heading's sigma is over {MAX_HEADING_SIGMA_DEG:g}."
        )
    if photos:
        more["file"] = photos.names()
        if photos.has_gimbal:
            more |= {name: values for name, values in photos.pose.items() if name != "height_m"}

    if picture:
        save_figure(alignment_figure(alignment), picture)
    for path in out:
        write_bearings(path, bearings, more, as_points=bool(shots))
    summary: Summary = {"rows": len(bearings), "with_heading": int(np.isfinite(bearings.heading_deg).sum())}
    if photos and photos_out:
        from skyseam.services.survey import tag_photos

        exposures = Exposures.of(bearings, mount, photos)
        copied, failed = tag_photos(photos, exposures, photos_out, partial(progress, unit="photos"))
        directions = int(np.isfinite(exposures.direction_deg + exposures.flown.lat).sum())
        summary |= {"photos_tagged": copied, "with_direction": min(directions, copied), "failed": failed}
    found = alignment.summary()
    return summary | found | {"notes": notes + found["notes"]}
