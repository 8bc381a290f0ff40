"""The default tracker: the paper's swarm and field, fed better conspicuity, with the whole trail grown from them."""

import cv2
import numpy as np

from skyseam.drivers.arrays import Array
from skyseam.services.trail import field
from skyseam.services.trail.appearance import Appearance, learn
from skyseam.services.trail.confidence import confidence
from skyseam.services.trail.conspicuity import USUAL_LOOK, as_strong_as_usual, conspicuity, trail_look
from skyseam.services.trail.cues import SHADOW_PROOF, Cues, measure
from skyseam.services.trail.forks import fork
from skyseam.services.trail.grid import COLUMNS, ROWS, blur, halve, largest_blob, row_middles, work_image
from skyseam.services.trail.motion import Motion
from skyseam.services.trail.outline import outline
from skyseam.services.trail.result import Branch, Trail, View
from skyseam.services.trail.swarm import Swarm

ANT_PAIRS = 6
MARGIN_CELLS = 3
FIELD_TIME_STEP = 0.25  # the field forgets half in a frame; the paper's takes eleven
LEARNING_ROUNDS = 2
LEARNT_SHARE, LOOK_SHARE = 0.6, 0.3  # of the evidence
REMEMBERED_LOOK = 0.5  # against 1 for the usual look
LEAST_CONFIDENCE = 0.5

# Evidence is in rough log odds. It is capped, so that no one patch decides the outline.
MOST_EVIDENCE = 2.0
SKY_EVIDENCE = -5.0
# The ground thins out up the frame. Strong evidence still carries a trail to the top.
HEIGHT_EVIDENCE = np.minimum(4 * (np.arange(ROWS, dtype=np.float32)[:, None] / ROWS - 2 / 3), 0.2)


class TrailTracker:
    def __init__(self, view: View | None = None, seed: int = 0, compiled: bool | None = None) -> None:
        self._view = view or View()
        self._swarm = Swarm(ANT_PAIRS, MARGIN_CELLS, seed, compiled)
        self.reset()

    def reset(self) -> None:
        """Forget every frame so far."""
        self._swarm.reseed()
        self._motion = Motion(robust=True)
        self._field = np.zeros((ROWS, COLUMNS), np.float32)
        self._look = USUAL_LOOK
        self._far_end_x = 0.5

    def still(self, frame: Array) -> Trail:
        self.reset()
        return self.update(frame)

    def update(self, frame: Array) -> Trail:
        image = work_image(frame)
        self._field = self._motion.follow(cv2.cvtColor(halve(image), cv2.COLOR_BGR2GRAY), self._field)
        cues = measure(image)
        look, prior = trail_look(cues, self._look), HEIGHT_EVIDENCE + np.float32(SKY_EVIDENCE) * cues.sky
        cells, evidence, learnt = _grow(cues, look, prior, *self._first_guess(cues, look, prior))
        branches = fork(evidence, cells) or (cells,)
        cells = np.logical_or.reduce(branches)
        belief = confidence(cues, cells)
        if learnt is None or belief < LEAST_CONFIDENCE:
            self._look = USUAL_LOOK
            return Trail(0.0 if learnt is None else belief)
        self._look = as_strong_as_usual(USUAL_LOOK + REMEMBERED_LOOK * as_strong_as_usual(learnt.weights))
        aspect = frame.shape[0] / frame.shape[1]
        lines = tuple(Branch.through(branch, self._view, aspect) for branch in branches)
        return Trail(belief, cells & ~learnt.islands(cues, cells), lines, self._follow(lines))

    def _first_guess(self, cues: Cues, look: Array, prior: Array) -> tuple[Array, Array]:
        """The conspicuous region about the swarm's path, and the evidence for it. One swarm cannot see shadows."""
        evidence, shadowless = (_capped(conspicuity(cues, weights)) + prior for weights in (look, look * SHADOW_PROOF))
        maps = _attraction(evidence), _attraction(shadowless)
        self._field = field.advance(self._field, self._swarm.pheromone(maps, self._field, maps[0]), FIELD_TIME_STEP)
        return outline(evidence, row_middles((self._field * maps[0]) ** 3)), evidence

    def _follow(self, branches: tuple[Branch, ...]) -> int:
        """At a fork, keep to the branch that ends nearest to where the trail last did."""
        far_ends_x = np.array([branch.centre_line[-1, 0] for branch in branches])
        followed = int(np.abs(far_ends_x - self._far_end_x).argmin())
        self._far_end_x = far_ends_x[followed]
        return followed


def _grow(
    cues: Cues, look: Array, prior: Array, cells: Array, evidence: Array
) -> tuple[Array, Array, Appearance | None]:
    """Learn the region's appearance and outline it afresh, in turn."""
    learnt = None
    for _ in range(LEARNING_ROUNDS):
        if (learnt := learn(cues, cells, evidence > prior)) is None:
            break
        evidence = _capped(learnt.log_odds(cues, LEARNT_SHARE * learnt.weights + LOOK_SHARE * look)) + prior
        cells = outline(evidence, row_middles(cells))
    return largest_blob(cells), evidence, learnt


def _capped(evidence: Array) -> Array:
    return np.clip(evidence, -MOST_EVIDENCE, MOST_EVIDENCE)


def _attraction(evidence: Array) -> Array:
    """A map in 0..1 for the ants; squared, to keep them off doubtful ground."""
    return np.asarray((1 + np.exp(-blur(evidence, 1))) ** -2)
