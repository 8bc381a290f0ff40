"""Where each photo looked: by its own gimbal's angles, or by the aircraft's attitude and the camera's mount."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from skyseam.base.arrays import Array
from skyseam.base.sun import sun_position
from skyseam.services.glare.foresee import SURFACE_WIND_SHARE, Mount, Views, known_heading_deg, mounted_views

if TYPE_CHECKING:
    from skyseam.services.bearing import Bearings
    from skyseam.services.tracks import Photos

ANGLES = ("camera_azimuth_deg", "camera_depression_deg", "camera_roll_deg")
LENS = ("hfov_deg", "vfov_deg")


def flown_views(flown: "Bearings", mount: Mount) -> Views:
    """A view for each row. A logged roll is preferred to the bank that the turn implies."""
    sun = sun_position(flown.utc_s, flown.lat, flown.lon)
    heading_deg = known_heading_deg(flown.heading_deg, flown.heading_sigma_deg)
    roll_deg = np.where(np.isnan(flown.roll_deg), flown.bank_deg, flown.roll_deg)
    wind = {"wind_mps": SURFACE_WIND_SHARE * flown.wind_mps, "wind_from_deg": flown.wind_from_deg}
    views = mounted_views(sun, heading_deg, [mount], roll_deg, flown.pitch_deg, **wind)
    return Views(**{name: values.ravel() for name, values in views.columns().items()})


def gimbal_views(photos: "Photos", utc_s: Array) -> Views:
    sun = sun_position(utc_s, photos.fixes["lat"], photos.fixes["lon"])
    return Views(*sun, **{name: photos.pose[name] for name in ANGLES + LENS})


@dataclass(frozen=True, eq=False)
class Exposures:
    """One camera's photos or moments, each with its place and view. NaN is unknown."""

    flown: "Bearings"
    views: Views
    direction_deg: Array  # as EXIF means it: unlike the view's azimuth, steady when the camera looks straight down
    has_gimbal: Array

    @classmethod
    def of(cls, flown: "Bearings", mount: Mount | None, photos: "Photos | None") -> "Exposures":
        """A photo with gimbal angles keeps those, and its own place. The mount's lens comes before the photo's."""
        mount = mount or Mount("", *[np.nan] * 4)
        views = flown_views(flown, mount).columns()
        direction_deg = (known_heading_deg(flown.heading_deg, flown.heading_sigma_deg) + mount.azimuth_deg) % 360
        if not photos:
            return cls(flown, Views(**views), direction_deg, np.zeros(len(flown), bool))
        has_gimbal = np.isfinite(photos.pose["camera_azimuth_deg"])
        is_own = np.isfinite(photos.fixes["lat"]) & (has_gimbal | np.isnan(flown.lat))
        place = {name: np.where(is_own, photos.fixes[name], getattr(flown, name)) for name in ("lat", "lon", "alt_m")}
        views["sun_azimuth_deg"], views["sun_elevation_deg"] = sun_position(flown.utc_s, place["lat"], place["lon"])
        views |= {name: np.where(has_gimbal, photos.pose[name], views[name]) for name in ANGLES}
        for name in LENS:
            is_photos = np.isfinite(photos.pose[name]) & (has_gimbal | np.isnan(views[name]))
            views[name] = np.where(is_photos, photos.pose[name], views[name])
        direction_deg = np.where(has_gimbal, photos.pose["camera_azimuth_deg"], direction_deg)
        return cls(replace(flown, **place), Views(**views), direction_deg, has_gimbal)

    def __len__(self) -> int:
        return len(self.flown)
