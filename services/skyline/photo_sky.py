"""The sky in a photo of any projection."""

from dataclasses import dataclass
from pathlib import Path

from skyseam.base.arrays import Array
from skyseam.services.skyline.find import examine
from skyseam.services.skyline.method import Method
from skyseam.services.skyline.profile import Profile
from skyseam.services.skyline.projections import Projection, Upright, upright
from skyseam.services.skyline.view import View


@dataclass(frozen=True)
class PhotoSky:
    mask: Array  # True for sky, of the image's size
    flags: tuple[str, ...]
    profile: Profile  # for each column of the upright view
    upright: Upright
    upright_mask: Array

    @property
    def checked(self) -> bool:
        return "unchecked" not in self.flags


def photo_method(method: Method, folder: Path | None = None) -> tuple[Method, list[str]]:
    """The method to use on photos, and notes for the user."""
    return method, []


def find_photo_sky(image: View, projection: Projection, method: Method) -> PhotoSky:
    seen = upright(image, projection)
    sky, profile, flags = examine(seen.view, method)
    return PhotoSky(seen.to_image(sky) & image.valid, flags, profile, seen, sky)
