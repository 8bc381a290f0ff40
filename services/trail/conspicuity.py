"""Which mix of cues makes the trail stand out in this frame, before anything is known of where it is."""

import functools
from itertools import product

import numpy as np

from skyseam.base.arrays import Array
from skyseam.services.trail.cues import NAMES, NEAR, RIDGE, Cues
from skyseam.services.trail.grid import COLUMNS, blur, halve

# Most trails are paler, less green, duller and smoother than what lies beside them. In the order of `cues.NAMES`.
USUAL_LOOK = np.array([0.5, -1.2, 0.0, -0.5, -0.4, -0.3, 0.0], np.float32)
RIVAL_CLARITY = 0.85  # of the expected look's best wedge, for another look to be worth trying
LEAST_RIVAL_CLARITY = 0.5  # clarity is the correlation between a wedge and the best mix of cues
AGREEMENT = 0.25  # of the most that any wedge has with the expected look, for a wedge to count as of that look
WEDGE_ROWS, WEDGE_COLUMNS = 5, COLUMNS // 2
ADAPTATION = 0.3  # how far a perfectly clear wedge bends the expected look towards its own


@functools.cache
def _wedges() -> Array:
    """Shapes that taper into the distance, over the near half of the frame, one to a column of the result.

    Each sums to zero along every row of the picture, so it sets a wedge against what lies beside it.
    """
    y = 0.5 + (np.arange(WEDGE_ROWS)[:, None] + 0.5) / (2 * WEDGE_ROWS)
    x = (np.arange(WEDGE_COLUMNS) + 0.5) / WEDGE_COLUMNS
    shapes = product(
        (-0.5, 0.2, 0.4, 0.55), np.linspace(0, 1, 11), np.linspace(-0.4, 0.4, 5), (0.12, 0.2, 0.32, 0.5, 0.8)
    )
    apex_y, apex_x, lean, half_width = np.array(list(shapes)).T[..., None, None]
    nearness = (y - apex_y) / (1 - apex_y)
    inside = np.clip((half_width * nearness - np.abs(x - apex_x - lean * nearness)) * x.size + 0.5, 0, 1)
    far, near = inside[:, 0].mean(axis=1), inside[:, -1].mean(axis=1)
    inside = inside[(near >= 0.12) & (far <= 0.75 * near)]  # what is in view must taper too
    wedges = (inside - inside.mean(axis=2, keepdims=True)).reshape(len(inside), -1)
    return np.ascontiguousarray(wedges.T / np.linalg.norm(wedges, axis=1), np.float32)


def trail_looks(cues: Cues, expected: Array) -> tuple[Array, Array | None]:
    """Weights for the cues: the expected ones, and a rival's if a wedge of another look stands out about as clearly.

    The rival is what finds a dark path through snow, or red clay among grey rocks.
    """
    near = (
        halve(cues.values[:, NEAR].reshape(-1, COLUMNS)).reshape(len(NAMES), WEDGE_ROWS, -1, WEDGE_COLUMNS).mean(axis=2)
    )
    near = (near - near.mean(axis=2, keepdims=True)).reshape(len(NAMES), -1)
    covariance = near @ near.T
    contrasts = (near @ _wedges()).T
    looks = contrasts @ np.linalg.inv(covariance + near.shape[1] * (RIDGE + cues.shade))
    clarity = np.sqrt(np.maximum((contrasts * looks).sum(axis=1), 0))
    agreement = contrasts @ expected / np.sqrt(expected @ covariance @ expected + 1e-6)
    agreeing = agreement >= min(AGREEMENT * agreement.max(), agreement.max())
    best, rival = (np.where(among, clarity, -1).argmax() for among in (agreeing, ~agreeing))
    adapted = as_strong_as_usual(expected + ADAPTATION * clarity[best] ** 2 * as_strong_as_usual(looks[best]))
    worth_trying = clarity[rival] > max(RIVAL_CLARITY * clarity[best], LEAST_RIVAL_CLARITY)
    return adapted, as_strong_as_usual(looks[rival]) if worth_trying else None


def as_strong_as_usual(weights: Array) -> Array:
    return np.asarray(weights * np.linalg.norm(USUAL_LOOK) / (np.linalg.norm(weights) + 1e-9))


def conspicuity(cues: Cues, weights: Array) -> Array:
    """Positive where a cell is more like the trail than like the rest of the near ground."""
    score = cues.weigh(weights)
    near = blur(score, 1)[NEAR].ravel()
    total = float(near.sum())
    level = total / near.size
    for _ in range(4):  # halfway between the means of the two sides (Ridler and Calvard)
        above = near > level
        if 0 < (count := np.count_nonzero(above)) < near.size:
            upper = float(near @ above)
            level = (upper / count + (total - upper) / (near.size - count)) / 2
    return np.asarray(score - level)
