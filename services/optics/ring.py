"""Finding the mirror's ring in one frame."""

from dataclasses import dataclass, replace
from itertools import combinations

import cv2
import numpy as np

from skyseam.base.arrays import Array
from skyseam.base.errors import InputError
from skyseam.services.hdr import Hdr
from skyseam.services.optics.mirror import Mirror
from skyseam.services.optics.planes import darkness, gradients, linear, robust_weights, sample, shrink, within

COARSE_SIDE = 256
RAYS = 360
RADIAL_STEP_PX = 0.25
RADIUS_RATIOS = (1.5, 8.0)  # outer over inner
LEAST_RIM_CONTRAST = 0.03  # log irradiance a coarse pixel, along most of the rim
SNOW_OVER_SKY = np.log(2.5)  # at most
LEAST_GROUND_OVER_HUB = 0.15  # log irradiance
HORIZON_WITHIN_DEG = 8.0
LEAST_SIGNAL_TO_NOISE = 50.0  # of the sky; with less, the ground is lost in noise and the inner rim with it
LEAST_ROUNDNESS = 0.55  # any circle through an ordinary picture has about 0.2

NO_RING = "no mirror ring can be seen. Uncover the mirror, and use a frame taken by daylight"


@dataclass(frozen=True, eq=False)
class RingFit:
    mirror: Mirror
    residual_px: float  # RMS distance of the edge points from the two circles
    points: Array  # the edge points that were used, as rows of (x, y)


def fit_ring(uv: Hdr) -> RingFit:
    """The centre, both rims, and which is the sky's. One frame cannot show the handedness, which is left clockwise."""
    light = linear(uv)
    if min(light.shape) < 32:
        raise InputError(f"a frame of {light.shape[1]}x{light.shape[0]} pixels is too small to show a mirror")
    dark = darkness(light, uv)
    small, to_full = shrink(light, COARSE_SIDE)
    if uv.noise_floor is not None and np.percentile(small, 95) < LEAST_SIGNAL_TO_NOISE * np.exp(uv.noise_floor):
        raise InputError(NO_RING)
    log = np.log(cv2.GaussianBlur(small, (0, 0), 0.7) + np.float32(dark))
    centre = _vote_for_centre(log)
    radii = _choose_rims(log, centre)
    scale = to_full[0, 0]
    circles = np.array([*(centre * scale + to_full[0, 2]), *(radii * scale)])
    # Each pass looks less far, so that detail on the ground next to a rim cannot pass for it.
    for reach_px in (2.5 * scale, 3.0, 1.75):
        circles, residual_px, points = _fit_circles(light, dark, circles, reach_px)
    centre = (circles[:2] - to_full[0, 2]) / scale
    if (
        not 0 < circles[2] < circles[3]
        or min(_roundness(log, centre, r / scale) for r in circles[2:]) < LEAST_ROUNDNESS
    ):
        raise InputError(NO_RING)
    x, y, inner_px, outer_px = map(float, circles)
    mirror = Mirror(x, y, inner_px, outer_px)
    return RingFit(replace(mirror, sky_outside=_sky_is_outside(uv.log, mirror)), residual_px, points)


def _rays(centre: Array, radii: Array) -> tuple[Array, Array]:
    """Points at `radii` along each ray, a ray to a row."""
    angles = np.linspace(0, 2 * np.pi, RAYS, endpoint=False)[:, None]
    return centre[0] + radii * np.cos(angles), centre[1] + radii * np.sin(angles)


def _vote_for_centre(log: Array) -> Array:
    """A Hough vote along each edge's gradient, which points at the centre whatever the radius."""
    along_x, along_y = gradients(log)
    strength = np.hypot(along_x, along_y)
    y, x = np.nonzero(strength > max(np.percentile(strength, 85), LEAST_RIM_CONTRAST))
    if len(x) < 30:
        raise InputError(NO_RING)
    edge_x, edge_y = along_x[y, x] / strength[y, x], along_y[y, x] / strength[y, x]
    votes = np.zeros(log.size)
    for distance in np.arange(4.0, 0.7 * min(log.shape)):
        for signed in (distance, -distance):
            to_x, to_y = np.rint(x + signed * edge_x), np.rint(y + signed * edge_y)
            votes += np.bincount(
                (to_y * log.shape[1] + to_x)[within(log.shape, to_x, to_y)].astype(int), None, log.size
            )
    tally = votes.reshape(log.shape)
    peaks = cv2.GaussianBlur(tally, (0, 0), 1.5) - cv2.GaussianBlur(tally, (0, 0), 6)
    centre = np.array(cv2.minMaxLoc(peaks)[3], float)
    # A level skyline is nearly a circle too, and pulls the vote; true circles are sharpest at the true centre.
    for step in (1.0, 1.0, 0.5):
        trials = centre + step * np.array([(dx, dy) for dx in (0, -1, 1) for dy in (0, -1, 1)])
        centre = max(trials, key=lambda trial: float(np.sum(_rim_profile(log, trial)[1] ** 2)))
    return centre


def _rim_profile(log: Array, centre: Array) -> tuple[Array, Array, Array]:
    """Radii; the radial contrast that two rays in three show at each; and the median level there."""
    radii = np.arange(2, 0.75 * max(log.shape), 0.5)
    x, y = (each[::3] for each in _rays(centre, radii))
    seen = within(log.shape, x, y)
    reach = max(int(np.count_nonzero(seen.mean(axis=0) >= 0.4)), 3)
    radii, seen, polar = radii[:reach], seen[:, :reach], sample(log, x[:, :reach], y[:, :reach])

    def quantile(values: Array, share: float) -> Array:
        ordered = np.sort(np.where(seen, values, values.max()), axis=0)
        return np.asarray(ordered[(share * seen.sum(axis=0)).astype(int), np.arange(reach)])

    return radii, quantile(np.abs(np.gradient(polar, 0.5, axis=1)), 1 / 3), quantile(polar, 0.5)


