"""`skyseam glare dataset` and `skyseam glare weather`."""

from collections import Counter
from pathlib import Path

import click
import numpy as np

from skyseam.device.commands.common import EXISTING, EXISTING_FILE, EXISTING_FOLDER, NEW_FILE, Summary, command
from skyseam.device.commands.encoder import encoder_option
from skyseam.device.commands.glare.classify import describe_frames
from skyseam.device.commands.glare.options import config_option, read_mounts
from skyseam.device.commands.options import time_options, worker_options
from skyseam.services.batch import Workers
from skyseam.services.files import TimeHints

EXAMPLE = """skyseam glare dataset photos --outside cockpit.gpx --camera left \\
  --era5 era5.nc --labels labels.csv --out flight7.csv"""


@command(EXAMPLE)
@click.argument("images", type=EXISTING_FOLDER)
@click.option("--outside", type=EXISTING, required=True, help="The better receiver's log, or a unit's data folder.")
@click.option("--inside", type=EXISTING, help="The other receiver's log; else the images' geotags, if any.")
@click.option("--camera", required=True, help="The name of the mount that took the images.")
@config_option
@click.option("--out", type=NEW_FILE, required=True, help="A CSV with a row for each image that is kept.")
@click.option("--era5", type=EXISTING_FILE, multiple=True, help="An ERA5 download. Repeat it for several.")
@click.option("--labels", type=EXISTING_FILE, help="A CSV of file and label, for any of the images.")
@click.option("--times", type=EXISTING_FILE, help="A CSV of file and time, in place of the images' EXIF.")
@click.option("--clock-offset-s", type=float, help="The camera's clock minus the outside's; else found from geotags.")
@click.option("--flight", help="The flight's name, for holding out whole flights; else the time it began.")
@click.option("--method", type=click.Choice(["smoother", "paper"]), default="smoother", help="Of alignment.")
@click.option("--keep-land", is_flag=True, help="Keep images over land, as which the mask counts lakes.")
@click.option("--left-out", type=NEW_FILE, help="A CSV of the images that are left out, and why.")
@encoder_option
@time_options
@worker_options
def dataset(
    images: Path,
    outside: Path,
    inside: Path | None,
    camera: str,
    config: Path | None,
    out: Path,
    era5: tuple[Path, ...],
    labels: Path | None,
    times: Path | None,
    clock_offset_s: float | None,
    flight: str | None,
    method: str,
    keep_land: bool,
    left_out: Path | None,
    encoder: Path | None,
    hints: TimeHints,
    workers: Workers,
) -> Summary:
    """Build a table to train on, from one camera's images of one flight.

    Each row has the camera's view, the sun, the weather and the image's own features. Images over land or in a GPS
    gap are left out.
    """
    from skyseam.base.text import iso_time
    from skyseam.services.bearing import Shots, Vehicle, read_tracks
    from skyseam.services.bearing.align import align
    from skyseam.services.files import list_images, write_table
    from skyseam.services.glare import IMAGE_FEATURES
    from skyseam.services.glare import dataset as builder
    from skyseam.services.tracks import Photos

    (mount,) = read_mounts(config, (camera,))
    paths = list_images([images])
    given_labels = builder.labels_by_file(labels, paths) if labels else np.full(len(paths), "")
    if times:
        shots = Shots(times, builder.times_by_file(times, paths, hints) - (clock_offset_s or 0))
    else:
        shots = Shots.read(images, hints, clock_offset_s)
    track, inside_track, notes = read_tracks(outside, inside, hints)
    geotags = (shots.photos or Photos.read([images], hints)).log().track
    alignment = align(track, inside_track or geotags or None, method, None, Vehicle(presumed="aircraft"))
    built = builder.build_dataset(shots.on_outside_clock(alignment, None, notes), alignment, mount, era5, keep_land)

    reasons, kept = built.left_out.copy(), np.flatnonzero(built.left_out == "")
    features, failed = np.full((len(kept), len(IMAGE_FEATURES)), np.nan), []
    for row, outcome in enumerate(
        describe_frames([paths[index] for index in kept], workers, out, None, encoder, notes)
    ):
        if outcome.result and not outcome.result["glare"]:
            reasons[kept[row]] = "no water"
        elif outcome.result:
            features[row] = [outcome.result[name] for name in IMAGE_FEATURES]
        else:
            reasons[kept[row]] = "unreadable"
            failed.append(outcome.error)

    names = np.array([path.name for path in paths], object)
    columns = {
        "file": names[kept],
        "flight": np.full(len(kept), flight or iso_time(track.utc_s[0], "minutes")),
        "camera": np.full(len(kept), camera),
        "label": given_labels[kept],
        **built.columns,
        **dict(zip(IMAGE_FEATURES, features.T, strict=True)),
    }
    rows = write_table(out, {name: values[reasons[kept] == ""] for name, values in columns.items()})
    if left_out:
        write_table(left_out, {"file": names[reasons != ""], "reason": reasons[reasons != ""]})
    return {
        "images": len(paths),
        "kept": rows,
        "labelled": np.count_nonzero(given_labels[reasons == ""] != ""),
        "left_out": Counter(reasons[reasons != ""]),
        **({"outside_the_weather": built.without_weather} if era5 else {}),
        "missing_weather": built.missing_weather,
        "notes": notes + built.notes,
        "failed": failed,
    }


@command("skyseam glare weather era5.nc waves.grib")
@click.argument("files", type=EXISTING_FILE, nargs=-1, required=True)
def weather(files: tuple[Path, ...]) -> Summary:
    """Say what ERA5 downloads cover, and what they lack.

    FILES are NetCDF, GRIB or ZIP, on single levels.
    """
    from skyseam.services.glare import describe_era5, missing_variables

    found = describe_era5(files)
    return {"found": found, "missing": missing_variables({name for row in found for name in row["variables"]})}
