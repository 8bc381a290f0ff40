"""Asking the scene where the sky is."""

from dataclasses import replace
from typing import TYPE_CHECKING

import cv2
import numpy as np

from skyseam.base.arrays import Array
from skyseam.services.skyline.cells import quantile
from skyseam.services.skyline.view import View

if TYPE_CHECKING:
    from skyseam.services.scene import SceneModel

PATCHES = 500
LOWEST_SKY_DEG = -20.0
SURELY_NOT = -10.0  # log odds
METERED_SHARE, METERED_LIGHT = 0.9, 0.7


def with_sky_odds(view: View, model: "SceneModel") -> View:
    """A panorama is shown from its own darkest column, so that turning it changes nothing."""
    height, width = view.uv.shape
    whole, rows = view.filled(), height
    first = whole.darkest_column if view.wraps else 0
    if view.horizon_row is not None:
        rows = int(np.clip(view.horizon_row - LOWEST_SKY_DEG * width / 360, 1, height))
    seen = model.look(np.roll(picture_of(whole)[:rows], -first, axis=1), PATCHES).sky
    odds = np.full((height, width), SURELY_NOT, np.float32)
    odds[:rows] = np.roll(cv2.resize(seen, (width, rows), interpolation=cv2.INTER_LINEAR), first, axis=1)
    return replace(view, sky_odds=odds)


def picture_of(view: View) -> Array:
    """BGR uint8. Measured light is exposed as a camera would; with no red, it is grey."""
    bands = [view.uv] if view.green is None or view.red is None else [view.uv, view.green, view.red]
    log: Array = cv2.merge(bands)
    if view.is_developed:
        shares: Array = 1.055 * np.exp(log / 2.4) - 0.055
    else:
        light = METERED_LIGHT * np.exp(np.clip(log - quantile(log[::4, ::4], METERED_SHARE), -20, 20))
        shares = cv2.pow(1.3 * light / (0.7 + light), 1 / 2.2)
    picture = cv2.convertScaleAbs(shares, alpha=255)
    return picture if len(bands) == 3 else cv2.cvtColor(picture, cv2.COLOR_GRAY2BGR)
