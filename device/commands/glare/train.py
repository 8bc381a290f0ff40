"""`skyseam glare train`."""

from pathlib import Path

import click
import numpy as np

from skyseam.device.commands.common import EXISTING_FILE, NEW_FILE, Summary, command, progress
from skyseam.device.commands.options import seed_option, time_options
from skyseam.services.files import TimeHints

EXAMPLE = """skyseam glare train flight*.csv --out glare.npz --picture shap.png
skyseam glare train flight*.csv --method mlp --task classification --out paper.npz"""


@command(EXAMPLE)
@click.argument("tables", type=EXISTING_FILE, nargs=-1, required=True)
@click.option("--out", type=NEW_FILE.of(".npz"), required=True, help="The model, a .npz file.")
@click.option(
    "--method",
    type=click.Choice(["svm", "forest", "mlp"]),
    default="svm",
    help="A support vector machine, the paper's cascaded random forest, or its network.",
)
@click.option(
    "--task",
    type=click.Choice(["prediction", "classification", "images"]),
    default="prediction",
    help="Learn without the image features, with them, or from them alone.",
)
@click.option("--classes", type=click.IntRange(2, 4), help="3 if left out, or 2 if a label is just 'glare'.")
@click.option("--confidence", type=click.FloatRange(0, 1), default=0.8, help="That a pseudo-label needs.")
@click.option("--group-by", type=click.Choice(["flight", "day", "month"]), help="Held out whole; else flight or day.")
@click.option("--folds", type=click.IntRange(2, 100), default=5, help="Of the cross-validation.")
@click.option("--picture", type=NEW_FILE, help="A chart of SHAP feature importance.")
@click.option("--rejection-picture", type=NEW_FILE, help="A box plot of the fixes near pseudo-labelled images.")
@seed_option
@time_options
def train(
    tables: tuple[Path, ...],
    out: Path,
    method: str,
    task: str,
    classes: int | None,
    confidence: float,
    group_by: str | None,
    folds: int,
    picture: Path | None,
    rejection_picture: Path | None,
    seed: int,
    hints: TimeHints,
) -> Summary:
    """Train a glare model, and test it on flights or days that it has not seen.

    TABLES come from 'skyseam glare dataset', or are any views with a label column: none, intermediate and severe; or
    none, light, moderate and severe; or none and glare. Rows with no label are given pseudo-labels.
    """
    from skyseam.services.files import encode_figure, write_bytes
    from skyseam.services.glare import UNLABELLED, explain, read_examples, save_model, training

    examples = read_examples(tables, hints, classes, group_by)
    recipe = training.Recipe(method, task, confidence, folds, seed)
    trained = training.train(examples, recipe)
    fixes = training.fixes_by_verdict(examples, trained.accepted)
    if rejection_picture and not fixes:
        raise click.UsageError("--rejection-picture needs unlabelled rows from 'skyseam glare dataset'")
    unlabelled = np.count_nonzero(examples.labels == UNLABELLED)
    summary = {
        "method": method,
        "features": trained.model.features,
        "labelled": len(examples.labels) - unlabelled,
        "pseudo_labels_accepted": trained.accepted.sum(),
        "pseudo_labels_rejected": unlabelled - trained.accepted.sum(),
        "without_a_view": examples.unusable,
        **training.cross_validate(examples, recipe, lambda folds: progress(folds, "folds")),
        "rejection_analysis": training.rejection_analysis(fixes),
    }
    pictures = {}
    if picture:
        pictures[picture] = encode_figure(explain.importance_figure(explain.importances(trained, seed)), picture.suffix)
    if rejection_picture:
        pictures[rejection_picture] = encode_figure(explain.rejection_figure(fixes), rejection_picture.suffix)
    save_model(trained.model, out)
    for path, data in pictures.items():
        write_bytes(path, data)
    return summary
