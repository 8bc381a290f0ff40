"""Finding a fisheye's image circle, in spite of noise, flare, captions and a rim that is partly dark or cut off."""

from dataclasses import dataclass

import cv2
import numpy as np

from skyseam.base.arrays import Array
from skyseam.base.errors import InputError
from skyseam.services.hdr import Hdr
from skyseam.services.optics.fisheye import Circle, Fisheye, Lens
from skyseam.services.optics.planes import gradients, linear, robust_weights, sample, shrink, within
from skyseam.services.optics.ring import LEAST_SIGNAL_TO_NOISE

SIDE = 480
RAYS = 360
TRIALS = 1500
EDGE_STEPS = (0.3, 0.15, 0.08, 0.04, 0.02)  # in log brightness a pixel, strongest first
ON_RIM_PX = 1.2
CLEAR_SHARE = 0.4  # of the rim in the frame. With less of it seen, the circle is a guess
DARK = 40
BARREL = 1.07  # of the radius
MOST_CLUTTER = 0.15  # the share of the surround that may hold edges, as captions do


@dataclass(frozen=True)
class CircleFit:
    circle: Circle
    seen_share: float  # of the rim within the frame
    residual_px: float

    @property
    def is_clear(self) -> bool:
        return self.seen_share >= CLEAR_SHARE


