"""Equirectangular pictures: which part of the sphere one holds, how its camera stood, and what was never shot.

The tags are those of Google's Photo Sphere XMP Metadata (GPano).
"""

from dataclasses import dataclass

import cv2
import numpy as np

from skyseam.base.arrays import Array, wrap_deg
from skyseam.base.errors import InputError
from skyseam.services.files import PhotoTags
from skyseam.services.optics.planes import as_photo

SHAPE_TOLERANCE = 0.01  # shrinking rounds each side to whole pixels
SEARCH_WIDTH = 1024
BLACK, WHITE = 6, 252  # 8-bit levels, with room for JPEG's ringing
LEAST_PATCH = 0.002  # of the picture
BLUR_SHARE = 0.12  # of the detail next to it, under which a pole's filling counts as blurred


@dataclass(frozen=True)
class Sphere:
    """Azimuths are the camera's own: 0 is the middle of the whole sphere, and they grow to the right."""

    width: int
    height: int
    top_deg: float = 90.0
    bottom_deg: float = -90.0
    left_deg: float = -180.0
    span_deg: float = 360.0

    @property
    def wraps(self) -> bool:
        return self.span_deg > 359.5

    def to_pixels(self, azimuth_deg: Array | float, elevation_deg: Array | float) -> tuple[Array, Array]:
        from_middle_deg = wrap_deg(np.asarray(azimuth_deg) - (self.left_deg + self.span_deg / 2))
        x = (from_middle_deg / self.span_deg + 0.5) * self.width - 0.5
        return x, (self.top_deg - np.asarray(elevation_deg)) / (self.top_deg - self.bottom_deg) * self.height - 0.5

    def to_angles(self, x: Array | float, y: Array | float) -> tuple[Array, Array]:
        azimuth_deg = (self.left_deg + (np.asarray(x) + 0.5) / self.width * self.span_deg) % 360
        return azimuth_deg, self.top_deg - (np.asarray(y) + 0.5) / self.height * (self.top_deg - self.bottom_deg)


def tagged_sphere(tags: PhotoTags, shape: tuple[int, ...]) -> Sphere | None:
    """None if the tags do not place the picture. They may be those of a larger copy."""
    height, width = shape[:2]
    if (kind := tags.xmp.get("ProjectionType", "equirectangular").lower()) != "equirectangular":
        raise InputError(f"its tags say that it is {kind[:40]}, not equirectangular. Stitch it again as a sphere")
    full_width, full_height, crop_width, crop_height, left, top = (
        tags.number(f"{name}Pixels")
        for name in (
            *("FullPanoWidth", "FullPanoHeight", "CroppedAreaImageWidth", "CroppedAreaImageHeight"),
            *("CroppedAreaLeft", "CroppedAreaTop"),
        )
    )
    if not 0 < full_width < np.inf:
        return None
    full_height = full_height if full_height > 0 else full_width / 2
    crop_width = crop_width if crop_width > 0 else min(width, full_width)
    crop_height = crop_height if crop_height > 0 else crop_width * height / width
    left = left if np.isfinite(left) else (full_width - crop_width) / 2
    if not np.isfinite(top) and crop_height < (1 - SHAPE_TOLERANCE) * full_height:
        return None
    top = top if np.isfinite(top) else 0.0
    remedy = "Use the camera's own file, or give --elevations"
    if not abs(crop_height / crop_width * width - height) <= max(SHAPE_TOLERANCE * height, 1):
        sizes = f"its tags are for {crop_width:.0f}x{crop_height:.0f} pixels, but it is {width}x{height}"
        raise InputError(f"{sizes}: it was cropped, turned or stretched since. {remedy}")
    slack = SHAPE_TOLERANCE * full_height
    if not (-slack <= top <= full_height + slack - crop_height and crop_width <= full_width + slack):
        raise InputError(f"its tags put it outside its own sphere. {remedy}")
    if abs(full_width / 2 - full_height) > slack:
        raise InputError(f"its tags give a sphere of {full_width:.0f}x{full_height:.0f}, which is not 2:1. {remedy}")
    top_deg, bottom_deg = (90 - 180 * row / full_height for row in (top, top + crop_height))
    span_deg = min(360 * crop_width / full_width, 360.0)
    return Sphere(width, height, top_deg, bottom_deg, 360 * left / full_width - 180, span_deg)


def pose_matrix(heading_deg: float, pitch_deg: float, roll_deg: float) -> Array:
    """From the camera's frame to east, north and up: GPano's Rz(-heading) Rx(pitch) Ry(roll)."""
    turns = np.radians([[0, 0, -heading_deg], [pitch_deg, 0, 0], [0, roll_deg, 0]])
    about_z, about_x, about_y = (cv2.Rodrigues(turn)[0] for turn in turns)
    return np.asarray(about_z @ about_x @ about_y)


def shot_area(pixels: Array) -> Array:
    """False where a stitcher filled in an equirectangular picture: with black, or at the top with a blur or a grey."""
    height, width = pixels.shape[:2]
    stride = max(round(width / SEARCH_WIDTH), 1)
    small = np.atleast_3d(as_photo(np.ascontiguousarray(pixels[::stride, ::stride])))
    brightest = np.maximum.reduce([small[..., channel] for channel in range(small.shape[2])])
    unshot = _black_patches(brightest)
    # Only in the top third: lower, a level skyline would pass for a filling's edge.
    unshot[: _filled_rows(small[: len(small) // 3].mean(axis=2, dtype=np.float32))] = True
    if not unshot.any():
        return np.ones((height, width), bool)
    grown = cv2.dilate(unshot.view(np.uint8), np.ones((7, 7), np.uint8))  # its edge is blurred, and rings
    return np.asarray(cv2.resize(grown, (width, height), interpolation=cv2.INTER_NEAREST) == 0)


def _black_patches(level: Array) -> Array:
    """Those that reach the top or the bottom, and are pure black with a sharp edge. Deep shade is neither."""
    if level[[0, -1]].min() > BLACK:
        return np.zeros(level.shape, bool)
    _, labels, stats, _ = cv2.connectedComponentsWithStats((level <= BLACK).view(np.uint8), connectivity=4)
    found = np.zeros(level.shape, bool)
    for label in np.unique(labels[[0, -1]]):
        if label and stats[label, cv2.CC_STAT_AREA] > LEAST_PATCH * level.size:
            patch = labels == label
            near, far = (cv2.dilate(patch.view(np.uint8), np.ones((side, side), np.uint8)) > 0 for side in (3, 7))
            beside = level[far & ~near]
            if np.mean(level[patch] <= 1) > 0.8 and (not beside.size or np.median(beside) > 4 * BLACK):
                found |= patch
    return found


def _filled_rows(rows: Array) -> int:
    """How many rows at the top are a filling: far smoother than those just below, along one straight line."""
    if len(rows) < 16:
        return 0
    detail = np.mean(abs(rows - cv2.blur(rows, (5, 1))), axis=1)
    change = np.percentile(abs(rows[3:] - rows[:-3]), 25, axis=1)  # that three columns in four show
    for row in range(2, len(rows) - 8):
        above, below = detail[max(row - 8, 0) : row - 1].max(), detail[row + 2 : row + 6].min()
        is_blur = below > 0.7 and above < BLUR_SHARE * below and np.median(rows[row - 2]) < WHITE
        is_paint = change[row - 2] > 12 and np.std(rows[: row - 1]) < 2
        if is_blur or is_paint:
            return row + 3
    return 0
