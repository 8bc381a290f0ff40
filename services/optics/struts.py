"""The struts that hold the mirror: dark spokes that cross the whole ring, where a tree stops at the ground."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from skyseam.base.arrays import Array, column_azimuths_deg
from skyseam.services.hdr import Hdr
from skyseam.services.optics.mirror import Mirror
from skyseam.services.optics.planes import disc, sample

COLUMNS, ROWS = 1440, 40
WIDEST_DEG = 20.0
LEAST_DEPTH = 0.25  # log irradiance below both sides
LEAST_LENGTH = 0.85  # the share of elevations at which a strut must show
MOST_SHADING = 1.5  # log irradiance along a strut's outer half, where it is wider than a pixel
LEAST_STRAIGHT = 0.6  # the share of elevations at which its edge must be in line
MARGIN_PX = 1.5


@dataclass(frozen=True, eq=False)
class Struts:
    mask: Array  # on the UV sensor
    angles_deg: list[float]  # clockwise from up in the image


def find_struts(uv: Hdr, mirror: Mirror) -> Struts:
    mirror = replace(mirror, clockwise=True)
    margin_px = min(2.0, (mirror.outer_px - mirror.inner_px) / 4)
    ends_deg = mirror.elevation_deg(np.array([mirror.inner_px + margin_px, mirror.outer_px - margin_px]))
    elevations_deg = np.linspace(ends_deg[0], ends_deg[1], ROWS)[:, None]
    angles_deg = column_azimuths_deg(COLUMNS)
    polar = sample(uv.log, *mirror.to_pixels(angles_deg, elevations_deg))
    reach = int(WIDEST_DEG / 360 * COLUMNS)
    wrapped = np.pad(polar, ((0, 0), (reach, reach)), "wrap")
    depth = cv2.morphologyEx(wrapped, cv2.MORPH_BLACKHAT, np.ones((1, reach + 1)))[:, reach:-reach]
    spokes = np.mean(depth > LEAST_DEPTH, axis=0) >= LEAST_LENGTH

    mask, found_deg = np.zeros(uv.log.shape, np.uint8), []
    radii_px = mirror.radius_px(elevations_deg[:, 0])
    ends_px = np.array([mirror.inner_px, mirror.outer_px / np.cos(np.radians(WIDEST_DEG / 2))])
    for middle in _run_middles(spokes):
        beside = [depth[:, (middle + way * np.arange(reach // 2)) % COLUMNS] for way in (-1, 1)]
        left, right = (_edge_rad(np.radians(_dark_run(each) * 360 / COLUMNS), radii_px, ends_px) for each in beside)
        if left is None or right is None or np.ptp(np.percentile(polar[ROWS // 2 :, middle], [10, 90])) > MOST_SHADING:
            continue
        corners_rad = np.radians(angles_deg[middle]) + np.concatenate([-left, right[::-1]])
        reach_px = np.concatenate([ends_px, ends_px[::-1]])
        x, y = mirror.centre_x + reach_px * np.sin(corners_rad), mirror.centre_y - reach_px * np.cos(corners_rad)
        outline = np.column_stack([x, y])
        cv2.fillPoly(mask, [np.rint(16 * outline).astype(np.int32)], 1, shift=4)
        found_deg.append(float(angles_deg[middle]))
    return Struts(cv2.dilate(mask, disc(MARGIN_PX)) > 0, found_deg)


def _run_middles(flags: Array) -> list[int]:
    """The middle of each run of True in a circular array."""
    starts, ends = np.flatnonzero(flags & ~np.roll(flags, 1)), np.flatnonzero(flags & ~np.roll(flags, -1))
    if len(starts) and ends[0] < starts[0]:
        ends = np.append(ends[1:], ends[0] + len(flags))
    return sorted(((starts + ends) // 2 % len(flags)).tolist())


def _dark_run(depth: Array) -> Array:
    """In each row, the number of columns before the light has recovered by half."""
    lost = 1 - np.exp(-depth)
    return np.asarray(np.cumprod(lost >= lost[:, :1] / 2, axis=1).sum(axis=1))


def _edge_rad(side_rad: Array, radii_px: Array, ends_px: Array) -> Array | None:
    """An edge's angle from the middle at each end of a wedge or a bar. None for foliage, which is neither."""
    side_px = side_rad * radii_px
    wedge_rad, bar_px = np.median(side_rad), np.median(side_px)
    as_wedge, as_bar = (np.abs(side_px - px) / (0.75 + 0.2 * px) for px in (wedge_rad * radii_px, bar_px))
    if max(np.mean(as_wedge < 1), np.mean(as_bar < 1)) < LEAST_STRAIGHT:
        return None
    return np.full(2, wedge_rad) if np.median(as_wedge) < np.median(as_bar) else np.asarray(bar_px / ends_px)
