"""The paper's pipeline: pseudo-labels from the cascade, a model trained on them, and an honest test of the whole."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from skyseam.base.arrays import Array
from skyseam.base.errors import InputError
from skyseam.services.extras import needs_extra
from skyseam.services.glare.examples import UNLABELLED, Examples, task_features
from skyseam.services.glare.learners import fit
from skyseam.services.glare.model import Model

with needs_extra("train"):
    from sklearn.metrics import confusion_matrix, precision_recall_fscore_support
    from sklearn.model_selection import GroupKFold


@dataclass(frozen=True)
class Recipe:
    method: str = "svm"
    task: str = "prediction"
    confidence: float = 0.8  # that a pseudo-label needs
    folds: int = 5
    seed: int = 0


@dataclass(frozen=True, eq=False)
class Trained:
    model: Model
    rows: Array  # that it learnt from, with a column for each of its features
    labels: Array
    accepted: Array  # of all the examples: unlabelled, and given a pseudo-label


def train(examples: Examples, recipe: Recipe, within: Array | None = None) -> Trained:
    """Learn from the rows `within`, or from all. The cascade sees every feature when it gives pseudo-labels."""
    within = np.ones(len(examples.labels), bool) if within is None else within
    labels = np.where(within, examples.labels, UNLABELLED)
    labelled, unlabelled = labels != UNLABELLED, within & (labels == UNLABELLED)
    if 0 not in labels or labels.max() < 1:
        raise InputError(
            f"holding out a {examples.grouped_by} leaves no 'none' or no glare to learn from. "
            f"Label both on more than one {examples.grouped_by}"
        )
    if unlabelled.any():
        args = examples.classes, examples.features, recipe.seed
        teacher = fit("forest", examples.rows[labelled], labels[labelled], *args)
        guesses, confidence = _likeliest(teacher, examples, unlabelled)
        labels[unlabelled] = np.where(confidence >= recipe.confidence, guesses, UNLABELLED)
    used, features = labels != UNLABELLED, task_features(examples, recipe.task)
    rows = _rows(examples, features, used)
    model = fit(recipe.method, rows, labels[used], examples.classes, features, recipe.seed)
    return Trained(model, rows, labels[used], used & unlabelled)


def cross_validate(
    examples: Examples, recipe: Recipe, watch: Callable[[list[Array]], Iterable[Array]] = iter
) -> dict[str, Any]:
    """Scores on true labels alone. A held-out group has no part in the scaling, the pseudo-labels or the model."""
    labelled = examples.labels != UNLABELLED
    groups = examples.groups[labelled]
    if (group_count := len(set(groups))) < 2:
        raise InputError(f"every label is from one {examples.grouped_by}. Testing needs labels from at least two")
    splits = GroupKFold(min(recipe.folds, group_count)).split(groups, groups=groups)
    folds = [np.isin(examples.groups, groups[rows]) for _, rows in splits]
    said = np.full(len(labelled), UNLABELLED)
    for held_out in watch(folds):
        model = train(examples, recipe, ~held_out).model
        said[held_out & labelled] = _likeliest(model, examples, held_out & labelled)[0]

    truth, said, every = examples.labels[labelled], said[labelled], range(len(examples.classes))
    scores = precision_recall_fscore_support(truth, said, labels=every, average=None, zero_division=np.nan)
    confusion = confusion_matrix(truth, said, labels=every)
    return {
        "held_out": f"{group_count} {examples.grouped_by}s in {len(folds)} folds",
        "accuracy_percent": 100 * np.mean(truth == said),
        "classes": [
            {"class": name, "rows": count, "precision": 100 * precision, "recall": 100 * recall, "f_score": 100 * f}
            | {f"as_{other}": times for other, times in zip(examples.classes, taken_for, strict=True)}
            for name, precision, recall, f, count, taken_for in zip(examples.classes, *scores, confusion, strict=True)
        ],
    }


def fixes_by_verdict(examples: Examples, accepted: Array) -> dict[tuple[str, str], Array]:
    """For each receiver: its counts of fixes near all, accepted and rejected pseudo-labels, where there are any."""
    unlabelled = examples.labels == UNLABELLED
    verdicts = {"all": unlabelled, "accepted": accepted, "rejected": unlabelled & ~accepted}
    found = {
        (name.removesuffix("_fixes"), verdict): counts[rows & np.isfinite(counts)]
        for name, counts in examples.fix_counts.items()
        for verdict, rows in verdicts.items()
    }
    return {key: counts for key, counts in found.items() if len(counts)}


def rejection_analysis(fixes: dict[tuple[str, str], Array]) -> list[dict[str, Any]]:
    return [
        {"receiver": receiver, "pseudo_labels": verdict, "rows": len(counts)}
        | dict(zip(("fixes_q1", "fixes_median", "fixes_q3"), np.percentile(counts, (25, 50, 75)), strict=True))
        for (receiver, verdict), counts in fixes.items()
    ]


def _rows(examples: Examples, features: Iterable[str], which: Array) -> Array:
    return np.asarray(examples.rows[which][:, [examples.features.index(name) for name in features]])


def _likeliest(model: Model, examples: Examples, which: Array) -> tuple[Array, Array]:
    """Labels, and their probabilities."""
    chances = model.probabilities(_rows(examples, model.features, which))
    return np.array([examples.classes.index(name) for name in model.classes])[chances.argmax(axis=1)], chances.max(1)
