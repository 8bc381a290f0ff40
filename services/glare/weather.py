"""ERA5's variables as the columns of a data set: relative to the camera, and to the aircraft's height."""

from collections.abc import Mapping

import numpy as np

from skyseam.base.arrays import Array, azimuth_deg
from skyseam.services.glare.features import off_camera_deg

# ERA5 divides its layers at 0.8 and 0.45 of the surface pressure. These are their heights in the standard atmosphere.
LAYERS_M = {"lcc": (0.0, 1850.0), "mcc": (1850.0, 6250.0), "hcc": (6250.0, 13000.0)}
OVERCAST = 0.5  # the cover from which the paper's yes-or-no "cloud above aircraft" is yes

_AS_THEY_ARE = {
    "max_wave_height_m": "hmax",
    "wave_height_m": "swh",
    "wind_wave_height_m": "shww",
    "wave_period_s": "mwp",
    "wind_wave_period_s": "mpww",
    "swell_period_s": "mpts",
    "low_cloud": "lcc",
    "medium_cloud": "mcc",
    "high_cloud": "hcc",
    "total_cloud": "tcc",
}
_DIRECTIONS = {"waves_off_camera_deg": "mwd", "wind_waves_off_camera_deg": "mdww", "swell_off_camera_deg": "mdts"}


def weather_columns(era5: Mapping[str, Array], camera_azimuth_deg: Array, alt_m: Array) -> dict[str, Array]:
    """NaN for whatever `era5` lacks."""
    unknown = np.full(len(alt_m), np.nan)
    east, north = era5.get("u10", unknown), era5.get("v10", unknown)
    wind_from_deg, cover = azimuth_deg(-east, -north), cover_above(era5, alt_m)
    return {
        "wind_mps": np.hypot(east, north),
        "wind_from_deg": wind_from_deg,
        "wind_off_camera_deg": off_camera_deg(wind_from_deg, camera_azimuth_deg),
        **{name: era5.get(short, unknown) for name, short in _AS_THEY_ARE.items()},
        **{name: off_camera_deg(era5.get(short, unknown), camera_azimuth_deg) for name, short in _DIRECTIONS.items()},
        "cloud_cover": cover,
        "cloud_above": np.where(np.isnan(cover), np.nan, cover >= OVERCAST),
    }


def cover_above(era5: Mapping[str, Array], alt_m: Array) -> Array:
    """The share of the sky above the aircraft that is cloud.

    Each layer counts by how much of its depth is overhead, and layers overlap at random, up to the total cover.
    Without the layers or the altitude, all cloud is taken to be overhead, as it nearly is on a low survey.
    """
    unknown = np.full(len(alt_m), np.nan)
    clear = np.ones(len(alt_m))
    for name, (base_m, top_m) in LAYERS_M.items():
        clear *= 1 - era5.get(name, unknown) * np.clip((top_m - np.nan_to_num(alt_m)) / (top_m - base_m), 0, 1)
    return np.asarray(np.clip(np.fmin(1 - clear, era5.get("tcc", unknown)), 0, 1))  # packed files overshoot a little
