"""The sky in a photo of any projection."""

from dataclasses import dataclass, replace
from pathlib import Path

from skyseam.base.arrays import Array
from skyseam.services import scene
from skyseam.services.skyline.find import DOUBTED, examine
from skyseam.services.skyline.method import Default, Method
from skyseam.services.skyline.profile import Profile
from skyseam.services.skyline.projections import Projection, Upright, upright
from skyseam.services.skyline.view import View


@dataclass(frozen=True)
class PhotoSky:
    mask: Array  # True for sky, of the image's size
    flags: tuple[str, ...]
    profile: Profile  # for each column of the upright view
    upright: Upright

    @property
    def checked(self) -> bool:
        return "unchecked" not in self.flags


def photo_method(method: Method, folder: Path | None = None) -> tuple[Method, list[str]]:
    """The method to use on photos, and notes for the user. The default fetches the encoder if it must."""
    if method != Default():
        return method, []
    encoder, notes = scene.encoder_if_any(folder)
    return Default(encoder), notes


def find_photo_sky(image: View, projection: Projection, method: Method) -> PhotoSky:
    seen = upright(image, projection)
    sky, profile, flags = examine(seen.view, method)
    if method == Default() and image.is_photo:
        confidence = profile.confidence if flags else DOUBTED * profile.confidence
        profile, flags = replace(profile, confidence=confidence), (*flags, "unchecked")
    return PhotoSky(seen.to_image(sky) & image.valid, flags, profile, seen)
