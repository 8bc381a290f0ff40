"""Pictures of what a model learnt: SHAP importance, and the fixes near accepted and rejected pseudo-labels."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from skyseam.base.arrays import Array
from skyseam.services.extras import needs_extra
from skyseam.services.files import new_figure
from skyseam.services.glare.learners import cascade_stages
from skyseam.services.glare.training import Trained

if TYPE_CHECKING:
    from matplotlib.figure import Figure

ROWS_EXPLAINED = 100
BACKGROUND_ROWS = 12
FEATURES_SHOWN = 20


@dataclass(frozen=True, eq=False)
class Importance:
    title: str
    features: Sequence[str]
    classes: Sequence[str]
    mean_shap: Array  # mean absolute SHAP value: a row for each feature, a column for each class


def importances(trained: Trained, seed: int) -> list[Importance]:
    """One for each stage of the cascade, or one for any other model."""
    with needs_extra("train"):
        import shap

    model, rng = trained.model, np.random.default_rng(seed)
    explained = rng.permutation(len(trained.rows))[:ROWS_EXPLAINED]
    if model.method != "forest":
        rows = np.where(np.isfinite(trained.rows), trained.rows, model.scaling.median)
        explainer = shap.KernelExplainer(model.probabilities, rows[rng.permutation(len(rows))[:BACKGROUND_ROWS]])
        np.random.seed(seed)  # noqa: NPY002 - SHAP samples from numpy's global generator
        values = explainer.shap_values(rows[explained], nsamples=300, l1_reg=False, silent=True)
        return [Importance(model.method, model.features, model.classes, np.abs(values).mean(axis=0))]

    # A model keeps only arrays, so the same seed grows the same forests again for the exact tree explainer.
    stages = cascade_stages(model.scaling(trained.rows), np.unique(trained.labels, return_inverse=True)[1], seed)
    layouts = {
        "any": ("none against the rest", model.features, ("none", "glare")),
        "grade": ("the grade", (*model.features, "cascade_output"), model.classes),
    }
    return [
        Importance(*layouts[stage], np.abs(shap.TreeExplainer(forest).shap_values(inputs[explained])).mean(axis=0))
        for stage, (forest, inputs) in stages.items()
    ]


def importance_figure(stages: Sequence[Importance]) -> "Figure":
    figure = new_figure(7.0 * len(stages), 6.0)
    for axes, stage in zip(figure.subplots(1, len(stages), squeeze=False)[0], stages, strict=True):
        order = np.argsort(stage.mean_shap.sum(axis=1))[-FEATURES_SHOWN:]
        names, left = [stage.features[index] for index in order], np.zeros(len(order))
        for name, widths in zip(stage.classes, stage.mean_shap[order].T, strict=True):
            axes.barh(names, widths, left=left, label=name)
            left = left + widths
        axes.set(title=f"Feature importance: {stage.title}", xlabel="mean |SHAP value|")
        axes.legend(loc="lower right")
    return figure


def rejection_figure(fixes: dict[tuple[str, str], Array]) -> "Figure":
    figure = new_figure(8.0, 4.5)
    axes = figure.subplots()
    axes.boxplot(list(fixes.values()))
    axes.set_xticks(range(1, len(fixes) + 1), [f"{receiver}\n{verdict}" for receiver, verdict in fixes])
    axes.set(title="Fixes near pseudo-labelled images", ylabel="fixes within 30 s")
    return figure
