"""Pictures to check a skyline by."""

import cv2
import numpy as np

from skyseam.drivers.arrays import Array
from skyseam.services.optics.panorama import Panorama
from skyseam.services.skyline.find import Skyline
from skyseam.services.skyline.thresholds import to_levels


def draw_skyline(panorama: Panorama, skyline: Skyline) -> Array:
    """BGR, of the panorama's size."""
    picture = cv2.cvtColor(to_levels(panorama.uv, *np.percentile(panorama.uv, [1, 99]).tolist()), cv2.COLOR_GRAY2BGR)
    picture[1:][skyline.mask[1:] != skyline.mask[:-1]] = (0, 140, 255)
    return picture
