"""Random pictures of a source, as all kinds of camera would take them. Each follows from its source and number."""

import zlib
from dataclasses import dataclass

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from skyseam.base.arrays import Array
from skyseam.services.scene.model import PATCH_PX
from training.sources import NO, Source, log_light

# Columns and rows of patches.
WIDE, TALL, SQUARE, STRIP, SMALL = (24, 17), (17, 24), (21, 21), (40, 11), (20, 15)
LENSES = ("level", "fisheye", "strip", "close", "level", "tilted", "dome", "down", "level", "close")
PITCHES_DEG = {
    "level": (-15, 20),
    "tilted": (10, 70),
    "close": (-25, 30),
    "down": (-90, -10),
    "heavens": (30, 55),
    "slope": (-60, -45),
    "street": (0, 35),
    "foreground": (3, 22),  # for collages
}


@dataclass(frozen=True)
class Shot:
    source: Source
    picture: Array
    x: Array  # where every other pixel lies in the source; NaN outside a fisheye's circle
    y: Array

    @classmethod
    def whole(cls, picture: Array, labels: Array) -> "Shot":
        y, x = np.mgrid[: picture.shape[0] : 2, : picture.shape[1] : 2].astype(np.float32)
        return cls(Source("", "made", picture, labels), picture, x, y)

    def labels(self) -> Array:
        labels = sampled(self.source.labels, self.x, self.y, cv2.INTER_NEAREST)
        labels[np.isnan(self.x)] = NO
        return labels


def sampled(image: Array, x: Array, y: Array, interpolation: int = cv2.INTER_CUBIC) -> Array:
    return cv2.remap(image, np.nan_to_num(x), np.nan_to_num(y), interpolation, None, cv2.BORDER_REPLICATE)


def shoot(source: Source, number: int) -> Shot:
    random = np.random.default_rng([zlib.crc32(source.name.encode()), number])
    if source.is_panorama:
        x, y = sphere_map(LENSES[number % len(LENSES)], source.pixels.shape, random)
    else:
        x, y = _crop_map(source, number, random)
    seen = sampled(source.pixels, x, y)
    light = exposed(log_light(seen), random) if source.is_panorama else (seen / np.float32(255)) ** 2.2
    picture = developed(light, random)
    picture[np.isnan(x)] = random.choice([0, 255])
    return Shot(source, picture, x[::2, ::2].copy(), y[::2, ::2].copy())


def _frame(shape: tuple[int, int]) -> tuple[Array, Array]:
    """Each pixel's place from the middle, in half widths."""
    width, height = (PATCH_PX * side for side in shape)
    down, right = np.mgrid[:height, :width].astype(np.float32) + 0.5
    return (2 * right - width) / width, (2 * down - height) / width


def sphere_map(lens: str, shape: tuple[int, ...], random: np.random.Generator) -> tuple[Array, Array]:
    uniform = random.uniform
    pitch_deg, roll_deg = random.normal(0, 2, 2)
    if lens in ("strip", "dome"):
        right, down = _frame(STRIP)
        top_deg, bottom_deg = (90, uniform(-3, 20)) if lens == "dome" else (random.choice([45, 90]), -20)
        elevation = np.radians(np.interp(down, [down.min(), down.max()], [top_deg, bottom_deg]))
        azimuth = np.pi * right
        rays = np.dstack([np.cos(elevation) * np.sin(azimuth), -np.sin(elevation), np.cos(elevation) * np.cos(azimuth)])
    elif lens == "fisheye":
        right, down = _frame(SQUARE)
        radius = np.hypot(right, down)
        angle = np.where(radius < 1, radius * np.radians(uniform(65, 95)), np.nan)
        rays, pitch_deg = np.dstack([np.sin(angle) * right / radius, np.sin(angle) * down / radius, np.cos(angle)]), 90
    else:
        is_tall = lens in ("level", "tilted") and uniform() < 0.15
        right, down = _frame(SMALL if lens in ("close", "down") else TALL if is_tall else WIDE)
        hfov_deg = uniform(12, 50) if lens == "close" else uniform(55, 115)
        pitch_deg, roll_deg = uniform(*PITCHES_DEG[lens]), uniform(-40, 40) if lens == "tilted" else roll_deg
        rays = np.dstack([right, down, np.full_like(right, 1 / np.tan(np.radians(hfov_deg / 2)))])
    turn = Rotation.from_euler("zxy", [roll_deg, pitch_deg, uniform(0, 360)], degrees=True).as_matrix()
    east, below, north = cv2.split(cv2.transform(rays.astype(np.float32), turn))
    x = (np.arctan2(east, north) / (2 * np.pi) + 0.5) * shape[1] - 0.5
    y = (np.arctan2(below, np.hypot(east, north)) / np.pi + 0.5) * shape[0] - 0.5
    return x.astype(np.float32), y.astype(np.float32)


def _crop_map(source: Source, number: int, random: np.random.Generator) -> tuple[Array, Array]:
    """Mostly a large crop. Every fourth is small, so that some hold no trail, or nothing but water."""
    right, down = _frame(SMALL)
    height, width = source.pixels.shape[:2]
    widest = min(width, height / down.max())
    half = widest / 2 * (random.uniform(0.3, 0.6) if number % 4 == 3 else random.uniform(0.8, 1))
    across = min(half * random.uniform(0.85, 1.5), width / 2) * random.choice([-1, 1])
    middle_x = np.clip(random.uniform(0.1, 0.9) * width, abs(across), width - abs(across))
    middle_y = random.uniform(half * down.max(), height - half * down.max() + 1e-3)
    roll = random.normal(0, 0.06)
    x, y = middle_x + across * (right + roll * down), middle_y + half * (down - roll * right)
    return x.astype(np.float32), y.astype(np.float32)


def exposed(log: Array, random: np.random.Generator) -> Array:
    """Metered on anything from the ground, which burns the sky out, to the highlights. Some have a film's shoulder."""
    metered = np.quantile(log[::8, ::8], random.uniform(0.6, 0.98))
    light = np.exp((log - np.float32(metered)) * random.uniform(0.8, 1.3)) * random.uniform(0.35, 1.1)
    return 1.3 * light / (0.7 + light) if random.uniform() < 0.5 else light


def developed(light: Array, random: np.random.Generator) -> Array:
    """White balance, veiling haze, underexposure, saturation, sharpening, noise and compression."""
    uniform = random.uniform
    gain = uniform(0.03, 0.3) if uniform() < 0.12 else uniform(0.7, 1.4)
    balance = np.exp(random.normal(0, 0.35 if uniform() < 0.15 else 0.08, 3)).astype(np.float32)
    haze = uniform(0, 0.4) if uniform() < 0.15 else 0.0
    levels = 255 * np.clip((light * (1 - haze) + 0.6 * haze) * (balance * gain), 0, 1) ** (1 / uniform(1.7, 2.5))
    grey = cv2.cvtColor(levels, cv2.COLOR_BGR2GRAY)[..., None]
    levels = grey + (levels - grey) * (0 if uniform() < 0.1 else uniform(0.7, 1.6))
    levels += uniform(0, 1.2) * (levels - cv2.GaussianBlur(levels, (0, 0), 1.5))
    levels += random.standard_normal(grey.shape, np.float32) * uniform(0, 1.7) ** 2
    quality = [cv2.IMWRITE_JPEG_QUALITY, int(uniform(75, 99))]
    return cv2.imdecode(cv2.imencode(".jpg", np.clip(levels, 0, 255).astype(np.uint8), quality)[1], cv2.IMREAD_COLOR)
