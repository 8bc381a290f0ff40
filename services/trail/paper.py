"""The published model, and the plain saliency that it was compared with. Both give a small blob on the trail."""

import cv2
import numpy as np

from skyseam.base.arrays import Array
from skyseam.services.trail import field, saliency
from skyseam.services.trail.base import SwarmTracker
from skyseam.services.trail.grid import COLUMNS, to_grid, work_image
from skyseam.services.trail.result import Branch, Trail

HUE_BINS, SATURATION_BINS = 12, 8
LEARNING_RATE = 0.001  # kappa
LEARNING_BAND = 0.1  # of the width, either side of the middle
STILL_REPEATS = 50


class HueSaturationModel:
    """(5): the trail's colours, learnt while it lies straight ahead."""

    def __init__(self) -> None:
        self.histogram = np.zeros(HUE_BINS * SATURATION_BINS)

    @staticmethod
    def bins(image: Array) -> Array:
        hue, saturation, _ = cv2.split(cv2.cvtColor(to_grid(image), cv2.COLOR_BGR2HSV).astype(np.int32))
        return np.asarray(hue * HUE_BINS // 180 * SATURATION_BINS + saturation * SATURATION_BINS // 256)

    def probability(self, bins: Array) -> Array:
        return np.asarray(self.histogram[bins] / (self.histogram.max() or 1))

    def learn(self, bins: Array, blob: Array, peak: float) -> None:
        if blob.any() and abs((np.nonzero(blob)[1].mean() + 0.5) / COLUMNS - 0.5) <= LEARNING_BAND:
            seen = np.bincount(bins[blob], minlength=self.histogram.size) / blob.sum()
            self.histogram += LEARNING_RATE * peak * (seen - self.histogram)


class PaperTracker(SwarmTracker):
    ant_pairs, margin_cells, quick_motion = 20, 10, False

    def reset(self) -> None:
        super().reset()
        self.appearance = HueSaturationModel()

    def update(self, frame: Array) -> Trail:
        image = work_image(frame)
        self.field = self._motion.follow(image, self.field)
        bins = self.appearance.bins(image)
        self._advance(saliency.conspicuity(image), self.appearance.probability(bins))
        trail = self._trail(frame)
        self.appearance.learn(bins, trail.cells, float(self.field.max()))
        return trail

    def still(self, frame: Array) -> Trail:
        self.reset()
        maps = saliency.conspicuity(work_image(frame))
        for _ in range(STILL_REPEATS):
            self._advance(maps, np.zeros_like(self.field))
        return self._trail(frame)

    def _advance(self, maps: tuple[Array, Array], likeness: Array) -> None:
        self.field = field.advance(self.field, self._saliency(maps, likeness))

    def _saliency(self, maps: tuple[Array, Array], likeness: Array) -> Array:
        return self._swarm.pheromone(maps, self.field, likeness)

    def _trail(self, frame: Array) -> Trail:
        if not self.field.any():
            return Trail(None)
        blob = field.most_active(self.field)
        return Trail(None, blob, blob, (Branch.through(blob, self._view, frame.shape[0] / frame.shape[1]),))


class SaliencyTracker(PaperTracker):
    """The paper's baseline: the field is fed the mean conspicuity, with no ants."""

    def _saliency(self, maps: tuple[Array, Array], likeness: Array) -> Array:
        return np.asarray((maps[0] + maps[1]) / 2)
