"""From one image file to its mask, and its overlay and profile if they are wanted."""

import zlib
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from skyseam.base.arrays import Array, column_azimuths_deg
from skyseam.base.errors import InputError
from skyseam.services.batch import Row
from skyseam.services.files import read_mask, read_reduced, write_image, write_table
from skyseam.services.skyline.cells import resized_mask
from skyseam.services.skyline.find import CONFIDENT
from skyseam.services.skyline.method import Default, Method
from skyseam.services.skyline.photo_sky import find_photo_sky
from skyseam.services.skyline.photos import decode
from skyseam.services.skyline.picture import draw_outline
from skyseam.services.skyline.profile import Profile
from skyseam.services.skyline.projections import SEARCHED_PIXELS, Projection, Upright

MOST_PIXELS = 64_000_000
LEAST_PIXELS = 600_000  # to which a JPEG may be reduced as it is read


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
        is_ring = self.projection.kind == "mirror"  # its calibration is in the file's own pixels
        pixels, shape = read_reduced(path, MOST_PIXELS if is_ring else LEAST_PIXELS)
        if pixels.shape[0] * pixels.shape[1] > MOST_PIXELS:
            raise InputError(f"{path}: over this command's limit of {MOST_PIXELS // 10**6} megapixels. Scale it down")
        image = decode(pixels if is_ring else _searched(pixels), path, self.encoding)
        struts = read_mask(self.struts, shape) if self.struts else None
        if struts is not None:
            image = replace(image, valid=image.valid & ~resized_mask(struts, image.uv.shape))
        found = find_photo_sky(image, self.projection.scaled(image.uv.shape[1] / shape[1]), self.method)
        mask, outputs, profile, flags = resized_mask(found.mask, shape), self.outputs(path), found.profile, found.flags
        if struts is not None:
            mask &= ~struts
        if self.overlay:
            write_image(outputs["overlay.jpg"], draw_outline(image, found.mask))
        if self.profile:
            write_table(outputs["profile.csv"], _columns(profile, found.upright, shape))
        write_image(outputs["mask.png"], mask.view(np.uint8), (cv2.IMWRITE_PNG_BILEVEL, 1))
        return {
            "file": path.name,
            "sky_share": round(float(found.mask.mean()), 4),
            "confident_share": round(float(np.mean(profile.confidence >= CONFIDENT)), 4),
            "flags": " ".join(flags),
        }


def _searched(pixels: Array) -> Array:
    """Integers shrink before they are decoded, which is far quicker. Floats may hold NaN, which would spread."""
    scale = (SEARCHED_PIXELS / (pixels.shape[0] * pixels.shape[1])) ** 0.5
    if scale >= 1 or pixels.dtype not in (np.uint8, np.uint16):
        return pixels
    size = [max(int(side * scale), 1) for side in pixels.shape[1::-1]]
    return cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)


def _columns(profile: Profile, seen: Upright, image_shape: tuple[int, ...]) -> dict[str, Array]:
    """Angles where the projection gives them. For a flat photo, pixels from its left and top edges."""
    rows, columns = seen.view.uv.shape
    if seen.elevations_deg:
        bottom_deg, top_deg = seen.elevations_deg
        elevation_deg = top_deg - profile.row / rows * (top_deg - bottom_deg)
        place = {"azimuth_deg": column_azimuths_deg(columns), "elevation_deg": elevation_deg}
    else:
        x_px = (np.arange(columns) + 0.5) * image_shape[1] / columns
        place = {"x_px": x_px, "y_px": profile.row * image_shape[0] / rows}
    numbers = {**place, "confidence": profile.confidence}
    return {**{name: values.round(3) for name, values in numbers.items()}, "at_least": profile.at_least}
