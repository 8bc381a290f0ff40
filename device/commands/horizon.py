"""`skyseam horizon`."""

import functools
import threading
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from skyseam.base.errors import InputError
from skyseam.device.commands.common import EXISTING, NEW_FILE, NEW_FOLDER, Summary, command, progress
from skyseam.device.commands.encoder import encoder_option
from skyseam.device.commands.flags import given_flags
from skyseam.device.commands.lens import lens_options
from skyseam.device.commands.options import (
    edition_option,
    north_option,
    period_between,
    site_option,
    time_options,
    worker_options,
)
from skyseam.services import horizon as horizons
from skyseam.services.batch import Workers, run_batch
from skyseam.services.files import (
    TimeHints,
    is_data_folder,
    list_images,
    new_figure,
    refuse_same_stems,
    refuse_to_overwrite,
)
from skyseam.services.skyline import Default, photo_method

EXAMPLE = """\
skyseam horizon roof.jpg --out horizon/ --panel 30 180
skyseam horizon plots/ --lens equisolid --heading-deg 0 --out plots-horizon/
skyseam horizon demo/station --north-deg 0 --out horizon/"""
MOST_PHOTOS = 1000
SHOWN_COLUMNS = ("spot", "photos", "north", "sky_view_factor", "effective_lai", "sun_hours", "total_lost_share")
FOR_STATIONS = ("edition", "start", "end")
FOR_EITHER = ("sources", "out", "picture", "clamp", "panel", "north_deg", "site", "timezone", "day_first", "as_json")
FOR_ONE_PHOTO = ("marks", "sun_px", "time")
NORTH_FLAGS = ("north_deg", "heading_deg", "marks", "sun_px", "north_from")
ANGLE = click.FloatRange(-360, 360)
ELEVATION = click.FloatRange(-90, 90)
PIXEL = click.FloatRange(-1e6, 1e6)


@command(EXAMPLE)
@click.argument("sources", nargs=-1, required=True, type=EXISTING, metavar="PHOTOS|DATA_FOLDER")
@click.option("--out", type=NEW_FOLDER, help="A folder for the tables, the picture and the exports.")
@click.option("--picture", type=NEW_FILE, help="The sun-path picture; by default horizon.png in --out.")
@click.option("--clamp/--no-clamp", default=True, help="Export heights below 0 as 0.")
@click.option(
    "--panel",
    type=(click.FloatRange(0, 90), click.FloatRange(0, 360)),
    metavar="TILT AZIMUTH",
    help="Also give a solar panel's losses. 180 faces south.",
)
@site_option
@north_option
@click.option("--heading-deg", type=ANGLE, help="The true azimuth of a sphere's middle, or of a fisheye's top.")
@click.option(
    "--mark",
    "marks",
    type=(PIXEL, PIXEL, click.FloatRange(0, 360)),
    metavar="X Y AZIMUTH",
    multiple=True,
    help="A landmark's pixel in the photo, and its true azimuth.",
)
@click.option("--sun", "sun_px", type=(PIXEL, PIXEL), metavar="X Y", help="The sun's pixel in the photo.")
@click.option("--north-from", type=click.Choice(["sun", "tags"]), help="By default a clear sun, or else the tags.")
@click.option("--time", help="When the photo was taken, in place of its tags.")
@click.option("--pitch-roll", "pitch_roll_deg", type=(ELEVATION, ANGLE), metavar="PITCH ROLL", help="In place of tags.")
@click.option("--mask", type=EXISTING, help="Your own, white for sky; or a folder of STEM.mask.png.")
@click.option("--projection", type=click.Choice(["panorama", "fisheye"]), help="By default as tags and picture show.")
@click.option("--elevations", "elevations_deg", type=(ELEVATION, ELEVATION), metavar="BOTTOM TOP", help="Of a strip.")
@click.option("--circle", type=(PIXEL, PIXEL, click.FloatRange(1, 1e6)), metavar="X Y RADIUS", help="A fisheye's.")
@lens_options
@click.option("--mirrored", is_flag=True, help="The fisheye picture was flipped to read as a map.")
@click.option("--spots", type=click.Choice(["one", "each"]), help="By default, photos whose skies match are one spot.")
@encoder_option
@worker_options
@edition_option
@click.option("--start", metavar="TIME", help="Leave out a station's earlier skylines.")
@click.option("--end", metavar="TIME", help="Leave out its later ones.")
@time_options
def horizon(
    sources: tuple[Path, ...],
    out: Path | None,
    picture: Path | None,
    clamp: bool,
    panel: tuple[float, float] | None,
    north_deg: float | None,
    edition: str,
    start: str | None,
    end: str | None,
    **choices: Any,
) -> Summary:
    """The horizon of a 360 photo, a fisheye photo or a station's data folder.

    Gives the sky-view factor, canopy gaps and each month's hours of sun. With true north, --out also gets files for
    PVGIS, pvlib, PVsyst, Stellarium and N.I.N.A. Photos of several spots give a table and a GeoJSON.
    """
    delivery = horizons.Delivery(out, picture, clamp, panel)
    if len(sources) == 1 and (is_data_folder(sources[0]) or (sources[0] / "captures").is_dir()):
        _refuse(given_flags(but=(*FOR_STATIONS, *FOR_EITHER)), "is for photos, not a data folder")
        return _of_station(sources[0], edition, (start, end), north_deg, choices["site"], choices["hints"], delivery)
    _refuse(given_flags(FOR_STATIONS), "is for a data folder, not photos")
    _refuse(given_flags(NORTH_FLAGS)[1:], "is a second way to find north. Give one")
    lens_flags = given_flags(("circle", "name", "fov_deg", "mirrored"))
    if choices["projection"] == "panorama" or choices["elevations_deg"]:
        _refuse(lens_flags + ["--projection fisheye"] * (choices["projection"] == "fisheye"), "is not for a panorama")
    if (elevations_deg := choices["elevations_deg"]) and elevations_deg[0] >= elevations_deg[1]:
        raise click.UsageError("--elevations takes the bottom and then the top")
    if north_deg is not None:
        choices["heading_deg"] = -north_deg
    return _of_photos(list_images(sources), delivery, **choices)


