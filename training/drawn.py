"""Drawn pictures: blank walls, and the narrow, forked and oddly coloured trails that the photos lack."""

from collections.abc import Iterator

import cv2
import numpy as np

from bench import trail_scenes as drawn
from skyseam.base.arrays import Array
from skyseam.services.scene.model import PATCH_PX
from training.shots import SMALL, WIDE, Shot, developed
from training.sources import NO, UNKNOWN, YES

WALLS, TRAILS = 100, 160
GROUNDS = (drawn.GRASS, drawn.GRASS, drawn.DRY_GRASS, drawn.LEAVES, drawn.SNOW, drawn.SAND, drawn.ROCK)
SURFACES = (drawn.DIRT, drawn.DIRT, drawn.GRAVEL, drawn.TARMAC, drawn.CLAY, None)


def drawn_shots() -> Iterator[Shot]:
    for number in range(WALLS + TRAILS):
        random = np.random.default_rng([1, number])
        light, labels = _wall(random) if number < WALLS else _trail(random)
        yield Shot.whole(developed(light.astype(np.float32), random), labels)


def _wall(random: np.random.Generator) -> tuple[Array, Array]:
    """White, grey or warm. Nothing tells these from an overcast sky with no ground, so neither can be sure."""
    size = [PATCH_PX * side for side in WIDE]
    colour = random.uniform(0.1, 0.8) * np.exp(random.uniform(-0.05, 0.5) * np.array([-1, 0, 0.4]))
    shading = sum(
        cv2.resize(random.normal(0, random.uniform(0, most), (side, side)), size, interpolation=cv2.INTER_CUBIC)
        for side, most in ((2, 0.4), (4, 0.08), (150, 0.02))
    )
    return colour * np.exp(shading)[..., None], np.full((*size[::-1], 3), NO, np.uint8)


def _trail(random: np.random.Generator) -> tuple[Array, Array]:
    uniform = random.uniform
    scene = drawn.Scene(
        trail=random.choice(SURFACES),
        ground=random.choice(GROUNDS),
        offset_m=uniform(-0.8, 0.8),
        heading_deg=uniform(-15, 15),
        bend_per_m=uniform(-0.05, 0.05),
        width_m=uniform(0.6, 2.2),
        fork_m=uniform(2.5, 5) if uniform() < 0.3 else None,
        shadows=uniform() < 0.3,
        depression_deg=uniform(2, 22),
        seed=int(random.integers(1000, 10**6)),
    )
    frame, truth = scene.draw(*(PATCH_PX * side for side in SMALL))
    return (frame / 255) ** 2.2, np.where(truth[..., None], (NO, YES, NO), (UNKNOWN, NO, NO)).astype(np.uint8)
