"""First guesses at where the UV image lies on the green sensor, each a 3x3 matrix, likeliest first."""

from itertools import product

import cv2
import numpy as np

from skyseam.base.arrays import Array, column_azimuths_deg
from skyseam.services.optics.mirror import Mirror
from skyseam.services.optics.planes import gradients, sample, shrink, transform
from skyseam.services.optics.similarity import Registration

COARSE_SIDE = 64
COARSE_ROTATIONS_DEG = range(0, 360, 5)
COARSE_SCALES = 1.08 ** np.arange(-4, 5)  # beyond what the two sensors' sizes explain
POLAR_SIDE, POLAR_ROWS, POLAR_COLUMNS = 256, 80, 720
CANDIDATES = 6


def search_round_rings(lights: tuple[Array, Array], darks: tuple[float, float], rings: list[Mirror]) -> list[Array]:
    """The rims give shift and scale. What lies between them gives flip and rotation, however faint it is."""
    spectra = []
    for light, dark, ring in zip(lights, darks, rings, strict=True):
        small, to_full = shrink(light, POLAR_SIDE)
        radii = ring.outer_px * np.linspace(1.1 * rings[0].inner_px / rings[0].outer_px, 0.96, POLAR_ROWS)[:, None]
        angles = np.radians(column_azimuths_deg(POLAR_COLUMNS))
        x, y = ring.centre_x + radii * np.sin(angles), ring.centre_y - radii * np.cos(angles)
        polar = np.log(sample(small, *transform(np.linalg.inv(to_full), x, y)) + np.float32(dark))
        edges = np.sqrt(np.abs(np.roll(polar, 2, axis=1) - np.roll(polar, -2, axis=1)))
        spectra.append([np.fft.rfft(each) for each in (edges, edges[:, ::-1])])
    products = np.sum(spectra[1][0] * np.conj(spectra[0]), axis=1)
    products[:, :4] = 0  # sunlight and vignetting, which change slowly round the ring
    uv, green = rings
    matrices = []
    for index in _peaks(np.fft.irfft(products)):
        flip, column = divmod(index, POLAR_COLUMNS)
        matrix = Registration(bool(flip), column * 360 / POLAR_COLUMNS, green.outer_px / uv.outer_px).matrix()
        matrix[:2, 2] = [green.centre_x, green.centre_y] - matrix[:2, :2] @ [uv.centre_x, uv.centre_y]
        matrices.append(matrix)
    return matrices


def search_anywhere(uv: Array, green: Array, darks: tuple[float, float]) -> list[Array]:
    """The likeliest placements, by correlating tiny edge maps at every flip, rotation and scale."""
    (uv_small, uv_to_full), (green_small, green_to_full) = shrink(uv, COARSE_SIDE), shrink(green, COARSE_SIDE)
    uv_edges, green_edges = _edges(uv_small, darks[0]), _edges(green_small, darks[1])
    size = cv2.getOptimalDFTSize(max(*uv_edges.shape, *green_edges.shape) + COARSE_SIDE // 4)
    middle = np.full(2, (size - 1) / 2)

    def spectrum(edges: Array, turn: Registration) -> tuple[Array, Array]:
        """The Fourier transform of the rotated edges on the common canvas, and the matrix that places them."""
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
    best = _peaks(np.array([peak for peak, _ in placements]).reshape(2, -1))
    return [canvas_to_green @ placements[index][1] @ np.linalg.inv(uv_to_full) for index in best]


def _edges(light: Array, dark: float) -> Array:
    """Edge strength in brightness ranks, so that a black border, which fits at any rotation, is no great edge."""
    levels = np.sort(light[light > dark], axis=None)
    strength = np.hypot(*gradients(np.searchsorted(levels, light).astype(np.float32)))
    strength = np.minimum(strength, np.percentile(strength, 95))
    return np.asarray(strength - cv2.GaussianBlur(strength, (0, 0), 3), np.float32)


def _peaks(scores: Array) -> list[int]:
    """Flat indices of the best local maxima, 10 degrees apart. A row is a full turn; the second is flipped."""
    reach = scores.shape[1] // 36
    nearby = np.max([np.roll(scores, step, axis=1) for step in range(-reach, reach + 1)], axis=0)
    return list(np.argsort(np.where(scores == nearby, -scores, np.inf), axis=None)[:CANDIDATES].tolist())
