"""The physical tracker: the paper's swarm and field, fed better conspicuity, with the whole trail grown from them."""

import math
from dataclasses import replace

import numpy as np

from skyseam.base.arrays import Array
from skyseam.services.trail.base import LEAST_CONFIDENCE, SwarmTracker
from skyseam.services.trail.confidence import CERTAIN
from skyseam.services.trail.conspicuity import USUAL_LOOK, as_strong_as_usual, trail_looks
from skyseam.services.trail.cues import Cues, measure
from skyseam.services.trail.field import most_active
from skyseam.services.trail.grid import work_image
from skyseam.services.trail.guess import Guess, guess_trail, prior_evidence
from skyseam.services.trail.result import Branch, Trail

REMEMBERED_LOOK = 0.5  # against 1 for the usual look
PERSISTENCE_LOG_ODDS = 0.7  # for the last frame's verdict, so that a faint trail does not flicker
LEAST_RIVAL_LOG_ODDS = 1.5  # a second try at finding a trail must not be a second chance of imagining one
JUMP_LOG_ODDS, LEAST_OVERLAP = -4.0, 0.1
UNCHECKED = 0.4  # what is left of the confidence


class TrailTracker(SwarmTracker):
    ant_pairs, margin_cells, quick_motion = 4, 3, True

    def reset(self) -> None:
        super().reset()
        self._look = USUAL_LOOK
        self._persistence = 0.0

    def update(self, frame: Array) -> Trail:
        image = work_image(frame)
        self.field = self._motion.follow(image, self.field)
        cues, aspect = measure(image), frame.shape[0] / frame.shape[1]
        guess = self._best_guess(cues, prior_evidence(cues, self._view.horizon(aspect)))
        confidence = 1 / (1 + math.exp(-min(self._log_odds(guess), CERTAIN) - self._persistence))
        self._persistence = math.copysign(PERSISTENCE_LOG_ODDS, confidence - LEAST_CONFIDENCE)
        if guess.appearance is None or confidence < LEAST_CONFIDENCE:
            self.field, self._look = np.zeros_like(self.field), USUAL_LOOK
            return Trail(confidence)
        self.field = guess.field
        self._look = as_strong_as_usual(USUAL_LOOK + REMEMBERED_LOOK * as_strong_as_usual(guess.appearance.weights))
        branches = tuple(Branch.through(cells, self._view, aspect) for cells in guess.branches)
        cells = guess.cells & ~guess.appearance.islands(cues, guess.cells)
        return Trail(confidence, cells, most_active(self.field), branches, self._follow(branches))

    def _best_guess(self, cues: Cues, prior: Array) -> Guess:
        expected_look, rival_look = trail_looks(cues, self._look)
        expected = guess_trail(cues, expected_look, prior, self._swarm, self.field)
        if rival_look is None or self._log_odds(expected) >= CERTAIN:
            return expected
        rival = guess_trail(cues, rival_look, prior, self._swarm, self.field)
        return rival if self._log_odds(rival) > max(self._log_odds(expected), LEAST_RIVAL_LOG_ODDS) else expected

    def _log_odds(self, guess: Guess) -> float:
        """Lower for a trail far from where the field expects it, which suggests a torn or blocked frame."""
        jumped = bool(self.field[guess.cells].sum() < LEAST_OVERLAP * self.field.sum())
        return guess.log_odds + JUMP_LOG_ODDS if jumped else guess.log_odds


class UncheckedTracker(TrailTracker):
    """What the commands and the daemon use with no encoder. It cannot tell a trail from a floor, and says so."""

    def update(self, frame: Array) -> Trail:
        trail = super().update(frame)
        return replace(trail, confidence=UNCHECKED * (trail.confidence or 0))