def find_circle(brightness: Array) -> CircleFit | None:
    """In one plane of 8-bit levels. None if the picture fills its frame."""
    if min(brightness.shape) < 32:
        return None
    small, to_full = shrink(brightness, SIDE)
    small = cv2.GaussianBlur(small.astype(np.float32), (0, 0), 0.7)
    slope = np.hypot(*gradients(small))
    strength = np.hypot(*gradients(np.log(small + np.float32(8))))
    corner = max(min(small.shape) // 16, 2)
    rows, columns = (np.r_[:corner, -corner:0][:, None], np.r_[:corner, -corner:0])
    # Flare is smooth and noise is weak, so neither makes an edge.
    least_step = 3.5 * float(np.median(strength[rows, columns]))
    edges = [(strength > step) * slope for step in EDGE_STEPS if step > least_step or step == EDGE_STEPS[0]]
    fits = [fit for fit in map(_fit, edges) if fit and fit.is_clear and _is_blank(_surround(small, fit.circle))]
    if fits:
        # The lens's barrel shows as a faint ring just outside. Further out, the first circle was a level skyline.
        best = next(fit for fit in fits if fit.seen_share >= 0.9 * max(each.seen_share for each in fits[:2]))
        best = next((fit for fit in fits if fit.circle[2] > BARREL * best.circle[2]), best)
    elif guess := _round_all(small, edges[0]):
        best = CircleFit(guess, 0.0, np.nan)
    else:
        return None
    (x, y, radius), scale, shift = best.circle, float(to_full[0, 0]), float(to_full[0, 2])
    return CircleFit((x * scale + shift, y * scale + shift, radius * scale), best.seen_share, best.residual_px * scale)


def fit_fisheye(sky: Hdr, lens: Lens) -> tuple[Fisheye, float]:
    """From a station's fused frame, with the residual in pixels."""
    light = linear(sky)
    white = np.percentile(light[::4, ::4], 90)
    is_lit = sky.noise_floor is None or white > LEAST_SIGNAL_TO_NOISE * np.exp(sky.noise_floor)
    if not (is_lit and (fit := find_circle(255 * np.minimum(light / white, 1) ** 0.65)) and fit.is_clear):
        raise InputError(
            "no fisheye's circle can be seen. Uncover the lens and use a frame taken by daylight, "
            "or give `skyseam calibrate lens` a --circle"
        )
    return Fisheye(*fit.circle, lens), fit.residual_px


def full_frame_circle(shape: tuple[int, ...]) -> Circle:
    """A full-frame fisheye has its whole field of view along the diagonal."""
    return (shape[1] - 1) / 2, (shape[0] - 1) / 2, float(np.hypot(shape[0], shape[1])) / 2


def _surround(image: Array, circle: Circle) -> Array:
    return np.asarray(image[_distances(image.shape, *circle[:2]) > circle[2] + 4])


def _distances(shape: tuple[int, ...], x: float, y: float) -> Array:
    return np.asarray(np.hypot(np.arange(shape[1]) - x, np.arange(shape[0])[:, None] - y))


def _is_blank(surround: Array) -> bool:
    """Dark, as a camera leaves it, or painted in one colour."""
    return bool(np.percentile(surround, 70) < DARK or np.ptp(np.percentile(surround, [15, 85])) < 2)


def _round_all(image: Array, edges: Array) -> Circle | None:
    """Under a closed canopy the rim is as black as the corners. The guess is then central, and holds all the gaps."""
    x, y, corner_px = full_frame_circle(image.shape)
    rows, columns = np.nonzero(edges)
    if len(rows) < 0.03 * edges.size:
        return None
    radius = float(np.percentile(np.hypot(columns - x, rows - y), 99.8))
    is_central = np.hypot(columns.mean() - x, rows.mean() - y) < 0.3 * radius
    if not (is_central and 0.3 * min(image.shape) < radius < 0.9 * corner_px):
        return None
    return (x, y, radius) if np.percentile(_surround(image, (x, y, radius)), 90) < DARK / 2 else None


def _fit(edges: Array) -> CircleFit | None:
    """RANSAC through the outermost edges. `edges` is their slope, and 0 elsewhere."""
    height, width = edges.shape
    if len(points := _outermost(edges)) < RAYS // 10:
        return None
    picks = np.random.default_rng(0).integers(len(points), size=(TRIALS, 3))
    trials = _through(points[picks])
    is_central = np.hypot(trials[:, 0] - width / 2, trials[:, 1] - height / 2) < 0.2 * min(height, width)
    trials = trials[is_central & (trials[:, 2] > 0.28 * min(height, width))]
    if not len(trials := trials[trials[:, 2] < 0.47 * np.hypot(height, width)]):
        return None
    errors = np.hypot(points[:, 0] - trials[:, :1], points[:, 1] - trials[:, 1:2]) - trials[:, 2:]
    # Where the rim is dark, points fall inside it. Only clutter falls outside.
    circle = trials[np.argmax(np.sum(abs(errors) < ON_RIM_PX, axis=1) - 0.5 * np.sum(errors > ON_RIM_PX, axis=1))]
    for _ in range(5):
        offsets = points - circle[:2]
        distances = np.hypot(*offsets.T)
        if (near := abs(distances - circle[2]) < ON_RIM_PX).sum() < RAYS // 30:
            return None
        misses = distances[near] - circle[2]
        roots = robust_weights(misses, 0.2) ** 0.5
        slopes = np.column_stack([offsets[near] / distances[near, None], np.ones(near.sum())])
        circle = circle + np.linalg.lstsq(slopes * roots[:, None], misses * roots, rcond=None)[0]
    x, y, radius = circle.tolist()
    beyond = _distances(edges.shape, x, y) - radius
    outside, rim = edges[beyond > 4] > 0, edges[(beyond < 0) & (beyond > -0.15 * radius)] > 0
    if outside.size < 0.01 * edges.size or outside.mean() > min(MOST_CLUTTER, 0.02 + rim.mean() / 3):
        return None
    turn = np.linspace(0, 2 * np.pi, RAYS, endpoint=False)
    in_frame = within(edges.shape, x + radius * np.cos(turn), y + radius * np.sin(turn), 3).sum()
    return CircleFit((x, y, radius), float(min(near.sum() / max(in_frame, RAYS / 4), 1)), float(np.std(misses)))


def _outermost(edges: Array) -> Array:
    """On each ray from the frame's middle, the steepest point of the last edge, unless the frame cuts it."""
    height, width = edges.shape
    turn, radii = np.linspace(0, 2 * np.pi, RAYS, endpoint=False)[:, None], np.arange(0, np.hypot(*edges.shape), 1) / 2
    x, y = width / 2 + radii * np.cos(turn), height / 2 + radii * np.sin(turn)
    along = sample(edges, x, y) * within(edges.shape, x, y)
    last = len(radii) - 1 - (along[:, ::-1] > 0).argmax(axis=1)
    window = np.maximum(last[:, None] - np.arange(10), 0)
    slopes = np.take_along_axis(along, window, axis=1)
    # A bright skyline just inside the rim is steeper still, so the window ends where the slope rises again.
    change = np.diff(slopes, axis=1, prepend=0)
    slopes *= ~np.logical_or.accumulate(np.logical_or.accumulate(change < 0, axis=1) & (change > 0), axis=1)
    weights = np.maximum(slopes - 0.6 * slopes.max(axis=1, keepdims=True), 0) + 1e-9
    at = np.column_stack([np.average(np.take_along_axis(each, window, 1), 1, weights) for each in (x, y)])
    return np.asarray(at[along.any(axis=1) & within(edges.shape, at[:, 0], at[:, 1], 3)])


def _through(triples: Array) -> Array:
    """The circle through each three points."""
    first, second = (triples[:, each] - triples[:, 0] for each in (1, 2))
    area = 2 * (first[:, 0] * second[:, 1] - first[:, 1] * second[:, 0])
    across = first[:, ::-1] * np.sum(second**2, axis=1)[:, None] - second[:, ::-1] * np.sum(first**2, axis=1)[:, None]
    offset = across * [-1, 1] / np.where(abs(area) > 1e-6, area, 1e-6)[:, None]
    return np.column_stack([triples[:, 0] + offset, np.hypot(*offset.T)])
