"""`skyseam places features`."""

from dataclasses import replace
from pathlib import Path

import click

from skyseam.device.commands.common import EXISTING, NEW_FILE, Summary, command
from skyseam.device.commands.places import options
from skyseam.services.files.csv_out import write_rows
from skyseam.services.places.matching import Settings
from skyseam.services.places.rating import rate_features
from skyseam.services.places.reading import Reader


@command(
    "skyseam places features day/ night/ --out weights.csv\n"
    "skyseam places features day/ night/ --aligned --index fisher --extra day.npy --query-extra night.npy"
)
@click.argument("references", type=EXISTING)
@click.argument("queries", type=EXISTING)
@click.option("--out", type=NEW_FILE, help="The same table as CSV, which `match --weights` reads.")
@options.sequence_option
@options.settings_options
@options.truth_option
@options.aligned_option
@click.option("--unlabelled", is_flag=True, help="Use the truth to rate the weights, but not to learn them.")
@options.extra_option
@options.query_extra_option
@options.reader_options
def features(
    references: Path,
    queries: Path,
    out: Path | None,
    sequence: bool,
    settings: Settings,
    truth: Path | None,
    aligned: bool,
    unlabelled: bool,
    extras: tuple[Path, ...],
    query_extras: tuple[Path, ...],
    reader: Reader,
) -> Summary:
    """Rate each feature and their best sum on two traversals, and learn the weights with or without labels."""
    known, asked = reader.read([references], extras), reader.read([queries], query_extras)
    right = options.read_truth(truth, aligned, known, asked, settings.tolerance)
    rows = rate_features(
        known.places, asked.places, replace(settings, in_order=sequence), right, use_labels=not unlabelled
    )
    if out:
        write_rows(out, list(rows[0]), rows)
    return {
        "learnt_from_labels": bool(right) and not unlabelled,
        "features": rows,
        "failed": known.failed + asked.failed,
    }
