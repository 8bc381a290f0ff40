"""What a chart shows. templates/chart.js draws it with Plotly, and reads out its values."""

import base64
import gzip
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, Literal, Self

import msgspec
import numpy as np

from skyseam.base.arrays import Array

MOST_POINTS = 40_000  # of one layer
DIGITS = 5  # of the span of an axis, that a value keeps


@dataclass(frozen=True)
class Axis:
    """Charts with one `cursor` share it. A time and a day are in Unix seconds."""

    low: float
    high: float
    label: str = ""
    unit: str = ""
    cursor: Literal["", "time", "azimuth", "day"] = ""
    ticks: Mapping[float, str] = field(default_factory=dict)  # while it is not zoomed; by default round numbers
    log: bool = False

    @classmethod
    def around(cls, *values: Any, label: str = "", unit: str = "") -> "Axis":
        known = np.concatenate([np.ravel(each) for each in values]).astype(float)
        known = known[np.isfinite(known)]
        low, high = (float(known.min()), float(known.max())) if len(known) else (0.0, 1.0)
        margin = 0.04 * (high - low) if high - low > 1e-6 else 1.0
        return cls(low - margin, high + margin, label, unit)

    @classmethod
    def of_time(cls, start_utc_s: float, end_utc_s: float) -> "Axis":
        return cls(start_utc_s, max(end_utc_s, start_utc_s + 1), cursor="time")

    def rounded(self, values: Any) -> Array:
        decimals = 2 if self.cursor == "time" else DIGITS - int(np.ceil(np.log10(abs(self.high - self.low))))
        return np.asarray(np.round(np.asarray(values, float), DIGITS if self.log else max(decimals, 0)))


DIRECTIONS = Axis(0, 360, unit="°", ticks={each: f"{each}°" for each in range(0, 361, 90)})


@dataclass(frozen=True)
class Layer:
    kind: str  # line, dots, band, boxes, tags, grid, track or reading
    style: str  # a colour, after any of: big, wide, faint, solid, dotted, right, below
    label: str  # for the legend. A layer with none is read out only if it is the chart's one line
    columns: dict[str, Any]


@dataclass
class Chart:
    """NaN breaks a line. What has nothing to draw adds no layer."""

    title: str
    x: Axis
    y: Axis
    shape: str = ""  # a CSS class: low, tall or square
    caption: str = ""
    layers: list[Layer] = field(default_factory=list)
    is_calendar: bool = False  # x is the time of day, and y the day

    def line(self, x: Array, y: Array, style: str, label: str = "", texts: Sequence[str] | None = None) -> Self:
        """Of the lines that have a text for each point, only the nearest point's is read out."""
        return self._series("line", style, label, x=x, y=y, **({"texts": np.array(texts)} if texts else {}))

    def dots(self, x: Array, y: Array, style: str, label: str = "") -> Self:
        return self._series("dots", style, label, x=x, y=y)

    def band(self, x: Array, low: Array, high: Array, style: str, label: str = "") -> Self:
        return self._series("band", style, label, x=x, y=low + 0 * high, top=high + 0 * low)

    def track(self, utc_s: Array, x: Array, y: Array, style: str, label: str) -> Self:
        """A line on a map, along which the time cursor runs."""
        return self._series("track", style, label, x=x, y=y, utc=utc_s)

    def reading(self, utc_s: Array, values: Array, label: str, unit: str) -> Self:
        """Not drawn, but read out at the time cursor."""
        return self._series("reading", unit, label, utc=utc_s, value=np.round(values, 5))

    def boxes(self, boxes: Iterable[Sequence[float]], style: str, label: str = "", texts: Sequence[str] = ()) -> Self:
        """Each is left, right, bottom and top. Its text, or else the label, is read out within it."""
        if len(sides := np.array(list(boxes), float).reshape(-1, 4)):
            self.layers.append(Layer("boxes", style, label, {"sides": sides.tolist(), "texts": list(texts)}))
        return self

    def spans(self, spans: Iterable[Sequence[float]], style: str, label: str = "", texts: Sequence[str] = ()) -> Self:
        return self.boxes(((*span, np.nan, np.nan) for span in spans), style, label, texts)

    def tags(self, x: Array, y: Array, texts: Sequence[str], style: str = "ink") -> Self:
        return self._series("tags", style, "", x=x, y=y, texts=np.array(texts))

    def grid(self, values: Array, low: float, high: float, unit: str, diverges: bool = False) -> Self:
        """A row of `values` for each step along x. Drawn small, cells merge to their mean, or if it `diverges` to
        their extreme. Colours run from `low` to `high`."""
        least, most = float(np.nanmin(values)), float(np.nanmax(values))
        step = max((most - least) / 254, 0.1)
        levels = np.nan_to_num(1 + np.rint((values - least) / step)).astype(np.uint8)  # 0 is unknown
        cells = {"levels": base64.b64encode(levels.tobytes()).decode(), "rows": values.shape[1]}
        scale = {"least": least, "step": step, "low": low, "high": high, "unit": unit, "diverges": diverges}
        self.layers.append(Layer("grid", "", "", cells | scale))
        return self

    def plain(self, most_points: int = MOST_POINTS) -> dict[str, Any]:
        layers = [
            {"kind": each.kind, "style": each.style, "label": each.label, **self._columns(each, most_points)}
            for each in self.layers
        ]
        x, y = ({**asdict(axis), "ticks": list(axis.ticks.items())} for axis in (self.x, self.y))
        return {"x": x, "y": y, "layers": layers, "calendar": self.is_calendar}

    def packed(self, most_points: int = MOST_POINTS) -> str:
        return pack(msgspec.json.encode(self.plain(most_points), enc_hook=lambda number: number.item()))

    def _series(self, kind: str, style: str, label: str, **columns: Array) -> Self:
        if _is_known(columns).any():
            self.layers.append(Layer(kind, style, label, columns))
        return self

    def _columns(self, layer: Layer, most_points: int) -> dict[str, Any]:
        if layer.kind in ("boxes", "grid"):
            return layer.columns
        kept = _thinned(layer.columns, most_points)
        rounding = {"x": self.x.rounded, "y": self.y.rounded, "top": self.y.rounded, "utc": lambda s: s.round(2)}
        return {name: rounding.get(name, np.asarray)(each[kept]).tolist() for name, each in layer.columns.items()}


def pack(data: bytes) -> str:
    """As `unpack` in templates/place.js reads it."""
    return base64.b64encode(gzip.compress(data, 6, mtime=0)).decode()


def _is_known(columns: Mapping[str, Array]) -> Array:
    return np.asarray(np.all([np.isfinite(each) for name, each in columns.items() if name != "texts"], axis=0))


def _thinned(columns: Mapping[str, Array], most_points: int) -> Array:
    """The rows to keep: the start of every gap, and of each run of neighbours the first and those with extremes."""
    known = _is_known(columns)
    gaps, rows = np.flatnonzero(~known & np.roll(known, 1)), np.flatnonzero(known)
    if len(rows) > most_points:
        size = -(-3 * len(rows) // most_points)
        runs = np.pad(rows, (0, -len(rows) % size), "edge").reshape(-1, size)
        low = columns["y" if "y" in columns else "value"]
        chosen = (low[runs].argmin(axis=1), columns.get("top", low)[runs].argmax(axis=1), 0)
        rows = np.concatenate([*(runs[np.arange(len(runs)), each] for each in chosen), rows[-1:]])
    return np.union1d(rows, gaps)
