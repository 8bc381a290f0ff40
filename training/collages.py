"""What the panoramas lack, pasted together from them: hazy and snowy hills, pale buildings, mirror lakes, night."""

import cv2
import numpy as np

from skyseam.base.arrays import Array
from training.shots import Shot, developed, exposed, sampled, sphere_map
from training.sources import NO, SKY, UNKNOWN, YES, Source, log_light

COLLAGES, FIRST_AT_NIGHT = 850, 700


def collage(sources: list[Source], number: int) -> Shot:
    """`sources` must have their sky labelled."""
    random = np.random.default_rng(number)
    uniform = random.uniform

    def view(lens: str, *kinds: str) -> tuple[Array, Array]:
        """Light, with 1 as the usual level, and where the sky is."""
        source = random.choice([each for each in sources if each.kind in kinds and not each.is_misjudged])
        x, y = sphere_map(lens, source.pixels.shape, random)
        log, is_sky = log_light(sampled(source.pixels, x, y)), sampled(source.labels[..., SKY].copy(), x, y) > UNKNOWN
        return np.exp(log - np.median(log[is_sky] if is_sky.mean() > 0.05 else log)), is_sky

    sky, is_sky = view("heavens", "open", "snow", "water")
    while is_sky.mean() < 0.999:
        sky, is_sky = view("heavens", "open", "snow", "water")
    light, is_sky, is_town = sky.copy(), np.ones_like(is_sky), number % 3 == 0
    air = np.median(sky, axis=(0, 1)) * np.exp(uniform(-0.1, 0.35) * np.array([1, 0, -1])) * uniform(0.5, 1.1)
    height, width = is_sky.shape
    depth = np.linspace(0, 1, height)[:, None]

    def paste(layer: Array, where: Array, haze: float) -> None:
        share = cv2.GaussianBlur(where.astype(np.float32), (0, 0), 0.6)[..., None]
        light[:] += share * (layer * (1 - haze) + air * haze - light)
        is_sky[where] = False

    for ridge in range(0 if is_town else random.integers(1, 4)):
        rock, _ = view("slope", "open", "snow", "forest")
        crest = uniform(0.15, 0.45) + 0.13 * ridge + uniform(0.02, 0.12) * _noise((1, width), 1.9, random)
        rock = rock ** uniform(1, 2) * np.exp(uniform(0, 0.5) * _noise((height, width), 1.4, random))[..., None]
        rock *= uniform(0.1, 0.6) / np.median(rock)
        if uniform() < 0.35:
            snowy = _noise((height, width), 1.0, random) + uniform(0.3, 2) > 8 * (depth - crest)
            rock[snowy] = (rock[snowy] / np.median(rock)).mean(axis=1, keepdims=True) ** 0.3 * uniform(0.8, 2.2)
        paste(rock, depth > crest, uniform(0, 0.92) / (1 + 0.4 * ridge))
    if is_town or uniform() < 0.7:
        near, is_open = view("street", "town") if is_town else view("foreground", "open", "snow", "water", "town")
        if not is_open.all():
            inner = cv2.erode((~is_open).astype(np.float32), np.ones((5, 5)))[..., None] + 1e-6
            core = cv2.GaussianBlur(near * inner, (0, 0), 4) / cv2.GaussianBlur(inner, (0, 0), 4)[..., None]
            near = np.where(inner > 0.5, near, np.minimum(near, 1.3 * core))  # its old sky would leave a halo
            near *= np.exp(uniform(-2.5, 0.2 if is_town else -0.5)) / np.median(near[~is_open])
            paste(near, ~is_open, uniform(0, 0.7) if uniform() < 0.25 else 0)

    labels = np.where(is_sky[..., None], (YES, NO, NO), (NO, UNKNOWN, UNKNOWN)).astype(np.uint8)
    shore = int(np.flatnonzero(is_sky.any(axis=1)).max(initial=0)) + random.integers(4, 30)
    if uniform() < 0.25 and height / 2 < shore < height - 20:
        mirrored = light[shore : 2 * shore - height : -1] * uniform(0.3, 0.9)
        light[shore:] = cv2.blur(mirrored, (random.integers(1, 4), random.integers(1, 12)))
        labels[shore:] = NO, NO, YES
    if number >= FIRST_AT_NIGHT:
        picture = developed(_at_night(light, labels[..., SKY] == YES, random), random)
    else:
        picture = developed(exposed(np.log(np.maximum(light, 1e-4)), random), random)
    return Shot.whole(picture, labels)


def _at_night(light: Array, is_sky: Array, random: np.random.Generator) -> Array:
    """A town's lamps on ground that is about as dark as the sky, and their glow in the air."""
    uniform, shape = random.uniform, is_sky.shape
    lit = cv2.erode((~is_sky).view(np.uint8), np.ones((3, 3))) * np.exp(1.5 * _noise(shape, 1.2, random))
    lamps = (random.random(shape) < uniform(0.001, 0.008) * lit) * np.exp(random.normal(uniform(-1, 0.5), 1.3, shape))
    lamps = lamps[..., None] * np.exp(random.normal(uniform(0, 0.7), 0.5, (*shape, 1)) * np.array([-1, 0, 0.6]))
    glow = cv2.resize(
        cv2.GaussianBlur(cv2.resize(lamps, (42, 30), interpolation=cv2.INTER_AREA), (0, 0), 4), shape[::-1]
    )
    dim = np.minimum(light, 2) ** uniform(0.3, 1) * np.exp(
        uniform(-5.5, -3) + uniform(-0.4, 0.3) * np.array([-1, 0, 1])
    )
    bloom = cv2.GaussianBlur(lamps, (0, 0), uniform(0.5, 1)) + 0.4 * cv2.GaussianBlur(lamps, (0, 0), 3)
    return (dim + bloom + uniform(0, 0.3) * glow).astype(np.float32)


def _noise(shape: tuple[int, int], smoothness: float, random: np.random.Generator) -> Array:
    """Fractal noise of unit spread, whose amplitude falls with this power of the frequency."""
    frequency = np.hypot(np.fft.fftfreq(shape[0])[:, None], np.fft.rfftfreq(2 * shape[1]))
    white = np.fft.rfft2(random.standard_normal((shape[0], 2 * shape[1])))
    noise = np.fft.irfft2(white / (frequency + 1 / shape[1]) ** smoothness)[:, : shape[1]]
    return ((noise - noise.mean()) / noise.std()).astype(np.float32)
