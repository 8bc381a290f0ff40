"""Laying the green image on the UV one: flip, rotation, scale and shift, from an ordinary scene.

The bands disagree about brightness, and even about which side of an edge is brighter. But where two materials meet,
each band is a linear mix of the same two, so in a small window green is a straight-line function of UV. The fit finds
the placement that makes that truest, over the windows with most contrast.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from skyseam.base.arrays import Array, wrap_deg
from skyseam.base.errors import InputError
from skyseam.services.hdr import Hdr
from skyseam.services.optics.placements import COARSE_SIDE, search_anywhere, search_round_rings
from skyseam.services.optics.planes import (
    darkness,
    linear,
    robust_sigma,
    robust_weights,
    sample,
    shrink,
    transform,
    within,
)
from skyseam.services.optics.ring import fit_ring
from skyseam.services.optics.similarity import Registration

LEAST_SIDE = 32
JUDGED_SIDE = 256  # rival placements are compared at this size
WINDOW_PX = 8
MAX_WINDOWS = 1500
LEAST_WINDOWS = 20
LEAST_CONTRAST = 0.03  # a window's standard deviation over its mean
MOST_MISFIT = 0.5

NO_MATCH = (
    "the UV and green frames have too little in common to register. "
    "Check that both cameras see the same scene, by daylight and in focus"
)


@dataclass(frozen=True, eq=False)
class RegistrationFit:
    registration: Registration
    residual_px: float  # robust RMS of how far each window would still move by itself, in green pixels
    misfits: Array  # the share of each window's green contrast that UV leaves unexplained; NaN if out of view


def fit_registration(uv: Hdr, green: Hdr) -> RegistrationFit:
    if min(*uv.log.shape, *green.log.shape) < LEAST_SIDE:
        raise InputError(f"frames under {LEAST_SIDE} pixels a side are too small to register")
    try:
        rings = [fit_ring(uv).mirror, fit_ring(green).mirror]
    except InputError:
        rings = []
    lights = linear(uv), linear(green)
    darks = darkness(lights[0], uv), darkness(lights[1], green)
    fit = _best(lights, darks[0], search_round_rings(lights, darks, rings), JUDGED_SIDE) if rings else None
    fit = fit or _best(lights, darks[0], search_anywhere(*lights, darks), COARSE_SIDE)
    if fit is None:
        raise InputError(NO_MATCH)
    return fit


def _best(lights: tuple[Array, Array], dark: float, matrices: list[Array], side: int) -> RegistrationFit | None:
    """Refine the guesses from one size of image up to the full one. None unless one of them clearly wins."""
    full_side = min(lights[0].shape)
    while True:
        side = side if 1.5 * side < full_side else full_side
        level = _Level(*lights, dark, side)
        fits = _distinct(sorted(filter(None, map(level.refine, matrices)), key=lambda fit: -np.nansum(1 - fit.misfits)))
        if side >= JUDGED_SIDE or side == full_side:
            fits = fits[:1] if all(_beats(fits[0], other) for other in fits[1:]) else []
        if not fits or side == full_side:
            return fits[0] if fits and np.nanmedian(fits[0].misfits) < MOST_MISFIT else None
        matrices, side = [fit.registration.matrix() for fit in fits], 2 * side


def _beats(one: RegistrationFit, other: RegistrationFit) -> bool:
    """Whether one placement fits better than another, in the windows where they differ. Rims fit either."""
    ours, theirs = np.nan_to_num(one.misfits, nan=1.0), np.nan_to_num(other.misfits, nan=1.0)
    wins, losses = np.count_nonzero(theirs > 2 * ours + 0.02), np.count_nonzero(ours > 2 * theirs + 0.02)
    return bool(wins > 3 * losses + 10)


def _distinct(fits: list[RegistrationFit]) -> list[RegistrationFit]:
    """The placements, less those that converged on an earlier one."""

    def alike(one: Registration, other: Registration) -> bool:
        return one.flip == other.flip and abs(wrap_deg(one.rotation_deg - other.rotation_deg)) < 10

    return [a for i, a in enumerate(fits) if not any(alike(a.registration, b.registration) for b in fits[:i])]


class _Level:
    """Both images at one size, with the UV windows that have most contrast."""

    def __init__(self, uv: Array, green: Array, dark: float, side: int) -> None:
        green_side = round(side * min(green.shape) / min(uv.shape))
        (uv, self._uv_to_full), (green, self._green_to_full) = shrink(uv, side), shrink(green, green_side)
        uv = cv2.GaussianBlur(uv, (0, 0), 0.8)
        stride = max(min(uv.shape) // 100, WINDOW_PX // 2)
        windows = np.lib.stride_tricks.sliding_window_view(uv, (WINDOW_PX, WINDOW_PX))[::stride, ::stride]
        contrast = np.array([row.std(axis=(1, 2)) / (row.mean(axis=(1, 2)) + 3 * dark) for row in windows])
        chosen = np.argsort(-contrast, axis=None)[: min(MAX_WINDOWS, int(np.sum(contrast > LEAST_CONTRAST)))]
        rows, columns = np.unravel_index(chosen, contrast.shape)
        down, across = np.divmod(np.arange(WINDOW_PX**2), WINDOW_PX)
        self._x, self._y = stride * columns[:, None] + across, stride * rows[:, None] + down
        self._uv = _standardised(uv[self._y, self._x])[0]
        del uv, windows  # at full size, this is the daemon's peak of memory
        self._green = cv2.GaussianBlur(green, (0, 0), 0.8)

    def refine(self, matrix: Array) -> RegistrationFit | None:
        """Gauss-Newton steps from a placement. None if it leaves too little in view."""
        matrix = np.linalg.inv(self._green_to_full) @ matrix @ self._uv_to_full
        for _ in range(20):
            x, y = transform(matrix, self._x, self._y)
            seen = within(self._green.shape, x, y, 1).all(axis=1)
            if seen.sum() < LEAST_WINDOWS:
                return None
            step, moves_px, misfit = self._step(x[seen], y[seen], self._uv[seen])
            matrix = step @ matrix
            if np.abs(np.subtract(transform(step, x[:, 0], y[:, 0]), (x[:, 0], y[:, 0]))).max() < 0.01:
                break
        registration = Registration.of(self._green_to_full @ matrix @ np.linalg.inv(self._uv_to_full))
        misfits = np.full(len(self._uv), np.nan)
        misfits[seen] = misfit
        return RegistrationFit(registration, robust_sigma(moves_px), misfits)

    def _step(self, x: Array, y: Array, uv: Array) -> tuple[Array, Array, Array]:
        """The similarity that improves the fit; each window's own move across its edge; its unexplained share."""
        green, size = _standardised(sample(self._green, x, y))

        def unexplained(values: Array) -> Array:
            values = values - values.mean(axis=1, keepdims=True)
            return np.asarray(values - uv * np.sum(values * uv, axis=1, keepdims=True))

        errors = unexplained(green)
        along_x = unexplained((sample(self._green, x + 0.5, y) - sample(self._green, x - 0.5, y)) / size)
        along_y = unexplained((sample(self._green, x, y + 0.5) - sample(self._green, x, y - 0.5)) / size)
        slopes = np.stack([along_x, along_y], axis=1)
        curvature, pull = slopes @ slopes.transpose(0, 2, 1), -slopes @ errors[..., None]
        misfit = np.where(green.any(axis=1), np.sum(errors**2, axis=1), 1.0)
        moves_px = np.hypot(*pull[..., 0].T) / (np.trace(curvature, axis1=1, axis2=2) + 1e-9)
        weights = (robust_weights(moves_px, 0.1) / (misfit + np.median(misfit) + 1e-4))[:, None, None]

        # A window is small, so it moves as one: by (a x - b y + dx, b x + a y + dy) at its middle.
        mid_x, mid_y, one, zero = x.mean(axis=1), y.mean(axis=1), np.ones(len(x)), np.zeros(len(x))
        motion = np.array([[mid_x, -mid_y, one, zero], [mid_y, mid_x, zero, one]]).transpose(2, 0, 1)
        back = weights * motion.transpose(0, 2, 1)
        a, b, dx, dy = np.linalg.lstsq((back @ curvature @ motion).sum(0), (back @ pull).sum(0)[:, 0], rcond=None)[0]
        return np.array([[1 + a, -b, dx], [b, 1 + a, dy], [0, 0, 1]]), moves_px, misfit


def _standardised(windows: Array) -> tuple[Array, Array]:
    """Each row with mean 0 and length 1, and the length that it had. A flat row becomes zeros."""
    level = windows.mean(axis=1, keepdims=True)
    size = np.linalg.norm(windows - level, axis=1, keepdims=True)
    size = np.where(size > 1e-4 * level, size, np.inf)
    return (windows - level) / size, size
