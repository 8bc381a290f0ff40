"""From a panorama, or any upright view, to its skyline."""

from dataclasses import dataclass, replace

from skyseam.base.arrays import Array
from skyseam.services import scene
from skyseam.services.optics import Panorama
from skyseam.services.skyline.flags import image_flags
from skyseam.services.skyline.learnt import with_sky_odds
from skyseam.services.skyline.method import Default, Method
from skyseam.services.skyline.profile import Profile, trace
from skyseam.services.skyline.view import View

CONFIDENT = 0.5
DOUBTED = 0.2  # what is left of the confidence in a flagged image


@dataclass(frozen=True)
class Skyline:
    """The arrays other than the mask have one value for each column of the panorama."""

    mask: Array  # True for sky
    elevation_deg: Array  # of the highest ground; NaN where unknown
    confidence: Array  # 0 to 1. From `CONFIDENT` up, a column can be relied on
    at_least: Array  # True where the ground leaves the top of the view, so that the skyline may be higher
    flags: tuple[str, ...] = ()  # reasons to doubt the whole, and `no_green` if a method that needs it had to give way


def find_skyline(panorama: Panorama, method: Method, sun_is_up: bool = False) -> Skyline:
    """`sun_is_up` says that it is known to be day, when darkness means that the lens is covered."""
    view = panorama_view(panorama)
    mask, profile, flags = examine(view, method, sun_is_up)
    deg_per_row = (panorama.top_deg - panorama.bottom_deg) / len(mask)
    return Skyline(mask, panorama.top_deg - profile.row * deg_per_row, profile.confidence, profile.at_least, flags)


def panorama_view(panorama: Panorama) -> View:
    horizon_row = len(panorama.uv) * panorama.top_deg / (panorama.top_deg - panorama.bottom_deg)
    return View(panorama.uv, panorama.green, panorama.valid, panorama.clipped, True, horizon_row, panorama.noise_floor)


def examine(view: View, method: Method, sun_is_up: bool = False) -> tuple[Array, Profile, tuple[str, ...]]:
    """The mask, the profile and the flags."""
    gives_way = method.needs_green and view.green is None
    if isinstance(method, Default) and method.encoder and (view.is_photo or method.for_every_image):
        view = with_sky_odds(view, scene.scene_model(method.encoder))
    mask = (Default() if gives_way else method).sky(view)
    profile = trace(view, mask)
    if flags := image_flags(view, mask, profile, sun_is_up):
        profile = replace(profile, confidence=DOUBTED * profile.confidence)
    return mask, profile, flags + ("no_green",) * gives_way
