"""The sun in an ordinary photo, where it is a burnt-out patch of sky."""

from dataclasses import dataclass

import cv2
import numpy as np

from skyseam.base.arrays import Array
from skyseam.services.horizon.photo_view import PhotoView
from skyseam.services.optics import Fisheye, Lens, Reprojection

SIDE = 640
CHART = Fisheye(SIDE / 2, SIDE / 2, SIDE / 2, Lens("stereographic"))  # on which a round patch stays round
BURNT = 249  # in every channel
LEAST_RADIUS_DEG = 0.3
MOST_SPREAD = 2.2  # the patch's area over that of the largest disc in it
RIVAL_SHARE = 0.5  # another patch with a disc of this share of its radius leaves both in doubt
LEAST_SKY = 0.75  # of what surrounds it


@dataclass(frozen=True)
class Glow:
    azimuth_deg: float  # level, from the picture's own 0
    elevation_deg: float
    radius_deg: float

    @property
    def sigma_deg(self) -> float:
        """Across the sky. Cloud and haze make a wide glow lopsided."""
        return float(np.hypot(0.4, 0.3 * self.radius_deg))


def find_glow(view: PhotoView, sky: Array) -> Glow | None:
    """The one round burnt-out patch in the sky, if there is one. `sky` is the shrunk mask, in 8 bits."""
    to_chart = Reprojection(view.geometry, view.photo.shape, CHART, (SIDE, SIDE), view.to_level().T)
    in_view = to_chart.inside & (CHART.radii_px((SIDE, SIDE)) < CHART.outer_px)
    blue, green, red = cv2.split(to_chart(view.small_photo))
    burnt = (cv2.min(cv2.min(blue, green), red) >= BURNT) & in_view
    elevations_deg = CHART.elevation_deg(CHART.radii_px((SIDE, SIDE)))
    deg_a_px = np.degrees(1 + np.sin(np.radians(elevations_deg))) / CHART.outer_px
    room_px = cv2.distanceTransform(burnt.view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    room_deg = room_px * deg_a_px
    _, radius_deg, _, (x, y) = cv2.minMaxLoc(room_deg)
    if radius_deg < LEAST_RADIUS_DEG:
        return None
    labels = cv2.connectedComponents(burnt.view(np.uint8))[1]
    patch = labels == labels[y, x]
    apart_px = np.hypot(np.arange(SIDE) - x, np.arange(SIDE)[:, None] - y)
    around = in_view & (apart_px > room_px[y, x] + 2) & (apart_px < 1.3 * room_px[y, x] + 8)
    is_round = patch.sum() < MOST_SPREAD * np.pi * (room_px[y, x] + 0.5) ** 2
    is_alone = room_deg[~patch].max(initial=0) < RIVAL_SHARE * radius_deg
    if not (is_round and is_alone and around.any() and to_chart(sky)[around].mean() > 255 * LEAST_SKY):
        return None
    rows, columns = np.nonzero(patch & (room_deg > 0.8 * radius_deg))
    azimuth_deg, elevation_deg = CHART.to_angles(columns.mean(), rows.mean())
    return Glow(float(azimuth_deg), float(elevation_deg), radius_deg)
