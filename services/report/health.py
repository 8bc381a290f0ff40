"""The board and the receivers over time."""

from collections.abc import Mapping

import numpy as np

from skyseam.services.report.chart import Axis, Chart
from skyseam.services.report.parts import Binned, Part

COLOURS = {"outside": "blue", "inside": "orange", "air": "orange", "dew point": "blue", "": "blue"}


def health_charts(part: Part) -> list[Chart]:
    board = ("temperature_c", "undervoltage", "throttled", "free_mb", "memory_available_mb")
    reception = ("outside_satellites", "inside_satellites", "outside_bad_share", "inside_bad_share")
    heat, undervoltage, throttled, disk, memory, *heard = part.binned("health", *board, *reception)
    disk, heard[2:] = disk.scaled(1e-3), [share.scaled(100) for share in heard[2:]]  # to GB and to percent
    power = Chart("Supply and throttling", part.time, Axis(0, 2, ticks={0.5: "speed", 1.5: "volts"}), "low")
    for row, flag, colour, label in (
        (1, undervoltage, "red", "voltage too low"),
        (0, throttled, "orange", "throttled"),
    ):
        boxes = ((utc_s - 30, utc_s + 30, row, row + 1) for utc_s in flag.utc_s[flag.high > 0])
        power.boxes(boxes, f"solid {colour}", label)
    air, dew_point, heater = part.binned("weather", "temperature_c", "dew_point_c", "heater_on")
    charts = [
        over_time(part, "The air at the optics, °C", {"air": air, "dew point": dew_point}, unit="°C"),
        over_time(part, "The dew heater, % of the time", {"": heater.scaled(100)}, 0, 100, unit="%"),
        over_time(part, "Board temperature, °C", {"": heat}, unit="°C"),
        power,
        over_time(part, "Free space, GB", {"": disk}, 0, unit="GB"),
        over_time(part, "Available memory, MB", {"": memory}, 0, unit="MB"),
        over_time(part, "Satellites", {"outside": heard[0], "inside": heard[1]}, 0),
        over_time(part, "Bad sentences, %", {"outside": heard[2], "inside": heard[3]}, 0, 1, unit="%"),
    ]
    return [chart for chart in charts if chart.layers]


def over_time(part: Part, title: str, series: Mapping[str, Binned], *in_view: float, unit: str = "") -> Chart:
    """Each bin's mean as a line, within the band of its extremes."""
    extremes = [side for each in series.values() for side in (each.low, each.high)]
    chart = Chart(title, part.time, Axis.around(*extremes, in_view, unit=unit), "low")
    for label, each in series.items():
        if np.any(each.high > each.low):
            chart.band(each.utc_s, each.low, each.high, COLOURS[label])
        chart.line(each.utc_s, each.mean, COLOURS[label], label)
    return chart
