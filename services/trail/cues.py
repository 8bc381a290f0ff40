"""What can tell a trail from its surroundings, cell by cell.

All cues come from logarithms, so exposure only shifts the brightness. Shade is dimmer and bluer than sun, which
leaves greenness and the textures nearly unchanged.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from skyseam.base.arrays import Array
from skyseam.services.trail.grid import COLUMNS, ROWS, blur, halve, to_grid

NAMES = ("brightness", "greenness", "warmth", "saturation", "roughness", "mottling", "uprightness")
BRIGHTNESS, GREENNESS, WARMTH, UPRIGHTNESS = 0, 1, 2, 6
# How much each varies over ordinary ground. It keeps a cue that is flat in one frame from being stretched into noise.
USUAL_SPREAD = np.array([0.4, 0.06, 0.07, 0.06, 0.4, 0.4, 0.1], np.float32)
# What stepping from shade into sun does: brighter and warmer, and more or less saturated according to the surface.
SHADE = np.array([[1.0, 0, 0.25, 0, 0, 0, 0], [0, 0, 0, 0.1, 0, 0, 0]], np.float32)
SHADE_VARIANCE = 0.2  # along those directions; allowed for even where a sample holds no shade
SHADOW_PROOF = (SHADE == 0).all(axis=0)
OUTLIER_SPREADS = 2.5
RIDGE = 0.3 * np.eye(len(NAMES), dtype=np.float32)  # added to covariances, so that weights do not fit noise
BLACK_OFFSET = 4  # keeps the logarithm from magnifying noise in the dark
BLACK_LEVEL, SKY_LEVEL, WHITE_LEVEL = 8, 200, 227
LOWEST_SKY_ROW = round(0.7 * ROWS)
NEAR = np.s_[ROWS // 2 :]  # the rows that are mostly ground

_LOG = np.log(np.arange(256, dtype=np.float32) + BLACK_OFFSET)


@dataclass(frozen=True)
class Cues:
    values: Array  # (cues, rows, columns), in spreads from the near ground's mean
    raw: Array  # the same in their own units
    shade: Array  # the covariance that sun and shade add to `values`
    sky: Array

    @property
    def black(self) -> Array:
        return np.asarray(self.raw[BRIGHTNESS] < _LOG[BLACK_LEVEL])

    @property
    def white(self) -> Array:
        """Cells so bright that they have lost their colour."""
        return np.asarray(self.raw[BRIGHTNESS] > _LOG[WHITE_LEVEL])

    def mean(self, cells: Array) -> Array:
        """The mean of each cue over some cells, in the cue's own units."""
        return np.asarray(self.raw.reshape(len(NAMES), -1) @ cells.ravel() / np.count_nonzero(cells))

    def weigh(self, weights: Array) -> Array:
        """A map of the cues' weighted sum."""
        return np.asarray(weights.astype(np.float32) @ self.values.reshape(len(NAMES), -1)).reshape(ROWS, COLUMNS)


def measure(image: Array) -> Cues:
    """The cues of a work image."""
    blue, green, red = cv2.split(cv2.log(to_grid(halve(image).astype(np.float32)) + BLACK_OFFSET))
    brightness = (blue + green + red) / 3
    greenness, warmth = green - (red + blue) / 2, red - blue
    saturation = np.maximum(np.maximum(blue, green), red) - np.minimum(np.minimum(blue, green), red)
    mottling = blur(np.abs(greenness - blur(greenness, 1)) + np.abs(warmth - blur(warmth, 1)) / 2, 1)

    fine = cv2.LUT(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), _LOG)
    roughness = blur(np.add(*_slopes(fine)), 0.8)
    # Stems and trunks stand up, while perspective flattens whatever lies on the ground.
    across, down = (blur(slope, 1.5) for slope in _slopes(halve(fine)))
    uprightness = (across - down) / (across + down + 0.02)

    raw = np.stack(
        [brightness, greenness, warmth, saturation, np.log(roughness + 0.03), np.log(mottling + 0.003), uprightness]
    )
    near = raw[:, NEAR].reshape(len(NAMES), -1)
    spread = (near.std(axis=1) + USUAL_SPREAD) / 2
    values = (raw - near.mean(axis=1)[:, None, None]) / spread[:, None, None]
    shade = SHADE / spread
    return Cues(
        np.clip(values, -OUTLIER_SPREADS, OUTLIER_SPREADS),
        raw,
        SHADE_VARIANCE * shade.T @ shade,
        _sky(brightness, warmth),
    )


def _slopes(image: Array) -> tuple[Array, Array]:
    """The mean change across and down each cell."""
    across, down = (to_grid(np.abs(cv2.Sobel(image, -1, dx, 1 - dx, ksize=1))) for dx in (1, 0))
    return across, down


def _sky(brightness: Array, warmth: Array) -> Array:
    """White or blue cells that reach the top of the frame."""
    skylike = (brightness > _LOG[SKY_LEVEL]) | ((warmth < -0.2) & (brightness > brightness[NEAR].mean() + 0.3))
    sky = np.logical_and.accumulate(cv2.dilate(skylike.astype(np.uint8), np.ones((5, 3), np.uint8)))
    if sky[LOWEST_SKY_ROW].any():  # pale ground runs into the sky, so part them where they are narrowest
        sky[np.count_nonzero(skylike[:LOWEST_SKY_ROW], axis=1).argmin() :] = False
    return np.asarray(sky)
