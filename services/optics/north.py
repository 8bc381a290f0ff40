"""True north, tilt and handedness, from the sun's path or from landmarks."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from skyseam.base.arrays import Array, angles_deg, direction, wrap_deg
from skyseam.base.errors import InputError
from skyseam.services.hdr import Hdr
from skyseam.services.optics.fisheye import Fisheye
from skyseam.services.optics.mirror import Attitude, Mirror
from skyseam.services.optics.planes import disc, rms, robust_sigma, robust_weights

SUN_OVER_SKY = np.log(8.0)  # the least by which the sun outshines the brighter part of the sky
WIDEST_SUN_DEG = 8.0  # the radius of its glow; anything wider is a bright cloud
LEAST_SIGHTINGS = 5
SIGHTING_SIGMA_DEG = 0.05  # no sighting is trusted further than this
MOST_TILT_DEG = 15.0
MOST_RESIDUAL_DEG = 1.5
MOST_SIGMA_DEG = 0.3
MOST_LANDMARK_RESIDUAL_DEG = 3.0
LEAST_SPREAD = 0.25  # of landmarks across the line that they come nearest to, as a sum of squared sines


@dataclass(frozen=True, eq=False)
class NorthFit:
    mirror: Mirror | Fisheye  # with the handedness that fits
    attitude: Attitude
    residual_deg: float | None  # None for a single landmark, which always fits
    seen: Array  # each sighting's direction in the world, by this fit
    used: Array  # False for those that were set aside


def find_sun(uv: Hdr, mirror: Mirror | Fisheye, struts: Array | None = None) -> tuple[float, float] | None:
    """The sun's pixel, if it shows as a small round patch that is clear of the rims and struts."""
    radii = mirror.radii_px(uv.log.shape)
    ring = (radii > mirror.inner_px) & (radii < mirror.outer_px)
    log = np.where(ring, uv.log, uv.log.min())
    # Smoothing keeps a hot pixel from outshining it.
    _, _, _, (x, y) = cv2.minMaxLoc(cv2.blur(log, (3, 3)))
    peak = float(log[max(y - 1, 0) : y + 2, max(x - 1, 0) : x + 2].max())
    sky = float(np.percentile(uv.log[ring][::7], 80))
    if peak < sky + SUN_OVER_SKY and not uv.clipped[y, x]:
        return None
    edge = peak - min(np.log(4.0), (peak - sky) / 2)
    _, labels = cv2.connectedComponents((log > edge).astype(np.uint8))
    patch = (labels == labels[y, x]) & (log > edge)
    hidden = ~ring if struts is None else ~ring | struts
    if not patch.any() or np.any(hidden & (cv2.dilate(patch.astype(np.uint8), disc(1)) > 0)):
        return None
    rows, columns = np.nonzero(patch)
    azimuth, elevation = mirror.to_angles(columns, rows)
    radius = radii[rows, columns]
    solid_angle = np.cos(np.radians(elevation)) * np.abs(mirror.elevation_deg(radius + 0.1) - elevation) / radius
    vectors = direction(azimuth, elevation)
    middle = (solid_angle * (np.exp(log[rows, columns] - edge) - 1)) @ vectors
    if _apart_deg(vectors, middle / np.linalg.norm(middle)).max() > WIDEST_SUN_DEG:
        return None
    sun_x, sun_y = mirror.to_pixels(*angles_deg(middle))
    return float(sun_x), float(sun_y)


def fit_sun_path(pixels: Array, sun_directions: Array, mirror: Mirror | Fisheye) -> NorthFit:
    """The attitude that lays the sightings, rows of (x, y), on the sun's true directions."""
    if len(pixels) < LEAST_SIGHTINGS:
        raise InputError(
            f"the sun was seen in {len(pixels)} captures, and {LEAST_SIGHTINGS} are needed. "
            "Record a sunny day, or use `skyseam calibrate landmark`"
        )
    fits = [_fit_rotation(pixels, sun_directions, each) for each in _both_handednesses(mirror)]
    # The path's mirror image also fits, but only with the rig on its side.
    upright = [fit for fit in fits if fit.attitude.tilt_deg <= MOST_TILT_DEG]
    good = [fit for fit in upright if (fit.residual_deg or 0) <= MOST_RESIDUAL_DEG and fit.used.mean() >= 0.5]
    if not good:
        raise InputError(
            "the bright spots do not follow the sun's path. Check the clock, the site and the optics' angles, "
            "and that the rig was not moved"
        )
    best = _likelier(good)
    if (sigma_deg := best.attitude.sigma_deg or 0) > MOST_SIGMA_DEG:
        raise InputError(f"this much of the sun's path fixes north only to {sigma_deg:.1f} degrees. Record more hours")
    # Sightings share the mirror's errors, which no number of them averages away.
    sigma_deg = float(np.hypot(sigma_deg, best.residual_deg or 0))
    return replace(best, attitude=replace(best.attitude, sigma_deg=sigma_deg))


