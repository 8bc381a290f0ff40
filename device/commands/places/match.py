"""`skyseam places match`, `loops` and `map`."""

from dataclasses import replace
from pathlib import Path

import click

from skyseam.device.commands.common import EXISTING, EXISTING_FILE, NEW_FILE, Summary, command
from skyseam.device.commands.places import options
from skyseam.services.files import write_table
from skyseam.services.places import (
    ACCEPTED_SCORE,
    MAP_SUFFIX,
    RECENT_VIEWS,
    Matches,
    Reader,
    Settings,
    Traversal,
    Truth,
    close_loops,
    draw_matches,
    match_traversal,
    measure,
    read_weights,
)

_out_option = click.option("--out", type=NEW_FILE, required=True, help="A CSV of query,reference,score,accepted.")
_picture_option = click.option("--picture", type=NEW_FILE, help="Draw the similarity matrix and some matched pairs.")
_weights_option = click.option("--weights", type=EXISTING_FILE, help="A table of feature,weight, in place of learning.")
_threshold_option = click.option(
    "--threshold", type=click.FloatRange(0, 1), default=ACCEPTED_SCORE, help="The least score that is accepted."
)


@command(
    "skyseam places match day/ night/ --out matches.csv --picture matches.png\n"
    "skyseam places match route.npz drive/ --sequence --out matches.csv"
)
@_out_option
@_picture_option
@_threshold_option
@_weights_option
@options.two_traversals
def match(
    known: Traversal,
    asked: Traversal,
    truth: Truth | None,
    settings: Settings,
    out: Path,
    picture: Path | None,
    threshold: float,
    weights: Path | None,
) -> Summary:
    """Find the place of each of QUERIES among REFERENCES. Each is a folder, an image or a saved map."""
    matches = match_traversal(known.places, asked.places, _adjusted(settings, threshold, weights, known))
    return _report(known, asked, matches, truth, out, picture)


@command("skyseam places loops drive/ --out loops.csv --picture loops.png")
@click.argument("frames", type=EXISTING, nargs=-1, required=True)
@_out_option
@_picture_option
@click.option("--recent", type=click.IntRange(1), default=RECENT_VIEWS, help="Views back that close no loop.")
@click.option("--single", is_flag=True, help="Judge each frame alone. Finds brief crossings, and more false loops.")
@options.settings_options
@_threshold_option
@_weights_option
@options.truth_option
@options.extra_option
@options.reader_options
def loops(
    frames: tuple[Path, ...],
    out: Path,
    picture: Path | None,
    recent: int,
    single: bool,
    settings: Settings,
    threshold: float,
    weights: Path | None,
    truth: Path | None,
    extras: tuple[Path, ...],
    reader: Reader,
) -> Summary:
    """Find where one traversal, FRAMES in travel order, comes back to a place. A stop counts as one view."""
    route = reader.read(frames, extras)
    right = options.read_truth(truth, route, route, settings.tolerance) if truth else None
    settings = _adjusted(replace(settings, in_order=not single), threshold, weights, route)
    matches = close_loops(route.places, settings, recent)
    return _report(route, route, matches, right, out, picture) | {"failed": route.failed}


@command("skyseam places map monday/ --out route.npz\nskyseam places map route.npz tuesday/ --out longer.npz", "map")
@click.argument("sources", type=EXISTING, nargs=-1, required=True)
@click.option("--out", type=NEW_FILE.of(MAP_SUFFIX), required=True, help=f"The map, a {MAP_SUFFIX} file.")
@options.extra_option
@options.reader_options
def make_map(sources: tuple[Path, ...], out: Path, extras: tuple[Path, ...], reader: Reader) -> Summary:
    """Save SOURCES as one map: images, folders, and saved maps to grow."""
    route = reader.read(sources, extras)
    route.places.save(out)
    added = sum(path is not None for path in route.paths)
    return {"places": len(route.places), "added": added, "failed": route.failed}


def _adjusted(settings: Settings, threshold: float, weights: Path | None, known: Traversal) -> Settings:
    given = read_weights(weights, known.places.kind) if weights else None
    return replace(settings, threshold=threshold, weights=given)


def _report(
    known: Traversal, asked: Traversal, matches: Matches, truth: Truth | None, out: Path, picture: Path | None
) -> Summary:
    if picture:
        draw_matches(picture, known, asked, matches, truth)
    write_table(out, matches.table(known.places, asked.places))
    summary = {
        "references": len(known.places),
        "queries": len(asked.places),
        "accepted": matches.accepted.sum(),
        "weights_learnt": matches.learnt,
        "weights": {
            each.name: round(weight, 3)
            for each, weight in zip(known.places.kind.features, matches.weights, strict=True)
        },
    }
    if len(matches.queries) and not matches.accepted.any():
        summary["notes"] = ["Nothing was accepted. If the frames are only centimetres apart, raise --tolerance."]
    return summary | (measure(matches, truth) if truth else {})
