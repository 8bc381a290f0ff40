"""What flights and drives share: the bearings, the map and the marks."""

from dataclasses import dataclass

import numpy as np

from skyseam.base.arrays import Array
from skyseam.services.bearing import MAX_STEP_S, Bearings, Plane, cartesian_m, geodetic_deg
from skyseam.services.report.blocks import MOST_ROWS, Moment, Table, direction
from skyseam.services.report.chart import Axis, Chart
from skyseam.services.report.parts import Part

LEAST_REACH_M = 20.0


@dataclass(frozen=True)
class Journey:
    part: Part
    bearings: Bearings  # at least one row

    @property
    def utc_s(self) -> Array:
        """NaN at each row that follows a gap, which breaks a line there."""
        utc_s = self.bearings.utc_s
        return np.where(np.diff(utc_s, prepend=utc_s[0]) > MAX_STEP_S, np.nan, utc_s)

    @property
    def length_m(self) -> float:
        return float(np.nansum(self.bearings.speed_mps[1:] * np.diff(self.utc_s)))

    def draw_map(self) -> "Map":
        return Map(self)

    def marks(self) -> list[tuple[float, str]]:
        return [(row["utc_s"], row["message"]) for row in self.part.selection.rows("events", kind="mark")]

    def marks_table(self) -> Table:
        marks = self.marks()
        at = self.bearings.at(np.array([utc_s for utc_s, _ in marks]))
        rows = [
            (
                f"M{index + 1}",
                Moment(utc_s),
                text,
                f"{lat:.5f}, {lon:.5f}" if np.isfinite(lat) else "unknown",
                direction(nose),
            )
            for index, ((utc_s, text), lat, lon, nose) in enumerate(
                zip(marks, at.lat, at.lon, at.heading_deg, strict=True)
            )
        ]
        return Table("Marks", ("No.", "Time", "Mark", "Position", "Heading"), rows, "skyseam export events")


class Map:
    """North is up, and both axes have one scale."""

    def __init__(self, journey: Journey) -> None:
        self._journey, rows = journey, journey.bearings
        lat, lon = geodetic_deg(cartesian_m(rows.lat, rows.lon).mean(axis=0))
        path_m, _ = Plane.about(lat, lon).project(rows.lat, rows.lon)
        reach_m = max(np.ptp(path_m.real), np.ptp(path_m.imag), LEAST_REACH_M) * 0.52
        unit, size_m = ("km", 1000) if reach_m > 1000 else ("m", 1)
        self._east, self._north = path_m.imag / size_m, path_m.real / size_m
        x, y = (
            Axis.around((side.min() + side.max()) / 2 + np.array([-reach_m, reach_m]) / size_m, label=f"{unit} east")
            for side in (self._east, self._north)
        )
        self.chart = Chart(f"The path, in {unit} from {lat:.4f}, {lon:.4f}; north is up", x, y, "square")

    def stretches(self, spans: list[tuple[float, float]], colour: str, label: str) -> None:
        utc_s = self._journey.bearings.utc_s
        chosen = np.zeros(len(utc_s))
        for start_s, end_s in spans:
            chosen[np.searchsorted(utc_s, start_s) : np.searchsorted(utc_s, end_s, "right")] = 1
        self.chart.line(np.where(chosen, self._east, np.nan), self._north, colour, label)

    def points(self, utc_s: Array, colour: str, label: str) -> None:
        self.chart.dots(*self._at(utc_s), colour, label)

    def tags(self, utc_s: Array, texts: list[str]) -> None:
        self.chart.tags(*self._at(utc_s), texts, "big right ink")

    def finished(self) -> Chart:
        """With the path, its start and the marks on top."""
        rows, utc_s = self._journey.bearings, self._journey.utc_s
        self.chart.track(utc_s, self._east, self._north, "ink", "path")
        self.chart.dots(self._east[:1], self._north[:1], "big ink", "start")
        marks_utc_s = np.array([utc_s for utc_s, _ in self._journey.marks()[:MOST_ROWS]])
        self.points(marks_utc_s, "big pink", "marks")
        self.tags(marks_utc_s, [f"M{number}" for number in range(1, len(marks_utc_s) + 1)])
        self.chart.reading(utc_s, rows.course_deg, "course", "°").reading(utc_s, rows.heading_deg, "heading", "°")
        return self.chart.reading(utc_s, rows.lat, "latitude", "").reading(utc_s, rows.lon, "longitude", "")

    def _at(self, utc_s: Array) -> tuple[Array, Array]:
        rows = self._journey.bearings
        unknown = 0 * rows.at(utc_s).lat
        east, north = (np.interp(utc_s, rows.utc_s, side) + unknown for side in (self._east, self._north))
        return east, north
