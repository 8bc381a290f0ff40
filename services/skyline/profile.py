"""The top of the ground in each column, finer than a pixel, and how far to trust it."""

from dataclasses import dataclass

import cv2
import numpy as np

from skyseam.base.arrays import Array
from skyseam.services.skyline.cells import dilate, seeded_regions
from skyseam.services.skyline.view import View

LOOSE_SHARE = 0.02  # of the height. Ground further than this from the rest is a bird or a speck
ABOVE, BELOW = 10, 6  # rows that are looked at on each side of the edge
FAINT_STEP = 0.1  # a step in log irradiance that is as likely a cloud as the ground
GLARE = 1.5  # ground that seems this much brighter than the usual sky is lost in flare
RAGGED_PX = 1.2  # among leaves, one too small to see may well stand higher
SCENE_REACH = 0.02  # of the view's side: half a patch, within which the scene cannot place an edge
NEIGHBOURS = 0.04  # of the width
STEEP_PX = 4.0  # a change over three columns at which a column may hold either height


@dataclass(frozen=True)
class Profile:
    """One value for each column."""

    row: Array  # from the top edge of the image; NaN where unknown
    confidence: Array  # 0 to 1
    at_least: Array  # True where the ground leaves the top of the view
    step: Array  # the contrast across the edge in log irradiance; NaN where there is no edge
    sharpness: Array  # the share of the wider contrast that lies in that step


def trace(view: View, sky: Array) -> Profile:
    height, width = sky.shape
    columns = np.arange(width)
    ground = _connected_ground(view.valid & ~sky, view)
    top = ground.argmax(axis=0)
    at_least = ground[top, columns] & (top == view.valid.argmax(axis=0))
    has_edge = ground[top, columns] & ~at_least & view.valid[top - 1, columns]

    around = np.clip(top + np.arange(-ABOVE, BELOW)[:, None], 0, height - 1), columns
    uv = view.uv[around] - view.uv[top, columns]
    above, below = uv[ABOVE - 1 :: -1], uv[ABOVE:]
    step = abs(above[1] - below[1])
    row = np.where(has_edge, top + _offset(above, below), np.where(at_least, top, np.nan))

    unevenness = abs(np.diff(above[1:], axis=0)).max(axis=0)
    distinct = step**2 / (step**2 + FAINT_STEP**2 + (4 * unevenness) ** 2)
    confidence = np.zeros(width)
    if has_edge.any():
        usual_sky = np.median(view.uv[top - 1, columns][has_edge])
        unlit = np.clip(GLARE - (view.uv[around][-1] - usual_sky), 0, 1)
        # Ground that leaves the top shows no edge. The rest vouches for it, as far as it is as unlike the sky.
        unlike = np.minimum(abs(usual_sky - view.uv[top, columns]) / (np.median(step[has_edge]) + 1e-6), 1)
        confidence = np.where(has_edge, distinct, at_least * unlike * np.median(distinct[has_edge]))
        confidence *= unlit * _smoothness(top, view)
    if view.sky_odds is not None:
        # A lone clear column among doubtful ones is seldom right.
        beside = cv2.blur(confidence[None], (max(round(NEIGHBOURS * width), 1), 1))[0]
        confidence *= beside * _agreement(view.sky_odds, top, np.asarray(ground.any(axis=0)))
    sharpness = step / np.maximum(np.ptp(uv[ABOVE - BELOW :], axis=0), 1e-6)
    return Profile(row, confidence, at_least, np.where(has_edge, step, np.nan), np.where(has_edge, sharpness, np.nan))


def _agreement(odds: Array, top: Array, has_ground: Array) -> Array:
    """How surely the scene has only sky above the line and ground under it, a little way off on each side."""
    height, width = odds.shape
    reach, columns = max(round(SCENE_REACH * (height * width) ** 0.5), 1), np.arange(width)
    above = np.minimum.accumulate(odds, axis=0)[np.maximum(top - reach, 0), columns]
    below = odds[np.minimum(top + reach, height - 1), columns]
    least = np.minimum(np.where(top >= reach, above, np.inf), -below)
    return np.asarray(has_ground / (1 + np.exp(np.clip(-least, -30, 30))))


def _smoothness(top: Array, view: View) -> Array:
    """From 1 along a smooth line to 0 beside a wall or among leaves."""
    rows = np.pad(top, 6, "wrap" if view.wraps else "edge")
    spread = np.ptp([rows[5:-7], top, rows[7:-5]], axis=0)
    ragged = np.convolve(np.minimum(abs(np.diff(rows, 2)), 5), np.ones(11) / 11, "valid")
    return np.asarray(1 / (1 + (spread / STEEP_PX) ** 4 + (ragged / RAGGED_PX) ** 4))


def _connected_ground(ground: Array, view: View) -> Array:
    """The ground that touches an edge of the view, or nearly does."""
    height, width = ground.shape
    margin = width // 8 if view.wraps else 0
    solid = dilate(
        np.pad(ground | ~view.valid, ((0, 0), (margin, margin)), "wrap"), 1 + 2 * round(LOOSE_SHARE * height)
    )
    rim = np.ones_like(solid)
    rim[1:-1, 1:-1] = False
    return np.asarray(ground & seeded_regions(solid, rim)[:, margin : margin + width])


def _offset(above: Array, below: Array) -> Array:
    """How far the edge lies below the top of the first ground pixel, from the share of sky in the pixels about it."""
    sky, ground = np.exp(np.clip(above[1], -30, 30)), np.exp(np.clip(below[1], -30, 30))
    contrast = np.where(abs(sky - ground) > 0.05 * sky, sky - ground, np.nan)
    shares = np.clip((np.exp(np.clip([above[0], below[0]], -30, 30)) - ground) / contrast, 0, 1)
    return np.asarray(np.nan_to_num(shares.sum(axis=0) - 1))
