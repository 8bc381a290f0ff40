"""`skyseam study`: which separator of sky from ground does best."""

from collections.abc import Iterator
from datetime import tzinfo
from pathlib import Path

import click

from skyseam.base.errors import InputError
from skyseam.device.commands.common import (
    EXISTING,
    EXISTING_FILE,
    EXISTING_FOLDER,
    NEW_FOLDER,
    Summary,
    command,
    group,
    progress,
    summary_lines,
)
from skyseam.device.commands.options import date_order_option, seed_option, time_zone, worker_options
from skyseam.services.batch import Workers
from skyseam.services.files import write_rows
from skyseam.services.skyline import MAX_SEGMENTS
from skyseam.services.study import (
    SHOWN,
    Finder,
    Settings,
    Window,
    folders_of,
    in_windows,
    labelled_items,
    labels,
    parse_window,
    run_study,
    write_draft,
    write_results,
)

TITLES = {
    "pooled": "Global separators on the pooled test sample, % right",
    "per_image": "Every method, mean % right on an image",
    "sun": "The same, with the sun covered or direct",
    "ground_alone": "Groups without sky, % called ground by the separators of all skylines",
}


def _lines(summary: Summary) -> Iterator[str]:
    for name in SHOWN:
        rows = [row for row in summary[name] if name != "sun" or row["group"] == "all"]
        if rounded := [{k: f"{v:.1f}" if isinstance(v, float) else v for k, v in row.items()} for row in rows]:
            yield from (*summary_lines({TITLES[name]: rounded}), "")
    yield from summary_lines({key: value for key, value in summary.items() if key not in SHOWN})


@command(
    "skyseam study roof-data --masks mask.png --timezone Europe/Berlin --out results\n"
    "skyseam study stones sand earth --ground objects --window 8-19 --out results",
    lines=_lines,
)
@click.argument("sources", nargs=-1, required=True, type=EXISTING_FOLDER)
@click.option("--out", type=NEW_FOLDER, required=True, help="Gets the tables, the plots and the separators.")
@click.option("--masks", type=EXISTING, help="One mask for a fixed view, or a folder with one for each image.")
@click.option("--ground", "grounds", type=EXISTING_FOLDER, multiple=True, help="Images of ground alone; a group.")
@click.option("--labels", "labels_file", type=EXISTING_FILE, help="CSV: file, and any of group, time, mask and more.")
@click.option("--window", "asked", type=parse_window, metavar="FROM-TO", multiple=True, help="Local hours; 8-19, 7-20.")
@click.option("--timezone", type=time_zone, metavar="ZONE", help="Local time; else as written, or by the longitude.")
@date_order_option
@click.option("--projection", type=click.Choice(labels.PROJECTIONS), default="flat", help="Of image files.")
@click.option("--segments", type=click.IntRange(1, MAX_SEGMENTS), default=Settings.segments, help="Of an image.")
@click.option("--samples", type=click.IntRange(10, 10**6), default=Settings.samples, help="Pixels of each class.")
@click.option("--resamples", type=click.IntRange(2000, 10**6), default=Settings.resamples, help="Of the bootstrap.")
@click.option("--search-images", type=click.IntRange(1), default=Settings.search_images, help="A group, for the grid.")
@click.option("--plots/--no-plots", default=True, help="Draw the figures.")
@seed_option
@worker_options
def run(
    sources: tuple[Path, ...],
    out: Path,
    masks: Path | None,
    grounds: tuple[Path, ...],
    labels_file: Path | None,
    asked: tuple[Window, ...],
    timezone: tzinfo | None,
    day_first: bool | None,
    projection: str,
    plots: bool,
    workers: Workers,
    **settings: int,
) -> Summary:
    """Train and compare the separators. The word `run` may be left out.

    Each of SOURCES is a data folder, a folder of images, or a folder of such folders. A folder's name is its group.
    Masks are 255 for sky, 0 for ground and 128 to ignore; without --masks they are looked for in SOURCE/masks/ and
    SOURCE/mask.png.
    """
    finder = Finder(masks, timezone, projection)
    items = labelled_items(finder, sources, grounds, labels_file, day_first)
    if out.resolve() in folders_of(items):
        raise click.UsageError(f"{out} holds images or masks of the study. Write the result somewhere else")
    items, windows = in_windows(items, asked, finder)
    study = run_study(items, windows, Settings(**settings), workers, progress)
    return {
        **write_results(study, out, plots),
        "images": len({image for trial in study.trials.values() for image in trial.images}),
        "left_out": +finder.left_out,
        "local_time": sorted(finder.zones_used),
        **({"simulated": True} if any(item.capture and item.capture.simulated for item in items) else {}),
        "failed": study.failed,
    }


@command("skyseam study simulate --out sim\nskyseam study sim --out results")
@click.option("--out", type=NEW_FOLDER, required=True, help="A new or empty folder.")
@click.option("--view", type=click.Choice(["panorama", "north"]), default="panorama", help="North is the paper's.")
@click.option("--interval-min", type=click.IntRange(5, 780), default=30, help="Minutes between captures.")
@seed_option
def simulate(out: Path, view: str, interval_min: int, seed: int) -> Summary:
    """Write ten simulated days of trees, houses, stones, sand and earth, with true masks."""
    from skyseam.services.study import DAYS, LABEL_COLUMNS, times_of, write_days

    if out.exists() and any(out.iterdir()):
        raise InputError(f"{out} is not empty. Name a new folder")
    total = sum(len(times_of(day, interval_min)) for day in DAYS)
    rows = progress(write_days(out, interval_min, view == "north", seed), "captures", total)
    return {"images": write_rows(out / labels.FILE_NAME, LABEL_COLUMNS, rows), "simulated": True}


@command("skyseam study draft roof-data --out draft\nskyseam study roof-data --masks draft/mask.png --out results")
@click.argument("data", type=EXISTING_FOLDER)
@click.option("--out", type=NEW_FOLDER, required=True, help="Gets view.png and mask.png.")
def draft(data: Path, out: Path) -> Summary:
    """Draw a station's view, and a first mask to correct in an image editor.

    The mask is the default method's vote over many captures, so until it is corrected it favours that method.
    """
    return {"captures": write_draft(data, out), "wrote": [out / "view.png", out / "mask.png"]}


study = group(
    "study",
    "Compare sky and ground separators on labelled images. `skyseam study run --help` lists the options.",
    "skyseam study simulate --out sim\nskyseam study sim --out results",
    [run, simulate, draft],
    default="run",
)
