"""Drawn trails with known truth, for the bench and the tests: flat ground seen through a pinhole."""

from dataclasses import dataclass

import cv2
import numpy as np

from skyseam.base.arrays import Array

HFOV_DEG, HEIGHT_M = 62.2, 1.2


@dataclass(frozen=True)
class Surface:
    bgr: tuple[int, int, int]
    roughness: float


GRASS, DRY_GRASS, LEAVES = Surface((50, 115, 75), 0.3), Surface((105, 160, 180), 0.25), Surface((45, 75, 125), 0.35)
SNOW, SAND, ROCK = Surface((225, 220, 215), 0.03), Surface((130, 170, 205), 0.07), Surface((125, 125, 125), 0.25)
DIRT, GRAVEL, TARMAC = Surface((110, 130, 150), 0.08), Surface((150, 150, 150), 0.12), Surface((70, 68, 66), 0.05)
CLAY = Surface((70, 95, 160), 0.08)


@dataclass(frozen=True)
class Scene:
    trail: Surface | None = DIRT
    ground: Surface = GRASS
    offset_m: float = 0.0  # of the trail, to the right of the camera
    heading_deg: float = 0.0
    bend_per_m: float = 0.0
    width_m: float = 1.4
    fork_m: float | None = None  # the distance at which it parts in two
    fork_slopes: tuple[float, float] = (-0.4, 0.4)
    strip_m: float = 0.0  # of ground between two ruts
    shadows: bool = False
    depression_deg: float = 10.0
    travelled_m: float = 0.0
    seed: int = 0

    def centres_m(self, ahead_m: Array | float) -> list[Array]:
        """How far to the right each branch's middle lies."""
        ahead = np.asarray(ahead_m)
        stem = self.offset_m + np.tan(np.radians(self.heading_deg)) * ahead + self.bend_per_m * ahead**2 / 2
        if self.fork_m is None:
            return [stem]
        return [stem + slope * np.maximum(ahead - self.fork_m, 0) for slope in self.fork_slopes]

    def steering_deg(self, ahead_m: float) -> list[float]:
        return [float(np.degrees(np.arctan2(right, ahead_m))) for right in self.centres_m(ahead_m)]

    def draw(self, width: int = 320, height: int = 240) -> tuple[Array, Array]:
        """The BGR frame, and where the trail is."""
        focal = width / 2 / np.tan(np.radians(HFOV_DEG / 2))
        x, y = np.meshgrid((np.arange(width) + 0.5 - width / 2) / focal, (np.arange(height) + 0.5 - height / 2) / focal)
        sine, cosine = np.sin(np.radians(self.depression_deg)), np.cos(np.radians(self.depression_deg))
        down = y * cosine + sine
        reach = HEIGHT_M / np.maximum(down, 1e-3)
        right_m, ahead_m = x * reach, (cosine - y * sine) * reach
        random = np.random.default_rng(self.seed)

        def on_ground(size_m: float) -> Array:
            where = [(each / size_m % 128).astype(np.float32) for each in (right_m, ahead_m + self.travelled_m)]
            noise = random.standard_normal((128, 128), np.float32)
            return cv2.remap(noise, where[0], where[1], cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)

        grain = (on_ground(0.03) + 0.6 * on_ground(0.15) + 0.3 * on_ground(0.8))[..., None]
        tint = np.dstack([on_ground(0.1) for _ in range(3)])

        def paint(surface: Surface) -> Array:
            return np.asarray(surface.bgr * np.exp(surface.roughness * (grain + 0.2 * tint)))

        land = down > 0.02
        from_middle_m = np.min([np.abs(right_m - centre) for centre in self.centres_m(ahead_m)], axis=0)
        ragged_m = from_middle_m + 0.04 * on_ground(0.2)
        truth = land & (ragged_m < self.width_m / 2) & (self.trail is not None)
        bare = truth & (ragged_m > self.strip_m / 2) if self.strip_m else truth
        image = np.where(bare[..., None], paint(self.trail or self.ground), paint(self.ground))
        if self.shadows:  # lit by the blue sky alone
            image[on_ground(1.2) > 0.2] *= (0.42, 0.35, 0.3)
        trees = cv2.resize(random.standard_normal((height // 6, width // 3)), (width, height))[..., None]
        image[~land] = (np.multiply(self.ground.bgr, 0.5) * np.exp(0.4 * trees))[~land]
        image[down < -0.06 + 0.03 * np.sin(9 * x + self.seed)] = (250, 225, 200)
        return np.clip(image + random.normal(0, 1.5, image.shape), 0, 255).astype(np.uint8), truth
