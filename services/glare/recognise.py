"""Glare as a picture shows it, on what the scene says is water.

Three things give glint away, and surf and bright sky have none of them: specks that reach the far water, an upright
path that is brighter than the water beside it, and compact highlights that burn out.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from skyseam.base.arrays import Array
from skyseam.services.glare.horizon import horizon_rows

WORKING_SIDE = 480  # the longer side; sizes below are in its pixels, and brightness is in 8-bit levels
MARGIN = 0.03  # of each side: captions, frames and dark corners
SPECK_WINDOW = (45, 9)
SPECK_FLOOR, SPECK_CAP = 3, 20
NOISE_FLOORS, MAX_NOISE_FLOOR = 2, 6
SPECK_DENSITY = 0.25
PALE = 0.6  # least red, as a share of blue or green, of anything that mirrors the sun
FAR_WATER = 0.25  # of the sea's rows
LAND_DARKER = 0.8  # than the water in the same row
PATH_EXCESS = 35
BURNT = 245
DOUBLED = 2 ** (1 / 2.2)  # twice the light, in gamma-encoded levels
ANY_GLARE_SHARE, SEVERE_LOST_SHARE = 0.005, 0.3  # of the sea
SURE_WATER_ODDS, LEAST_WATER_SHARE = 2.0, 0.01  # with less of the frame than this so surely water, there is none
SHORE_PX = 15  # how far the scene may misplace the far edge of the water


@dataclass(frozen=True)
class Sighting:
    """Masks at the working size."""

    sea: Array
    glare: Array  # the sea that has any glint
    lost: Array  # where glint at least doubles its brightness, and so halves a target's contrast
    sea_share: float  # of the frame

    @property
    def glare_share(self) -> float:
        return float(np.count_nonzero(self.glare) / np.count_nonzero(self.sea))

    @property
    def lost_share(self) -> float:
        return float(np.count_nonzero(self.lost) / np.count_nonzero(self.sea))

    @property
    def grade(self) -> str:
        if self.glare_share < ANY_GLARE_SHARE:
            return "none"
        return "severe" if self.lost_share >= SEVERE_LOST_SHARE else "intermediate"


def find_glare(image: Array, water_odds: Array | None = None) -> Sighting:
    """The sea and the glare on it, in an upright 8-bit colour image of at most the working size."""
    sea, glare, lost = np.zeros((3, *image.shape[:2]), bool)
    rows, columns = (slice(round(MARGIN * side), side - round(MARGIN * side)) for side in image.shape[:2])
    inner = image[rows, columns]
    grey = cv2.cvtColor(inner, cv2.COLOR_BGR2GRAY)
    blue, green, red = cv2.split(inner)
    white = cv2.min(cv2.min(blue, green), red)  # what the water's own colour cannot account for
    pale = red >= cv2.convertScaleAbs(cv2.max(blue, green), alpha=PALE)
    strength = _speck_strength(grey) * pale

    # Slide each column up to its horizon, so that a row holds water at one distance however the camera rolled.
    horizon = horizon_rows(grey, pale)
    first = np.where(horizon >= 0, np.clip(np.rint(horizon + 3), 0, len(grey) - 1), 0).astype(int)
    water = np.arange(len(grey))[:, None] >= first
    if water_odds is not None:
        odds = cv2.resize(water_odds, image.shape[1::-1])[rows, columns]
        if np.mean(odds > SURE_WATER_ODDS) < LEAST_WATER_SHARE:
            return Sighting(sea, glare, lost, 0.0)
        water, first = _up_to_horizon(odds > 0, water)
        strength *= water
    depth = len(grey) - first.min()
    strength, far_to_near, far_to_near_white = (
        _shift_columns(plane, first, depth) for plane in (strength, grey, white)
    )
    found = _specks(strength, far_to_near) | _glitter_path(far_to_near) | _clipped_patches(far_to_near_white)

    sea[rows, columns] = water
    glare[rows, columns] = sea[rows, columns] & (_shift_columns(found.view(np.uint8), -first, len(grey)) > 0)
    smooth = cv2.blur(grey, (7, 7))
    clear_water = np.percentile(smooth[sea[rows, columns]][::7], 10)
    lost[rows, columns] = (smooth >= min(DOUBLED * clear_water, BURNT)) | (white >= BURNT)
    return Sighting(sea, glare, lost & glare, float(sea[rows, columns].mean()))


def _up_to_horizon(water: Array, under_horizon: Array) -> tuple[Array, Array]:
    """The water, and its first row in each column. The line gives the exact edge, if that is where the water ends."""
    reach = np.ones((2 * SHORE_PX + 1, 1), np.uint8)
    near_line = cv2.morphologyEx(under_horizon.view(np.uint8), cv2.MORPH_GRADIENT, reach) > 0
    above, beside = water & ~under_horizon & ~near_line, water & under_horizon & near_line
    if np.count_nonzero(beside) > np.count_nonzero(above):
        gap = near_line & beside.any(axis=0)
        return (water | gap) & under_horizon, under_horizon.argmax(axis=0)
    return water, np.full(water.shape[1], water.any(axis=1).argmax())


def _shift_columns(plane: Array, up_by: Array, height: int) -> Array:
    """Each column moved up by its own count of rows."""
    rows, columns = np.arange(height, dtype=np.float32)[:, None], np.arange(plane.shape[1], dtype=np.float32)
    from_rows = rows + up_by.astype(np.float32)
    return cv2.remap(
        plane, np.tile(columns, (height, 1)), from_rows, cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE
    )


def _speck_strength(grey: Array) -> Array:
    """How far each pixel stands above its neighbours both ways. Waves and foam make level streaks, which do not."""
    across, down = (cv2.morphologyEx(grey, cv2.MORPH_TOPHAT, np.ones(shape, np.uint8)) for shape in ((1, 3), (3, 1)))
    # The smoothest patches show the sensor's noise, unless specks fill the frame.
    patches = cv2.resize(across, (12, 12), interpolation=cv2.INTER_AREA)
    floor = SPECK_FLOOR + min(int(NOISE_FLOORS * np.partition(patches.ravel(), 3)[3]), MAX_NOISE_FLOOR)
    return np.asarray(np.clip(cv2.min(across, down), floor, SPECK_CAP) - floor)


def _row_level(values: Array, share: float) -> Array:
    sample = np.sort(values[:, ::4], axis=1, kind="stable")  # a radix sort, for bytes
    return np.asarray(sample[:, int(share * sample.shape[1]), None], np.float32)


def _specks(strength: Array, grey: Array) -> Array:
    """Dense specks that go on to the far water. Surf has specks too, but clear water lies beyond it."""
    water = cv2.blur(grey, (5, 5)) >= LAND_DARKER * _row_level(grey, 0.5)
    dense = cv2.blur((strength * water).astype(np.float32), SPECK_WINDOW) > SPECK_DENSITY
    far = max(int(FAR_WATER * len(grey)), 1)
    reaching = (dense[:far].mean(axis=0) > 0.4).astype(np.uint8)[None]
    dense &= cv2.morphologyEx(reaching, cv2.MORPH_OPEN, np.ones((1, SPECK_WINDOW[0] // 2 | 1), np.uint8)) > 0
    dense[far:] = np.logical_and.accumulate(dense[far:])
    return np.asarray(dense & water)


def _glitter_path(grey: Array) -> Array:
    """Water brighter than the rest of its row, over at least 40% of the sea's height. Surf lies in level bands."""
    smooth = cv2.blur(grey, (9, 9))
    excess = np.clip(smooth - _row_level(smooth, 0.4), 0, 255).astype(np.uint8)
    tall = np.ones((int(0.4 * len(grey)) | 1, 1), np.uint8)
    cores = cv2.erode(excess, tall, borderType=cv2.BORDER_CONSTANT, borderValue=(0,)) > PATH_EXCESS
    return np.asarray(cv2.dilate(cores.view(np.uint8), tall) > 0)


def _clipped_patches(white: Array) -> Array:
    """Compact bright patches that are largely clipped. Foam is at most white; the sun's image is far brighter."""
    burnt = white >= BURNT
    if not burnt.any():
        return burnt
    bright = white > (np.median(white[::4, ::4]) + BURNT) / 2
    count, patches, boxes, _ = cv2.connectedComponentsWithStats(bright.view(np.uint8))
    _, _, width, height, area = boxes.T
    glints = (np.bincount(patches[burnt], minlength=count) > 0.2 * area) & (width < 3 * height)
    return np.asarray(glints[patches] & bright)
