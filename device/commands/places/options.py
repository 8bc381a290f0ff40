"""Options that the `places` commands share."""

import functools
import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from skyseam.base.errors import InputError
from skyseam.device.commands.common import EXISTING, EXISTING_FILE, Summary, progress
from skyseam.device.commands.options import worker_options
from skyseam.services.batch import Workers
from skyseam.services.places import (
    INDICES,
    SHORTLIST,
    SMALL_MAP,
    TOLERANCE,
    Index,
    Reader,
    Settings,
    Traversal,
    Truth,
    alpha_divergence,
)

_EXTRA_HELP = "A .npy array of descriptors computed elsewhere, one row an image, as one more feature. Repeatable."
_SHORTLIST_HELP = f"Candidates compared in full. By default {SHORTLIST}, and more for up to {SMALL_MAP} flat frames."
extra_option = click.option("--extra", "extras", type=EXISTING_FILE, multiple=True, help=_EXTRA_HELP)
truth_option = click.option("--truth", type=EXISTING_FILE, help="A table of query,reference to measure against.")


def reader_options(function: Callable[..., Summary]) -> Callable[..., Summary]:
    """Passes `reader`."""

    @click.option("--projection", type=click.Choice(["flat", "panorama"]), default="flat", help="Of the images.")
    @worker_options
    @functools.wraps(function)
    def gather(projection: str, workers: Workers, **arguments: Any) -> Summary:
        reader = Reader(projection, workers, lambda items, count: progress(items, "images", count))
        return function(reader=reader, **arguments)

    return gather


def settings_options(function: Callable[..., Summary]) -> Callable[..., Summary]:
    """Passes `settings`."""

    @click.option(
        "--tolerance", type=click.IntRange(0, 10_000), default=TOLERANCE, help="Frames either side that are one place."
    )
    @click.option("--index", type=_index, default="bhattacharyya", metavar="NAME", help=f"To maximise: {_INDEX_NAMES}.")
    @click.option("--shortlist", type=click.IntRange(8, 1000), help=_SHORTLIST_HELP)
    @functools.wraps(function)
    def gather(tolerance: int, index: Index, shortlist: int | None, **arguments: Any) -> Summary:
        bar = functools.partial(progress, unit="queries")
        settings = Settings(index=index, tolerance=tolerance, shortlist=shortlist, progress=bar)
        return function(settings=settings, **arguments)

    return gather


_INDEX_NAMES = f"{', '.join(INDICES)}, or alpha=A for A from 0 to 1"


def _index(name: str) -> Index:
    if alpha := re.fullmatch(r"alpha=(0?\.\d+|0|1(\.0*)?)", name):
        return functools.partial(alpha_divergence, alpha=float(alpha[1]))
    if name not in INDICES:
        raise ValueError(f"choose {_INDEX_NAMES}")
    return INDICES[name]


def two_traversals(function: Callable[..., Summary]) -> Callable[..., Summary]:
    """Reads REFERENCES and QUERIES, and passes `known`, `asked`, `truth` and `settings`."""

    @click.argument("references", type=EXISTING)
    @click.argument("queries", type=EXISTING)
    @click.option("--sequence", is_flag=True, help="The queries are in travel order, at any pace.")
    @truth_option
    @click.option("--aligned", is_flag=True, help="The truth is that query i shows the place of reference i.")
    @extra_option
    @click.option("--query-extra", "query_extras", type=EXISTING_FILE, multiple=True, help="The same for the queries.")
    @settings_options
    @reader_options
    @functools.wraps(function)
    def gather(
        references: Path,
        queries: Path,
        sequence: bool,
        truth: Path | None,
        aligned: bool,
        extras: tuple[Path, ...],
        query_extras: tuple[Path, ...],
        settings: Settings,
        reader: Reader,
        **arguments: Any,
    ) -> Summary:
        if truth and aligned:
            raise click.UsageError("give either --truth or --aligned")
        known, asked = reader.read([references], extras), reader.read([queries], query_extras)
        right = read_truth(truth, known, asked, settings.tolerance) if truth or aligned else None
        summary = function(
            known=known, asked=asked, truth=right, settings=replace(settings, in_order=sequence), **arguments
        )
        return summary | {"failed": known.failed + asked.failed}

    return gather


def read_truth(path: Path | None, known: Traversal, asked: Traversal, tolerance: int) -> Truth:
    """With no table, query i shows the place of reference i."""
    if failed := known.failed + asked.failed:
        raise InputError(f"{failed[0]}. The truth counts on every image")
    if path is None:
        return Truth.aligned(len(asked.places), len(known.places), tolerance)
    return Truth.read(path, asked.places.names, known.places.names, tolerance)
