"""A trained model: plain arrays in a .npz file, which run with numpy alone."""

import io
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from skyseam.base.arrays import Array
from skyseam.base.errors import InputError
from skyseam.services.files import reading_archive, write_bytes
from skyseam.services.glare.features import IMAGE_FEATURES, view_features
from skyseam.services.glare.foresee import Glare, Predictor, Views, foresee
from skyseam.services.glare.glint import SUNSET_DEG

FORMAT = "skyseam glare model 1"
MAX_UNPACKED_BYTES = 100 * 2**20
ROWS_AT_ONCE = 512

# Each class, in rising order, with the level in the middle of its range. "glare" is any grade but none.
CLASS_LEVELS = {"none": 0.0, "light": 0.15, "intermediate": 0.27, "moderate": 0.38, "glare": 0.5, "severe": 0.75}


@dataclass(frozen=True, eq=False)
class Scaling:
    """The paper's min-max scaling. An unknown value takes the median, and one out of range the nearer end."""

    low: Array
    span: Array
    median: Array

    @classmethod
    def fitted_to(cls, rows: Array) -> "Scaling":
        known = np.where(np.isnan(rows).all(axis=0), 0.0, rows)
        low, high = np.nanmin(known, axis=0), np.nanmax(known, axis=0)
        # A feature that never varied taught nothing, so it must not count when it does vary.
        return cls(low, np.where(high > low, high - low + 1e-6, np.inf), np.nanmedian(known, axis=0))

    def __call__(self, rows: Array) -> Array:
        scaled = (np.where(np.isfinite(rows), rows, self.median) - self.low) / self.span
        return np.asarray(scaled.clip(0, 1), np.float32)


@dataclass(frozen=True, eq=False)
class Model:
    method: str
    classes: tuple[str, ...]
    features: tuple[str, ...]
    scaling: Scaling
    weights: Mapping[str, Array]

    def probabilities(self, rows: Array) -> Array:
        """A column for each class, from a column for each feature."""
        starts = range(0, len(rows), ROWS_AT_ONCE)
        blocks = [_METHODS[self.method](self.weights, self.scaling(rows[at : at + ROWS_AT_ONCE])) for at in starts]
        chances = np.concatenate([np.empty((0, len(self.classes))), *blocks])
        if "sun_elevation_deg" in self.features:  # night has no glare, which no survey's labels teach
            chances[rows[:, self.features.index("sun_elevation_deg")] < SUNSET_DEG] = np.array(self.classes) == "none"
        return chances

    def lacking(self, features: Mapping[str, Array], source: Path) -> list[str]:
        """The features that no row has, which take their medians. Image features cannot be left out."""
        absent = [name for name in self.features if name not in features or np.isnan(features[name]).all()]
        if set(absent) & set(IMAGE_FEATURES):
            raise InputError(f"{source} has no image features, which this model needs. See 'skyseam glare dataset'")
        return absent

    def judge(self, features: Mapping[str, Array], grade_if_any: Array) -> dict[str, Array]:
        """The columns `glare`, `level`, `class` and `confidence`.

        `grade_if_any` is the untrained grade, which says how bad it is when the model knows only glare and none.
        It is empty where the view is unknown, and then so is the result.
        """
        unknown = np.full(len(grade_if_any), np.nan)
        chances = self.probabilities(np.column_stack([features.get(name, unknown) for name in self.features]))
        own = np.array(self.classes)[chances.argmax(axis=1)]
        severe = (own == "severe") | ((own == "glare") & (grade_if_any == "severe"))
        grade = np.select([own == "none", severe], ["none", "severe"], "intermediate")
        known = grade_if_any != ""
        return {
            "glare": np.where(known, grade, ""),
            "level": np.where(known, chances @ [CLASS_LEVELS[name] for name in self.classes], np.nan),
            "class": np.where(known, own, ""),
            "confidence": np.where(known, chances.max(axis=1), np.nan),
        }


