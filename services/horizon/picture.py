"""The horizon with the sun's paths across it, and the sun hours."""

from typing import TYPE_CHECKING

import cv2
import numpy as np

from skyseam.base.arrays import Array
from skyseam.services.files import new_figure
from skyseam.services.horizon.dome import GRID
from skyseam.services.horizon.result import Horizon
from skyseam.services.horizon.sunshine import SunMonth, sun_paths

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

GROUND, SPREAD, SUN, DOUBT = "#4d5a52", "#56b4e9", "#e69f00", "#d55e00"
OUTLINE = "#ff2bd6"  # found in no sky and no plant
LABEL_BOX = {"facecolor": "white", "alpha": 0.6, "linewidth": 0, "pad": 1}
POINTS = {0: "N", 90: "E", 180: "S", 270: "W", 360: "N"}


def horizon_figure(horizon: Horizon, months: list[SunMonth], photo: Array | None = None) -> "Figure":
    """`photo` is RGB, on the dome's grid."""
    figure = new_figure(12, 7.5 if months else 4.5)
    figure.set_layout_engine(None)  # working the layout out takes as long as drawing
    if months:
        _draw_hours(figure.add_axes((0.06, 0.1, 0.925, 0.2)), months)
    above = figure.add_axes((0.06, 0.42, 0.925, 0.54) if months else (0.06, 0.19, 0.925, 0.74))
    _draw_horizon(above, horizon, photo)
    return figure


def azimuth_ticks(is_true: bool) -> dict[float, str]:
    return {each: POINTS.get(each, f"{each}°") if is_true else f"{each}°" for each in range(0, 361, 45)}


def _draw_horizon(axes: "Axes", horizon: Horizon, photo: Array | None) -> None:
    paths = sun_paths(horizon)
    left_deg = -180 if paths and horizon.site and horizon.site[0] < 0 else 0  # so that noon is in the middle

    def placed(azimuth_deg: Array) -> Array:
        x = (azimuth_deg - left_deg) % 360 + left_deg
        return np.where(abs(np.diff(x, prepend=x[0])) > 90, np.nan, x)

    x, floor_deg = placed(horizon.azimuth_deg), min(np.nanmin(horizon.low_deg) - 1, 0)
    if photo is None:
        axes.fill_between(x, floor_deg, horizon.elevation_deg, color=GROUND, alpha=0.35, linewidth=0)
    else:
        extent, floor_deg = (left_deg, left_deg + 360, GRID.bottom_deg, GRID.top_deg), GRID.bottom_deg
        size = round(axes.bbox.width), round(axes.bbox.height)
        shown = cv2.resize(np.roll(photo, -left_deg * photo.shape[1] // 360, axis=1), size)
        axes.imshow(shown, extent=extent, aspect="auto", interpolation="none")
    if horizon.captures > 1:
        axes.fill_between(x, horizon.low_deg, horizon.high_deg, color=SPREAD, label="10th to 90th percentile")
    axes.plot(x, horizon.elevation_deg, color="black" if photo is None else OUTLINE, linewidth=0.8, label="skyline")
    for mask, style, label in (
        (horizon.at_least, "^", "at least"),
        (np.isnan(horizon.elevation_deg), ".", "filled in"),
    ):
        if mask.any():
            axes.plot(x[mask], horizon.filled_deg[mask], style, color=DOUBT, markersize=3, label=label)
    for index, path in enumerate(each for each in paths if np.isfinite(each.elevation_deg).any()):
        along, lit_deg = placed(path.azimuth_deg), np.where(path.is_clear, path.elevation_deg, np.nan)
        axes.plot(along, path.elevation_deg, ":", color=SUN, linewidth=1, label=None if index else "sun hidden")
        axes.plot(along, lit_deg, color=SUN, label=None if index else "direct sun")
        noon = np.nanargmax(path.elevation_deg)
        place = np.clip(along[noon], left_deg + 12, left_deg + 348), path.elevation_deg[noon]
        axes.annotate(path.label, place, (0, 3), textcoords="offset points", ha="center", fontsize=8, bbox=LABEL_BOX)
    names = azimuth_ticks(not horizon.why_relative)
    axes.set_xticks(ticks := range(left_deg, left_deg + 361, 45), [names[tick + 360 * (tick < 0)] for tick in ticks])
    title = f"Horizon of {horizon.origin}; sky-view factor {horizon.sky_view_factor:.3f}"
    axes.set(xlim=(left_deg, left_deg + 360), ylim=(floor_deg, None if photo is None else GRID.top_deg))
    axes.set(xlabel=f"{horizon.north} azimuth", ylabel="elevation, degrees", title=title)
    axes.grid(alpha=0.3)
    axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.12), ncols=6, frameon=False)


def _draw_hours(axes: "Axes", months: list[SunMonth]) -> None:
    names, hours = [month.month for month in months], np.array([month.sun_hours for month in months])
    axes.bar(names, [month.open_sky_hours for month in months], color="0.85", label="with a level horizon")
    axes.bar_label(axes.bar(names, hours, color=SUN, label="direct sun"), fmt="%.0f")
    if (uncertain := np.array([month.uncertain_hours for month in months])).any():
        axes.bar(names, uncertain, bottom=hours - uncertain, color=DOUBT, label="of that, uncertain")
    axes.set(ylabel="hours, without cloud")
    axes.margins(y=0.12)
    axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.15), ncols=3, frameon=False)
