"""When a photo was taken, and which way it faces: by the user's word, landmarks, the sun or its compass."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from PIL.ExifTags import GPS

from skyseam.base.arrays import Array, angles_deg, direction, wrap_deg
from skyseam.base.errors import InputError
from skyseam.base.sun import sun_position
from skyseam.services.files import BadCell, PhotoTags, parse_times, sexagesimal, tag_date, tag_number, tag_text
from skyseam.services.horizon.photo_sun import Glow, find_glow
from skyseam.services.horizon.photo_view import PhotoChoices, PhotoView
from skyseam.services.optics import MOST_LANDMARK_RESIDUAL_DEG, Fisheye, Sphere, fit_turn, within

COMPASS_SIGMA_DEG = 10.0
MOST_COMPASS_ERROR_DEG = 30.0
MOST_SUN_SIGMA_DEG = 4.0  # a vaguer glow is used only when asked for
TILT_SIGMA_DEG = 1.0  # of a camera that levels itself, or is levelled by eye
POINTING_PX = 3.0  # how well a user picks a pixel
ONE_LANDMARK = "North is from one landmark, which nothing checks. Add another, about 90 degrees from it."
WAYS = "Give --heading-deg, landmarks with --mark, or the sun's pixel with --sun"


@dataclass(frozen=True)
class North:
    heading_deg: float = 0.0  # of a sphere's middle, or of a fisheye's top
    source: str = ""  # given, landmarks, sun or compass; empty if north is unknown
    sigma_deg: float | None = None
    note: str = ""  # how far to trust it, or why it is unknown
    mirrors: bool = False  # whether the landmarks show the opposite handedness


def taken_utc_s(tags: PhotoTags, choices: PhotoChoices) -> float:
    """NaN unless the zone is known. The GPS time comes last, since some phones write local time there."""
    hints, hours = choices.hints.requiring_zone(), sexagesimal(tags.gps.get(GPS.GPSTimeStamp))
    if choices.time:
        try:
            return float(parse_times([choices.time], hints)[0])
        except BadCell as bad:
            raise InputError(f"--time {bad}") from None
    sweep = [tags.xmp[name] for name in ("FirstPhotoDate", "LastPhotoDate") if name in tags.xmp]
    for stamps in (sweep, [tags.shutter_time()]):
        with suppress(BadCell):
            if stamps and np.isfinite(utc_s := parse_times(stamps, hints).mean()):
                return float(utc_s)
    with suppress(BadCell):
        if (day := tag_date(tags.gps.get(GPS.GPSDateStamp))) and 0 < hours <= 24:
            return float(parse_times([f"{day[:10]}T00:00Z"])[0] + 3600 * hours)
    return np.nan


def find_north(
    view: PhotoView, sky: Array, choices: PhotoChoices, site: tuple[float, float] | None, utc_s: float
) -> North:
    """`sky` is the shrunk mask, in 8 bits."""
    if choices.heading_deg is not None:
        return North(choices.heading_deg % 360, "given", None, "North is as given.")
    if choices.marks:
        return _by_landmarks(view, np.array(choices.marks))
    compass = _by_compass(view)
    if choices.north_from == "tags":
        if not compass.source:
            raise InputError(compass.note)
        return compass
    insists = bool(choices.sun_px or choices.north_from == "sun")
    try:
        sun = _by_sun(view, sky, choices, site, utc_s)
    except InputError as error:
        if insists:
            raise InputError(f"north cannot come from the sun: {error}") from None
        return compass if compass.source else North(note=f"{compass.note}, and {error}. {WAYS}")
    if insists:
        return sun
    if (sun.sigma_deg or 0) > MOST_SUN_SIGMA_DEG:
        vague = f"the sun's glow gives north only to {sun.sigma_deg:.0f} degrees (accept that with --north-from sun)"
        return compass if compass.source else North(note=f"{compass.note}, and {vague}. {WAYS}")
    if compass.source and (apart_deg := abs(wrap_deg(sun.heading_deg - compass.heading_deg))) > MOST_COMPASS_ERROR_DEG:
        why = f"The heading tag and the sun in the picture are {apart_deg:.0f} degrees apart"
        return North(note=f"{why}. Check the camera's clock, and choose with --north-from sun or tags")
    return sun


def _by_compass(view: PhotoView) -> North:
    if not isinstance(view.geometry, Sphere):
        return North(note="A fisheye that looks upward has no heading tag")
    tags, is_magnetic = view.tags, False
    if not np.isfinite(heading_deg := tags.number("PoseHeadingDegrees")) or heading_deg == 0:
        is_magnetic = tag_text(tags.gps.get(GPS.GPSImgDirectionRef)) == "M"
        heading_deg = tag_number(tags.gps.get(GPS.GPSImgDirection, heading_deg))
    if not -360 <= heading_deg <= 360:
        return North(note="The photo has no heading tag")
    if heading_deg == 0:
        return North(note="The heading tag is 0, which cameras without a compass write")
    note = f"North is from the camera's compass, which is often {COMPASS_SIGMA_DEG:.0f} degrees out"
    note += ", and is magnetic north" * is_magnetic
    return North(heading_deg % 360, "compass", COMPASS_SIGMA_DEG, f"{note}. Landmarks (--mark) do better.")


def _by_sun(
    view: PhotoView, sky: Array, choices: PhotoChoices, site: tuple[float, float] | None, utc_s: float
) -> North:
    if not site:
        raise InputError("the sun cannot be placed without a position (--site)")
    if not np.isfinite(utc_s):
        has_clock = view.tags.shutter_time()
        raise InputError(f"the sun cannot be placed without {'--timezone' if has_clock else 'a time (--time)'}")
    azimuth_deg, elevation_deg = map(float, sun_position(utc_s, *site))
    if elevation_deg < 0:
        raise InputError("by the photo's time the sun was down")
    if choices.sun_px:
        seen_deg = angles_deg(_seen(view, np.array([choices.sun_px]))[0])
        glow: Glow | None = Glow(float(seen_deg[0]), float(seen_deg[1]), 5.0)
    else:
        glow = find_glow(view, sky)
    if not glow:
        raise InputError("no sun stands clear in the picture")
    miss_deg, across_deg = glow.elevation_deg - elevation_deg, float(np.hypot(glow.sigma_deg, TILT_SIGMA_DEG))
    if abs(miss_deg) > (5 if choices.sun_px else 2.5) * across_deg:
        heights = f"{glow.elevation_deg:.0f} degrees high, where the time and place put the sun at {elevation_deg:.0f}"
        raise InputError(f"the bright spot is {heights}. Check the clock, the zone and the camera's level")
    # A tilt moves the sun sideways only as far as it is high.
    sideways_deg = np.hypot(glow.sigma_deg, max(abs(miss_deg), TILT_SIGMA_DEG) * np.sin(np.radians(elevation_deg)))
    sigma_deg = float(sideways_deg / max(np.cos(np.radians(elevation_deg)), 0.01))
    note = f"North is from the sun, to about {sigma_deg:.1f} degrees if the clock is right to a minute or two."
    return North((azimuth_deg - glow.azimuth_deg) % 360, "sun", sigma_deg, note)


def _by_landmarks(view: PhotoView, marks: Array) -> North:
    (turn_deg, residual_deg), mirrors = fit_turn(_seen(view, marks), marks[:, 2]), False
    if (residual_deg or 0) > MOST_LANDMARK_RESIDUAL_DEG and isinstance(view.geometry, Fisheye):
        (turn_deg, residual_deg), mirrors = fit_turn(_seen(view.mirrored(), marks), marks[:, 2]), True
    if (residual_deg or 0) > MOST_LANDMARK_RESIDUAL_DEG:
        raise InputError("the landmarks disagree. Check their pixels, their azimuths and the camera's level")
    geometry = view.geometry
    if isinstance(geometry, Sphere):
        deg_a_px = geometry.span_deg / geometry.width
    else:
        deg_a_px = np.degrees(1 / max(np.hypot(*(marks[:, :2] - (geometry.centre_x, geometry.centre_y)).T).min(), 1))
    sigma_deg = float(max(POINTING_PX * deg_a_px, residual_deg or 0) / np.sqrt(max(len(marks) - 1, 1)))
    note = f"North is from {len(marks)} landmarks, to about {sigma_deg:.1f} degrees."
    note += " They show that the picture is mirrored." * mirrors
    return North(turn_deg, "landmarks", sigma_deg, note if len(marks) > 1 else ONE_LANDMARK, mirrors)


def _seen(view: PhotoView, pixels: Array) -> Array:
    x, y = pixels[:, :2].T
    if not within(view.photo.shape, x, y, -0.5).all():
        raise InputError(f"a marked pixel is outside the picture's {view.photo.shape[1]}x{len(view.photo)}")
    return np.asarray(direction(*view.geometry.to_angles(x, y)) @ view.to_level().T)
