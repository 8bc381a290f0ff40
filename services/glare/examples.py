"""Rows to learn from: features, labels and the flight or day of each."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from skyseam.base.arrays import Array, wrap_deg
from skyseam.base.errors import InputError
from skyseam.base.units import SOLAR_S_PER_DEG
from skyseam.services.files import Table, TimeHints, read_table
from skyseam.services.glare.features import IMAGE_FEATURES, view_features
from skyseam.services.glare.model import CLASS_LEVELS
from skyseam.services.glare.views_table import ALIASES, PLACE, POINTING, measured_features, table_views

UNLABELLED = -1
FIX_COUNTS = ("outside_fixes", "inside_fixes")
CLASS_SETS = {
    2: ("none", "glare"),
    3: ("none", "intermediate", "severe"),
    4: ("none", "light", "moderate", "severe"),
}


@dataclass(frozen=True, eq=False)
class Examples:
    features: tuple[str, ...]
    rows: Array  # a column for each feature
    classes: tuple[str, ...]
    labels: Array  # indexes of classes, or UNLABELLED
    groups: Array  # text
    grouped_by: str
    fix_counts: dict[str, Array]
    unusable: int  # rows that were left out for want of a time, a place or a direction


def read_labels(table: Table) -> Array:
    """The `label` column in lower case, with empty text for an unlabelled row."""
    labels = np.array([cell.lower() for cell in table.text("label")], str)
    if (strange := ~np.isin(labels, ["", *CLASS_LEVELS])).any():
        raise table.error(int(strange.argmax()), "label", f"is not one of {', '.join(CLASS_LEVELS)}, or empty")
    return labels


def read_examples(paths: Sequence[Path], hints: TimeHints, class_count: int | None, group_by: str | None) -> Examples:
    """From views tables with a `label` column. Unless told, groups are flights if each row names one, else days."""
    parts = [_columns(read_table(path, [*PLACE, *POINTING, "label"], ALIASES), hints) for path in paths]
    names = dict.fromkeys(name for part in parts for name in part)
    columns = {
        name: np.concatenate([part.get(name, np.full(len(part["label"]), np.nan)) for part in parts]) for name in names
    }
    usable = np.isfinite(columns["log_level"])
    columns = {name: values[usable] for name, values in columns.items()}
    flights, solar_s, text = columns.pop("flight"), columns.pop("solar_s"), columns.pop("label")

    group_by = group_by or ("flight" if len(set(flights)) > 1 and (flights != "").all() else "day")
    if group_by == "flight" and (flights == "").any():
        raise InputError("some rows name no flight. Fill in the column 'flight', or use --group-by day")
    dates = solar_s.astype("datetime64[s]").astype("datetime64[M]" if group_by == "month" else "datetime64[D]")
    groups = flights if group_by == "flight" else dates.astype(str)

    classes, labels = _as_classes(text, class_count)
    fix_counts = {name: columns.pop(name) for name in FIX_COUNTS}
    features = tuple(name for name, values in columns.items() if len(np.unique(values[np.isfinite(values)])) > 1)
    if not features:
        raise InputError("every row has the same features, so there is nothing to learn from")
    rows = np.column_stack([columns[name] for name in features])
    return Examples(features, rows, classes, labels, groups, group_by, fix_counts, int((~usable).sum()))


def task_features(examples: Examples, task: str) -> list[str]:
    """Prediction sees no image, classification sees everything, and `images` sees the image alone."""
    of_images = [name for name in examples.features if name in IMAGE_FEATURES]
    if task == "prediction":
        return [name for name in examples.features if name not in of_images]
    if not of_images:
        raise InputError(f"--task {task} needs image features. Make the table with 'skyseam glare dataset'")
    return of_images if task == "images" else list(examples.features)


def _columns(table: Table, hints: TimeHints) -> dict[str, Array]:
    which, views = table_views(table, hints)
    return {
        "label": read_labels(table),
        "flight": np.array(table.text("flight") if "flight" in table else [""] * len(table), str),
        # By the sun, so that midnight in Greenwich does not split a day's flying in the Pacific.
        "solar_s": which["time"] + wrap_deg(which["lon"]) * SOLAR_S_PER_DEG,
        **{name: table.numbers(name) for name in FIX_COUNTS},
        **view_features(views),
        **measured_features(table),
    }


def _as_classes(text: Array, class_count: int | None) -> tuple[tuple[str, ...], Array]:
    """Three classes unless told otherwise, or two if a label says only "glare"."""
    count = class_count or (2 if "glare" in text else 3)
    classes = CLASS_SETS[count]
    merged = {2: dict.fromkeys(list(CLASS_LEVELS)[1:], "glare"), 3: dict.fromkeys(CLASS_SETS[4][1:3], "intermediate")}
    labels = np.full(len(text), UNLABELLED)
    for label in sorted(set(text) - {""}):
        if (name := merged.get(count, {}).get(label, label)) not in classes:
            raise InputError(f"the label '{label}' is too coarse for {count} classes ({', '.join(classes)})")
        labels[text == label] = classes.index(name)
    if 0 not in labels or labels.max() < 1:
        raise InputError("training needs rows labelled 'none' and rows labelled with glare")
    return classes, labels