def fit_landmarks(landmarks: Array, mirror: Mirror | Fisheye, known: Attitude | None) -> NorthFit:
    """From rows of (x, y, true azimuth) and perhaps elevation. Two landmarks or more also settle the handedness.

    Three elevations, spread round, give the tilt. With fewer, a known tilt is kept.
    """
    x, y, azimuth_deg = landmarks[:, :3].T
    elevation_deg = landmarks[:, 3] if landmarks.shape[1] > 3 else np.full(len(x), np.nan)
    radii = np.hypot(x - mirror.centre_x, y - mirror.centre_y)
    for row in landmarks[~((radii >= mirror.inner_px) & (radii <= mirror.outer_px) & np.isfinite(azimuth_deg))]:
        raise InputError(
            f"the landmark at pixel {row[0]:g}, {row[1]:g} is not on the mirror's ring or the lens, or has no azimuth"
        )
    fits = []
    for hand in _both_handednesses(mirror):
        start = known if known and hand == mirror else Attitude()
        own = direction(*hand.to_angles(x, y))
        start = _levelled(own, azimuth_deg, elevation_deg) or start
        seen = own @ start.rig_to_world().T
        turn_deg, residual_deg = fit_turn(seen, azimuth_deg)
        sigma_deg = float(max(np.degrees(1 / radii.min()), residual_deg or 0) / np.sqrt(max(len(x) - 1, 1)))
        turn = Attitude(turn_deg).rig_to_world()
        attitude = Attitude.of(turn @ start.rig_to_world(), sigma_deg)
        fits.append(NorthFit(hand, attitude, residual_deg, seen @ turn.T, np.ones(len(x), bool)))
    best = _likelier(fits)
    if best.residual_deg is not None and best.residual_deg > MOST_LANDMARK_RESIDUAL_DEG:
        raise InputError(f"the landmarks disagree by {best.residual_deg:.0f} degrees. Check their pixels and azimuths")
    return best


def _levelled(seen: Array, azimuth_deg: Array, elevation_deg: Array) -> Attitude | None:
    """None unless enough elevations are known, and a rig that stands upright explains them."""
    known = np.isfinite(elevation_deg)
    level = direction(azimuth_deg[known], 0.0)[:, :2]
    if known.sum() < 3 or np.linalg.eigvalsh(level.T @ level)[0] < LEAST_SPREAD:
        return None
    attitude = Attitude.of(_rotation(seen[known], direction(azimuth_deg[known], elevation_deg[known])))
    return attitude if attitude.tilt_deg <= MOST_TILT_DEG else None


def _rotation(seen: Array, truth: Array) -> Array:
    """Wahba's problem. The length of each row of `truth` is its weight."""
    left, _, right = np.linalg.svd(truth.T @ seen)
    return np.asarray(left @ np.diag([1, 1, np.linalg.det(left @ right)]) @ right)


def fit_turn(seen: Array, azimuth_deg: Array) -> tuple[float, float | None]:
    """The turn about the vertical that brings directions to their azimuths, and its residual if there are several."""
    turns_deg = azimuth_deg - angles_deg(seen)[0]
    turn_deg = float(angles_deg(direction(turns_deg, 0.0).sum(axis=0))[0])
    return turn_deg, rms(wrap_deg(turns_deg - turn_deg)) if len(seen) > 1 else None


def _both_handednesses(mirror: Mirror | Fisheye) -> tuple[Mirror | Fisheye, ...]:
    return mirror, replace(mirror, clockwise=not mirror.clockwise)


def _likelier(fits: list[NorthFit]) -> NorthFit:
    """The better of two fits. The first has the handedness assumed so far, and wins unless clearly worse."""
    return fits[-1] if 2 * (fits[-1].residual_deg or 0) + 0.5 < (fits[0].residual_deg or 0) else fits[0]


def _apart_deg(vectors: Array, others: Array) -> Array:
    return np.asarray(np.degrees(2 * np.arcsin(np.minimum(np.linalg.norm(vectors - others, axis=-1) / 2, 1))))


def _fit_rotation(pixels: Array, truth: Array, mirror: Mirror | Fisheye) -> NorthFit:
    """Begun from the best pair of sightings so that glints and clouds do not lead it astray."""
    seen = direction(*mirror.to_angles(*pixels.T))

    def rotation(weights: Array) -> Array:
        return _rotation(seen, truth * weights[:, None])

    def errors_deg(matrix: Array) -> Array:
        return _apart_deg(seen @ matrix.T, truth)

    pairs = np.random.default_rng(0).integers(len(seen), size=(100, 2))
    starts = (rotation(np.bincount(pair, minlength=len(seen))) for pair in pairs)
    matrix = min(starts, key=lambda each: robust_sigma(errors_deg(each)))
    for _ in range(10):
        weights = robust_weights(errors_deg(matrix), SIGHTING_SIGMA_DEG)
        matrix = rotation(weights)
    used = weights > 0
    residual_deg = rms(errors_deg(matrix)[used])
    # The worst-known axis: a short path says little of a turn about the sun itself.
    stiffness = np.linalg.eigvalsh(used.sum() * np.eye(3) - truth[used].T @ truth[used])[0]
    sigma_deg = max(residual_deg, SIGHTING_SIGMA_DEG) / np.sqrt(max(stiffness, 1e-9))
    return NorthFit(mirror, Attitude.of(matrix, float(sigma_deg)), residual_deg, seen @ matrix.T, used)
