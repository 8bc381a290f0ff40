"""The glare that the daemon foresaw on one flight: for each camera, by leg and by time."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from skyseam.base.arrays import Array
from skyseam.services.bearing.legs import Leg
from skyseam.services.glare import GRADES
from skyseam.services.report.blocks import Moment, Note, Table, duration, when
from skyseam.services.report.chart import Axis, Chart
from skyseam.services.report.parts import Part, with_gaps

SAME_EPISODE_S = 5.0
MOST_CHARTS = 6
MOST_NAMED_LEGS = 12


@dataclass(frozen=True)
class Episode:
    """Of severe glare."""

    start_utc_s: float
    end_utc_s: float
    camera: str


class FlightGlare:
    def __init__(self, part: Part) -> None:
        self._part, rows = part, part.selection.table("glare")
        self.cameras: list[str] = np.unique(rows["camera"]).tolist()
        self._rows = {
            camera: {name: rows[name][rows["camera"] == camera] for name in ("utc_s", "level", "glare")}
            for camera in self.cameras
        }
        self.episodes = sorted(self._episodes(), key=lambda each: each.start_utc_s)

    def worst(self, camera: str, leg: Leg) -> str:
        grades = self._grades(camera, leg)
        if not (worst := next((grade for grade in GRADES[::-1] if grade in grades), None)):
            return "unknown"
        return worst if worst == GRADES[0] else f"{worst}, {max(np.mean(grades == worst), 0.01):.0%}"

    def headlines(self, legs: list[Leg]) -> Iterator[Note]:
        for camera in self.cameras:
            if not (own := [each for each in self.episodes if each.camera == camera]):
                continue
            numbers = _legs_of(own, legs)
            own = [each for each in own if _legs_of([each], legs)] or own
            where = f"on {len(numbers)} legs" if len(numbers) > MOST_NAMED_LEGS else f"on {_named(numbers)}"
            lasted = duration(sum(max(each.end_utc_s - each.start_utc_s, 1) for each in own))
            first = when(own[0].start_utc_s)[11:]
            where = where if numbers else "only between legs"
            yield Note(f"Severe glare for {camera} {where}: {lasted} in all, from {first}.", bool(numbers))
        if self.cameras and not self.episodes:
            yield Note("No severe glare was foreseen.")

    def table(self, legs: list[Leg]) -> Table:
        rows = [
            (Moment(each.start_utc_s), when(each.end_utc_s)[11:], each.camera, _named(_legs_of([each], legs)))
            for each in self.episodes
        ]
        return Table("Severe glare", ("From", "To", "Camera", "Where"), rows, "skyseam export glare")

    def charts(self) -> Iterator[Chart | Table]:
        for camera in self.cameras[:MOST_CHARTS]:
            utc_s, level = with_gaps(np.column_stack([self._rows[camera]["utc_s"], self._rows[camera]["level"]])).T
            title = f"Glare foreseen for {camera}: the share of contrast lost"
            severe = ((each.start_utc_s, each.end_utc_s) for each in self.episodes if each.camera == camera)
            chart = Chart(title, self._part.time, Axis.around(0, 1), "low")
            yield chart.spans(severe, "orange", "severe").line(utc_s, level, "blue")
        shares = [
            (camera, *(f"{np.mean(rows['glare'] == grade):.0%}" for grade in GRADES))
            for camera, rows in self._rows.items()
        ]
        yield Table("Glare, as a share of the time", ("Camera", *map(str.capitalize, GRADES)), shares)

    def _grades(self, camera: str, leg: Leg) -> Array:
        rows = self._rows[camera]
        start, end = np.searchsorted(rows["utc_s"], (leg.start_utc_s, leg.end_utc_s))
        return np.asarray(rows["glare"][start:end])

    def _episodes(self) -> Iterator[Episode]:
        for camera, rows in self._rows.items():
            if len(utc_s := rows["utc_s"][rows["glare"] == "severe"]):
                for own in np.split(utc_s, np.flatnonzero(np.diff(utc_s) > SAME_EPISODE_S) + 1):
                    yield Episode(float(own[0]), float(own[-1]), camera)


def leg_numbers(legs: list[Leg], utc_s: Array) -> Array:
    """From 1, and NaN between legs."""
    numbers = np.full(len(utc_s), np.nan)
    for number, leg in enumerate(legs, 1):
        numbers[np.searchsorted(utc_s, leg.start_utc_s) : np.searchsorted(utc_s, leg.end_utc_s, "right")] = number
    return numbers


def _legs_of(episodes: list[Episode], legs: list[Leg]) -> list[int]:
    return [
        number
        for number, leg in enumerate(legs, 1)
        if any(each.start_utc_s < leg.end_utc_s and each.end_utc_s >= leg.start_utc_s for each in episodes)
    ]


def _named(numbers: list[int]) -> str:
    return f"leg{'s' * (len(numbers) > 1)} {', '.join(map(str, numbers))}" if numbers else "between legs"
