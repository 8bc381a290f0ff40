"""Charts as SVG paths with HTML labels, so that one drawing fits any screen and its text keeps its size."""

import base64
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, Self

import numpy as np

from skyseam.base.arrays import Array
from skyseam.base.units import DAY_S
from skyseam.services.files import encode_image

SIDE = 2000  # of the SVG's square of coordinates
MOST_POINTS = 1500
MOST_TICKS = 6
TIME_STEPS_S = (1, 5, 15, 30, 60, 120, 300, 600, 1800, 3600, 7200, 10_800, 21_600, 43_200)
TIME_STEPS_DAYS = (1, 2, 7, 14, 28, 91, 182)
# For steps below each length: how a tick is written, and what the axis says of its first one.
TIME_FORMS = {
    60: ("%M:%S", "%d %b %Y, past %H:00 UTC"),
    DAY_S: ("%H:%M", "UTC, from %d %b %Y"),
    365 * DAY_S: ("%d %b", "UTC, %Y"),
    math.inf: ("%Y", "UTC"),
}


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    ticks: Mapping[float, str]
    label: str = ""

    @classmethod
    def around(cls, *values: Any, label: str = "") -> "Axis":
        """Holds all the values, with round numbers for ticks."""
        known = np.concatenate([np.ravel(each) for each in values]).astype(float)
        known = known[np.isfinite(known)]
        low, high = (float(known.min()), float(known.max())) if len(known) else (0.0, 1.0)
        margin = 0.04 * (high - low) if high - low > 1e-6 else 1.0
        low, high = low - margin, high + margin
        step = _round_step((high - low) / MOST_TICKS)
        return cls(low, high, {tick: f"{round(tick, 9):z,.15g}" for tick in _multiples(low, high, step)}, label)

    @classmethod
    def of_time(cls, start_utc_s: float, end_utc_s: float) -> "Axis":
        end_utc_s = max(end_utc_s, start_utc_s + 1)
        least_s = (end_utc_s - start_utc_s) / MOST_TICKS
        steps_s = (*TIME_STEPS_S, *(DAY_S * days for days in TIME_STEPS_DAYS), DAY_S * max(least_s // DAY_S + 1, 365))
        step_s = next(step for step in steps_s if step >= least_s)
        times = {tick: datetime.fromtimestamp(tick, UTC) for tick in _multiples(start_utc_s, end_utc_s, step_s)}
        form, label_form = next(forms for below_s, forms in TIME_FORMS.items() if step_s < below_s)
        label = f"{min(times.values()):{label_form}}"
        midnight_form = "%d %b" if form == "%H:%M" else form
        ticks = {tick: f"{time:{form if tick % DAY_S else midnight_form}}" for tick, time in times.items()}
        return cls(start_utc_s, end_utc_s, ticks, label)

    def share(self, values: Any) -> Any:
        return (values - self.low) / (self.high - self.low)


DIRECTIONS = Axis(0, 360, {each: f"{each}°" for each in range(0, 361, 90)})


@dataclass(frozen=True)
class Layer:
    style: str  # CSS classes: line, dots, area or whiskers, then a colour
    label: str
    path: str


@dataclass
class Chart:
    """NaN breaks a line. What has nothing to draw adds no layer."""

    title: str
    x: Axis
    y: Axis
    shape: str = ""  # a CSS class: low, tall or square
    caption: str = ""
    layers: list[Layer] = field(default_factory=list)
    tags: list[tuple[float, float, str]] = field(default_factory=list)  # shares across and up, and the text
    picture: str = ""  # fills the plot
    scale: tuple[str, str, str] | None = None  # of the picture's colours: the low end, a strip of them, the high end

    def line(self, x: Array, y: Array, colour: str, label: str = "") -> Self:
        pieces = ("M" + " ".join(points) + "h0" for points in self._pieces(x, y))
        return self._add(f"line {colour}", label, "".join(pieces))

    def dots(self, x: Array, y: Array, colour: str, label: str = "") -> Self:
        points = dict.fromkeys(point for points in self._pieces(x, y) for point in points)
        return self._add(f"dots {colour}", label, "".join(f"M{point}h0" for point in points))

    def band(self, x: Array, low: Array, high: Array, colour: str, label: str = "") -> Self:
        unknown = 0 * (low + high)
        sides = zip(self._pieces(x, low + unknown), self._pieces(x, high + unknown), strict=True)
        return self._add(f"area {colour}", label, "".join(f"M{' '.join(out + back[::-1])}z" for out, back in sides))

    def boxes(self, boxes: Iterable[tuple[float, float, float, float]], colour: str, label: str = "") -> Self:
        """Each is left, right, bottom and top."""
        corners = np.array(list(boxes), float).reshape(-1, 4)
        sides = np.hstack([_units(self.x.share(corners[:, :2])), _units(1 - self.y.share(corners[:, 2:]))])
        drawn = dict.fromkeys(f"M{left} {low}H{right}V{high}H{left}z" for left, right, low, high in sides.tolist())
        return self._add(f"area {colour}", label, "".join(drawn))

    def spans(self, spans: Iterable[tuple[float, float]], colour: str, label: str = "") -> Self:
        return self.boxes(((*span, self.y.low, self.y.high) for span in spans), colour, label)

    def tag(self, x: float, y: float, text: str) -> None:
        across, up = self.x.share(x), self.y.share(y)
        if 0 <= across <= 1 and 0 <= up <= 1:
            self.tags.append((across, up, text))

    def _add(self, style: str, label: str, path: str) -> Self:
        if path:
            self.layers.append(Layer(style, label, path))
        return self

    def _pieces(self, x: Array, y: Array) -> list[list[str]]:
        """Runs of known points, thinned without closing any gap."""
        known = np.flatnonzero(np.isfinite(x) & np.isfinite(y))
        stride = len(known) // MOST_POINTS + 1
        runs = np.cumsum(np.diff(known, prepend=known[:1]) > 1)[::stride]
        known = known[::stride]
        points = np.column_stack([_units(self.x.share(x[known])), _units(1 - self.y.share(y[known]))])
        pieces = np.split(points, np.flatnonzero(np.diff(runs)) + 1)
        return [[f"{across} {down}" for across, down in piece.tolist()] for piece in pieces if len(piece)]


def png_address(image: Array) -> str:
    return "data:image/png;base64," + base64.b64encode(encode_image(image, ".png")).decode()


def _units(shares: Array) -> Array:
    return np.asarray(np.rint(shares.clip(-1, 2) * SIDE), int)


def _round_step(least: float) -> float:
    power = 10.0 ** math.floor(math.log10(least))
    return next(power * each for each in (1, 2, 5, 10) if power * each >= least)


def _multiples(low: float, high: float, step: float) -> list[float]:
    return [step * each for each in range(math.ceil(low / step), math.floor(high / step) + 1)]
