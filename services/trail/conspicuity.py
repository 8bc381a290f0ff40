"""Which mix of cues makes the trail stand out in this frame, before anything is known of where it is."""

import functools
from itertools import product

import numpy as np

from skyseam.drivers.arrays import Array
from skyseam.services.trail.cues import NAMES, NEAR, RIDGE, Cues
from skyseam.services.trail.grid import COLUMNS, ROWS, blur, halve

# Most trails are paler, less green, duller and smoother than what lies beside them. In the order of `cues.NAMES`.
USUAL_LOOK = np.array([0.5, -1.2, 0.0, -0.5, -0.4, -0.3, 0.0], np.float32)
BENEFIT_OF_DOUBT = 1.12  # how much clearer a wedge must be to overrule the expected look
ADAPTATION = 0.3  # how far a perfectly clear wedge bends the expected look towards its own


@functools.cache
def _wedges() -> Array:
    """Shapes that taper into the distance, over the near half of a half-size grid, one to a row of the result.

    Each sums to zero along every row of the picture, so it sets a wedge against what lies beside it.
    """
    y = (np.arange(ROWS // 4, ROWS // 2)[:, None] + 0.5) / (ROWS // 2)
    x = (np.arange(COLUMNS // 2) + 0.5) / (COLUMNS // 2)
    shapes = product((0.2, 0.4, 0.55), np.linspace(0, 1, 11), np.linspace(-0.4, 0.4, 5), (0.12, 0.2, 0.32, 0.5, 0.8))
    apex_y, apex_x, lean, half_width = np.array(list(shapes)).T[..., None, None]
    nearness = (y - apex_y) / (1 - apex_y)
    inside = np.clip((half_width * nearness - np.abs(x - apex_x - lean * nearness)) * x.size + 0.5, 0, 1)
    inside = inside[inside[:, -1].mean(axis=1) >= 0.12]
    wedges = (inside - inside.mean(axis=2, keepdims=True)).reshape(len(inside), -1)
    return np.asarray(wedges / np.linalg.norm(wedges, axis=1, keepdims=True), np.float32)


def trail_look(cues: Cues, expected: Array) -> Array:
    """Weights for the cues: the expected ones, unless a wedge of another look stands out far more clearly.

    That is what finds a dark path through snow, or red clay among grey rocks.
    """
    near = np.stack([halve(cue[NEAR]) for cue in cues.values])
    near = (near - near.mean(axis=2, keepdims=True)).reshape(len(NAMES), -1)
    covariance = near @ near.T
    contrasts = _wedges() @ near.T
    looks = contrasts @ np.linalg.inv(covariance + near.shape[1] * (RIDGE + cues.shade))
    clarity = np.sqrt(np.maximum((contrasts * looks).sum(axis=1), 0))
    agreement = contrasts @ expected / np.sqrt(expected @ covariance @ expected + 1e-6)
    agreeing = agreement > 0.5 * agreement.max()
    best = (clarity * np.where(agreeing, BENEFIT_OF_DOUBT, 1)).argmax()
    if agreeing[best]:
        return as_strong_as_usual(expected + ADAPTATION * clarity[best] ** 2 * as_strong_as_usual(looks[best]))
    return as_strong_as_usual(looks[best])


def as_strong_as_usual(weights: Array) -> Array:
    return np.asarray(weights * np.linalg.norm(USUAL_LOOK) / (np.linalg.norm(weights) + 1e-9))


def conspicuity(cues: Cues, weights: Array) -> Array:
    """Positive where a cell is more like the trail than like the rest of the near ground."""
    score = cues.weigh(weights)
    near = blur(score, 1)[NEAR].ravel()
    level = near.mean()
    for _ in range(4):  # halfway between the means of the two sides (Ridler and Calvard)
        above = near > level
        if 0 < above.sum() < above.size:
            level = (near[above].mean() + near[~above].mean()) / 2
    return np.asarray(score - level)
