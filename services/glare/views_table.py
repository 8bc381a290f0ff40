"""Views from a table: one camera's view a row, or the bearings of an aircraft that carries several."""

from collections.abc import Sequence

import numpy as np

from skyseam.base.arrays import Array, wrap_deg
from skyseam.base.errors import InputError
from skyseam.base.sun import sun_position
from skyseam.services.bearing.rows import COLUMNS as BEARING_COLUMNS
from skyseam.services.files import Table, TimeHints, column_name
from skyseam.services.glare.features import IMAGE_FEATURES, WEATHER_FEATURES
from skyseam.services.glare.foresee import SURFACE_WIND_SHARE, Mount, Views, known_heading_deg, mounted_views
from skyseam.services.tracks import ALIASES as TRACK_ALIASES

PLACE = ("time", "lat", "lon")
POINTING = ("camera_azimuth_deg", "camera_depression_deg", "hfov_deg", "vfov_deg")
ALIASES = {name: TRACK_ALIASES[name] for name in PLACE} | {
    "file": ["filename", "file_name", "image", "photo"],
    "cloud_cover": ["cloud", "clouds", "cloudcover", "cloud_fraction"],
    "wind_mps": ["wind_m_s", "wind_speed_mps", "wind_speed_m_s"],
    "wind_from_deg": ["wind_direction_deg", "wind_dir_deg"],
}
_RANGES = {
    "lat": (-90, 90),
    "lon": (-180, 360),
    "camera_azimuth_deg": (-360, 360),
    "camera_depression_deg": (-90, 90),
    "camera_roll_deg": (-360, 360),
    "hfov_deg": (0.01, 179),
    "vfov_deg": (0.01, 179),
    "heading_deg": (-360, 360),
    "heading_sigma_deg": (0, 360),
    "bank_deg": (-180, 180),
    "roll_deg": (-180, 180),
    "pitch_deg": (-90, 90),
    "wind_mps": (0, 150),
    "wind_from_deg": (-360, 360),
    "cloud_cover": (0, 1),
}
OPTIONAL = "The weather is read from wind_mps, wind_from_deg and cloud_cover (0 to 1)."
SAME_MOUNT_DEG = 0.5
_NAMED = frozenset({"time", "file", "camera", *_RANGES, *WEATHER_FEATURES, *IMAGE_FEATURES})


def is_read(name: str) -> bool:
    return name in _NAMED or name.endswith("_azimuth_deg")


def is_foreign(name: str) -> bool:
    """Whether a column is neither read, nor one that `align` or `dataset` writes."""
    written = {*BEARING_COLUMNS, "flight", "label", "level", "sun_elevation_deg", "outside_fixes", "inside_fixes"}
    return not (is_read(name) or name in written or name.endswith("off_camera_deg"))


def holds_bearings(table: Table) -> bool:
    return "heading_deg" in table and "camera_azimuth_deg" not in table


def check_mounts(table: Table, mounts: Sequence[Mount]) -> None:
    """Refuse a bearings table whose camera columns do not match the mounts."""
    ours = {column_name(f"{mount.name}_azimuth_deg"): mount.azimuth_deg for mount in mounts}
    for name in table.columns:
        if name.endswith("_azimuth_deg") and name != "sun_azimuth_deg":
            off_deg = wrap_deg(table.numbers(name) - table.numbers("heading_deg") - ours.get(name, 0.0))
            if name not in ours or (abs(off_deg) > SAME_MOUNT_DEG).any():
                raise InputError(f"{table.path}: its {name} is not of a default camera. Give the flight's --config")


def table_views(
    table: Table,
    hints: TimeHints,
    mounts: Sequence[Mount] = (),
    surface_wind_mps: float | None = None,
    cloud_cover: float | None = None,
) -> tuple[dict[str, Array], Views]:
    """The columns that say which view each is, and the views. Bearings give a view for each row and mount.

    The wind and the cloud are for rows that give none.
    """
    bearings = holds_bearings(table)
    if missing := [name for name in (PLACE if bearings else PLACE + POINTING) if name not in table]:
        raise InputError(
            f"{table.path}: no column named {', '.join(missing)}. "
            f"Views need {', '.join(PLACE + POINTING)}; bearings need {', '.join(PLACE)}, heading_deg"
        )

    def column(name: str, default: float | None = None, scale: float = 1.0) -> Array:
        values, (low, high) = table.numbers(name), _RANGES[name]
        if (outside := (values < low) | (values > high)).any():
            raise table.error(int(outside.argmax()), name, f"is not within {low} to {high}")
        return np.where(np.isnan(values), np.nan if default is None else default, scale * values)

    which = {"time": table.times("time", hints), "lat": column("lat"), "lon": column("lon")}
    sun = sun_position(which["time"], which["lat"], which["lon"])
    weather = {
        "wind_mps": column("wind_mps", surface_wind_mps, SURFACE_WIND_SHARE if bearings else 1.0),
        "wind_from_deg": column("wind_from_deg"),
        "cloud_cover": column("cloud_cover", cloud_cover),
    }
    names = {name: np.array(table.text(name), object) for name in ("file", "camera") if name in table}
    if not bearings:
        azimuth, depression, hfov, vfov = map(column, POINTING)
        return names | which, Views(*sun, azimuth, depression, hfov, vfov, column("camera_roll_deg", 0), **weather)

    heading_deg, roll_deg = known_heading_deg(column("heading_deg"), column("heading_sigma_deg")), column("roll_deg")
    roll_deg = np.where(np.isnan(roll_deg), column("bank_deg"), roll_deg)
    views = mounted_views(sun, heading_deg, mounts, roll_deg, column("pitch_deg"), **weather)
    which = {name: np.repeat(values, len(mounts)) for name, values in (names | which).items()}
    which["camera"] = np.tile(np.array([mount.name for mount in mounts], object), len(table))
    return which, Views(**{name: values.ravel() for name, values in views.columns().items()})


def measured_features(table: Table) -> dict[str, Array]:
    """The weather and image features that a table has."""
    return {name: table.numbers(name) for name in WEATHER_FEATURES + IMAGE_FEATURES if name in table}
