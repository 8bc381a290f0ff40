"""`skyseam places features`."""

from pathlib import Path

import click

from skyseam.device.commands.common import NEW_FILE, Summary, command
from skyseam.device.commands.places import options
from skyseam.services.files import write_rows
from skyseam.services.places import Settings, Traversal, Truth, rate_features


@command(
    "skyseam places features day/ night/ --out weights.csv\n"
    "skyseam places features day/ night/ --aligned --index fisher --extra day.npy --query-extra night.npy"
)
@click.option("--out", type=NEW_FILE, help="The same table as CSV, which `match --weights` reads.")
@click.option("--unlabelled", is_flag=True, help="Use the truth to rate the weights, but not to learn them.")
@options.two_traversals
def features(
    known: Traversal, asked: Traversal, truth: Truth | None, settings: Settings, out: Path | None, unlabelled: bool
) -> Summary:
    """Rate each feature and their best sum on two traversals, and learn the weights with or without labels."""
    rows = rate_features(known.places, asked.places, settings, truth, use_labels=not unlabelled)
    if out:
        write_rows(out, list(rows[0]), rows)
    return {"learnt_from_labels": bool(truth) and not unlabelled, "features": rows}
