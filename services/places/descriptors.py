"""What is kept of a view: a few small arrays, by name."""

from functools import cache
from typing import TypeAlias

import cv2
import numpy as np

from skyseam.base.arrays import Array
from skyseam.services.optics import Panorama
from skyseam.services.places import compass

Description: TypeAlias = dict[str, Array]

FRAME_SIZE = (192, 96)
PANORAMA_SIZE = (240, 40)
SKYLINE_COLUMNS = 360
CELL_PIXELS = 4
DIRECTIONS = 16
_LAYOUT_WAVES = (6, 10)  # down and across
_LAYOUT_SHIFTS = tuple(np.linspace(-0.3, 0.3, 11))  # as shares of the width
_SPECTRUM_HARMONICS = 12


def describe_frame(image: Array) -> Description:
    """An ordinary photograph: grey or BGR, 8-bit or float in 0..255."""
    colour = _shrunk(image, FRAME_SIZE)
    grey = cv2.cvtColor(colour, cv2.COLOR_BGR2GRAY)
    directions = _direction_histograms(grey)
    gradients = _packed(_orientations(directions), axis=None)
    return {
        "layout": _layouts(gradients.astype(np.float32), (0.0,))[0],
        "gradients": gradients,
        "edges": _packed(np.sqrt(_pooled(directions, 3)), axis=None),
        "thumbnail": _packed(_thumbnail(grey, 4), axis=None),
        "colour": _packed(_chroma(colour, 12), axis=None),
        "palette": _palette(colour),
    }


