"""The default tracker. The scene says now and then what is trail; motion and colour carry that to each frame."""

import math
from concurrent.futures import Executor, Future
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from skyseam.base.arrays import Array
from skyseam.services.scene import scene_model
from skyseam.services.trail.appearance import Appearance, learn
from skyseam.services.trail.base import LEAST_CONFIDENCE, Tracker
from skyseam.services.trail.cues import BRIGHTNESS, Cues, measure
from skyseam.services.trail.field import most_active
from skyseam.services.trail.forks import fork
from skyseam.services.trail.grid import COLUMNS, ROWS, blur, heaviest_blob, row_middles, work_image
from skyseam.services.trail.outline import outline
from skyseam.services.trail.result import Branch, Trail, View

PATCHES = 300
# In log odds.
EDGE_ODDS, GAP_ODDS, MOST_EVIDENCE, MOST_COLOUR_EVIDENCE = 1.25, -1.0, 3.0, 1.0
EVEN_ODDS = 2.0  # the mean over a region that is as likely a trail as not
FEWEST_CELLS = 60
RUT_GAP_CELLS = 21
LEAST_LIKENESS = 0.5  # the correlation with the frame that the scene saw, below which its answer no longer holds


@dataclass
class _Look:
    """The scene's answer about one frame."""

    answer: Future[Array]
    cues: Cues
    moved: Array  # the homography from that frame to the newest
    age: int = 0  # in frames
    appearance: Appearance | None = None

    def now(self, plane: Array) -> Array:
        return cv2.warpPerspective(plane, self.moved, (COLUMNS, ROWS), borderMode=cv2.BORDER_REPLICATE)

    def still_holds(self, cues: Cues) -> bool:
        then = self.now(self.cues.raw[BRIGHTNESS])
        return bool(cv2.matchTemplate(then, cues.raw[BRIGHTNESS], cv2.TM_CCOEFF_NORMED)[0, 0] > LEAST_LIKENESS)


class LearntTracker(Tracker):
    """The scene is asked every `frames_per_look` frames, and at once when the picture changes.

    With `beside`, it is asked there and no frame waits for it; there is no trail until its first answer.
    """

    def __init__(
        self, encoder: Path, view: View | None = None, frames_per_look: int = 1, beside: Executor | None = None
    ) -> None:
        self._encoder, self._frames_per_look, self._beside = encoder, frames_per_look, beside
        super().__init__(view)

    def reset(self) -> None:
        super().reset()
        self._known: _Look | None = None
        self._asked: _Look | None = None

    def update(self, frame: Array) -> Trail:
        image = work_image(frame)
        cues = measure(image)
        self._keep_looking(image, cues)
        if (look := self._known) is None:
            return Trail(None)
        odds = look.now(look.answer.result())
        evidence = odds - EDGE_ODDS
        if look.appearance:
            colour = look.appearance.log_odds(cues, look.appearance.weights) / 2
            evidence += np.clip(colour, -MOST_COLOUR_EVIDENCE, MOST_COLOUR_EVIDENCE)
        trail = self._trail(odds, np.clip(evidence, -MOST_EVIDENCE, MOST_EVIDENCE), frame.shape[0] / frame.shape[1])
        if trail.found and look.appearance:
            return replace(trail, cells=trail.cells & ~look.appearance.islands(cues, trail.cells))
        return trail

    def _keep_looking(self, image: Array, cues: Cues) -> None:
        if self._beside or self._frames_per_look > 1:
            step = self._motion.step(image)
            for look in filter(None, (self._known, self._asked)):
                look.moved, look.age = step @ look.moved, look.age + 1
        else:
            self._known = None
        self._take_answer()
        if self._known and not self._known.still_holds(cues):
            self._known = None
        if not self._asked and (not self._known or self._known.age >= self._frames_per_look):
            if self._beside:
                self._asked = _Look(self._beside.submit(self._ask, image), cues, np.eye(3))
            else:
                self._asked = _Look(Future(), cues, np.eye(3))
                self._asked.answer.set_result(self._ask(image))
                self._take_answer()

    def _ask(self, image: Array) -> Array:
        return cv2.resize(scene_model(self._encoder).look(image, PATCHES).trail, (COLUMNS, ROWS))

    def _take_answer(self) -> None:
        if (look := self._asked) and look.answer.done():
            self._asked = None
            likely = look.answer.result() > 0
            look.appearance = learn(look.cues, heaviest_blob(likely), likely)
            self._known = look

    def _trail(self, odds: Array, evidence: Array, aspect: float) -> Trail:
        likely = evidence > 0
        bridged = cv2.morphologyEx(likely.view(np.uint8), cv2.MORPH_CLOSE, np.ones((1, RUT_GAP_CELLS), np.uint8))
        spine = row_middles(heaviest_blob(bridged.view(bool), np.maximum(evidence, 0)))
        region = heaviest_blob(outline(evidence, spine))
        arms = (region.any() and fork(evidence, region)) or (region,)
        cells = np.logical_or.reduce(arms) & (odds > GAP_ODDS)
        if np.count_nonzero(cells) < FEWEST_CELLS:
            return Trail(0.0)
        confidence = 1 / (1 + math.exp(EVEN_ODDS - float(odds[cells].mean())))
        if confidence < LEAST_CONFIDENCE:
            return Trail(confidence)
        branches = tuple(Branch.through(arm, self._view, aspect) for arm in arms)
        return Trail(confidence, cells, most_active(blur(odds * cells, 3)), branches, self._follow(branches))
