"""`skyseam skyline`: find the sky in any images."""

import functools
import math
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import click

from skyseam.base.errors import InputError
from skyseam.device.commands.common import EXISTING, EXISTING_FILE, NEW_FOLDER, Summary, command, progress
from skyseam.device.commands.encoder import encoder_option as encoder_option
from skyseam.device.commands.lens import lens_options
from skyseam.device.commands.options import worker_options
from skyseam.services.batch import Row, Workers, run_resumable
from skyseam.services.files import list_images, refuse_same_stems, refuse_to_overwrite, write_rows
from skyseam.services.optics import Calibration, Circle, Lens
from skyseam.services.skyline import (
    ENCODINGS,
    PROJECTIONS,
    Method,
    Projection,
    SkylineJob,
    make_method,
    photo_method,
)

EXAMPLE = """\
skyseam skyline photos/ --out masks/ --overlay --jobs 4
skyseam skyline roof.hdr --projection panorama --out masks/ --profile
skyseam skyline ring.tif --projection mirror --method segmented --segments 13 --out masks/"""
MOST_LISTED = 50  # summary.csv names them all


def method_options(function: Callable[..., Summary]) -> Callable[..., Summary]:
    """Passes `method`."""

    @click.option("--method", default="default", help="default, learnt, segmented (the paper's) or a separator file.")
    @click.option("--segments", type=int, help="Of the segmented method.  [default: 13]")
    @click.option("--lambda", "lambda_", type=float, help="Its deviations below the sky's mean.  [default: 3]")
    @encoder_option
    @functools.wraps(function)
    def gather(
        method: str, segments: int | None, lambda_: float | None, encoder: Path | None, **arguments: Any
    ) -> Summary:
        try:
            chosen = make_method(method, segments, lambda_, encoder)
        except InputError as error:
            raise click.UsageError(str(error)) from error
        return function(method=chosen, **arguments)

    return gather


@command(EXAMPLE)
@click.argument("images", nargs=-1, required=True, type=EXISTING)
@click.option("--out", required=True, type=NEW_FOLDER, help="The folder for STEM.mask.png and summary.csv.")
@click.option("--projection", "kind", type=click.Choice(PROJECTIONS), default="flat", help="A fisheye looks upward.")
@method_options
@click.option("--overlay", is_flag=True, help="Also write STEM.overlay.jpg, to check the mask by.")
@click.option("--profile", is_flag=True, help="Also write the skyline as STEM.profile.csv.")
@click.option("--struts", type=EXISTING_FILE, help="An image that is white where struts or mounts block the view.")
@click.option("--encoding", type=click.Choice(ENCODINGS), default="auto", help="How pixel values stand for light.")
@click.option("--elevations", type=(float, float), metavar="BOTTOM TOP", help="Of a panorama's edges, in degrees.")
@click.option("--circle", type=(float, float, float), metavar="X Y RADIUS", help="A fisheye's rim, in pixels.")
@lens_options
@click.option("--calibration", type=EXISTING_FILE, help="A mirror's, from `skyseam calibrate`.")
@worker_options
def skyline(
    images: tuple[Path, ...],
    out: Path,
    kind: str,
    method: Method,
    elevations: tuple[float, float] | None,
    circle: Circle | None,
    lens: Lens | None,
    calibration: Path | None,
    struts: Path | None,
    workers: Workers,
    **options: Any,
) -> Summary:
    """Find the sky in images or folders of them. In a colour image, blue stands in for UV.

    A doubtful image (night, fog) is flagged and still gets its mask. Run it again to carry on where it stopped.
    """
    projection = _projection(kind, elevations, circle, lens, calibration)
    paths = list_images(path.absolute() for path in images)
    refuse_same_stems(paths)
    method, notes = photo_method(method, click.get_current_context().params["encoder"])
    if kind == "fisheye" and options["profile"] and not lens:
        notes.append("Elevations are for an equidistant lens of 180 degrees. For another, give --lens and --fov-deg.")
    # A cluster's workers have working folders of their own, so every path is absolute.
    job = SkylineJob(out.absolute(), method, projection, struts=struts and struts.absolute(), **options)
    outputs = (output for path in paths for output in job.outputs(path).values())
    refuse_to_overwrite(outputs, filter(None, [*paths, job.struts]))
    counts, flags, flagged, failed = Counter(images=0, resumed=0), Counter[str](), list[Row](), list[str]()

    def rows() -> Iterator[Row]:
        outcomes = run_resumable(job, paths, workers, out / ".skyline.sqlite", job.settings(), job.done_marker)
        for outcome in progress(outcomes, "images", len(paths)):
            if (row := outcome.result) is None:
                failed.append(str(outcome.error))
                yield {"file": outcome.item.name, "error": outcome.error}
                continue
            counts.update(images=1, resumed=outcome.resumed)
            flags.update(row["flags"].split())
            if row["flags"] not in ("", "unchecked") and len(flagged) < MOST_LISTED:
                flagged.append({"file": row["file"], "flags": row["flags"]})
            yield row

    write_rows(out / "summary.csv", ["file", "sky_share", "confident_share", "flags", "error"], rows())
    return {
        **counts,
        "method": method.label,
        "flags": dict(flags),
        "flagged": flagged,
        "notes": notes,
        "failed": failed,
    }


def _projection(
    kind: str,
    elevations: tuple[float, float] | None,
    circle: Circle | None,
    lens: Lens | None,
    calibration: Path | None,
) -> Projection:
    given = {"elevations": elevations, "circle": circle, "lens or --fov-deg": lens, "calibration": calibration}
    for owner, (name, value) in zip(("panorama", "fisheye", "fisheye", "mirror"), given.items(), strict=True):
        if value and kind != owner:
            raise click.UsageError(f"--{name} goes with --projection {owner}")
    if elevations and not -90 <= elevations[0] < elevations[1] <= 90:
        raise click.UsageError("--elevations takes the bottom and then the top, within -90 to 90")
    if circle and not (math.isfinite(sum(circle)) and circle[2] >= 1):
        raise click.UsageError("--circle takes a centre, and a radius of at least a pixel")
    return Projection(
        kind, elevations, circle, Calibration.load(calibration) if calibration else None, lens=lens or Lens()
    )
