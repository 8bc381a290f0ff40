"""Each kind of image as an upright view, and the way back from that view's mask to the image."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import cv2
import numpy as np

from skyseam.base.arrays import Array, azimuth_deg, column_azimuths_deg
from skyseam.services.hdr import Hdr
from skyseam.services.optics import Calibration, Unwrapper, sample, self_calibrate, within
from skyseam.services.skyline.cells import resized_mask
from skyseam.services.skyline.find import panorama_view
from skyseam.services.skyline.photos import as_panorama, reduced, usual_elevations_deg
from skyseam.services.skyline.view import View

PROJECTIONS = ("flat", "panorama", "fisheye", "mirror")
SEARCHED_PIXELS = 1_200_000  # a larger image is searched at this size. Finer pixels show only the lens's own blur
SURROUND_CONTRAST = 0.3  # in log irradiance, between a fisheye's circle and the blank corners round it

Circle = tuple[float, float, float]  # x, y and radius, in pixels


@dataclass(frozen=True)
class Projection:
    """Each of the options belongs to one kind, and is worked out from the image if it is None."""

    kind: str = "flat"
    elevations_deg: tuple[float, float] | None = None  # of a panorama's bottom and top
    circle: Circle | None = None  # of a fisheye's horizon
    calibration: Calibration | None = None  # of a mirror

    def scaled(self, scale: float) -> "Projection":
        """For the image at another size."""
        if not self.circle:
            return self
        x, y, radius = self.circle
        return replace(self, circle=((x + 0.5) * scale - 0.5, (y + 0.5) * scale - 0.5, radius * scale))


@dataclass(frozen=True)
class Upright:
    view: View
    to_image: Callable[[Array], Array]  # for a mask
    elevations_deg: tuple[float, float] | None = None  # of the bottom and the top, if the view spans 360 degrees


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
        return Upright(as_panorama(small, projection.elevations_deg), enlarge, elevations_deg)
    circle = projection.scaled(small.uv.shape[1] / image.uv.shape[1]).circle or _image_circle(small)
    return Upright(_unrolled(small, circle), lambda mask: enlarge(_rolled(mask, circle, small.uv.shape)), (0.0, 90.0))


def _image_circle(image: View) -> Circle:
    """The circle round all that differs from the corners, or the largest that fits if that would be smaller."""
    height, width = image.uv.shape
    smooth = cv2.blur(image.uv, (3, 3))
    differs = abs(smooth - np.median(smooth[[0, 0, -1, -1], [0, -1, 0, -1]])) > SURROUND_CONTRAST
    outlines, _ = cv2.findContours(differs.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    if outlines:
        hull = cv2.convexHull(max(outlines, key=cv2.contourArea))
        (x, y), radius = cv2.minEnclosingCircle(hull)
        disc = cv2.circle(np.zeros((height, width), np.uint8), (round(x), round(y)), round(radius), (1,), cv2.FILLED)
        # Where the ground is as dark as the corners, this is the outline of the sky, which fills no circle.
        if cv2.contourArea(hull) > 0.95 * disc.sum() and radius > 0.35 * min(height, width):
            return x, y, radius - 0.5  # the blur widens it
    return (width - 1) / 2, (height - 1) / 2, min(height, width) / 2


def _unrolled(image: View, circle: Circle) -> View:
    """An equidistant fisheye from the zenith down. Seen from below, azimuth runs anticlockwise."""
    centre_x, centre_y, radius = circle
    rows = int(np.clip(radius, 1, max(image.uv.shape)))
    distance, angle = (np.arange(rows)[:, None] + 0.5) * radius / rows, np.radians(column_azimuths_deg(4 * rows))
    x, y = centre_x - distance * np.sin(angle), centre_y - distance * np.cos(angle)
    view = image.resampled(lambda plane: sample(plane, x, y))
    return as_panorama(replace(view, valid=view.valid & within(image.uv.shape, x, y, -0.5)), (0.0, 90.0))


def _rolled(mask: Array, circle: Circle, shape: tuple[int, ...]) -> Array:
    (centre_x, centre_y, radius), (rows, columns) = circle, mask.shape
    left, up = (
        centre_x - np.arange(shape[1], dtype=np.float32),
        centre_y - np.arange(shape[0], dtype=np.float32)[:, None],
    )
    distance = np.hypot(left, up) / radius
    levels = np.pad(mask.astype(np.uint8) * 255, ((0, 0), (1, 1)), "wrap")
    found = sample(levels, azimuth_deg(left, up) / 360 * columns + 0.5, distance * rows - 0.5)
    return np.asarray((found > 127) & (distance <= 1))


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
