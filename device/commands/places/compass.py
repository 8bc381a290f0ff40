"""`skyseam places compass`."""

from pathlib import Path

import click

from skyseam.device.commands.common import EXISTING, EXISTING_FILE, NEW_FILE, Summary, command, progress
from skyseam.device.commands.options import worker_options
from skyseam.services.batch import Workers, run_batch
from skyseam.services.files import Images, write_rows
from skyseam.services.places import draw_compass, read_skyline, rotation_between

_COLUMNS = ("file", "rotation_deg", "confidence", "trusted", "heading_deg")
_LEFT_EDGE = "Headings are of each view's left edge. 'skyseam horizon' asks for a sphere's middle, so add 180 there."


@command(
    "skyseam places compass north.jpg today.jpg --picture compass.png\n"
    "skyseam places compass horizon.csv panoramas/ --heading-deg 0 --out headings.csv"
)
@click.argument("reference", type=EXISTING_FILE)
@click.argument("views", type=EXISTING, nargs=-1, required=True)
@click.option("--heading-deg", type=click.FloatRange(-360, 360), help="The true azimuth of REFERENCE's left edge.")
@click.option("--out", type=NEW_FILE, help="Write the table as CSV, in place of printing it.")
@click.option("--picture", type=NEW_FILE, help="Draw the first view's skyline, turned to lie on the reference's.")
@worker_options
def compass(
    reference: Path,
    views: tuple[Path, ...],
    heading_deg: float | None,
    out: Path | None,
    picture: Path | None,
    workers: Workers,
) -> Summary:
    """Find by the skyline how far each of VIEWS is turned clockwise from REFERENCE.

    Each is an equirectangular panorama, or a CSV of azimuth_deg,elevation_deg.
    """
    known, paths = read_skyline(reference), Images(views).paths
    rows: list[Summary] = []
    failed = []
    for outcome in progress(run_batch(read_skyline, paths, workers), "views", len(paths)):
        if outcome.result is None:
            failed.append(outcome.error)
            continue
        turn = rotation_between(known, outcome.result)
        if picture and not rows:
            draw_compass(picture, known, outcome.result, turn)
        cells = (outcome.item.name, turn.angle_deg, turn.confidence, turn.trusted, turn.heading_from(heading_deg))
        rows.append(dict(zip(_COLUMNS, cells, strict=True)))
    said = {"notes": [] if heading_deg is None else [_LEFT_EDGE], "failed": failed}
    if out is None:
        return {"views": rows, **said}
    write_rows(out, _COLUMNS, rows)
    return {"compared": len(rows), "trusted": sum(row["trusted"] for row in rows), **said}
