"""What a photo shows of the sphere of directions, by its tags, its pixels and the user's word."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np

from skyseam.base.arrays import Array
from skyseam.base.errors import InputError
from skyseam.services.files import NO_HINTS, PhotoTags, TimeHints, read_image, read_tags
from skyseam.services.optics import (
    Circle,
    Fisheye,
    Geometry,
    Lens,
    Sphere,
    as_photo,
    find_circle,
    full_frame_circle,
    pose_matrix,
    shot_area,
    tagged_sphere,
)

LEAST_SIDE_PX = 48
WORKING_PX_A_DEG = 4.0  # a photo is shrunk by a whole factor, to no less than this
MOST_SEAM_STEP = 3.0  # between a sphere's two ends, against columns as far apart within it
MOST_POLE_DETAIL = 0.4  # against that of the ground higher up
FLAT = (
    "this looks like a flat photo: it has no 360 tags and no fisheye's circle, and {why}. A horizon needs the whole "
    "sky. For a full-frame fisheye or a sphere give --projection; for a 360-degree strip, --elevations"
)


@dataclass(frozen=True)
class PhotoChoices:
    """What the user knows better than the photo. None leaves it to the photo."""

    projection: str | None = None  # panorama or fisheye
    elevations_deg: tuple[float, float] | None = None  # of a panorama's bottom and top
    circle: Circle | None = None
    lens: Lens | None = None
    mirrored: bool = False
    pitch_roll_deg: tuple[float, float] | None = None
    heading_deg: float | None = None
    marks: tuple[tuple[float, float, float], ...] = ()  # x, y and true azimuth
    sun_px: tuple[float, float] | None = None
    north_from: str | None = None  # sun or tags
    site: tuple[float, float] | None = None
    time: str | None = None
    hints: TimeHints = NO_HINTS
    mask: Path | None = None  # a file, or a folder of STEM.mask.png


@dataclass(frozen=True, eq=False)
class PhotoView:
    path: Path
    tags: PhotoTags
    photo: Array  # 8-bit BGR, whole
    small: Array  # the file's own pixels, shrunk
    shot: Array  # of the size of `small`; False where nothing was
    geometry: Geometry
    pitch_roll_deg: tuple[float, float]
    level_source: str  # given, tags or assumed
    notes: tuple[str, ...]

    @cached_property
    def small_photo(self) -> Array:
        return self.small if self.small.dtype == np.uint8 and self.small.ndim == 3 else self.shrunk(self.photo)

    def to_level(self, heading_deg: float = 0.0) -> Array:
        return pose_matrix(heading_deg, *self.pitch_roll_deg)

    def shrunk(self, image: Array) -> Array:
        return cv2.resize(image, self.small.shape[1::-1], interpolation=cv2.INTER_AREA)

    def mirrored(self) -> "PhotoView":
        assert isinstance(self.geometry, Fisheye)
        return replace(self, geometry=replace(self.geometry, clockwise=not self.geometry.clockwise))


def view_photo(path: Path, choices: PhotoChoices) -> PhotoView:
    pixels, tags = read_image(path), read_tags(path)
    if min(pixels.shape[:2]) < LEAST_SIDE_PX:
        raise InputError(f"{pixels.shape[1]}x{pixels.shape[0]} pixels are too few for a horizon")
    photo = as_photo(pixels)
    photo = photo if photo.ndim == 3 else cv2.cvtColor(photo, cv2.COLOR_GRAY2BGR)
    geometry, notes = _geometry(photo, tags, choices)
    px_a_deg = geometry.width / geometry.span_deg if isinstance(geometry, Sphere) else geometry.outer_px / 90
    factor = int(np.clip(px_a_deg // WORKING_PX_A_DEG, 1, min(pixels.shape[:2]) // LEAST_SIDE_PX))
    small = cv2.resize(pixels, (pixels.shape[1] // factor, len(pixels) // factor), interpolation=cv2.INTER_AREA)
    shot = shot_area(small) if isinstance(geometry, Sphere) else np.ones(small.shape[:2], bool)
    tagged = np.nan_to_num([tags.number(f"Pose{name}Degrees") for name in ("Pitch", "Roll")])
    pitch, roll = choices.pitch_roll_deg or (tagged.tolist() if isinstance(geometry, Sphere) else (0.0, 0.0))
    if not (abs(pitch) <= 90 and abs(roll) <= 360):
        raise InputError(f"its tags give a pitch of {pitch:g} and a roll of {roll:g} degrees. Give --pitch-roll")
    source = "given" if choices.pitch_roll_deg else "tags" if pitch or roll else "assumed"
    return PhotoView(path, tags, photo, small, shot, geometry, (pitch, roll), source, tuple(notes))


def _geometry(photo: Array, tags: PhotoTags, choices: PhotoChoices) -> tuple[Geometry, list[str]]:
    height, width = photo.shape[:2]
    if choices.elevations_deg:
        return Sphere(width, height, choices.elevations_deg[1], choices.elevations_deg[0]), []
    if choices.projection == "fisheye" or choices.circle or choices.lens or choices.mirrored:
        return _fisheye(photo, choices, may_fill_frame=True)
    if sphere := tagged_sphere(tags, photo.shape):
        return sphere, []
    is_two_to_one = abs(width - 2 * height) <= max(0.005 * width, 2)
    if is_two_to_one and all(_has_clear_circle(half) for half in np.array_split(photo, 2, axis=1)):
        raise InputError("it holds a 360 camera's two fisheye views. Stitch them with the maker's program first")
    if is_two_to_one and (choices.projection or (_closes(photo) and not _has_clear_circle(photo))):
        return Sphere(width, height), []
    if choices.projection:
        raise InputError("it is not a whole 2:1 sphere, and no tags say which part it is. Give --elevations BOTTOM TOP")
    return _fisheye(photo, choices, may_fill_frame=False)


def _fisheye(photo: Array, choices: PhotoChoices, may_fill_frame: bool) -> tuple[Fisheye, list[str]]:
    notes = [] if choices.lens else ["The lens is taken as equidistant, over 180 degrees. Give --lens and --fov-deg."]
    if not (circle := choices.circle):
        fit = find_circle(_brightness(photo))
        if not (fit or may_fill_frame):
            is_wide = abs(photo.shape[1] / len(photo) - 2) < 0.01
            raise InputError(FLAT.format(why="its edges do not close as a sphere's do" if is_wide else "it is not 2:1"))
        circle = fit.circle if fit else full_frame_circle(photo.shape)
        if not fit:
            notes.append("No circle shows, so the field of view is taken to lie along the diagonal.")
        elif not fit.is_clear:
            notes.append("The circle's rim is too dark to see, so its size is a guess. Give --circle X Y RADIUS.")
    return Fisheye(*circle, choices.lens or Lens(), choices.mirrored), notes


def _brightness(photo: Array) -> Array:
    blue, green, red = cv2.split(photo)
    return cv2.max(cv2.max(blue, green), red)


def _has_clear_circle(photo: Array) -> bool:
    stride = max(len(photo) // 400, 1)
    corners = photo[:: len(photo) - 1, :: photo.shape[1] - 1].astype(float)
    if np.ptp(np.sort(corners.mean(axis=2), axis=None)[:3]) > 20:  # which saves most spheres the search
        return False
    return bool((fit := find_circle(_brightness(photo[::stride, ::stride]))) and fit.is_clear)


def _closes(photo: Array) -> bool:
    """Whether the two ends meet, and the bottom row shows one point, as in a whole sphere."""
    rows, step = photo[:: max(len(photo) // 512, 1)], max(photo.shape[1] // 256, 1)
    columns = cv2.blur(rows[:, ::step].astype(np.float32), (1, 5))
    seam = abs(cv2.blur(rows[:, :1].astype(np.float32) - rows[:, -1:], (1, 5)))
    steps = abs(np.diff(columns, axis=1))
    detail = abs(np.diff(photo[[-1, -len(photo) // 5, -len(photo) // 3], ::step].astype(np.float32), axis=1))
    ends_meet = np.percentile(seam, 75) <= MOST_SEAM_STEP * np.percentile(steps[:, ::4], 75) + 2
    return bool(ends_meet and detail[0].mean() < MOST_POLE_DETAIL * detail[1:].mean() + 0.5)
