"""Each kind of image as an upright view, and the way back from that view's mask to the image."""

import functools
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import cv2
import numpy as np

from skyseam.base.arrays import Array, column_azimuths_deg
from skyseam.services.hdr import Hdr
from skyseam.services.optics import (
    Calibration,
    Circle,
    Fisheye,
    Lens,
    Unwrapper,
    find_circle,
    full_frame_circle,
    sample,
    self_calibrate,
    within,
)
from skyseam.services.skyline.cells import resized_mask
from skyseam.services.skyline.find import panorama_view
from skyseam.services.skyline.learnt import picture_of
from skyseam.services.skyline.photos import as_panorama, reduced, usual_elevations_deg
from skyseam.services.skyline.view import View

PROJECTIONS = ("flat", "panorama", "fisheye", "mirror")
SEARCHED_PIXELS = 1_200_000  # a larger image is searched at this size. Finer pixels show only the lens's own blur
MOST_UNROLLED_ROWS = 450
SQUARE = 1.1  # up to this ratio of its sides


@dataclass(frozen=True)
class Projection:
    """Each of the options belongs to one kind, and is worked out from the image if it is None."""

    kind: str = "flat"
    elevations_deg: tuple[float, float] | None = None  # of a panorama's bottom and top
    circle: Circle | None = None  # of a fisheye's rim
    calibration: Calibration | None = None  # of a mirror
    span_deg: float = 360.0  # of a panorama
    lens: Lens = field(default_factory=Lens)  # of a fisheye, for its elevations; its view is unrolled evenly by radius

    def scaled(self, scale: float) -> "Projection":
        """For the image at another size."""
        if not self.circle:
            return self
        x, y, radius = self.circle
        return replace(self, circle=((x + 0.5) * scale - 0.5, (y + 0.5) * scale - 0.5, max(radius * scale, 1)))


@dataclass(frozen=True)
class Upright:
    view: View
    to_image: Callable[[Array], Array]  # for a mask
    elevations_deg: tuple[float, float] | None = None  # of the bottom and the top, where they are known
    span_deg: float = 360.0


def upright(image: View, projection: Projection) -> Upright:
    if projection.kind == "mirror":
        return _mirror(image, projection.calibration)
    small = reduced(image, SEARCHED_PIXELS)

    def enlarge(mask: Array) -> Array:
        return resized_mask(mask, image.uv.shape)

    if projection.kind == "flat":
        return Upright(small, enlarge)
    if projection.kind == "panorama":
        elevations_deg = projection.elevations_deg or usual_elevations_deg(image)
        view = as_panorama(small, projection.elevations_deg) if projection.span_deg == 360 else small
        return Upright(view, enlarge, elevations_deg, projection.span_deg)
    lens = Fisheye(
        *(projection.scaled(small.uv.shape[1] / image.uv.shape[1]).circle or image_circle(picture_of(small)))
    )
    return Upright(_unrolled(small, lens), lambda mask: enlarge(_rolled(mask, lens, small.uv.shape)), (0.0, 90.0))


def image_circle(picture: Array) -> Circle:
    """Of a fisheye's 8-bit picture. With no rim in sight, it fills a square frame's width or another's diagonal."""
    if fit := find_circle(functools.reduce(cv2.max, cv2.split(picture))):
        return fit.circle
    x, y, corner_px = full_frame_circle(picture.shape)
    shorter, longer = sorted(picture.shape[:2])
    return x, y, max(corner_px if longer > SQUARE * shorter else shorter / 2, 1)


def _unrolled(image: View, lens: Fisheye) -> View:
    """From the zenith down to the rim."""
    rows = int(np.clip(lens.outer_px, 1, MOST_UNROLLED_ROWS))
    x, y = lens.to_pixels(column_azimuths_deg(4 * rows), 90 - (np.arange(rows)[:, None] + 0.5) * 90 / rows)
    x, y = x.astype(np.float32), y.astype(np.float32)
    view = image.resampled(lambda plane: sample(plane, x, y))
    return as_panorama(replace(view, valid=view.valid & within(image.uv.shape, x, y, -0.5)), (0.0, 90.0))


def _rolled(mask: Array, lens: Fisheye, shape: tuple[int, ...]) -> Array:
    """`Fisheye.to_angles` allows for any lens, and takes several times as long."""
    (rows, columns), (y, x) = mask.shape, np.indices(shape, np.float32)
    radius_px, azimuth_deg = cv2.cartToPolar(float(lens.centre_y) - y, float(lens.centre_x) - x, angleInDegrees=True)
    levels = np.pad(mask.astype(np.uint8) * 255, ((0, 0), (1, 1)), "wrap")
    found = sample(levels, azimuth_deg * (columns / 360) + 0.5, radius_px * (rows / float(lens.outer_px)) - 0.5)
    return np.asarray((found > 127) & (radius_px <= lens.outer_px))


def _mirror(image: View, calibration: Calibration | None) -> Upright:
    uv = Hdr(image.uv, image.clipped, image.noise_floor)
    unwrapper = Unwrapper(calibration if calibration and calibration.mirror else self_calibrate(uv, known=calibration))
    panorama = unwrapper(uv)
    # The bands of one file lie on one sensor, so green needs no registration.
    green, red = (None if band is None else unwrapper(Hdr(band, image.clipped)).uv for band in (image.green, image.red))
    valid = panorama.valid & (unwrapper.to_panorama(image.valid.astype(np.uint8) * 255) == 255)
    view = panorama_view(replace(panorama, green=green, valid=valid))
    view = replace(view, red=red, is_developed=image.is_developed)
    return Upright(view, unwrapper.to_ring, (panorama.bottom_deg, panorama.top_deg))
