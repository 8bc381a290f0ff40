"""The glare in a camera's view of the sea, from the time, the place and where it points. Needs numpy alone."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from typing import TypeAlias

import numpy as np

from skyseam.base.arrays import Array, angles_deg, direction
from skyseam.base.sun import sun_position
from skyseam.services.glare.glint import MEAN_OCEAN_WIND_MPS, SUNSET_DEG, contrast_lost, slope_variances

Values: TypeAlias = Array | float

GRADES = ("none", "intermediate", "severe")
GRADE_LEVELS = (0.03, 0.5)  # where intermediate and severe begin
SURFACE_WIND_SHARE = 0.7  # of the wind at survey height: the 0.11 power law, from 250 m down to 10 m
MAX_HEADING_SIGMA_DEG = 15.0  # beyond it, two sigmas would put the middle of a 60-degree view outside the frame
VIEWS_AT_ONCE = 512  # keeps the rays in the processor's cache

# A Fibonacci lattice gives each ray a column of its own, so that a low sun's narrow glitter path is not missed.
_RAYS = np.arange(55)
_ACROSS = ((_RAYS + 0.5) / 55 * 2 - 1).astype(np.float32)
_UPWARD = ((_RAYS * 34 % 55 + 0.5) / 55).astype(np.float32)


@dataclass(frozen=True)
class Mount:
    """A camera or an observer's window, fixed to the aircraft."""

    name: str
    azimuth_deg: float  # clockwise from the nose
    depression_deg: float  # below the wings' plane; 90 looks straight down
    hfov_deg: float
    vfov_deg: float


@dataclass(frozen=True)
class Views:
    """Cameras under the sun. The fields broadcast together, and NaN is unknown."""

    sun_azimuth_deg: Values
    sun_elevation_deg: Values
    camera_azimuth_deg: Values
    camera_depression_deg: Values
    hfov_deg: Values
    vfov_deg: Values
    camera_roll_deg: Values = 0.0  # positive lowers the frame's right side
    wind_mps: Values = np.nan  # 10 m above the sea
    wind_from_deg: Values = np.nan
    cloud_cover: Values = np.nan  # 0..1

    def columns(self) -> dict[str, Array]:
        """Every field, at the common shape."""
        names = [field.name for field in fields(self)]
        return dict(zip(names, np.broadcast_arrays(*(np.asarray(getattr(self, n), float) for n in names)), strict=True))


@dataclass(frozen=True)
class Glare:
    level: Array  # 0..1, NaN if unknown
    grade: Array  # text; empty if unknown


Predictor: TypeAlias = Callable[[Views], Glare]


def foresee(views: Views) -> Glare:
    """The untrained predictor."""
    level = glare_level(views)
    return Glare(level, grade_of(level))


def glare_ahead(
    utc_s: Values,
    latitude_deg: Values,
    longitude_deg: Values,
    heading_deg: Values,
    mounts: Sequence[Mount],
    bank_deg: Values = 0.0,
    wind_mps: Values = np.nan,
    wind_from_deg: Values = np.nan,
    cloud_cover: Values = np.nan,
    predictor: Predictor = foresee,
) -> Glare:
    """The glare of each mount, on a new last axis. The wind is the aircraft's own; a right bank is positive."""
    sun = sun_position(utc_s, latitude_deg, longitude_deg)
    surface_wind_mps = SURFACE_WIND_SHARE * np.asarray(wind_mps, float)
    weather: dict[str, Values] = {
        "wind_mps": surface_wind_mps,
        "wind_from_deg": wind_from_deg,
        "cloud_cover": cloud_cover,
    }
    return predictor(mounted_views(sun, heading_deg, mounts, bank_deg, **weather))


def known_heading_deg(heading_deg: Array, sigma_deg: Array) -> Array:
    """NaN where it is too uncertain to say where a camera points."""
    return np.where(sigma_deg > MAX_HEADING_SIGMA_DEG, np.nan, heading_deg)