def _choose_rims(log: Array, centre: Array) -> Array:
    """Of the full circles, the pair that is sharpest and has the most light between it and least around it."""
    radii, contrast, level = _rim_profile(log, centre)
    line = contrast[None]
    summit = contrast == cv2.dilate(line, np.ones((1, 9)))[0]
    height = cv2.morphologyEx(line, cv2.MORPH_TOPHAT, np.ones((1, 17)))[0]
    found = np.flatnonzero(summit & (height > LEAST_RIM_CONTRAST)).tolist()
    pairs = [(a, b) for a, b in combinations(found, 2) if RADIUS_RATIOS[0] <= radii[b] / radii[a] <= RADIUS_RATIOS[1]]
    pairs = [(a, b) for a, b in pairs if radii[b] > min(log.shape) / 8]
    if not pairs:
        raise InputError(NO_RING)

    def is_horizon(rim: int, circle: int, outer: int) -> bool:
        """Whether a circle lies where a smaller rim puts the horizon, with lit ground between them."""
        if rim >= circle or np.median(level[rim:circle]) < np.median(level[:rim]) + LEAST_GROUND_OVER_HUB:
            return False
        return bool(abs(Mirror(0, 0, radii[rim], radii[outer]).elevation_deg(radii[circle])) < HORIZON_WITHIN_DEG)

    pairs = [(a, b) for a, b in pairs if not any(is_horizon(rim, a, b) for rim, outer in pairs if outer == b)]

    def merit(pair: tuple[int, int]) -> float:
        inner, outer = pair
        # A mirror's mount has circles too, but between them it is as dark as the hub.
        hub = np.percentile(level[: inner + 1], 90)
        above_hub = np.clip(level[inner:outer] - hub, 0, 1)
        return float((height[inner] * height[outer]) ** 0.25 * above_hub.sum() * above_hub.mean() ** 2)

    return np.asarray(radii[list(max(pairs, key=merit))])


def _fit_circles(light: Array, dark: float, circles: Array, reach_px: float) -> tuple[Array, float, Array]:
    """Two circles with one centre, as (x, y, inner, outer), through the edges within reach of the given ones."""
    edges = [_edge_points(light, dark, circles[:2], radius, reach_px) for radius in circles[2:]]
    if min(map(len, edges)) < RAYS // 5:
        raise InputError(NO_RING)
    points, rim = np.concatenate(edges), np.repeat([0, 1], [len(each) for each in edges])
    for _ in range(10):
        offsets = points - circles[:2]
        distances = np.hypot(*offsets.T)
        errors = distances - circles[2 + rim]
        roots = np.concatenate([robust_weights(errors[rim == each], 0.1) for each in (0, 1)]) ** 0.5
        slopes = np.column_stack([offsets / distances[:, None], rim == 0, rim == 1])
        circles = circles + np.linalg.lstsq(slopes * roots[:, None], errors * roots, rcond=None)[0]
    return circles, float(np.sqrt(np.mean(errors[roots > 0] ** 2))), points[roots > 0]


def _edge_points(light: Array, dark: float, centre: Array, radius: float, reach_px: float) -> Array:
    """Where each ray crosses the edge. Pixels mix light linearly, so only linear light puts an edge in its place."""
    radii = radius + np.arange(-reach_px, reach_px + RADIAL_STEP_PX, RADIAL_STEP_PX)
    x, y = _rays(centre, radii)
    profiles = sample(light, x, y)
    slopes = np.diff(profiles, axis=1) * np.sign(profiles[:, -1:] - profiles[:, :1])
    slopes = np.maximum(slopes - 0.25 * slopes.max(axis=1, keepdims=True), 0)
    contrast = np.abs(np.log((profiles[:, -1] + dark) / (profiles[:, 0] + dark)))
    clear = within(light.shape, x, y).all(axis=1) & (contrast > 2 * LEAST_RIM_CONTRAST) & slopes.any(axis=1)
    shares = slopes[clear] / slopes[clear].sum(axis=1, keepdims=True)
    return np.column_stack([np.sum(shares * (each[clear, 1:] + each[clear, :-1]) / 2, axis=1) for each in (x, y)])


def _roundness(log: Array, centre: Array, radius: float) -> float:
    """The share of a circle along which the image's edges follow it, to within 18 degrees."""
    x, y = _rays(centre, np.array([radius]))
    along_x, along_y = (sample(each, x, y) for each in gradients(log))
    radial = np.abs(along_x * (x - centre[0]) + along_y * (y - centre[1])) / radius
    seen = within(log.shape, x, y)
    return float(np.mean((radial > 0.95 * np.hypot(along_x, along_y))[seen])) if seen.any() else 0.0


def _sky_is_outside(log: Array, mirror: Mirror) -> bool:
    """True, as on the instrument, unless the inside is far brighter. Sunlit snow can outshine the sky."""
    width = mirror.outer_px - mirror.inner_px
    centre = np.array([mirror.centre_x, mirror.centre_y])
    levels = []
    for shares in (np.linspace(0.06, 0.16, 8), np.linspace(0.84, 0.94, 8)):
        x, y = _rays(centre, mirror.inner_px + shares * width)
        levels.append(np.percentile(sample(log, x, y)[within(log.shape, x, y)], 75))
    return bool(levels[0] - levels[1] < SNOW_OVER_SKY)