def _of_station(
    folder: Path,
    edition: str,
    times: tuple[str | None, str | None],
    north_deg: float | None,
    site: tuple[float, float] | None,
    hints: TimeHints,
    delivery: "horizons.Delivery",
) -> Summary:
    from skyseam.services.recording import DataFolder

    with DataFolder(folder, edition) as data:
        return delivery(horizons.find_horizon(data, period_between(*times, hints), north_deg, site))


def _of_photos(
    paths: list[Path],
    delivery: "horizons.Delivery",
    spots: str | None,
    encoder: Path | None,
    workers: Workers,
    mask: Path | None,
    **choices: Any,
) -> Summary:
    out, is_one = delivery.out, len(paths) == 1
    if len(paths) > MOST_PHOTOS:
        raise InputError(f"{len(paths)} photos are over the limit of {MOST_PHOTOS}. Split the folder")
    if not is_one:
        _refuse(given_flags(FOR_ONE_PHOTO) + ["--mask FILE"] * bool(mask and mask.is_file()), "is for one photo")
    refuse_same_stems(paths)
    masks = out and (out if is_one else out / "masks")
    if out and masks:
        outputs = [out / "horizon.png", *(masks / f"{path.stem}.mask.png" for path in paths)]
        refuse_to_overwrite(outputs, paths)
    if is_one and (out or delivery.picture):
        threading.Thread(target=new_figure).start()  # matplotlib is imported while the photo is worked on
    job = horizons.PhotoJob(horizons.PhotoChoices(mask=mask, **choices), Default(), masks)
    found_anew = [path for path in paths if not job.corrected_mask(path)]
    if mask and len(found_anew) == len(paths):
        raise InputError(f"{mask}: no mask here is named after a photo, as {paths[0].stem}.mask.png")
    method, notes = photo_method(job.method, encoder) if found_anew else (job.method, [])
    outcomes = list(progress(run_batch(replace(job, method=method), paths, workers), "photos", len(paths)))
    photos = [outcome.result for outcome in outcomes if outcome.result]
    failed = [outcome.error for outcome in outcomes if outcome.error]
    if is_one and failed:
        raise InputError(failed[0])
    groups = {"one": [photos], "each": [[photo] for photo in photos]}.get(spots or "") or horizons.group_spots(photos)
    if not photos:
        summary: Summary = {"wrote": []}
    elif len(groups) == 1 and spots != "each":
        found = horizons.combine_photos(photos)
        summary = delivery(found, found.picture())
    else:
        summary = _of_spots([horizons.Spot(group) for group in groups], delivery, workers, failed)
    if masks and found_anew and photos:
        summary["wrote"].append(masks / f"{paths[0].stem}.mask.png" if is_one else masks)
    return summary | {"notes": [*notes, *summary.get("notes", ())], "failed": failed}


def _of_spots(
    spots: "list[horizons.Spot]", delivery: "horizons.Delivery", workers: Workers, failed: list[str]
) -> Summary:
    out, notes = (
        delivery.out,
        ["Each spot's notes are in spots.csv." if delivery.out else "Give --out for each spot's notes."],
    )
    notes += ["--picture was not written: each spot has its own in --out."] * bool(delivery.picture)
    job = functools.partial(horizons.deliver_spot, replace(delivery, picture=None))
    outcomes = list(progress(run_batch(job, spots, workers), "spots", len(spots)))
    rows = [outcome.result for outcome in outcomes if outcome.result]
    failed += [outcome.error for outcome in outcomes if outcome.error]
    shown = [{name: row[name] for name in SHOWN_COLUMNS if name in row} for row in rows]
    return {"spots": shown, "wrote": horizons.write_spots(rows, out) if out and rows else [], "notes": notes}


def _refuse(flags: Sequence[str], why: str) -> None:
    if flags:
        raise click.UsageError(f"{flags[0]} {why}")