def mounted_views(
    sun_deg: tuple[Values, Values],
    heading_deg: Values,
    mounts: Sequence[Mount],
    bank_deg: Values,
    pitch_deg: Values = 0.0,
    **weather: Values,
) -> Views:
    """What each mount sees, on a new last axis. An unknown bank or pitch is taken as level flight.

    `sun_deg` is azimuth and elevation, and `weather` is any of the wind and cloud fields of `Views`.
    """

    def each(values: Values) -> Array:
        return np.asarray(values, float)[..., None]

    angles = np.array([(m.azimuth_deg, m.depression_deg, m.hfov_deg, m.vfov_deg) for m in mounts], float).reshape(-1, 4)
    azimuth_deg, depression_deg, hfov_deg, vfov_deg = angles.T
    bank, pitch = (np.radians(np.where(np.isnan(angle), 0, angle)) for angle in (each(bank_deg), each(pitch_deg)))

    def banked(vectors: Array) -> Array:
        right, nose, up = vectors.T
        right, up = right * np.cos(bank) + up * np.sin(bank), up * np.cos(bank) - right * np.sin(bank)
        nose, up = nose * np.cos(pitch) - up * np.sin(pitch), up * np.cos(pitch) + nose * np.sin(pitch)
        return np.stack(np.broadcast_arrays(right, nose, up), axis=-1)

    off_nose_deg, elevation_deg = angles_deg(banked(direction(azimuth_deg, -depression_deg)))
    frame_right = banked(direction(azimuth_deg + 90, 0.0))
    level_right, level_down = direction(off_nose_deg + 90, 0.0), direction(off_nose_deg, elevation_deg - 90)
    roll_deg = np.degrees(np.arctan2((frame_right * level_down).sum(-1), (frame_right * level_right).sum(-1)))
    return Views(
        each(sun_deg[0]),
        each(sun_deg[1]),
        (each(heading_deg) + off_nose_deg) % 360,
        -elevation_deg,
        hfov_deg,
        vfov_deg,
        roll_deg,
        **{name: each(values) for name, values in weather.items()},
    )


def grade_of(level: Array) -> Array:
    return np.where(np.isfinite(level), np.array(GRADES)[np.digitize(level, GRADE_LEVELS)], "")


def glare_level(views: Views) -> Array:
    """The contrast that glint is expected to take, averaged over the sea in view. 0 if no sea is in view."""
    columns = views.columns()
    shape = columns["hfov_deg"].shape
    flat = {name: values.ravel() for name, values in columns.items()}
    cloud_cover = np.nan_to_num(flat.pop("cloud_cover"))
    geometry = [values for name, values in flat.items() if not name.startswith("wind")]
    level = np.where(np.isfinite(sum(geometry)), 0.0, np.nan)
    sunlit = np.flatnonzero((level == 0) & (flat["sun_elevation_deg"] > SUNSET_DEG))
    for start in range(0, len(sunlit), VIEWS_AT_ONCE):
        rows = sunlit[start : start + VIEWS_AT_ONCE]
        level[rows] = _clear_sky_level(**{name: values[rows, None].astype(np.float32) for name, values in flat.items()})
    # Under broken cloud the sun is either hidden or not.
    return np.asarray(level * (1 - cloud_cover)).reshape(shape)


def frame_axes(
    azimuth_deg: Array, depression_deg: Array, roll_deg: Array, hfov_deg: Array, vfov_deg: Array
) -> tuple[Array, Array, Array]:
    """The ray through a frame's middle, and the steps from it to the right and the top edge, as east, north and up."""
    roll = np.radians(roll_deg)[..., None]
    level_right = direction(azimuth_deg + 90, np.zeros_like(azimuth_deg))
    level_up = direction(azimuth_deg, 90 - depression_deg)
    right = (level_right * np.cos(roll) - level_up * np.sin(roll)) * np.tan(np.radians(hfov_deg) / 2)[..., None]
    up = (level_up * np.cos(roll) + level_right * np.sin(roll)) * np.tan(np.radians(vfov_deg) / 2)[..., None]
    return direction(azimuth_deg, -depression_deg), right, up


def _clear_sky_level(
    sun_azimuth_deg: Array,
    sun_elevation_deg: Array,
    camera_azimuth_deg: Array,
    camera_depression_deg: Array,
    hfov_deg: Array,
    vfov_deg: Array,
    camera_roll_deg: Array,
    wind_mps: Array,
    wind_from_deg: Array,
) -> Array:
    upwind_deg = np.nan_to_num(wind_from_deg) - 90  # turns the wind onto the first axis
    axis, right, up = frame_axes(
        camera_azimuth_deg - upwind_deg, camera_depression_deg, camera_roll_deg, hfov_deg, vfov_deg
    )

    # Spend the rays on the rows that reach the sea.
    top = np.clip((np.abs(right[..., 2]) - axis[..., 2]) / np.maximum(up[..., 2], 1e-6), -1, 1)
    upward = _UPWARD * (top + 1) - 1
    x, y, z = (axis[..., i] + _ACROSS * right[..., i] + upward * up[..., i] for i in range(3))
    length = np.sqrt(x * x + y * y + z * z)
    on_sea = z < 0

    sun = direction(sun_azimuth_deg - upwind_deg, sun_elevation_deg)
    variances = slope_variances(np.nan_to_num(wind_mps, nan=MEAN_OCEAN_WIND_MPS), np.isfinite(wind_from_deg))
    lost = contrast_lost((sun[..., 0], sun[..., 1], sun[..., 2]), (x / length, y / length, z / length), *variances)
    return np.asarray((lost * on_sea).sum(1) / np.maximum(on_sea.sum(1), 1))
