"""From one image file to its mask, and its overlay and profile if they are wanted."""

import zlib
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from skyseam.base.arrays import Array, column_azimuths_deg
from skyseam.base.errors import InputError
from skyseam.services.batch import Row
from skyseam.services.files import read_mask, read_reduced, read_tags, write_image, write_table
from skyseam.services.optics import as_photo, shot_area, tagged_sphere
from skyseam.services.skyline.cells import resized_mask
from skyseam.services.skyline.find import CONFIDENT, DOUBTED
from skyseam.services.skyline.gaps import with_gaps
from skyseam.services.skyline.method import Default, Method
from skyseam.services.skyline.photo_sky import PhotoSky, find_photo_sky
from skyseam.services.skyline.photos import decode
from skyseam.services.skyline.picture import draw_outline
from skyseam.services.skyline.profile import Profile
from skyseam.services.skyline.projections import SEARCHED_PIXELS, Projection, Upright
from skyseam.services.skyline.view import View

MOST_PIXELS = 64_000_000  # of a ring or of floats, which are decoded whole
# To which a JPEG may be reduced as it is read. A mirror's calibration is in the file's own pixels.
LEAST_PIXELS = {"flat": 600_000, "panorama": 600_000, "fisheye": 2_500_000, "mirror": MOST_PIXELS}
LOWEST_GAP_DEG = 8.0  # lower, what shows between leaves is seldom sky


@dataclass(frozen=True)
class SkylineJob:
    out: Path
    method: Method
    projection: Projection
    encoding: str = "auto"
    struts: Path | None = None  # an image that is bright where the view is blocked
    overlay: bool = False
    profile: bool = False

    def outputs(self, path: Path) -> dict[str, Path]:
        wanted = {"mask.png": True, "overlay.jpg": self.overlay, "profile.csv": self.profile}
        return {kind: self.out / f"{path.stem}.{kind}" for kind in wanted if wanted[kind]}

    def done_marker(self, path: Path) -> Path:
        """The file whose presence marks an image as done: its mask, unless another output is missing."""
        outputs = self.outputs(path)
        return next((output for output in outputs.values() if not output.exists()), outputs["mask.png"])

    def settings(self) -> str:
        """All that a result depends on besides its image."""
        calibration = self.projection.calibration
        struts = self.struts and zlib.crc32(read_mask(self.struts).tobytes())
        projection = replace(self.projection, calibration=None), calibration and calibration.id
        method = self.method.label, self.method == Default()  # which is the default with no encoder
        return f"{method} {projection} {self.encoding} {struts} {self.overlay} {self.profile}"

    def __call__(self, path: Path) -> Row:
        pixels, shape = read_reduced(path, LEAST_PIXELS[self.projection.kind])
        struts = read_mask(self.struts, shape) if self.struts else None
        image, projection = self._read(path, pixels, shape)
        if struts is not None:
            image = replace(image, valid=image.valid & ~resized_mask(struts, image.uv.shape))
        found, outputs = find_photo_sky(image, projection, self.method), self.outputs(path)
        sky, flags = found.mask, found.flags
        if projection.kind == "fisheye" and isinstance(self.method, Default) and pixels.ndim == 3:
            sky = _with_canopy_gaps(pixels, found)
            flags = tuple(flag for flag in flags if flag != "no_sky" or not sky.any())
        mask = resized_mask(sky, shape)
        if struts is not None:
            mask &= ~struts
        if self.overlay:
            write_image(outputs["overlay.jpg"], draw_outline(image, resized_mask(sky, image.uv.shape)))
        profile = found.profile
        if self.profile:
            if (
                projection.kind == "panorama"
                and not projection.elevations_deg
                and found.upright.view.horizon_row is None
            ):
                profile = replace(profile, confidence=profile.confidence.clip(max=DOUBTED))
                flags += ("no_elevations",)
            write_table(outputs["profile.csv"], _columns(profile, found.upright, projection, shape))
        write_image(outputs["mask.png"], mask.view(np.uint8), (cv2.IMWRITE_PNG_BILEVEL, 1))
        return {
            "file": path.name,
            "sky_share": round(np.count_nonzero(mask) / mask.size, 4),
            "confident_share": round(float(np.mean(profile.confidence >= CONFIDENT)), 4),
            "flags": " ".join(flags),
        }

    def _read(self, path: Path, pixels: Array, shape: tuple[int, int]) -> tuple[View, Projection]:
        """The image at the size at which it is searched, and its projection there. `shape` is the file's."""
        projection = self.projection
        pixels = pixels if projection.kind == "mirror" else _searched(pixels)
        if pixels.shape[0] * pixels.shape[1] > MOST_PIXELS:
            raise InputError(f"{path}: over the limit of {MOST_PIXELS // 10**6} megapixels for its kind. Scale it down")
        image = decode(pixels, path, self.encoding)
        if projection.kind == "panorama" and image.is_developed:
            image = replace(image, valid=image.valid & shot_area(pixels))
            if not projection.elevations_deg and (sphere := tagged_sphere(read_tags(path), shape)):
                span_deg = 360.0 if sphere.wraps else sphere.span_deg
                projection = replace(projection, elevations_deg=(sphere.bottom_deg, sphere.top_deg), span_deg=span_deg)
        return image, projection.scaled(image.uv.shape[1] / shape[1])


def _with_canopy_gaps(pixels: Array, found: PhotoSky) -> Array:
    """At the size of `pixels`, since most gaps in a canopy are too small for the search."""
    searched = found.upright.view.valid.copy()
    searched[round(len(searched) * (1 - LOWEST_GAP_DEG / 90)) :] = False
    sky, searched = (resized_mask(each, pixels.shape[:2]) for each in (found.mask, found.upright.to_image(searched)))
    return with_gaps(as_photo(pixels), sky, searched)


def _searched(pixels: Array) -> Array:
    """Integers shrink before they are decoded, which is far quicker. Floats may hold NaN, which would spread."""
    scale = (SEARCHED_PIXELS / (pixels.shape[0] * pixels.shape[1])) ** 0.5
    if scale >= 1 or pixels.dtype not in (np.uint8, np.uint16):
        return pixels
    size = [max(int(side * scale), 1) for side in pixels.shape[1::-1]]
    return cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)


def _columns(profile: Profile, seen: Upright, projection: Projection, image_shape: tuple[int, ...]) -> dict[str, Array]:
    """Angles where the projection gives them. For a flat photo, pixels from its left and top edges."""
    rows, columns = seen.view.uv.shape
    if seen.elevations_deg:
        bottom_deg, top_deg = seen.elevations_deg
        elevation_deg = top_deg - profile.row / rows * (top_deg - bottom_deg)
        if projection.kind == "fisheye":
            elevation_deg = 90 - projection.lens.angle_deg(profile.row / rows)
        place = {"azimuth_deg": column_azimuths_deg(columns) * seen.span_deg / 360, "elevation_deg": elevation_deg}
    else:
        x_px = (np.arange(columns) + 0.5) * image_shape[1] / columns
        place = {"x_px": x_px, "y_px": profile.row * image_shape[0] / rows}
    numbers = {**place, "confidence": profile.confidence}
    return {**{name: values.round(3) for name, values in numbers.items()}, "at_least": profile.at_least}
