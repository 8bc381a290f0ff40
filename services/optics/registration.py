"""Laying the green image on the UV one: flip, rotation, scale and shift, from an ordinary scene.

The bands disagree about brightness, and even about which side of an edge is brighter. But where two materials meet,
each band is a linear mix of the same two, so in a small window green is a straight-line function of UV. The fit finds
the placement that makes that truest, over the windows with most contrast.
"""

from dataclasses import dataclass
from itertools import product

import cv2
import numpy as np

from skyseam.drivers.arrays import Array
from skyseam.drivers.errors import InputError
from skyseam.services.hdr import Hdr
from skyseam.services.optics.planes import (
    darkness,
    gradients,
    linear,
    robust_weights,
    sample,
    shrink,
    transform,
    within,
)
from skyseam.services.optics.similarity import Registration

COARSE_SIDE = 64
COARSE_ROTATIONS_DEG = range(0, 360, 5)
COARSE_SCALES = 1.08 ** np.arange(-4, 5)  # beyond what the two sensors' sizes explain
CANDIDATES = 8
WINDOW_PX = 8
MAX_WINDOWS = 1500
LEAST_WINDOWS = 20
LEAST_CONTRAST = 0.03  # a window's standard deviation over its mean
LEAST_AGREEMENT = 0.6

NO_MATCH = (
    "the UV and green frames have too little in common to register. "
    "Check that both cameras see the same scene, by daylight and in focus"
)


@dataclass(frozen=True)
class RegistrationFit:
    registration: Registration
    residual_px: float  # RMS of how far each window would still move by itself, in green pixels
    agreement: float  # the share of a typical window's green contrast that UV explains


def fit_registration(uv: Hdr, green: Hdr) -> RegistrationFit:
    uv_light, green_light = linear(uv), linear(green)
    darks = darkness(uv_light, uv), darkness(green_light, green)
    if min(*uv.log.shape, *green.log.shape) < COARSE_SIDE // 2:
        raise InputError(f"frames under {COARSE_SIDE // 2} pixels a side are too small to register")
    matrices = _search(uv_light, green_light, darks)
    full_side, side = min(uv.log.shape), COARSE_SIDE
    while True:
        level = _Level(uv_light, green_light, darks[0], side)
        fits = sorted(filter(None, map(level.refine, matrices)), key=lambda fit: -fit[0])
        if not fits:
            raise InputError(NO_MATCH)
        if side >= full_side:
            break
        matrices = [fit.registration.matrix() for _, fit in fits[: len(fits) // 2 or 1]]
        side = 2 * side if 3 * side < full_side else full_side
    if (best := fits[0][1]).agreement < LEAST_AGREEMENT:
        raise InputError(NO_MATCH)
    return best


def _search(uv: Array, green: Array, darks: tuple[float, float]) -> list[Array]:
    """The likeliest placements, by correlating tiny edge maps at every flip, rotation and scale."""
    (uv_small, uv_to_full), (green_small, green_to_full) = shrink(uv, COARSE_SIDE), shrink(green, COARSE_SIDE)
    uv_edges, green_edges = _edges(uv_small, darks[0]), _edges(green_small, darks[1])
    size = cv2.getOptimalDFTSize(max(*uv_edges.shape, *green_edges.shape) + COARSE_SIDE // 4)
    middle = np.full(2, (size - 1) / 2)

    def spectrum(edges: Array, turn: Registration) -> tuple[Array, Array]:
        """Of the edges turned about their middle and laid on the common canvas; and the matrix that does so."""
        matrix = turn.matrix()
        matrix[:2, 2] = middle - matrix[:2, :2] @ ((np.array(edges.shape[::-1]) - 1) / 2)
        canvas = cv2.warpAffine(edges, matrix[:2], (size, size))
        return cv2.dft(canvas / np.float32(cv2.norm(canvas) + 1e-9)), matrix

    target, green_to_canvas = spectrum(green_edges, Registration())
    canvas_to_green = green_to_full @ np.linalg.inv(green_to_canvas)
    placements = []
    for flip, rotation_deg in product((False, True), COARSE_ROTATIONS_DEG):
        trials = []
        for scale in COARSE_SCALES:
            turned, matrix = spectrum(uv_edges, Registration(flip, rotation_deg, scale))
            match = cv2.idft(cv2.mulSpectrums(target, turned, 0, conjB=True), flags=cv2.DFT_REAL_OUTPUT)
            _, peak, _, shift = cv2.minMaxLoc(match)
            matrix[:2, 2] += (np.array(shift) + size // 2) % size - size // 2
            trials.append((peak, matrix))
        placements.append(max(trials, key=lambda trial: trial[0]))
    peaks = np.array([peak for peak, _ in placements]).reshape(2, -1)
    summits = np.where((peaks >= np.roll(peaks, 1, 1)) & (peaks >= np.roll(peaks, -1, 1)), peaks, -np.inf).ravel()
    best = np.argsort(-summits)[:CANDIDATES]
    return [canvas_to_green @ placements[index][1] @ np.linalg.inv(uv_to_full) for index in best]


def _edges(light: Array, dark: float) -> Array:
    """Edge strength, compressed so that the mirror's rims, which fit at any rotation, do not drown the scene."""
    strength = np.sqrt(np.hypot(*gradients(np.log(light + np.float32(dark)))))
    return np.asarray(strength - cv2.GaussianBlur(strength, (0, 0), 3))


class _Level:
    """Both images at one size, with the UV windows that have most contrast."""

    def __init__(self, uv: Array, green: Array, dark: float, side: int) -> None:
        green_side = round(side * min(green.shape) / min(uv.shape))
        (uv, self._uv_to_full), (green, self._green_to_full) = shrink(uv, side), shrink(green, green_side)
        self._green = cv2.GaussianBlur(green, (0, 0), 0.8)
        uv = cv2.GaussianBlur(uv, (0, 0), 0.8)
        stride = max(min(uv.shape) // 100, WINDOW_PX // 2)
        windows = np.lib.stride_tricks.sliding_window_view(uv, (WINDOW_PX, WINDOW_PX))[::stride, ::stride]
        contrast = np.array([row.std(axis=(1, 2)) / (row.mean(axis=(1, 2)) + 3 * dark) for row in windows])
        chosen = np.argsort(-contrast, axis=None)[: min(MAX_WINDOWS, int(np.sum(contrast > LEAST_CONTRAST)))]
        rows, columns = np.unravel_index(chosen, contrast.shape)
        down, across = np.divmod(np.arange(WINDOW_PX**2), WINDOW_PX)
        self._x, self._y = stride * columns[:, None] + across, stride * rows[:, None] + down
        self._uv = _standardised(uv[self._y, self._x])[0]

    def refine(self, matrix: Array) -> tuple[float, RegistrationFit] | None:
        """Gauss-Newton steps from a placement. Gives a merit that counts windows out of view against it."""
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
        residual_px = 1.4826 * float(np.median(np.abs(moves_px)))
        merit = float(np.sum(1 - misfit))
        return merit, RegistrationFit(registration, residual_px, 1 - float(np.median(misfit)))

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
