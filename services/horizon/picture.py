"""The horizon with the sun's paths across it, and the sun hours."""

from typing import TYPE_CHECKING

import numpy as np

from skyseam.services.files import new_figure
from skyseam.services.horizon.combine import Horizon
from skyseam.services.horizon.sunshine import SunMonth, sun_paths

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

GROUND, SPREAD, SUN, DOUBT = "#4d5a52", "#56b4e9", "#e69f00", "#d55e00"
POINTS = {0: "N", 90: "E", 180: "S", 270: "W", 360: "N"}


def horizon_figure(horizon: Horizon, months: list[SunMonth]) -> "Figure":
    figure = new_figure(12, 7.5 if months else 4.5)
    if months:
        above, below = figure.subplots(2, height_ratios=[5, 2])
        _draw_hours(below, months)
    else:
        above = figure.subplots()
    _draw_horizon(above, horizon)
    return figure


def azimuth_ticks(is_true: bool) -> dict[float, str]:
    return {each: POINTS.get(each, f"{each}°") if is_true else f"{each}°" for each in range(0, 361, 45)}


def _draw_horizon(axes: "Axes", horizon: Horizon) -> None:
    azimuth_deg, floor_deg = horizon.azimuth_deg, min(np.nanmin(horizon.low_deg) - 1, 0)
    axes.fill_between(azimuth_deg, floor_deg, horizon.elevation_deg, color=GROUND, alpha=0.35, linewidth=0)
    axes.fill_between(azimuth_deg, horizon.low_deg, horizon.high_deg, color=SPREAD, label="10th to 90th percentile")
    axes.plot(azimuth_deg, horizon.elevation_deg, color="black", linewidth=0.8, label="median skyline")
    for mask, style, label in (
        (horizon.at_least, "^", "at least"),
        (np.isnan(horizon.elevation_deg), ".", "filled in"),
    ):
        if mask.any():
            axes.plot(azimuth_deg[mask], horizon.filled_deg[mask], style, color=DOUBT, markersize=3, label=label)
    for path in sun_paths(horizon):
        if np.isfinite(path.elevation_deg).any():
            axes.plot(path.azimuth_deg, path.elevation_deg, ":", color=SUN, linewidth=1)
            axes.plot(path.azimuth_deg, np.where(path.is_clear, path.elevation_deg, np.nan), color=SUN)
            noon = np.nanargmax(path.elevation_deg)
            place = np.clip(path.azimuth_deg[noon], 12, 348), path.elevation_deg[noon]
            axes.annotate(path.label, place, (0, 2), textcoords="offset points", ha="center", fontsize=8)
    ticks = azimuth_ticks(not horizon.why_relative)
    axes.set_xticks(list(ticks), list(ticks.values()))
    title = f"Horizon from {horizon.captures} {'simulated ' if horizon.simulated else ''}skylines"
    axes.set(xlim=(0, 360), ylim=(floor_deg, None), ylabel="elevation, degrees")
    axes.set(xlabel=f"{horizon.north} azimuth", title=f"{title}; sky-view factor {horizon.sky_view_factor:.3f}")
    axes.grid(alpha=0.3)
    axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.12), ncols=4, frameon=False)


def _draw_hours(axes: "Axes", months: list[SunMonth]) -> None:
    names, hours = [month.month for month in months], np.array([month.sun_hours for month in months])
    axes.bar(names, [month.open_sky_hours for month in months], color="0.85", label="with a level horizon")
    axes.bar_label(axes.bar(names, hours, color=SUN, label="direct sun"), fmt="%.0f")
    if (uncertain := np.array([month.uncertain_hours for month in months])).any():
        axes.bar(names, uncertain, bottom=hours - uncertain, color=DOUBT, label="of that, uncertain")
    axes.set(ylabel="hours, without cloud")
    axes.margins(y=0.12)
    axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.15), ncols=3, frameon=False)
