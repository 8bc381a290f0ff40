"""Panoramas and photos whose sky is known."""

from functools import cache

import cv2
import numpy as np
from sim_captures import MIDNIGHT_S

from skyseam.drivers.sim.grid import Grid
from skyseam.drivers.sim.world import World
from skyseam.services.optics.panorama import Panorama

STRIP = Grid(130, 720)


def panorama_of(uv, green=None, **options):
    """From linear light, with a little grain."""
    rng = np.random.default_rng(0)
    uv, green = (None if b is None else np.log(b * rng.normal(1, 0.01, b.shape)).astype("f4") for b in (uv, green))
    return Panorama(uv, green, np.ones(uv.shape, bool), np.zeros(uv.shape, bool), **options)


@cache
def simulated(ground="suburban", weather="broken", hour=9.0, grid=STRIP):
    """A panorama with no camera in the way, and its true mask."""
    world = World(seed=3, ground=ground, weather=weather)
    uv, green = (light.radiance for light in world.lights(("uv", "green"), grid, MIDNIGHT_S + 3600 * hour))
    return panorama_of(uv, green, top_deg=grid.top_deg, bottom_deg=grid.bottom_deg), world.sky_mask(grid)


def landscape(skyline_deg, sky=1.0, ground=0.1, grid=STRIP):
    """Linear light under an exact skyline, mixed in the pixels that it crosses, and each pixel's share of sky."""
    share = np.clip((grid.elevations_deg[:, None] - skyline_deg) / grid.row_deg + 0.5, 0, 1)
    share = np.broadcast_to(share, (grid.rows, grid.columns))
    mottling = cv2.resize(np.random.default_rng(1).uniform(0.85, 1.15, (40, 200)), share.shape[::-1])
    return share * sky + (1 - share) * ground * mottling, share


def hills_deg(grid=STRIP):
    return 12 + 5 * np.sin(np.radians(3 * grid.azimuths_deg)) + 3 * np.cos(np.radians(grid.azimuths_deg))


def as_photo(light):
    """8-bit BGR."""
    return (255 * np.clip(np.dstack([light, 0.8 * light, 0.7 * light]), 0, 1) ** (1 / 2.2)).astype(np.uint8)


def right_share(found, truth):
    return np.mean(found == truth)
