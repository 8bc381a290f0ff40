"""For one sortie: the start time and the direction of each leg that lose the least view to glare."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from skyseam.base.arrays import Array, wrap_deg
from skyseam.base.errors import InputError
from skyseam.base.units import SOLAR_S_PER_DEG
from skyseam.services.bearing import azimuth_of, towards
from skyseam.services.glare.foresee import Mount, Predictor, foresee, glare_ahead
from skyseam.services.survey.transects import Legs, Survey

STEP_S = 600.0  # between start times, and between the times of the chart
STEP_DEG = 5.0  # between the courses of the chart
TURN_S_PER_MPS = 1.2  # half a circle at a bank of 15 degrees, added to each move from one leg to the next
SAMPLE_M = 2000.0
FINALISTS = 12
# Seconds of blindness that a second of transit is worth. Each price gives a candidate; the time limit sorts them out.
TRANSIT_PRICES = np.array([0.01, 0.1, 0.4, 1e3])
# Of two plans with the same glare, prefer the shorter and the one that starts nearer to the given time.
COST_PER_HOUR_FLOWN, COST_PER_HOUR_MOVED = 2e-3, 2e-4


@dataclass(frozen=True)
class Flight:
    """The aircraft and the day's weather. The wind is at the aircraft's height; NaN is unknown."""

    mounts: Sequence[Mount]
    airspeed_mps: float
    wind_mps: float = np.nan
    wind_from_deg: float = np.nan
    cloud_cover: float = np.nan
    predictor: Predictor = foresee

    def __post_init__(self) -> None:
        if self.wind_mps >= self.airspeed_mps:
            raise InputError("the wind is as fast as the aircraft, which could not hold every course")

    def wind_triangle(self, course_deg: Array) -> tuple[Array, Array]:
        """The heading and the ground speed that hold a course."""
        wind = -np.nan_to_num(self.wind_mps * towards(self.wind_from_deg - course_deg))  # along + i to the right
        crab = np.arcsin(wind.imag / self.airspeed_mps)
        return (course_deg - np.degrees(crab)) % 360, self.airspeed_mps * np.cos(crab) + wind.real

    def seconds(self, moves: Array) -> Array:
        return np.asarray(np.abs(moves) / self.wind_triangle(azimuth_of(moves))[1])

    def transit_s(self, moves: Array) -> Array:
        return self.seconds(moves) + TURN_S_PER_MPS * self.airspeed_mps

    def level(self, utc_s: Array, lat: Array | float, lon: Array | float, course_deg: Array) -> Array:
        """The mean over the cameras."""
        weather = self.wind_mps, self.wind_from_deg, self.cloud_cover
        glare = glare_ahead(
            utc_s, lat, lon, self.wind_triangle(course_deg)[0], self.mounts, 0.0, *weather, self.predictor
        )
        return np.asarray(glare.level.mean(axis=-1))


@dataclass(frozen=True, eq=False)
class Plan:
    """A row for each leg as flown; `lat`, `lon` and `utc_s` have a column for its start and one for its end."""

    legs: Legs
    lat: Array
    lon: Array
    utc_s: Array
    course_deg: Array
    heading_deg: Array
    length_m: Array
    level: Array

    @property
    def lost_share(self) -> float:
        return float(np.average(self.level, weights=self.length_m))

    @property
    def duration_s(self) -> float:
        return float(self.utc_s[-1, 1] - self.utc_s[0, 0])


@dataclass(frozen=True, eq=False)
class Chart:
    """The level at one place through a day, for every course."""

    lon: float
    utc_s: Array
    course_deg: Array
    level: Array  # a row for each course

    @classmethod
    def of(cls, lat: float, lon: float, flight: Flight, noon_s: float) -> "Chart":
        utc_s = np.round(noon_s / STEP_S) * STEP_S + np.arange(-13 * 3600, 13 * 3600 + 1, STEP_S)
        course_deg = np.arange(0, 360 + STEP_DEG, STEP_DEG)
        return cls(lon, utc_s, course_deg, flight.level(utc_s, lat, lon, course_deg[:, None]))

    def mean_level(self, course_deg: float, start_s: Array, duration_s: float) -> Array:
        row, share = divmod(course_deg % 360 / STEP_DEG, 1)
        level = (1 - share) * self.level[int(row)] + share * self.level[int(row) + 1]
        lost_s = (np.cumsum(level) - level / 2) * STEP_S
        before, after = (np.interp(utc_s, self.utc_s, lost_s) for utc_s in (start_s, start_s + duration_s))
        return np.asarray((after - before) / duration_s)


def timetable(legs: Legs, flight: Flight) -> Array:
    """Seconds from the start to each end of each leg."""
    flying_s = flight.seconds(legs.ends[:, 1] - legs.ends[:, 0])
    ends_s = np.cumsum(flying_s + np.append(0, flight.transit_s(legs.ends[1:, 0] - legs.ends[:-1, 1])))
    return np.column_stack([ends_s - flying_s, ends_s])


def fly(survey: Survey, legs: Legs, start_s: float, flight: Flight) -> Plan:
    """The glare along the legs, each point at its own time and place."""
    utc_s, moves = start_s + timetable(legs, flight), np.diff(legs.ends)
    samples = int(np.clip(np.abs(moves).max() / SAMPLE_M, 3, 30))
    shares = (np.arange(samples) + 0.5) / samples
    lat, lon = survey.plane.locate(legs.ends[:, :1] + shares * moves)
    true_moves = moves / survey.plane.project(lat, lon)[1]
    level = flight.level(utc_s[:, :1] + shares * np.diff(utc_s), lat, lon, azimuth_of(true_moves)).mean(axis=1)
    course_deg = azimuth_of(true_moves.mean(axis=1)).round(3) % 360
    heading_deg, length_m = flight.wind_triangle(course_deg)[0], np.abs(true_moves).mean(axis=1)
    return Plan(legs, *survey.plane.locate(legs.ends), utc_s, course_deg, heading_deg, length_m, level)


def best_plan(
    survey: Survey,
    given: Plan,
    flight: Flight,
    chart: Chart,
    layouts: Iterable[Legs],
    window_s: tuple[float, float],
    max_duration_s: float,
) -> Plan:
    """The chart ranks every candidate, and the best few are flown exactly. The given plan competes if it is allowed.

    Each layout is tried from either end. One of them must fit the window and the duration.
    """
    earliest_s, latest_s = window_s

    def cost(lost_share: Array | float, start_s: Array | float, duration_s: Array | float) -> Array:
        allowed = (start_s >= earliest_s) & (start_s + duration_s <= latest_s) & (duration_s <= max_duration_s)
        ties = COST_PER_HOUR_FLOWN * duration_s + COST_PER_HOUR_MOVED * np.abs(start_s - given.utc_s[0, 0])
        return np.where(allowed, lost_share + ties / 3600, np.inf)

    starts_s = np.append(earliest_s, chart.utc_s[(chart.utc_s > earliest_s) & (chart.utc_s < latest_s)])
    ranked = []
    for legs in (each for layout in layouts for each in (layout, layout.backwards())):
        lost_share, duration_s, reverse = _directions(survey, legs.ends, starts_s, flight, chart)
        costs = cost(lost_share, starts_s[:, None], duration_s)
        for index in np.argsort(costs, axis=None)[:3]:
            price, start, last = np.unravel_index(index, costs.shape)
            ranked.append((costs[price, start, last], legs.flip(reverse[price, start, last]), starts_s[start]))
    finalists = [entry for entry in sorted(ranked, key=lambda entry: entry[0])[:FINALISTS] if np.isfinite(entry[0])]
    distinct = {(legs.ends.tobytes(), start_s): legs for _, legs, start_s in finalists}  # prices often agree
    plans = [given, *(fly(survey, legs, start_s, flight) for (_, start_s), legs in distinct.items())]
    costs = np.array([cost(plan.lost_share, plan.utc_s[0, 0], plan.duration_s) for plan in plans])
    if np.isfinite(costs[0]):
        costs[[plan.lost_share > given.lost_share for plan in plans]] = np.inf
    return plans[costs.argmin()]


def _directions(survey: Survey, legs: Array, starts_s: Array, flight: Flight, chart: Chart) -> tuple[Array, ...]:
    """Viterbi's search over the direction of each leg, with the clock carried along each surviving path.

    Gives the share lost, the duration and which legs are reversed, by transit price, start and last direction.
    """
    ends = np.stack([legs, legs[:, ::-1]], axis=1)  # leg, direction, end
    moves = ends[..., 1] - ends[..., 0]
    lat, lon = survey.plane.locate(legs.mean(axis=1))
    course_deg = azimuth_of(moves / survey.plane.project(lat, lon)[1][:, None])
    sun_ahead_s = wrap_deg(lon - chart.lon) * SOLAR_S_PER_DEG  # of the chart's
    flying_s, weights = flight.seconds(moves), np.abs(moves[:, 0]) / flight.airspeed_mps
    transit_s = flight.transit_s(ends[1:, :, None, 0] - ends[:-1, None, :, 1])  # leg, direction, direction before

    shape = (len(TRANSIT_PRICES), len(starts_s), 2)
    lost_s, elapsed_s, came_from = np.zeros(shape), np.zeros(shape), []
    for leg in range(len(legs)):
        begun_s = elapsed_s[..., None, :] + (transit_s[leg - 1] if leg else np.zeros((2, 2)))
        sun_s = begun_s + starts_s[:, None, None] + sun_ahead_s[leg]
        levels = [chart.mean_level(course_deg[leg, way], sun_s[..., way, :], flying_s[leg, way]) for way in (0, 1)]
        lost = lost_s[..., None, :] + weights[leg] * np.stack(levels, axis=-2)
        costs = lost + TRANSIT_PRICES[:, None, None, None] * begun_s
        came_from.append(costs[..., 1] < costs[..., 0])
        lost_s = np.where(came_from[-1], lost[..., 1], lost[..., 0])
        elapsed_s = np.where(came_from[-1], begun_s[..., 1], begun_s[..., 0]) + flying_s[leg]

    reverse = [np.broadcast_to([False, True], shape)]
    for choice in came_from[:0:-1]:
        reverse.append(np.where(reverse[-1], choice[..., 1:], choice[..., :1]))
    return lost_s / weights.sum(), elapsed_s, np.stack(reverse[::-1], axis=-1)
