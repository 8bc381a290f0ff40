"""Hours of direct sun behind a horizon, were there never a cloud, and the sun's paths across it."""

import calendar
from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np

from skyseam.base.arrays import Array
from skyseam.base.sun import sun_position
from skyseam.base.units import DAY_S
from skyseam.services.horizon.combine import Horizon

YEAR = 2026  # any common year will do: the sun's paths repeat
STEP_S = 120.0
PATH_MONTHS = {6: "21 Jun", 5: "May, Jul", 4: "Apr, Aug", 3: "Mar, Sep", 2: "Feb, Oct", 1: "Jan, Nov", 12: "21 Dec"}


@dataclass(frozen=True)
class SunMonth:
    month: str
    sun_hours: float
    uncertain_hours: float  # of those: over an azimuth that is unknown, or where the skyline leaves the mirror
    open_sky_hours: float  # with a level horizon


@dataclass(frozen=True)
class SunPath:
    """One day's, with NaN below the level horizon and where it passes north."""

    label: str
    azimuth_deg: Array
    elevation_deg: Array
    is_clear: Array

    @property
    def solar_hour(self) -> Array:
        """Local mean solar time."""
        return np.linspace(0, 24, len(self.is_clear))


@dataclass(frozen=True)
class SunDays:
    """As `SunMonth`, for each day of `YEAR`."""

    sun_hours: Array
    uncertain_hours: Array
    open_sky_hours: Array


def sun_hours(horizon: Horizon) -> list[SunMonth]:
    """Empty unless north and the site are known."""
    if horizon.why_relative or not horizon.site:
        return []
    months, doubtful = [], horizon.at_least | np.isnan(horizon.elevation_deg)
    for month in range(1, 13):
        days = calendar.monthrange(YEAR, month)[1]
        _, elevation_deg, column, is_clear = _follow_sun(horizon, horizon.site, month, 1, days)
        hours = (mask.sum() * STEP_S / 3600 for mask in (is_clear, is_clear & doubtful[column], elevation_deg > 0))
        months.append(SunMonth(calendar.month_abbr[month], *(round(float(each), 1) for each in hours)))
    return months


def sun_days(horizon: Horizon) -> SunDays | None:
    """None unless north and the site are known."""
    if horizon.why_relative or not horizon.site:
        return None
    doubtful = horizon.at_least | np.isnan(horizon.elevation_deg)
    _, elevation_deg, column, is_clear = _follow_sun(horizon, horizon.site, 1, 1, 365)
    masks = is_clear, is_clear & doubtful[column], elevation_deg > 0
    return SunDays(*(mask.reshape(365, -1).sum(axis=1) * STEP_S / 3600 for mask in masks))


def sun_paths(horizon: Horizon) -> list[SunPath]:
    """On the 21st of the months from June to December. Empty unless north and the site are known."""
    if horizon.why_relative or not horizon.site:
        return []
    paths = []
    for month, label in PATH_MONTHS.items():
        azimuth_deg, elevation_deg, _, is_clear = _follow_sun(horizon, horizon.site, month, 21, 1)
        hidden = (elevation_deg < 0) | (abs(np.diff(azimuth_deg, prepend=azimuth_deg[0])) > 90)
        paths.append(SunPath(label, azimuth_deg, np.where(hidden, np.nan, elevation_deg), is_clear))
    return paths


def _follow_sun(
    horizon: Horizon, site: tuple[float, float], month: int, day: int, days: int
) -> tuple[Array, Array, Array, Array]:
    """Azimuth, elevation, the horizon's column and whether the sun's centre clears it, from local midnight on."""
    midnight_s = datetime(YEAR, month, day, tzinfo=UTC).timestamp() - site[1] / 360 * DAY_S
    # The phase drifts through a whole step, so that the days' rounding errors cancel.
    utc_s = midnight_s + np.arange(0, days * DAY_S, STEP_S) + np.linspace(0, STEP_S, round(days * DAY_S / STEP_S))
    azimuth_deg, elevation_deg = sun_position(utc_s, *site)
    column = (azimuth_deg / 360 * len(horizon.at_least)).astype(int) % len(horizon.at_least)
    return azimuth_deg, elevation_deg, column, elevation_deg > horizon.filled_deg.clip(0)[column]
