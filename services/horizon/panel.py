"""The light that a solar panel loses to its surroundings, under pvlib's clear sky."""

import calendar
from dataclasses import dataclass
from typing import Any

import numpy as np

from skyseam.base.arrays import Array
from skyseam.services.extras import needs_extra
from skyseam.services.horizon.dome import SHAPE, Dome, above_outline
from skyseam.services.horizon.result import Horizon
from skyseam.services.horizon.sunshine import YEAR, follow_sun

STEP_S = 240.0
MONTH_OF_DAY = np.repeat(np.arange(12), [calendar.monthrange(YEAR, month)[1] for month in range(1, 13)])


@dataclass(frozen=True)
class PanelLosses:
    rows: list[dict[str, Any]]  # for each month and hour of daylight
    year: dict[str, float]


def panel_losses(horizon: Horizon, tilt_deg: float, azimuth_deg: float) -> PanelLosses:
    """By Hay and Davies's sky: the glow round the sun is shaded as the sun is, and the rest as an even sky."""
    assert horizon.site and not horizon.why_relative
    with needs_extra("solar"):
        from pvlib import clearsky, irradiance

    sun_azimuth_deg, elevation_deg = follow_sun(horizon.site, 1, 1, 365, STEP_S)
    day, hour = np.divmod(np.flatnonzero(is_up := elevation_deg > 0) * int(STEP_S) // 3600, 24)
    sun = {"solar_zenith": 90 - elevation_deg[is_up], "solar_azimuth": sun_azimuth_deg[is_up]}
    extra = irradiance.get_extra_radiation(day + 1)
    sky = clearsky.simplified_solis(elevation_deg[is_up], dni_extra=extra)
    direct = irradiance.beam_component(tilt_deg, azimuth_deg, dni=sky["dni"], **sun)
    diffuse = irradiance.haydavies(tilt_deg, azimuth_deg, sky["dhi"], sky["dni"], extra, **sun)
    even = irradiance.isotropic(tilt_deg, sky["dhi"]) * (1 - sky["dni"] / extra)

    dome = horizon.dome or Dome(above_outline(horizon.filled_deg), np.ones(SHAPE, bool))
    sun_hidden = 1 - horizon.sky_at(sun_azimuth_deg[is_up], elevation_deg[is_up])[0]
    diffuse_lost = even * (1 - dome.view_factor(tilt_deg, azimuth_deg)) + (diffuse - even) * sun_hidden
    cell = MONTH_OF_DAY[day] * 24 + hour
    watts = direct, diffuse, direct * sun_hidden, diffuse_lost
    kwh = np.column_stack([np.bincount(cell, each, 12 * 24) for each in watts]) * STEP_S / 3.6e6
    rows = [
        {"month": calendar.month_abbr[index // 24 + 1], "solar_hour": index % 24, **_shares(kwh[index])}
        for index in np.unique(cell).tolist()
    ]
    return PanelLosses(rows, {"tilt_deg": tilt_deg, "azimuth_deg": azimuth_deg, **_shares(kwh.sum(axis=0))})


def _shares(kwh: Array) -> dict[str, float]:
    direct, diffuse, direct_lost, diffuse_lost = kwh.tolist()
    lost = {"direct": (direct_lost, direct), "diffuse": (diffuse_lost, diffuse)}
    lost["total"] = direct_lost + diffuse_lost, direct + diffuse
    shares = {f"{kind}_lost_share": round(part / whole, 4) if whole else np.nan for kind, (part, whole) in lost.items()}
    return {"direct_kwh_m2": round(direct, 3), "diffuse_kwh_m2": round(diffuse, 3), **shares}
