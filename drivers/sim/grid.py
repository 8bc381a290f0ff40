"""What a scene is drawn on and with: a grid of directions, the bands of light, and a texture."""

from dataclasses import dataclass, replace
from functools import cache

import cv2
import numpy as np

from skyseam.base.arrays import Array

WAVELENGTHS_NM = {"uv": 350.0, "blue": 450.0, "green": 500.0, "red": 620.0}
TEXTURE_SIZE = 512


@dataclass(frozen=True)
class Grid:
    """Even steps of azimuth, clockwise, and of elevation, downward. The limits are the outer edges of the pixels."""

    rows: int
    columns: int
    top_deg: float = 45.0
    bottom_deg: float = -20.0
    left_deg: float = 0.0
    span_deg: float = 360.0

    @property
    def azimuths_deg(self) -> Array:
        return self.left_deg + (np.arange(self.columns, dtype=np.float32) + 0.5) * (self.span_deg / self.columns)

    @property
    def elevations_deg(self) -> Array:
        return self.top_deg - (np.arange(self.rows, dtype=np.float32) + 0.5) * self.row_deg

    @property
    def row_deg(self) -> float:
        return (self.top_deg - self.bottom_deg) / self.rows

    def scaled(self, factor: float) -> "Grid":
        return replace(self, rows=max(1, round(self.rows * factor)), columns=max(1, round(self.columns * factor)))

    def locate(self, azimuth_deg: Array, elevation_deg: Array) -> tuple[Array, Array]:
        """The column and row of directions, with pixel centres at whole numbers."""
        column = (azimuth_deg - self.left_deg) % 360 * (self.columns / self.span_deg) - 0.5
        return np.asarray(column, np.float32), np.asarray((self.top_deg - elevation_deg) / self.row_deg - 0.5, "f4")

    def fit(self, image: Array) -> Array:
        """An image of the same directions, averaged down or interpolated up to this grid."""
        method = cv2.INTER_AREA if image.shape[1] > self.columns else cv2.INTER_LINEAR
        return cv2.resize(image, (self.columns, self.rows), interpolation=method)


def texture(x: Array, y: Array) -> Array:
    """Fractal noise of unit variance, with features from 2 to about 40 units across. It repeats every TEXTURE_SIZE."""
    maps = [np.ascontiguousarray(axis, np.float32) for axis in np.broadcast_arrays(x, y)]
    return cv2.remap(_tile(), maps[0], maps[1], cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)


@cache
def _tile() -> Array:
    frequency = np.hypot(np.fft.fftfreq(TEXTURE_SIZE)[:, None], np.fft.rfftfreq(TEXTURE_SIZE))
    white = np.random.default_rng(0).standard_normal((TEXTURE_SIZE, TEXTURE_SIZE))
    tile = np.fft.irfft2(np.fft.rfft2(white) / (frequency**2 + 0.02**2) ** 0.85)
    return np.asarray((tile - tile.mean()) / tile.std(), np.float32)
