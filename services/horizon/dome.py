"""The share of sky in every direction: what an outline leaves out, under an overhang and through a tree."""

from dataclasses import dataclass

import numpy as np

from skyseam.base.arrays import Array, column_azimuths_deg, direction
from skyseam.services.optics import Sphere

PER_DEG = 4  # cells. The sun is half a degree wide
GRID = Sphere(360 * PER_DEG, 110 * PER_DEG, 90.0, -20.0, left_deg=0.0)  # for pictures; a dome is its rows above 0
SHAPE = 90 * PER_DEG, GRID.width
ELEVATIONS_DEG = 90 - (np.arange(SHAPE[0]) + 0.5) / PER_DEG
SOLID_ANGLES = np.cos(np.radians(ELEVATIONS_DEG))  # of a cell in each row, to scale
LEAST_SEEN = 0.1  # of a ring, for it to stand for the rest


@dataclass(frozen=True, eq=False)
class Dome:
    """Rows run from the zenith to the level horizon, and columns clockwise from azimuth 0."""

    levels: Array  # uint8, 255 for all sky
    seen: Array  # False where `levels` is filled in
    guesses_all_unseen: bool = True  # False above a mirror's rim, where sky over the skyline is taken on trust

    @classmethod
    def filled(cls, levels: Array, seen: Array) -> "Dome":
        """What was not seen is as open as the rest of its ring, or as the nearest rings that were seen."""
        counts = seen.sum(axis=1)
        if not len(rings := np.flatnonzero(counts >= min(LEAST_SEEN * SHAPE[1], max(counts.max(), 1)))):
            return cls(np.zeros(SHAPE, np.uint8), seen)
        means = np.sum(levels, axis=1, where=seen)[rings] / counts[rings]
        ends = means[: 2 * PER_DEG].mean(), means[-2 * PER_DEG :].mean()
        usual = np.rint(np.interp(np.arange(SHAPE[0]), rings, means, *ends)).astype(np.uint8)
        return cls(np.where(seen, levels, usual[:, None]), seen)

    def at(self, azimuth_deg: Array, elevation_deg: Array) -> tuple[Array, Array]:
        """The share of sky, and whether it was seen."""
        row = ((90 - elevation_deg) * PER_DEG).astype(int).clip(0, SHAPE[0] - 1)
        column = (azimuth_deg * PER_DEG).astype(int) % SHAPE[1]
        return self.levels[row, column] / 255 * (elevation_deg > 0), self.seen[row, column]

    def openness(self, above_deg: float = 0.0) -> float:
        """The share of the solid angle that is sky."""
        return float(np.average(self.levels.mean(axis=1), weights=SOLID_ANGLES * (above_deg < ELEVATIONS_DEG)) / 255)

    def seen_share(self) -> float:
        return float(np.average(self.seen.mean(axis=1), weights=SOLID_ANGLES))

    def view_factor(self, tilt_deg: float = 0.0, azimuth_deg: float = 0.0) -> float:
        """The share of an even sky's light on a surface that is left."""
        up, level = np.sin(np.radians(ELEVATIONS_DEG))[:, None], SOLID_ANGLES[:, None]
        if tilt_deg:
            normal = direction(azimuth_deg, 90 - tilt_deg)
            weights = level * (level * (direction(column_azimuths_deg(SHAPE[1]), 0.0) @ normal) + up * normal[2]).clip(
                0
            )
            return float(np.average(self.levels, weights=weights) / 255)
        return float(np.average(self.levels.mean(axis=1), weights=(up * level)[:, 0]) / 255)

    def wall_deg(self, columns: int) -> Array:
        """At each azimuth, the height of a solid wall that would take as much light from a level surface."""
        hidden = 1 - np.average(self.levels, axis=0, weights=np.sin(np.radians(2 * ELEVATIONS_DEG))) / 255
        hidden = np.interp(column_azimuths_deg(columns), column_azimuths_deg(SHAPE[1]), hidden, period=360)
        return np.asarray(np.degrees(np.arcsin(np.sqrt(hidden.clip(0, 1)))))

    def turned(self, columns: int) -> "Dome":
        return Dome(np.roll(self.levels, columns, axis=1), np.roll(self.seen, columns, axis=1), self.guesses_all_unseen)


def above_outline(elevation_deg: Array) -> Array:
    """A dome's levels, were all under an outline solid."""
    heights_deg = elevation_deg[np.arange(SHAPE[1]) * len(elevation_deg) // SHAPE[1]]
    return np.asarray(np.rint(255 * ((ELEVATIONS_DEG[:, None] - heights_deg) * PER_DEG + 0.5).clip(0, 1)), np.uint8)
