"""The global separators, from one histogram of ground and one of sky. The two classes weigh the same."""

import math

import cv2
import numpy as np

from skyseam.base.arrays import Array
from skyseam.services.skyline import LEVELS, LinearSeparator, MaskSeparator, Scale, project

FIXED_ANGLES_DEG = {"uv": 90.0, "green": 0.0, "contrast": 135.0}
GLOBAL_METHODS = (*FIXED_ANGLES_DEG, "fisher", "mask")
CELL_UV, CELL_GREEN = np.indices((LEVELS, LEVELS))
GlobalSeparator = LinearSeparator | MaskSeparator


def train_global(ground: Array, sky: Array, scale: Scale) -> dict[str, GlobalSeparator]:
    angles_deg = {**FIXED_ANGLES_DEG, "fisher": fisher_angle_deg(ground, sky)}
    linear = {name: LinearSeparator(scale, at, best_threshold(ground, sky, at)) for name, at in angles_deg.items()}
    ground, sky = density(ground), density(sky)
    # Where neither class was ever seen, Fisher's line decides.
    table = np.where(ground + sky > 0, sky > ground, sky_table(linear["fisher"]))
    return {**linear, "mask": MaskSeparator(scale, table)}


def density(histogram: Array) -> Array:
    """Each sample spread as a Gaussian with a sigma of one level."""
    return cv2.GaussianBlur(histogram, (0, 0), 1.0, borderType=cv2.BORDER_REFLECT)


def fisher_angle_deg(ground: Array, sky: Array) -> float:
    """The direction in which the classes' means lie furthest apart for their spread; it points to the sky."""
    cells = np.array([CELL_UV.ravel(), CELL_GREEN.ravel()])
    within = np.eye(2) / 6  # the width of a level, which also keeps equal bands solvable
    within = within + sum(np.cov(cells, aweights=shares.ravel(), bias=True) for shares in (ground, sky))
    along_uv, along_green = np.linalg.solve(within, cells @ (sky - ground).ravel())
    return math.degrees(math.atan2(along_uv, along_green))


def best_threshold(ground: Array, sky: Array, angle_deg: float) -> float:
    """The one with the highest classification rate, midway between the samples on either side of it."""
    seen = np.nonzero(ground + sky)
    values, index = np.unique(project(seen[0], seen[1], angle_deg).round(6), return_inverse=True)
    gain = np.append(0, np.bincount(index, (ground - sky)[seen]).cumsum())
    edges = np.concatenate([values[:1] - 1, values, values[-1:] + 1])
    return float(edges[gain.argmax() : gain.argmax() + 2].mean())


def sky_table(separator: GlobalSeparator) -> Array:
    return separator.classify(CELL_UV, CELL_GREEN)


def class_rates(separator: GlobalSeparator, ground: Array, sky: Array) -> tuple[float, float]:
    """The share of the ground, and of the sky, that it gets right."""
    table = sky_table(separator)
    return float(ground[~table].sum()), float(sky[table].sum())
