"""A station's skylines: all of them as one picture, and their horizon."""

import math
from typing import Any

import cv2
import numpy as np

from skyseam.base.arrays import Array
from skyseam.services.horizon import (
    Horizon,
    NoHorizon,
    Series,
    SunMonth,
    azimuth_ticks,
    find_horizon,
    quantiles,
    sun_hours,
    sun_paths,
)
from skyseam.services.report.blocks import Facts, Note, Section, Table, counted, when
from skyseam.services.report.chart import DIRECTIONS, Axis, Chart, png_address
from skyseam.services.report.parts import Part
from skyseam.services.report.thumbnails import turned

MOST_TIMES, AZIMUTHS, MOST_POOLED = 1500, 360, 5
DEPARTURE_DEG = 3.0
USUALLY_FLAGGED = 0.1  # dawn and dusk account for fewer than this
_RAMP = np.arange(256, dtype=np.uint8)
VIRIDIS = cv2.applyColorMap(_RAMP[None], cv2.COLORMAP_VIRIDIS)[0]
# Blue, green and red, each from below the usual, through it, to above it.
BLUE_TO_RED = np.column_stack(
    [np.interp(_RAMP, (0, 128, 255), levels) for levels in ((172, 225, 20), (90, 225, 40), (20, 225, 200))]
).astype(np.uint8)


def skylines_section(part: Part, north_deg: float) -> Section:
    series, interval_s = Series.read(part.folder, part.folder.edition), part.runs[-1]["interval_s"]
    bin_s = interval_s * math.ceil((part.time.high - part.time.low) / interval_s / MOST_TIMES)
    start_s = (part.time.low // interval_s - 0.5) * interval_s  # slots lie clear of the bins' edges
    count = int((part.time.high - start_s) // bin_s) + 1
    bins = np.where(part.period.holds(series.rows["utc_s"]), (series.rows["utc_s"] - start_s) // bin_s, -1)
    grid = np.full((count, AZIMUTHS), np.nan, np.float32)
    for number in np.unique(bins[(bins >= 0) & (bins < count)]):
        grid[int(number)] = quantiles(series[bins == number].thinned(MOST_POOLED).profiles(AZIMUTHS)[0], 0.5)[0]
    if not np.isfinite(grid).any():
        return Section("Skyline over time", [])

    grid = turned(grid, north_deg)
    low, high = np.nanpercentile(grid, (0.1, 99.9)).tolist()
    time = Axis.of_time(start_s, start_s + count * bin_s)
    height = _painted("The skyline's elevation, by time and azimuth", time, grid, low, high, VIRIDIS)
    height.caption = "Blank: night, a gap or a flagged capture. Tap a time to see its capture."
    grid -= quantiles(grid, 0.5)
    departure = _painted("Its difference from the usual", time, grid, -DEPARTURE_DEG, DEPARTURE_DEG, BLUE_TO_RED)
    departure.caption = "A streak that stays is a change in the view. Specks are leaves, birds and errors."
    return Section("Skyline over time", [height, departure])


def _painted(title: str, time: Axis, grid: Array, low: float, high: float, colours: Array) -> Chart:
    levels = np.nan_to_num((grid - low) / max(high - low, 0.1) * 255).clip(0, 255).astype(np.uint8)
    image = np.dstack([colours[levels], 255 * np.isfinite(grid).astype(np.uint8)])
    scale = f"{low:z.0f}°", png_address(colours[None]), f"{high:z.0f}°"
    return Chart(title, time, DIRECTIONS, picture=png_address(np.rot90(image)), scale=scale)


def horizon_section(part: Part, north_deg: float | None, site: tuple[float, float] | None) -> Section:
    try:
        horizon = find_horizon(part.folder, part.period, north_deg, site)
    except NoHorizon as reason:
        return Section("Horizon", [], [Note(f"There is no horizon: {reason.why}.", True)])
    summary, months = horizon.summary(), sun_hours(horizon)
    facts = {
        "sky-view factor": f"{horizon.sky_view_factor:.3f}",
        "visible sky fraction": f"{horizon.visible_sky_fraction:.3f}",
        "mean elevation": f"{summary['mean_elevation_deg']:.1f}°",
        "median spread": f"{summary['median_spread_deg']:.2f}°",
        "skylines combined": f"{horizon.captures:,}",
    }
    changes = [(when(each.after_utc_s), when(each.by_utc_s), each.words) for each in horizon.changes]
    blocks: list[Any] = [Facts(facts), _profile(horizon), *map(Note, horizon.notes())]
    blocks += [Table("Changes in the view", ("After", "By", "Change"), changes, "skyseam horizon")]
    blocks += [Table("Flagged, and left out", ("Flag", "Skylines"), list(horizon.flagged.items()))]
    if months:
        rows = [(each.month, *(f"{hours:.0f}" for hours in list(vars(each).values())[1:])) for each in months]
        blocks += [_hours(months), Table("Sun hours", ("Month", "Direct sun", "Of that, uncertain", "Open sky"), rows)]
    headlines = [Note(f"The sky-view factor is {horizon.sky_view_factor:.3f}. Azimuths are {horizon.north}.")]
    if flagged := sum(horizon.flagged.values()):
        text = f"{counted(flagged, 'skyline')} flagged: {', '.join(horizon.flagged)}."
        headlines.append(Note(text, flagged > USUALLY_FLAGGED * horizon.captures))
    if changes:
        headlines.append(Note(f"The view changed {counted(len(changes), 'time')}, last by {changes[-1][1]}.", True))
    return Section("Horizon", blocks, headlines)


def _profile(horizon: Horizon) -> Chart:
    azimuth_deg, paths = horizon.azimuth_deg, sun_paths(horizon)
    x = Axis(0, 360, azimuth_ticks(not horizon.why_relative), f"{horizon.north} azimuth")
    y = Axis.around(0, horizon.low_deg, horizon.high_deg, *(path.elevation_deg + 3 for path in paths))
    chart = Chart("The median skyline's elevation, degrees", x, y, "tall")
    chart.caption = f"Of the skylines from {when(horizon.first_utc_s)} to {when(horizon.last_utc_s)}."
    chart.band(azimuth_deg, np.full(len(azimuth_deg), y.low), horizon.elevation_deg, "grey")
    chart.band(azimuth_deg, horizon.low_deg, horizon.high_deg, "solid blue", "10th to 90th percentile")
    chart.line(azimuth_deg, horizon.elevation_deg, "ink", "median")
    chart.dots(azimuth_deg, np.where(horizon.at_least, horizon.elevation_deg, np.nan), "red", "at least")
    for path in paths:
        chart.line(path.azimuth_deg, path.elevation_deg, "faint orange")
        clear_deg = np.where(path.is_clear, path.elevation_deg, np.nan)
        chart.line(path.azimuth_deg, clear_deg, "orange", "the sun on the 21st of each month")
    return chart


def _hours(months: list[SunMonth]) -> Chart:
    x = Axis(-0.5, 11.5, {index: month.month[0] for index, month in enumerate(months)})
    chart = Chart("Hours of sun, without cloud", x, Axis.around(0, [month.open_sky_hours for month in months]))
    for name, colour, label in (
        ("open_sky_hours", "grey", "with a level horizon"),
        ("sun_hours", "solid orange", "here"),
    ):
        chart.boxes(((at - 0.4, at + 0.4, 0, getattr(each, name)) for at, each in enumerate(months)), colour, label)
    return chart
