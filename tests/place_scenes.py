"""Made-up streets and skylines with known truth, for the tests of places."""

from functools import cache

import cv2
import numpy as np

from skyseam.services.optics.panorama import Panorama
from skyseam.services.places.descriptors import describe_frame
from skyseam.services.places.place_map import PlaceMap

STEP_PX = 90


@cache
def _street(seed):
    rng = np.random.default_rng(seed)
    wall = np.full((200, 80 * STEP_PX, 3), 120, np.uint8)
    for _ in range(2200):
        corners = rng.integers(0, wall.shape[1::-1]) + rng.integers(-30, 30, (3, 2))
        cv2.fillPoly(wall, [corners.astype(np.int32)], rng.integers(0, 256, 3).tolist(), cv2.LINE_AA)
    return wall


def frame(place, street=0, shift_px=0, zoom=1.0, night=False, noise_seed=None):
    """A view of a long mural. At night it is grey, noisy, and bright where it was dark."""
    centre = (float(300 + place * STEP_PX + shift_px), 100)
    move = cv2.getRotationMatrix2D(centre, 0, zoom)
    move[:, 2] += np.subtract((120, 60), centre)
    image = cv2.warpAffine(_street(street), move, (240, 120))
    if night:
        image = 200 * (1 - cv2.cvtColor(image, cv2.COLOR_BGR2GRAY) / 255) ** 1.5
    if night or noise_seed is not None:
        image = np.random.default_rng([round(place * 10), noise_seed or 0]).normal(image, 2)
    return np.clip(image, 0, 255).astype(np.uint8)


def map_of(frames):
    places = PlaceMap()
    for number, image in enumerate(frames):
        places.add(f"{number:03}.png", describe_frame(image))
    return places


def write_frames(folder, frames):
    folder.mkdir()
    for number, image in enumerate(frames):
        cv2.imencode(".png", image)[1].tofile(folder / f"{number:03}.png")
    return folder


def skyline(seed, columns=360, turn_deg=0.0):
    """Hills and roofs, as seen with the nose turned clockwise."""
    rng = np.random.default_rng(seed)
    azimuth = np.radians((np.arange(columns) + 0.5) * 360 / columns + turn_deg)[:, None]
    harmonics = np.arange(2, 60)
    waves = rng.normal(size=len(harmonics)) / harmonics**0.6 * np.sin(azimuth * harmonics + rng.uniform(0, 7, 58))
    return 14 + 10 * np.tanh(waves.sum(1))


def panorama(elevation_deg, noise_seed=0, rows=65):
    """Bright sky over dark ground."""
    rows_deg = 45 - (np.arange(rows)[:, None] + 0.5) * 65 / rows
    sky = np.clip((rows_deg - elevation_deg) * rows / 65 + 0.5, 0, 1)
    light = np.log(0.05 + sky) + np.random.default_rng(noise_seed).normal(0, 0.01, sky.shape)
    return Panorama(light.astype(np.float32), None, np.ones(sky.shape, bool), np.zeros(sky.shape, bool))
