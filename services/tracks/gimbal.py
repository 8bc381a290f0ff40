"""Which way a camera pointed, how wide it saw and how high it was, from a photo's tags.

Azimuth, depression and roll are those of a camera that starts level: the roll lowers the frame's right side. Pix4D and
OpenDroneMap count yaw, pitch and roll from a camera that looks straight down, with the top of its frame to the north.
"""

import math
import re

import numpy as np
from PIL.ExifTags import Base

from skyseam.base.arrays import Array, wrap_deg
from skyseam.services.files.tags import PhotoTags, tag_number, tag_text

FULL_FRAME_DIAGONAL_MM = math.hypot(36, 24)
FIXED_GIMBAL_DEG = 10.0  # a gimbal's yaw of exactly 0, further than this from the aircraft's, is a tag left unfilled
_MM_PER_UNIT = {2: 25.4, 3: 10.0, 4: 1.0}
_PIX4D_YAW = re.compile(r"\{.*(?:pix4d|sensefly|/camera/).*\}Yaw", re.I)  # a light sensor's tags have the same names
_NAMES = ("camera_azimuth_deg", "camera_depression_deg", "camera_roll_deg", "hfov_deg", "vfov_deg", "height_m")


def camera_pose(tags: PhotoTags) -> dict[str, float]:
    """NaN for whatever the photo does not say. `height_m` is above the ground, or else above the take-off point."""
    heights_m = (tags.number(name) for name in ("AboveGroundAltitude", "RelativeAltitude"))
    height_m = next(filter(math.isfinite, heights_m), math.nan)
    return dict(zip(_NAMES, (*_angles_deg(tags), *_field_of_view_deg(tags), height_m), strict=True))


def _angles_deg(tags: PhotoTags) -> tuple[float, float, float]:
    for part in ("Gimbal", "Camera"):  # DJI's and Autel's; Parrot's
        yaw, pitch, roll = (tags.number(f"{part}{axis}Degree") for axis in ("Yaw", "Pitch", "Roll"))
        if math.isfinite(yaw + pitch):
            is_unfilled = yaw == 0 and (pitch == roll == 0 or abs(tags.number("FlightYawDegree")) > FIXED_GIMBAL_DEG)
            return (math.nan,) * 3 if is_unfilled else (yaw % 360, -pitch, 0.0 if math.isnan(roll) else roll)
    if name := next(filter(_PIX4D_YAW.fullmatch, tags.xmp), None):
        yaw, pitch, roll = (tags.number(name.removesuffix("Yaw") + axis) for axis in ("Yaw", "Pitch", "Roll"))
        roll = -roll if tag_text(tags.main.get(Base.Make)) == "SENSEFLY" else roll
        if math.isfinite(yaw + pitch + roll) and any((yaw, pitch, roll)):
            azimuth, elevation, roll = map(float, _euler_deg(_rotation(yaw, pitch, roll) @ _rotation(0, -90, 0)))
            return azimuth, -elevation, roll
    return (math.nan,) * 3


def pix4d_angles_deg(azimuth_deg: Array, depression_deg: Array, roll_deg: Array) -> tuple[Array, Array, Array]:
    """Yaw, pitch and roll."""
    return _euler_deg(_rotation(azimuth_deg, -depression_deg, roll_deg) @ _rotation(0, 90, 0))


def _rotation(yaw_deg: Array | float, pitch_deg: Array | float, roll_deg: Array | float) -> Array:
    """Its columns are forward, right and down, as north, east and down."""
    angles = np.radians(np.array([yaw_deg, pitch_deg, roll_deg]))
    (cy, cp, cr), (sy, sp, sr) = np.cos(angles), np.sin(angles)
    rows = [
        [cy * cp, cy * sp * sr - sy * cr, cy * sp * cr + sy * sr],
        [sy * cp, sy * sp * sr + cy * cr, sy * sp * cr - cy * sr],
        [-sp, cp * sr, cp * cr],
    ]
    return np.moveaxis(np.array(rows), (0, 1), (-2, -1))


def _euler_deg(rotation: Array) -> tuple[Array, Array, Array]:
    """The inverse of `_rotation`. Straight up or down, where yaw and roll are one, the roll is 0."""
    (north, east, down), right, below = np.moveaxis(rotation, (-1, -2), (0, 1))
    is_upright = np.hypot(north, east) < 1e-6
    yaw = np.where(is_upright, np.arctan2(-right[0], right[1]), np.arctan2(east, north))
    roll = np.where(is_upright, 0, np.arctan2(right[2], below[2]))
    return np.degrees(yaw) % 360, np.degrees(np.arctan2(-down, np.hypot(north, east))), wrap_deg(np.degrees(roll))


def _field_of_view_deg(tags: PhotoTags) -> tuple[float, float]:
    """Across the sensor's width and height, by the equivalent focal length or else by the sensor's size."""
    exif = tags.exif
    width, height = tags.size
    if not (width and height):
        return math.nan, math.nan
    longer = max(width, height)
    if (equivalent_mm := tag_number(exif.get(Base.FocalLengthIn35mmFilm))) > 0:
        shape = max(min(width, height) / longer, 2 / 3)  # a wider frame is a crop, which keeps the sensor's width
        longer_per_focal = FULL_FRAME_DIAGONAL_MM / math.hypot(1, shape) / equivalent_mm
    else:
        unit_mm = _MM_PER_UNIT.get(exif.get(Base.FocalPlaneResolutionUnit, 2), math.nan)
        density = tag_number(exif.get(Base.FocalPlaneXResolution)) / unit_mm * tag_number(exif.get(Base.FocalLength))
        pixels = max(tag_number(exif.get(tag)) for tag in (Base.ExifImageWidth, Base.ExifImageHeight))
        longer_per_focal = pixels / density if density > 0 and pixels > 0 else math.nan
    hfov_deg, vfov_deg = (2 * math.degrees(math.atan(longer_per_focal * side / longer / 2)) for side in (width, height))
    return hfov_deg, vfov_deg
