"""`skyseam horizon` on one 360 photo, as a whole command."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from bench.measure import Row
from bench.month import run_measured
from skyseam.drivers.sim.grid import Grid
from skyseam.drivers.sim.world import World
from skyseam.services.optics import as_photo

NOON_UTC_S = 1_782_043_200


def rows() -> Iterator[Row]:
    lights = World(seed=3).lights(("blue", "green", "red"), Grid(720, 1440, 90, -90), NOON_UTC_S)
    sphere = as_photo(np.dstack([light.radiance for light in lights]))
    with tempfile.TemporaryDirectory() as name:
        photo, flags = Path(name, "sphere.jpg"), ("--projection", "panorama", "--heading-deg", 180, "--site", 52, 8)
        for width, goal in ((2048, ""), (6912, "under 3 s"), (11968, "linear")):
            cv2.imwrite(str(photo), cv2.resize(sphere, (width, width // 2)))
            _, seconds, megabytes = run_measured("horizon", photo, *flags, "--out", Path(name, str(width)))
            label = f"horizon of a sphere of {width**2 / 2e6:.0f} megapixels"
            yield Row(label, seconds, "s", goal=goal)
            yield Row(f"{label}, peak memory", megabytes, "MB")