def load_predictor(path: Path) -> Predictor:
    """A prediction model in place of `foresee`. Waves and cloud layers take their medians from training."""
    model = load_model(path)
    if set(model.features) & set(IMAGE_FEATURES):
        raise InputError(f"{path}: this model needs images. Train one with --task prediction")

    def predict(views: Views) -> Glare:
        untrained = foresee(views).grade
        judged = model.judge(view_features(views), untrained.ravel())
        return Glare(judged["level"].reshape(untrained.shape), judged["glare"].reshape(untrained.shape))

    return predict


def save_model(model: Model, path: Path) -> None:
    about = {"format": FORMAT, "method": model.method, "classes": model.classes, "features": model.features}
    arrays: dict[str, Any] = {**about, **vars(model.scaling), **model.weights}
    buffer = io.BytesIO()
    np.savez_compressed(buffer, **arrays)
    write_bytes(path, buffer.getvalue())


def load_model(path: Path) -> Model:
    with reading_archive(path, MAX_UNPACKED_BYTES, f"{path}: not a sound model", "Run `skyseam glare train`"):
        with np.load(path, allow_pickle=False) as stored:
            arrays = dict(stored)
        if (found := str(arrays.pop("format"))) != FORMAT:
            raise ValueError(f"its format is '{found[:40]}', not '{FORMAT}'")
        classes, features = (tuple(map(str, arrays.pop(name))) for name in ("classes", "features"))
        scaling = Scaling(arrays.pop("low"), arrays.pop("span"), arrays.pop("median"))
        model = Model(str(arrays.pop("method")), classes, features, scaling, arrays)
        _check(model)
    return model


def _check(model: Model) -> None:
    """Check the model, so that a damaged one fails when it is loaded and not in flight."""
    if not all(np.isfinite(values).all() for values in model.weights.values()):
        raise ValueError("a weight is not a number")
    for stage, inputs in (("any", len(model.features)), ("grade", len(model.features) + 1)):
        if (children := model.weights.get(f"{stage}_children")) is not None:
            nodes = np.arange(len(children))[:, None]
            feature = model.weights[f"{stage}_feature"]
            if not ((children >= nodes) & (children < len(nodes))).all() or feature.max() >= inputs:
                raise ValueError("a tree is broken")
    model.judge({}, np.array(["none"]))


def _softmax(scores: Array) -> Array:
    raised = np.exp(scores - scores.max(axis=1, keepdims=True))
    return np.asarray(raised / raised.sum(axis=1, keepdims=True))


def _svm(weights: Mapping[str, Array], rows: Array) -> Array:
    rows, centres = rows.astype(float), weights["centres"]
    distances2 = (rows**2).sum(axis=1)[:, None] - 2 * rows @ centres.T + (centres**2).sum(axis=1)
    return _softmax(np.exp(-weights["gamma"] * distances2) @ weights["weights"] + weights["bias"])


def _mlp(weights: Mapping[str, Array], rows: Array) -> Array:
    for layer in ("first", "second"):
        rows = np.maximum(rows @ weights[f"{layer}_weights"] + weights[f"{layer}_bias"], 0)
    return _softmax(rows @ weights["weights"] + weights["bias"])


def _cascade(weights: Mapping[str, Array], rows: Array) -> Array:
    any_glare = _forest(weights, "any", rows)
    if "grade_roots" not in weights:
        return any_glare
    return _forest(weights, "grade", np.column_stack([rows, any_glare[:, 1].astype(np.float32)]))


def _forest(weights: Mapping[str, Array], stage: str, rows: Array) -> Array:
    """Every row walks down every tree at once. A leaf is its own child."""
    feature, threshold, children = (weights[f"{stage}_{name}"] for name in ("feature", "threshold", "children"))
    nodes, row = np.tile(weights[f"{stage}_roots"], (len(rows), 1)), np.arange(len(rows))[:, None]
    while True:
        below = children[nodes, (rows[row, feature[nodes]] > threshold[nodes]).view(np.uint8)]
        if np.array_equal(below, nodes):
            return np.asarray(weights[f"{stage}_shares"][nodes].mean(axis=1))
        nodes = below


_METHODS = {"svm": _svm, "forest": _cascade, "mlp": _mlp}
