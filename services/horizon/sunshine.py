"""Hours of direct sun behind a horizon, were there never a cloud, and the sun's paths across it."""

import calendar
from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np

from skyseam.base.arrays import Array
from skyseam.base.sun import sun_position
from skyseam.base.units import DAY_S
from skyseam.services.horizon.result import Horizon

YEAR = 2026  # any common year will do: the sun's paths repeat
STEP_S = 120.0
GOLDEN_RATIO = (5**0.5 - 1) / 2
PATH_MONTHS = {6: "21 Jun", 5: "May, Jul", 4: "Apr, Aug", 3: "Mar, Sep", 2: "Feb, Oct", 1: "Jan, Nov", 12: "21 Dec"}


@dataclass(frozen=True)
class SunMonth:
    month: str
    sun_hours: float
    uncertain_hours: float  # of those: in directions that were not seen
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


@dataclass(frozen=True)
class SunFleck:
    """One unbroken spell of direct sun. Times are local mean solar."""

    day: str
    start: str
    end: str
    minutes: float


def sun_hours(horizon: Horizon) -> list[SunMonth]:
    """Empty unless north and the site are known."""
    if not (days := sun_days(horizon)):
        return []
    firsts = [datetime(YEAR, month, 1, tzinfo=UTC).timetuple().tm_yday - 1 for month in range(1, 13)]
    sums = np.add.reduceat(np.column_stack([days.sun_hours, days.uncertain_hours, days.open_sky_hours]), firsts)
    return [SunMonth(name, *hours) for name, hours in zip(calendar.month_abbr[1:], sums.round(1).tolist(), strict=True)]


def sun_days(horizon: Horizon) -> SunDays | None:
    """None unless north and the site are known."""
    if horizon.why_relative or not horizon.site:
        return None
    azimuth_deg, elevation_deg = follow_sun(horizon.site, 1, 1, 365)
    share, is_guess = horizon.sky_at(azimuth_deg, elevation_deg)
    lit = share, share * is_guess, elevation_deg > 0
    return SunDays(*(each.reshape(365, -1).sum(axis=1) * STEP_S / 3600 for each in lit))


def sun_paths(horizon: Horizon) -> list[SunPath]:
    """On the 21st of the months from June to December. Empty unless north and the site are known."""
    if horizon.why_relative or not horizon.site:
        return []
    paths = []
    for month, label in PATH_MONTHS.items():
        azimuth_deg, elevation_deg = follow_sun(horizon.site, month, 21, 1)
        is_clear = horizon.sky_at(azimuth_deg, elevation_deg)[0] > 0.5
        hidden = (elevation_deg < 0) | (abs(np.diff(azimuth_deg, prepend=azimuth_deg[0])) > 90)
        paths.append(SunPath(label, azimuth_deg, np.where(hidden, np.nan, elevation_deg), is_clear))
    return paths


def sun_flecks(horizon: Horizon) -> list[SunFleck]:
    """On the 21st of each month. Empty unless north and the site are known."""
    if horizon.why_relative or not horizon.site:
        return []
    flecks = []
    for month in range(1, 13):
        is_clear = horizon.sky_at(*follow_sun(horizon.site, month, 21, 1, 60.0))[0] > 0.5
        for ends in np.flatnonzero(np.diff(is_clear, prepend=False, append=False)).reshape(-1, 2).tolist():
            start, end = (f"{minute // 60:02}:{minute % 60:02}" for minute in ends)
            flecks.append(SunFleck(f"21 {calendar.month_abbr[month]}", start, end, ends[1] - ends[0]))
    return flecks


def follow_sun(
    site: tuple[float, float], month: int, day: int, days: int, step_s: float = STEP_S
) -> tuple[Array, Array]:
    """Azimuth and elevation, from local mean midnight on."""
    midnight_s = datetime(YEAR, month, day, tzinfo=UTC).timestamp() - site[1] / 360 * DAY_S
    steps = np.arange(round(days * DAY_S / step_s))
    # Each day has another phase within the step, so that the days' rounding errors cancel.
    phase = (0.5 + GOLDEN_RATIO * (steps * step_s // DAY_S)) % 1
    return sun_position(midnight_s + (steps + phase) * step_s, *site)
