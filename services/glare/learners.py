"""Fitting each kind of model with scikit-learn, and turning it into plain arrays."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from skyseam.base.arrays import Array
from skyseam.services.extras import needs_extra
from skyseam.services.glare.model import Model, Scaling

with needs_extra("train"):
    from sklearn.ensemble import RandomForestClassifier
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import LogisticRegression
    from sklearn.neural_network import MLPClassifier
    from sklearn.svm import SVC
    from sklearn.utils.class_weight import compute_sample_weight

TREES = 100
MAX_LEAVES = 512  # a tree; bounds the file, and the device's memory
SVM_ROWS = 10_000  # a sample, since the time to fit grows with the square of the rows
SVM_C = 10.0


def fit(method: str, rows: Array, labels: Array, classes: Sequence[str], features: Sequence[str], seed: int) -> Model:
    """`labels` index `classes`. The model leaves out any class that has no row."""
    present, dense_labels = np.unique(labels, return_inverse=True)
    scaling = Scaling.fitted_to(rows)
    learner = {"svm": _svm, "forest": _cascade, "mlp": _mlp}[method]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # the paper stops after 50 epochs
        weights = learner(scaling(rows), dense_labels, seed)
    return Model(method, tuple(classes[label] for label in present), tuple(features), scaling, weights)


def _svm(rows: Array, labels: Array, seed: int) -> dict[str, Array]:
    """A support vector machine at each step between grades, and logistic regression from their scores to chances.

    Its smooth boundary carries over to sun paths that it has not seen, where a forest's steps do not.
    """
    rows = rows.astype(float)
    gamma = 0.5 / (rows.shape[1] * rows.var() + 1e-9)
    shuffled = np.random.default_rng(seed).permutation(len(rows))
    one_of_each = np.unique(labels, return_index=True)[1]
    chosen = np.union1d(shuffled[:SVM_ROWS], one_of_each)
    machines = [SVC(C=SVM_C, gamma=gamma).fit(rows[chosen], labels[chosen] > step) for step in range(labels.max())]
    duals = np.zeros((len(chosen), len(machines)))
    for step, machine in enumerate(machines):
        duals[machine.support_, step] = machine.dual_coef_[0]
    scores = np.column_stack([machine.decision_function(rows[chosen]) for machine in machines])
    linear = LogisticRegression().fit(scores, labels[chosen])
    supports, offsets = duals.any(axis=1), np.concatenate([machine.intercept_ for machine in machines])
    last_layer = _last_layer(duals[supports] @ linear.coef_.T, linear.coef_ @ offsets + linear.intercept_)
    return {"centres": rows[chosen[supports]], "gamma": np.array(gamma), **last_layer}


def _mlp(rows: Array, labels: Array, seed: int) -> dict[str, Array]:
    """The paper's settings. A small data set keeps its eight or so batches an epoch, not its batch size."""
    batch = min(8192, -(-len(rows) // 8))
    network = MLPClassifier(
        (256, 256), learning_rate_init=0.01, batch_size=batch, max_iter=50, n_iter_no_change=50, random_state=seed
    )
    network.fit(rows, labels, sample_weight=compute_sample_weight("balanced", labels).astype(np.float32))
    (first, second, last), (first_bias, second_bias, bias) = network.coefs_, network.intercepts_
    hidden = {"first_weights": first, "first_bias": first_bias, "second_weights": second, "second_bias": second_bias}
    return hidden | _last_layer(last, bias)


def _last_layer(weights: Array, bias: Array) -> dict[str, Array]:
    if len(bias) == 1:  # for two classes scikit-learn keeps one score; the other is 0
        weights, bias = np.pad(weights, ((0, 0), (1, 0))), np.pad(bias, (1, 0))
    return {"weights": weights, "bias": bias}


def cascade_stages(rows: Array, labels: Array, seed: int) -> dict[str, tuple[Any, Array]]:
    """Each forest with its inputs: none against the rest, then the grade, given the first forest's verdict too."""

    def forest(out_of_bag: bool) -> Any:
        return RandomForestClassifier(
            TREES, min_samples_leaf=2, max_leaf_nodes=MAX_LEAVES, oob_score=out_of_bag, random_state=seed
        )

    graded = bool(labels.max() > 1)
    first = forest(graded).fit(rows, labels > 0)
    if not graded:
        return {"any": (first, rows)}
    # From trees that did not see the row, or the second forest would learn to trust the first too far.
    inputs = np.column_stack([rows, first.oob_decision_function_[:, 1].astype(np.float32)])
    return {"any": (first, rows), "grade": (forest(False).fit(inputs, labels), inputs)}


def _cascade(rows: Array, labels: Array, seed: int) -> dict[str, Array]:
    stages = cascade_stages(rows, labels, seed)
    return {f"{stage}_{name}": values for stage in stages for name, values in _flattened(stages[stage][0]).items()}


def _flattened(forest: Any) -> dict[str, Array]:
    trees = [estimator.tree_ for estimator in forest.estimators_]
    sizes = [tree.node_count for tree in trees]
    roots = np.cumsum([0, *sizes[:-1]])
    children = np.concatenate([np.column_stack([tree.children_left, tree.children_right]) for tree in trees])
    children = np.where(children < 0, np.arange(len(children))[:, None], children + np.repeat(roots, sizes)[:, None])
    return {
        "roots": roots.astype(np.int32),
        "children": children.astype(np.int32),
        "feature": np.concatenate([tree.feature for tree in trees]).clip(0).astype(np.int16),
        "threshold": np.concatenate([tree.threshold for tree in trees]),
        "shares": np.concatenate([tree.value[:, 0] for tree in trees]),
    }
