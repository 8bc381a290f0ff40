"""A station's skylines: all of them as one picture, and their horizon."""

import math
from collections import Counter
from datetime import UTC, datetime
from typing import Any

import numpy as np

from skyseam.base.units import DAY_S
from skyseam.services.horizon import (
    YEAR,
    Horizon,
    NoHorizon,
    Series,
    SunDays,
    SunPath,
    azimuth_ticks,
    find_horizon,
    quantiles,
    sun_days,
    sun_hours,
    sun_paths,
)
from skyseam.services.report.blocks import Facts, Moment, Note, Section, Table, counted, when
from skyseam.services.report.chart import DIRECTIONS, Axis, Chart
from skyseam.services.report.parts import Part
from skyseam.services.report.thumbnails import highest_in, turned

MOST_TIMES, AZIMUTHS, MOST_POOLED = 9000, 360, 5
DEPARTURE_DEG = 3.0
USUALLY_FLAGGED = 0.1  # dawn and dusk account for fewer than this


def skylines_section(part: Part, north_deg: float) -> Section:
    series, interval_s = Series.read(part.folder, part.folder.edition), part.runs[-1]["interval_s"]
    bin_s = interval_s * math.ceil((part.time.high - part.time.low) / interval_s / MOST_TIMES)
    start_s = (part.time.low // interval_s - 0.5) * interval_s  # slots lie clear of the bins' edges
    count = int((part.time.high - start_s) // bin_s) + 1
    bins = np.where(part.period.holds(series.rows["utc_s"]), (series.rows["utc_s"] - start_s) // bin_s, -1)
    grid = np.full((count, AZIMUTHS), np.nan, np.float32)
    for number in np.unique(bins[(bins >= 0) & (bins < count)]):
        profiles = series[bins == number].thinned(MOST_POOLED).profiles()[0]
        grid[int(number)] = highest_in(profiles[0] if len(profiles) == 1 else quantiles(profiles, 0.5)[0], AZIMUTHS)
    if not np.isfinite(grid).any():
        return Section("Skyline over time", [])

    grid = turned(grid, north_deg)
    low, high = np.nanpercentile(grid, (0.1, 99.9)).tolist()
    time = Axis.of_time(start_s, start_s + count * bin_s)
    height = Chart("The skyline's elevation, by time and azimuth", time, DIRECTIONS).grid(grid, low, high, "°")
    height.caption = "Blank: night, a gap or a flagged capture."
    grid -= quantiles(grid, 0.5)
    departure = Chart("Its difference from the usual", time, DIRECTIONS)
    departure.grid(grid, -DEPARTURE_DEG, DEPARTURE_DEG, "°", diverges=True)
    departure.caption = "A streak that stays is a change in the view. Specks are leaves, birds and errors."
    return Section("Skyline over time", [height, departure])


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
    own_changes = [each for each in horizon.changes if part.period.holds(np.array(each.by_utc_s))]
    flags = _flags(part)
    changes = [(Moment(each.after_utc_s), Moment(each.by_utc_s), each.words) for each in own_changes]
    blocks: list[Any] = [Facts(facts), _profile(horizon), *map(Note, horizon.notes())]
    blocks += [Table("Changes in the view", ("After", "By", "Change"), changes, "skyseam horizon")]
    blocks += [Table("Flagged, and left out", ("Flag", "Skylines"), flags.most_common())]
    if days := sun_days(horizon):
        rows = [(each.month, *(f"{hours:.0f}" for hours in list(vars(each).values())[1:])) for each in months]
        blocks += [_hours(days), Table("Sun hours", ("Month", "Direct sun", "Of that, uncertain", "Open sky"), rows)]
    headlines = [Note(f"The sky-view factor is {horizon.sky_view_factor:.3f}. Azimuths are {horizon.north}.")]
    if flagged := flags.total():
        text = f"{counted(flagged, 'skyline')} flagged: {', '.join(flags)}."
        headlines.append(Note(text, flagged > USUALLY_FLAGGED * horizon.captures))
    if changes:
        headlines.append(Note(f"The view changed {counted(len(changes), 'time')}, last by {changes[-1][1]}.", True))
    return Section("Horizon", blocks, headlines)


def _flags(part: Part) -> Counter[str]:
    """Of the period's skylines. The horizon counts those of the whole recording."""
    rows = (row for row in part.folder.station_skylines(part.folder.edition) if part.period.holds(row["utc_s"]))
    return Counter(filter(None, (" ".join(sorted(set(row["flags"].split()) - {"no_green"})) for row in rows)))


def _profile(horizon: Horizon) -> Chart:
    azimuth_deg, paths = horizon.azimuth_deg, sun_paths(horizon)
    x = Axis(0, 360, f"{horizon.north} azimuth", "°", "azimuth", azimuth_ticks(not horizon.why_relative))
    y = Axis.around(0, horizon.low_deg, horizon.high_deg, *(path.elevation_deg + 5 for path in paths), unit="°")
    chart = Chart("The median skyline's elevation, degrees", x, y, "tall")
    chart.caption = f"Of the skylines from {when(horizon.first_utc_s)} to {when(horizon.last_utc_s)}."
    chart.band(azimuth_deg, np.full(len(azimuth_deg), y.low), horizon.elevation_deg, "grey")
    chart.band(azimuth_deg, horizon.low_deg, horizon.high_deg, "solid blue", "10th to 90th percentile")
    chart.line(azimuth_deg, horizon.elevation_deg, "ink", "median")
    chart.dots(azimuth_deg, np.where(horizon.at_least, horizon.elevation_deg, np.nan), "red", "at least")
    for path in paths:
        _draw_path(chart, path, is_first=path is paths[0], is_last=path is paths[-1])
    if paths:
        chart.caption += " The sun's hours are local mean solar time."
    return chart


def _draw_path(chart: Chart, path: SunPath, is_first: bool, is_last: bool) -> None:
    minutes = np.rint(60 * path.solar_hour).astype(int).tolist()
    texts = [f"the sun on {path.label} at {minute // 60:02}:{minute % 60:02}" for minute in minutes]
    chart.line(path.azimuth_deg, path.elevation_deg, "faint orange", texts=texts)
    clear_deg = np.where(path.is_clear, path.elevation_deg, np.nan)
    chart.line(path.azimuth_deg, clear_deg, "orange", "the sun on the 21st of each month", texts)
    hours = np.searchsorted(path.solar_hour, np.arange(24))
    chart.tags(path.azimuth_deg[hours], path.elevation_deg[hours], [""] * 24, "dotted orange")
    named = hours[::3] if is_first or is_last else hours[12:13]
    words = [path.label if at == hours[12] else f"{path.solar_hour[at]:.0f} h" for at in named]
    chart.tags(path.azimuth_deg[named], path.elevation_deg[named], words, "below ink" if is_last else "ink")


def _hours(days: SunDays) -> Chart:
    day_s = datetime(YEAR, 1, 1, tzinfo=UTC).timestamp() + DAY_S * np.arange(len(days.sun_hours))
    x = Axis(day_s[0], day_s[-1], cursor="day")
    chart = Chart("Hours of sun on each day, without cloud", x, Axis.around(0, days.open_sky_hours, unit="h"))
    chart.line(day_s, days.sun_hours, "orange", "here").line(day_s, days.open_sky_hours, "grey", "with a level horizon")
    return chart.line(day_s, np.where(days.uncertain_hours, days.uncertain_hours, np.nan), "red", "uncertain")
