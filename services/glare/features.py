"""What a trained model is given about each view. Needs numpy alone."""

from dataclasses import replace

import numpy as np

from skyseam.base.arrays import Array, wrap_deg
from skyseam.services.glare.foresee import Values, Views, glare_level

IMAGE_FEATURES = ("glare_share", "lost_share", "saturation", "max_index", "max", "skew", "width")
WEATHER_FEATURES = (
    "max_wave_height_m",
    "wave_height_m",
    "wind_wave_height_m",
    "wave_period_s",
    "wind_wave_period_s",
    "swell_period_s",
    "waves_off_camera_deg",
    "wind_waves_off_camera_deg",
    "swell_off_camera_deg",
    "low_cloud",
    "medium_cloud",
    "high_cloud",
    "total_cloud",
    "cloud_above",
)
FRESH_WIND_MPS, GALE_MPS = 14.0, 20.0


def off_camera_deg(direction_deg: Values, camera_azimuth_deg: Values) -> Array:
    """The paper's "absolute diff": 0 straight ahead of the camera, 180 behind it."""
    return np.asarray(np.abs(wrap_deg(np.asarray(direction_deg) - camera_azimuth_deg)))


def view_features(views: Views) -> dict[str, Array]:
    """The features that the device has in flight, as flat arrays.

    The untrained model's level is among them, for this sea and for rougher ones: a model then has only to correct it.
    """
    given = {name: values.ravel() for name, values in views.columns().items()}
    clear = replace(Views(**given), cloud_cover=0.0)
    azimuth_deg, hfov_deg = given["camera_azimuth_deg"], given["hfov_deg"]

    def half(side: int) -> Views:
        turned_deg = azimuth_deg + side * hfov_deg / 4
        return replace(clear, camera_azimuth_deg=turned_deg, hfov_deg=hfov_deg / 2, wind_mps=FRESH_WIND_MPS)

    levels = {
        "log_level": clear,
        "log_level_in_gale": replace(clear, wind_mps=GALE_MPS),
        "log_level_to_left": half(-1),
        "log_level_to_right": half(1),
    }
    return {
        "sun_azimuth_deg": given["sun_azimuth_deg"],
        "sun_elevation_deg": given["sun_elevation_deg"],
        "sun_off_camera_deg": off_camera_deg(given["sun_azimuth_deg"], azimuth_deg),
        "sun_right_of_camera_deg": wrap_deg(given["sun_azimuth_deg"] - azimuth_deg),
        "camera_depression_deg": given["camera_depression_deg"],
        "hfov_deg": hfov_deg,
        "wind_mps": given["wind_mps"],
        "wind_off_camera_deg": off_camera_deg(given["wind_from_deg"], azimuth_deg),
        "cloud_cover": given["cloud_cover"],
        **{name: np.log10(glare_level(each) + 1e-9) for name, each in levels.items()},
    }
