"""Pictures in text."""

import math
from array import array
from collections.abc import Iterator, Sequence
from itertools import pairwise

from skyseam.base.messages import SkylineCells
from skyseam.device.requests import BracketTest
from skyseam.device.wording import when

COLUMNS, ROWS = 72, 13
SHADES = " .:-=+*#%@"


def skyline_lines(cells: SkylineCells, utc_s: float) -> Iterator[str]:
    """Ground is #, or : where doubtful; ? is unknown, ^ leaves the view."""
    elevations, confidences = array("f", cells.elevation_deg), cells.confidence
    edges = [round(index * len(elevations) / COLUMNS) for index in range(COLUMNS + 1)]
    columns = []
    for start, end in pairwise(edges):
        known = sorted(each for each in elevations[start:end] if math.isfinite(each))
        leaves = any(cells.at_least[index // 8] >> (7 - index % 8) & 1 for index in range(start, end))
        is_sure = sum(confidences[start:end]) >= 128 * (end - start)
        columns.append((known[len(known) // 2] if known else None, leaves, "#" if is_sure else ":"))
    heights = [height for height, _, _ in columns if height is not None]
    low = math.floor(min([0, *heights]))
    step = max(math.ceil((max([5, *heights]) - low) / (ROWS - 1)), 1)
    yield f"{when(utc_s)}, {cells.method}" + (f", DOUBTFUL: {cells.flags}" if cells.flags else "")
    for row in reversed(range(ROWS)):
        level = low + row * step
        marks = (_mark(*column, level, step, row) for column in columns)
        yield f"{level:4} |{''.join(marks)}".rstrip()
    names = ("N", "E", "S", "W") if cells.north_known else ("0", "90", "180", "270")
    yield " deg +" + "".join(f"{name:-<{COLUMNS // 4}}" for name in names)
    yield "      # ground, : doubtful, ? unknown, ^ higher still" + ("" if cells.north_known else "; azimuths relative")


def _mark(height: float | None, leaves: bool, fill: str, level: int, step: int, row: int) -> str:
    if height is None:
        return "?" if row == 0 else " "
    if leaves and row == ROWS - 1:
        return "^"
    return fill if height >= level - step / 2 else " "


def bracket_lines(test: BracketTest) -> Iterator[str]:
    sensor = test.sensor
    yield f"{sensor.model} {sensor.width}x{sensor.height} {sensor.bayer or 'mono'}, {sensor.camera_id}"
    yield "asked ms  actual ms   mean   histogram, black to white"
    for step in test.steps:
        figures = f"{1e3 * step.asked_s:8.3f} {1e3 * step.actual_s:10.3f} {step.mean:6.1%}"
        yield f"{figures}   |{_shaded(step.histogram)}|"


def _shaded(shares: Sequence[float]) -> str:
    """By the square root, so that a few pixels still show."""
    return "".join(2 * SHADES[math.ceil(math.sqrt(share) * (len(SHADES) - 1))] for share in shares)