def describe_panorama(panorama: Panorama, elevation_deg: Array, confidence: Array | float = 1.0) -> Description:
    """A view all round, with its skyline. Clouds drift and struts turn with the camera, so both are left out."""
    skyline = compass.resampled(elevation_deg, SKYLINE_COLUMNS, confidence)
    cover = cv2.resize(panorama.valid.astype(np.float32), PANORAMA_SIZE, interpolation=cv2.INTER_AREA)
    shown = np.where(panorama.valid, panorama.uv, 0).astype(np.float32)
    grey = cv2.resize(shown, PANORAMA_SIZE, interpolation=cv2.INTER_AREA)
    grey += (1 - cover) * grey.sum(1, keepdims=True) / np.maximum(cover.sum(1, keepdims=True), 1e-6)
    rows_deg = np.linspace(panorama.top_deg, panorama.bottom_deg, PANORAMA_SIZE[1])[:, None]
    ground = ~(rows_deg > compass.resampled(elevation_deg, PANORAMA_SIZE[0]))
    margin, around = 4 * CELL_PIXELS, np.ones((3, 3), np.uint8)
    layers = (grey, cover, ground.astype(np.uint8))
    grey, cover, below = (np.pad(each, ((0, 0), (margin, margin)), "wrap") for each in layers)
    seen = (cv2.erode(cover, around) > 0.99) & (cv2.dilate(below, around) > 0)
    gradients = _packed(_orientations(_direction_histograms(grey, seen))[:, 4:-4], axis=1)
    thumbnail = _packed((_thumbnail(grey, 2) * seen[::2, ::2, None])[:, margin // 2 : -margin // 2], axis=1)
    spectrum = np.abs(np.fft.rfft(_pooled(gradients.astype(np.float32), 2), axis=1))[:, 1 : 1 + _SPECTRUM_HARMONICS]
    return {
        "signature": compass.signature(skyline),
        "spectrum": np.sqrt(spectrum).astype(np.float32).ravel(),
        "skyline": skyline.astype(np.float16),
        "landmarks": compass.landmarks(skyline).astype(np.float16),
        "gradients": gradients,
        "thumbnail": thumbnail,
    }


def shifted_layouts(frame: Description) -> Array:
    """The `layout` that a frame would have if the camera had looked further left or right, one row a shift."""
    return _layouts(frame["gradients"], _LAYOUT_SHIFTS)


@cache
def cosine_waves(length: int, count: int, shift: float = 0.0, whitening: float = 0.3) -> Array:
    """Rows of a cosine transform. Finer waves are weaker in natural scenes, so `whitening` lifts them."""
    position, order = (np.arange(length) + 0.5) / length - shift, np.arange(count)[:, None]
    waves = np.cos(np.pi * order * position) * ((position > 0) & (position < 1))
    return np.asarray(waves * (1 + order) ** whitening, np.float32)


def _layouts(gradients: Array, shifts: tuple[float, ...]) -> Array:
    """The coarse waves of the grid, leaving out those that are fine both down and across."""
    (rows, columns, channels), (down, across) = gradients.shape, _LAYOUT_WAVES
    strips = (cosine_waves(rows, down) @ gradients.reshape(rows, -1)).reshape(down, columns, channels)
    waves = np.stack([cosine_waves(columns, across, shift) for shift in shifts])[:, None] @ strips
    coarse = np.add.outer(np.arange(down) / down, np.arange(across) / across) < 0.95
    return np.asarray(waves[:, coarse].reshape(len(shifts), -1))


def _shrunk(image: Array, size: tuple[int, int]) -> Array:
    """Float BGR. Halving first is several times faster than one step by an odd ratio."""
    image = image if image.dtype == np.uint8 else image.astype(np.float32)
    while image.shape[1] >= 2 * size[0] and image.shape[0] >= 2 * size[1]:
        image = cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    enlarging = image.shape[1] < size[0]
    small = cv2.resize(image.astype(np.float32), size, interpolation=cv2.INTER_CUBIC if enlarging else cv2.INTER_AREA)
    return small if small.ndim == 3 else cv2.cvtColor(small, cv2.COLOR_GRAY2BGR)


def _direction_histograms(grey: Array, seen: Array | bool = True) -> Array:
    """For each cell, the gradient in each direction as a share of the contrast round about."""
    strength, angle = cv2.cartToPolar(cv2.Sobel(grey, -1, 1, 0), cv2.Sobel(grey, -1, 0, 1))
    strength *= seen
    strength /= cv2.blur(cv2.blur(strength, (19, 19)), (19, 19)) + 0.3 * strength.mean() + 1e-3
    position = angle * np.float32(DIRECTIONS / (2 * np.pi))
    lower = position.astype(np.int32)
    upper_share = (strength * (position - np.floor(position))).ravel()
    rows, columns = (side // CELL_PIXELS for side in grey.shape)
    bins, count = (_first_bins(rows, columns) + (lower & (DIRECTIONS - 1))).ravel(), rows * columns * DIRECTIONS
    below = np.bincount(bins, strength.ravel() - upper_share, count).reshape(rows, columns, DIRECTIONS)
    above = np.bincount(bins, upper_share, count).reshape(below.shape)
    return np.asarray(np.maximum(below + np.roll(above, 1, axis=2), 0) / CELL_PIXELS**2, np.float32)


@cache
def _first_bins(rows: int, columns: int) -> Array:
    cells = np.arange(rows * columns).reshape(rows, columns)
    return cells.repeat(CELL_PIXELS, 0).repeat(CELL_PIXELS, 1) * DIRECTIONS


def _orientations(directions: Array) -> Array:
    """Without the sign of each edge, which night and snow reverse."""
    folded = directions[..., : DIRECTIONS // 2] + directions[..., DIRECTIONS // 2 :]
    return np.asarray(np.sqrt(cv2.GaussianBlur(folded, (3, 3), 0.5)))


def _pooled(grid: Array, factor: int) -> Array:
    rows, columns = grid.shape[0] // factor, grid.shape[1] // factor
    return np.asarray(grid.reshape(rows, factor, columns, factor, -1).sum(1).sum(2) / factor**2)


def _thumbnail(grey: Array, factor: int) -> Array:
    small = cv2.resize(grey, None, fx=1 / factor, fy=1 / factor, interpolation=cv2.INTER_AREA)
    detail = small - cv2.GaussianBlur(small, (0, 0), 2)
    energy = cv2.GaussianBlur(detail * detail, (0, 0), 2)
    return np.asarray(0.4 * detail / np.sqrt(energy + 0.3 * energy.mean() + 1e-6))[..., None]


def _chroma(colour: Array, factor: int) -> Array:
    small = cv2.resize(colour, None, fx=1 / factor, fy=1 / factor, interpolation=cv2.INTER_AREA)
    blue, green, red = cv2.split(small)
    return np.asarray(np.dstack([red - green, (red + green) / 2 - blue]) / (abs(small.mean()) + 1e-3))


def _palette(colour: Array) -> Array:
    sample = np.clip(colour[::2, ::2], 0, 255)
    counts = cv2.calcHist([sample], [0, 1, 2], None, [4, 4, 4], [0, 256] * 3).ravel()
    return np.asarray(np.sqrt(counts / counts.sum()), np.float32)


def _packed(grid: Array, axis: int | None) -> Array:
    """Values within about ±1.3 of their mean, as bytes."""
    return np.asarray(np.clip(np.rint(96 * (grid - grid.mean(axis, keepdims=True))), -127, 127), np.int8)
