"""Where the trail is in one frame, supposing that it has a certain look.

The swarm finds a spine through the conspicuous ground, and the trail is outlined about it. Then its appearance is
learnt and it is outlined afresh, twice. Evidence is a map of rough log odds that each cell is trail.
"""

from dataclasses import dataclass

import numpy as np

from skyseam.base.arrays import Array
from skyseam.services.trail.appearance import Appearance, learn, shadows
from skyseam.services.trail.confidence import CERTAIN, log_odds_of_trail
from skyseam.services.trail.conspicuity import conspicuity
from skyseam.services.trail.cues import SHADOW_PROOF, Cues
from skyseam.services.trail.field import advance
from skyseam.services.trail.forks import fork
from skyseam.services.trail.grid import ROWS, blur, heaviest_blob, row_middles
from skyseam.services.trail.outline import outline
from skyseam.services.trail.swarm import Swarm

FIELD_TIME_STEP = 0.25  # the field forgets half in a frame; the paper's takes eleven
LEARNT_SHARE, LOOK_SHARE = 0.6, 0.3
MOST_EVIDENCE = 2.0  # so that no one patch decides the outline
SKY_EVIDENCE = -5.0
SHADOW_EVIDENCE = 0.5  # enough to carry the outline across a shadow, but not up a wall
BLACK_EVIDENCE = -2.5  # black is smooth and not green, but shows nothing
NEARNESS_EVIDENCE, MOST_NEARNESS_EVIDENCE = 4.0, 0.2  # for each frame height below NEUTRAL_DEPTH, and in all
NEUTRAL_DEPTH = 1 / 6  # of the frame, below the horizon. Strong evidence still carries a trail uphill

_DOWN_FRAME = np.arange(ROWS, dtype=np.float32)[:, None] / ROWS


@dataclass(frozen=True)
class Guess:
    cells: Array
    branches: tuple[Array, ...]
    appearance: Appearance | None  # None where nothing could be outlined
    field: Array  # the neural field after this guess's ants
    log_odds: float  # that it is a trail


def prior_evidence(cues: Cues, horizon: float) -> Array:
    """What is known of each cell whatever the trail looks like. `horizon` is a fraction of the frame's height."""
    nearness = np.minimum(NEARNESS_EVIDENCE * (_DOWN_FRAME - horizon - NEUTRAL_DEPTH), MOST_NEARNESS_EVIDENCE)
    return np.asarray(nearness + SKY_EVIDENCE * cues.sky + BLACK_EVIDENCE * cues.black, np.float32)


def guess_trail(cues: Cues, look: Array, prior: Array, swarm: Swarm, field: Array) -> Guess:
    evidence, shadowless = (_capped(conspicuity(cues, weights)) + prior for weights in (look, look * SHADOW_PROOF))
    maps = _attraction(evidence), _attraction(shadowless)
    field = advance(field, swarm.pheromone(maps, field, likeness=maps[0]), FIELD_TIME_STEP)
    cells = outline(evidence, spine=row_middles((field * maps[0]) ** 3), rough=True)
    for last in (False, True):
        likely = evidence > prior
        appearance = learn(cues, cells, likely)
        if appearance is None:
            return Guess(cells, (), None, field, -CERTAIN)
        evidence = _capped(appearance.log_odds(cues, LEARNT_SHARE * appearance.weights + LOOK_SHARE * look))
        evidence = np.where(shadows(cues, cells & likely), np.maximum(evidence, SHADOW_EVIDENCE), evidence) + prior
        # An outline may pinch shut and open again on a wall or a tree, so only its near piece is kept.
        cells = heaviest_blob(outline(evidence, spine=row_middles(cells), rough=not last), _DOWN_FRAME**4)
    branches = fork(evidence, cells) or (cells,)
    return Guess(np.logical_or.reduce(branches), branches, appearance, field, log_odds_of_trail(cues, branches))


def _capped(evidence: Array) -> Array:
    return np.clip(evidence, -MOST_EVIDENCE, MOST_EVIDENCE)


def _attraction(evidence: Array) -> Array:
    """A map in 0..1 for the ants; squared, to keep them off doubtful ground."""
    return np.asarray(1 / np.square(1 + np.exp(-blur(evidence, 1))))
