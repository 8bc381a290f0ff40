"""Keeping what moved from showing twice: where a frame contradicts its neighbour, it is made to agree with it."""

import cv2
import numpy as np

from skyseam.base.arrays import Array

COMPARED_PIXELS = 500_000
CONTRADICTION = 1.5  # a ratio of light, well beyond what a recovered response gets wrong
NOISE_SHARE = 1 / 50  # of the range of levels, for 8-bit frames and their compression
LINEAR_NOISE_SHARE = 1 / 150
ROWS_AT_ONCE = 64


def remove_ghosts(frame: Array, neighbour: Array, ratio: float, light: Array, outside: Array | None) -> float:
    """Changes `frame`, and returns the share of it that had moved.

    `ratio` is its exposure over the neighbour's, and `light` what gives each level, as (levels, channels), up to the
    level that is white. Pixels that are `outside` the frame are filled from the neighbour too.
    """
    height, width = frame.shape[:2]
    step = max(round((height * width / COMPARED_PIXELS) ** 0.5), 1)
    ours, theirs = (np.ascontiguousarray(each[::step, ::step]) for each in (frame, neighbour))
    noise = round(len(light) * (NOISE_SHARE if frame.dtype == np.uint8 else LINEAR_NOISE_SHARE))
    low, high = _bounds(light, ratio, CONTRADICTION, noise, frame.dtype)
    near = np.ones((3, 3), np.uint8)  # an edge may be a pixel out
    wrong = (ours < _look_up(low, cv2.erode(theirs, near))) | (ours > _look_up(high, cv2.dilate(theirs, near)))
    moved: Array = np.asarray(np.atleast_3d(wrong).any(axis=2), np.uint8)
    moved = cv2.dilate(cv2.morphologyEx(moved, cv2.MORPH_OPEN, np.ones((2, 2), np.uint8)), near, iterations=4)
    if moved.any() or outside is not None:
        low, high = _bounds(light, ratio, 1, 0, frame.dtype)
        for top in range(0, height, ROWS_AT_ONCE):
            rows = slice(top, top + ROWS_AT_ONCE)
            chosen = moved[np.arange(height)[rows] // step][:, np.arange(width) // step]
            where = np.nonzero(chosen if outside is None else chosen | outside[rows])
            levels = neighbour[rows][where][:, None]
            frame[rows][where] = frame[rows][where].clip(_look_up(low, levels)[:, 0], _look_up(high, levels)[:, 0])
    return float(moved.mean())


def _bounds(light: Array, ratio: float, margin: float, noise: int, dtype: np.dtype) -> tuple[Array, Array]:
    """By the neighbour's level, the least and the most that the frame can read. A clipped one bounds one side."""
    white, most = len(light) - 1, np.iinfo(dtype).max
    levels = np.arange(most + 1)
    low, high = (np.empty((most + 1, light.shape[1]), dtype) for _ in range(2))
    for channel, curve in enumerate(light.T):
        least = np.searchsorted(curve, curve[(levels - noise).clip(0, white)] * ratio / margin, "left") - noise
        brightest = np.maximum(curve[(levels + noise).clip(0, white)] * ratio * margin, curve[0])
        greatest = np.searchsorted(curve, brightest, "right") + noise
        is_black = curve[(levels - noise).clip(0, white)] <= curve[0]
        low[:, channel] = np.where(is_black, 0, least.clip(0, white - noise))
        high[:, channel] = np.where((levels + noise >= white) | (greatest >= white), most, greatest.clip(0, most))
    return low, high


def _look_up(table: Array, image: Array) -> Array:
    return np.asarray(table[image, np.arange(table.shape[1])] if table.shape[1] > 1 else table[:, 0][image])
