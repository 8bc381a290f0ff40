"""From one image file to its mask, and its overlay and profile if they are wanted."""

import zlib
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from skyseam.base.arrays import Array, column_azimuths_deg
from skyseam.base.errors import InputError
from skyseam.services.batch import Row
from skyseam.services.files import read_image, read_mask, write_image, write_table
from skyseam.services.skyline.find import CONFIDENT
from skyseam.services.skyline.method import Method
from skyseam.services.skyline.photo_sky import find_photo_sky
from skyseam.services.skyline.photos import decode
from skyseam.services.skyline.picture import draw_outline
from skyseam.services.skyline.profile import Profile
from skyseam.services.skyline.projections import Projection, Upright

MOST_PIXELS = 64_000_000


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
        return f"{self.method.label} {projection} {self.encoding} {struts} {self.overlay} {self.profile}"

    def __call__(self, path: Path) -> Row:
        pixels = read_image(path)
        if pixels.shape[0] * pixels.shape[1] > MOST_PIXELS:
            raise InputError(f"{path}: over this command's limit of {MOST_PIXELS // 10**6} megapixels. Scale it down")
        image = decode(pixels, path, self.encoding)
        if self.struts:
            image = replace(image, valid=image.valid & ~read_mask(self.struts, image.uv.shape))
        found, outputs = find_photo_sky(image, self.projection, self.method), self.outputs(path)
        mask, profile, flags = found.mask, found.profile, found.flags
        if self.overlay:
            write_image(outputs["overlay.jpg"], draw_outline(image.uv, mask, image.valid))
        if self.profile:
            write_table(outputs["profile.csv"], _columns(profile, found.upright, mask.shape))
        write_image(outputs["mask.png"], mask.view(np.uint8) * np.uint8(255), (cv2.IMWRITE_PNG_BILEVEL, 1))
        return {
            "file": path.name,
            "sky_share": round(float(mask.mean()), 4),
            "confident_share": round(float(np.mean(profile.confidence >= CONFIDENT)), 4),
            "flags": " ".join(flags),
        }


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
