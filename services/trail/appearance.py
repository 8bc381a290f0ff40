"""Learning how the trail differs from the ground beside it, from a guess at where it is."""

from dataclasses import dataclass

import cv2
import numpy as np

from skyseam.base.arrays import Array
from skyseam.services.trail.cues import BRIGHTNESS, GREENNESS, NAMES, RIDGE, UPRIGHTNESS, WARMTH, Cues
from skyseam.services.trail.grid import dilate, erode, fill_rows

VERGE_CELLS = 12
FEWEST_CELLS = 20
SUN_BRIGHTNESS, SUN_WARMTH = 0.3, 0.08  # the least that sunlight adds
SAME_GREENNESS, FLAT_UPRIGHTNESS = 0.02, -0.2
ISLAND_SIZE = (3, 9)  # rows and columns: anything narrower, such as grass between ruts, is part of the trail
ISLAND_LIKENESS = 0.8  # on a scale from the verge, 0, to the trail, 1
LEAST_ISLAND_CONTRAST = 2.5  # in log odds between trail and verge


@dataclass(frozen=True)
class Sample:
    mean: Array
    covariance: Array

    @classmethod
    def of(cls, cues: Cues, cells: Array) -> "Sample | None":
        values = cues.values.reshape(len(NAMES), -1).compress(cells.ravel(), axis=1)
        if (count := values.shape[1]) < FEWEST_CELLS:
            return None
        mean = values.mean(axis=1)
        return cls(mean, values @ values.T / count - np.outer(mean, mean))

    def against(self, other: "Sample", shade: Array) -> Array:
        """Fisher's discriminant: the weights that best tell this sample from another."""
        scatter = (self.covariance + other.covariance) / 2 + RIDGE + shade
        return np.asarray(np.linalg.solve(scatter, self.mean - other.mean))


@dataclass(frozen=True)
class Appearance:
    trail: Sample
    verge: Sample
    weights: Array

    def log_odds(self, cues: Cues, weights: Array) -> Array:
        """A map of a weighted sum of the cues, with zero halfway between the trail and its verge."""
        return cues.weigh(weights) - float(weights @ (self.trail.mean + self.verge.mean)) / 2

    def islands(self, cues: Cues, cells: Array) -> Array:
        """Wide patches of the verge's colour within the trail. Uses greenness alone, which shadows barely change."""
        trail, verge = self.trail.mean[GREENNESS], self.verge.mean[GREENNESS]
        if self.weights[GREENNESS] * (trail - verge) < LEAST_ISLAND_CONTRAST:
            return np.zeros_like(cells)
        unlike = (cv2.blur(cues.values[GREENNESS], (1, 7)) - verge) / (trail - verge) < ISLAND_LIKENESS
        unlike &= ~cues.white
        within = (unlike & fill_rows(cells & ~unlike)).astype(np.uint8)
        return cv2.morphologyEx(within, cv2.MORPH_OPEN, np.ones(ISLAND_SIZE, np.uint8)).astype(bool)


def verge_of(cells: Array) -> Array:
    return np.asarray(dilate(cells, VERGE_CELLS) & ~dilate(cells, 1))


def learn(cues: Cues, cells: Array, likely: Array) -> Appearance | None:
    """Learn from the trail's `likely` cells. None if too little trail or verge is in view."""
    trail, verge = Sample.of(cues, erode(cells, 1) & likely), Sample.of(cues, verge_of(cells))
    if trail is None or verge is None:
        return None
    return Appearance(trail, verge, trail.against(verge, cues.shade))


def shadows(cues: Cues, cells: Array) -> Array:
    """What could be shadows lying flat on these cells' surface, and the ground just beside them.

    A shadow is dimmer and bluer but no greener. Its edge makes the unchanged ground next to it seem rough.
    """
    mean = cues.mean(cells).tolist()
    brighter, greener, warmer = (cues.raw[cue] - mean[cue] for cue in (BRIGHTNESS, GREENNESS, WARMTH))
    shaded = (brighter < -SUN_BRIGHTNESS) & (warmer < -SUN_WARMTH)
    unchanged = (np.abs(brighter) < SUN_BRIGHTNESS / 2) & (np.abs(warmer) < SUN_WARMTH / 2)
    return np.asarray((shaded | unchanged) & (greener < SAME_GREENNESS) & (cues.raw[UPRIGHTNESS] < FLAT_UPRIGHTNESS))
