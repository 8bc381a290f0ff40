"""`skyseam glare classify`."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import click
import numpy as np

from skyseam.base.errors import InputError
from skyseam.device.commands.common import EXISTING, NEW_FILE, NEW_FOLDER, Summary, command, progress
from skyseam.device.commands.encoder import encoder_option
from skyseam.device.commands.glare.options import model_option
from skyseam.device.commands.options import time_options, worker_options
from skyseam.services.batch import Outcome, Row, Workers, run_resumable
from skyseam.services.files import TimeHints, list_images, refuse_same_stems, unread_subfolders, write_rows
from skyseam.services.glare import GRADES

TAKEN = ("time", "lat", "lon")


@command("skyseam glare classify photos --out seen.csv --overlays looks --jobs 4")
@click.argument("images", type=EXISTING, nargs=-1, required=True)
@click.option("--out", type=NEW_FILE, required=True, help="A CSV with the glare and the features of each image.")
@click.option("--overlays", type=NEW_FOLDER, help="A folder for STEM.glare.png, with the glare tinted.")
@model_option
@encoder_option
@time_options
@worker_options
def classify(
    images: tuple[Path, ...],
    out: Path,
    overlays: Path | None,
    model: Path | None,
    encoder: Path | None,
    hints: TimeHints,
    workers: Workers,
) -> Summary:
    """Recognise glare in pictures of the sea.

    IMAGES are files or folders. One with no water gets no grade. A second run with the same --out skips the images
    that are done.
    """
    from skyseam.services.glare import COLUMNS, IMAGE_FEATURES, load_model

    paths = list_images(images)
    if overlays:
        refuse_same_stems(paths)
    trained = load_model(model) if model else None
    if trained and not set(trained.features) <= set(IMAGE_FEATURES):
        raise click.UsageError(
            f"{model} needs more than an image. Use it with 'glare predict', or train with --task images"
        )
    names_differ = len({path.name for path in paths}) == len(paths)
    counts: Counter[str] = Counter(dict.fromkeys((*GRADES, "no_water", "resumed"), 0))
    failed, notes = [], unread_subfolders(images)

    def rows() -> Iterator[Row]:
        outcomes = describe_frames(paths, workers, out, overlays, encoder, notes)
        for outcome, taken in zip(outcomes, _times_and_places(paths, hints, notes), strict=True):
            row = dict(outcome.result or {})
            if row.get("glare") and trained:
                judged = trained.judge(
                    {name: np.array([row[name]]) for name in IMAGE_FEATURES}, np.array([row["glare"]])
                )
                row |= {name: values[0] for name, values in judged.items()}
            if row:
                counts.update({row["glare"] or "no_water": 1, "resumed": outcome.resumed})
            else:
                failed.append(outcome.error)
            yield {"file": outcome.item.name if names_differ else str(outcome.item), **row, **taken}

    write_rows(out, ("file", *COLUMNS, *(("class", "confidence") if trained else ()), *TAKEN), rows())
    return {"images": len(paths), **counts, "notes": notes, "failed": failed}


def _times_and_places(paths: Sequence[Path], hints: TimeHints, notes: list[str]) -> list[Row]:
    """From the photos' tags. Bad ones cost no grade."""
    from skyseam.services.tracks import Photos

    try:
        photos = Photos.read(paths, hints)
    except InputError as error:
        notes.append(f"Times and places are left empty: {error}")
        return [{} for _ in paths]
    if photos.needs_zone:
        notes.append("Times are left empty, as the photos name no zone. Give --timezone.")
    times_s = np.full(len(paths), np.nan) if photos.needs_zone else photos.taken_s()
    return [
        dict(zip(TAKEN, row, strict=True))
        for row in zip(times_s, photos.fixes["lat"], photos.fixes["lon"], strict=True)
    ]


def describe_frames(
    paths: Sequence[Path],
    workers: Workers,
    out: Path,
    overlays: Path | None = None,
    encoder: Path | None = None,
    notes: list[str] | None = None,
) -> Iterator[Outcome[Path, Row]]:
    """With a progress bar, and a journal beside `out` to resume from. `notes` is added to if there is no encoder."""
    from skyseam.services.glare import describe_frame, overlay_path
    from skyseam.services.scene import encoder_if_any

    weights, absence = encoder_if_any(encoder)
    if notes is not None:
        notes += absence
    outcomes = run_resumable(
        partial(describe_frame, overlays=overlays, encoder=weights),
        paths,
        workers,
        out.with_name(f".{out.name}.journal"),
        f"glare frames, checked {weights is not None}",
        partial(overlay_path, overlays) if overlays else None,
    )
    yield from progress(outcomes, "images", len(paths))
