"""A whole survey: its legs in order, cut into sorties that fit the aircraft and the daylight, day after day."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, time, timedelta, tzinfo

import numpy as np

from skyseam.base.arrays import Array, wrap_deg
from skyseam.base.errors import InputError
from skyseam.base.sun import sun_position
from skyseam.base.units import DAY_S
from skyseam.services.survey.order import shortest_order, transit_m
from skyseam.services.survey.planner import STEP_DEG, Chart, Flight, Plan, best_plan, fly, timetable
from skyseam.services.survey.transects import MAX_LEGS, Legs, Survey

EXTRA_FLYING = 1.15  # what avoiding glare may add to the quickest way, where no endurance is given
MAX_DAYS = 366
RIVALS = 2  # orientations of an area that are scheduled in full, besides the given and the quickest
LEGS_SEARCHED = 2000  # in all, over the orientations of an area


@dataclass(frozen=True)
class Limits:
    first_day: date
    zone: tzinfo = UTC
    min_sun_deg: float = 15.0
    earliest: time | None = None
    latest: time | None = None
    endurance_s: float = math.inf  # with the flights from and to the base
    base: tuple[float, float] | None = None  # latitude and longitude
    break_s: float = 2700.0  # on the ground between sorties
    sorties_a_day: int | None = None


@dataclass(frozen=True, eq=False)
class Sortie:
    plan: Plan
    day: date
    noon_s: float
    window_s: tuple[float, float]  # the day's, for surveying
    ferry_s: tuple[float, float]  # out and back; zeros with no base


def lost_share(sorties: Sequence[Sortie]) -> float:
    lengths_m = [sortie.plan.length_m.sum() for sortie in sorties]
    return float(np.average([sortie.plan.lost_share for sortie in sorties], weights=lengths_m))


@dataclass(frozen=True, eq=False)
class _Load:
    """The legs of one sortie, flown the quickest way."""

    legs: Legs
    duration_s: float
    ferry_s: float  # each way, at most, whichever end comes first


@dataclass(frozen=True, eq=False)
class _Day:
    day: date
    noon_s: float
    window_s: tuple[float, float]
    loads: list[_Load] = field(default_factory=list)


@dataclass(frozen=True, eq=False)
class Scheduler:
    survey: Survey
    flight: Flight
    limits: Limits
    _charts: dict[tuple[float, ...], Chart] = field(default_factory=dict)

    def plans(
        self, legs: Legs, start: time | None, spacing_m: float, keep_order: bool
    ) -> tuple[list[Sortie], list[Sortie]]:
        """The legs flown as given, from `start` or else around noon; and the plan that loses the least."""
        layouts = self._layouts(legs, spacing_m, keep_order)
        quickest = min(layouts, key=self._duration_s)
        days = self._days(quickest)
        if len(days) == 1 and len(days[0].loads) == 1:
            given = self._as_given(days[0], [self._load(legs)], start)
            return given, [self._one_sortie(days[0], given[0].plan, layouts)]
        given_days = self._days(legs, or_none=True) or days
        given = [sortie for day in given_days for sortie in self._as_given(day, day.loads, start)]
        schedules = [days] if given_days is days or legs is quickest else [days, given_days]
        if self.survey.areas:
            rivals = [each for each in layouts if self._duration_s(each) <= EXTRA_FLYING * self._duration_s(quickest)]
            schedules += [self._days(each, or_none=True) for each in self._least_glare(days[0], rivals)[:RIVALS]]
        return given, self._best_schedule([each for each in schedules if each])

    def _best_schedule(self, schedules: list[list[_Day]]) -> list[Sortie]:
        """The least glare, among those with the fewest sorties and little more flying than the quickest."""
        loads = [[load for day in days for load in day.loads] for days in schedules]
        counts = np.array([len(each) for each in loads])
        flying_s = np.array([sum(load.duration_s + 2 * load.ferry_s for load in each) for each in loads])
        flying_s[counts > counts.min()] = np.inf

        def flown(day: _Day) -> list[Sortie]:
            return min(list(self._best_day(day)), self._as_given(day, day.loads, None), key=lost_share)

        kept = [schedules[index] for index in np.flatnonzero(flying_s <= EXTRA_FLYING * flying_s.min())]
        return min(([sortie for day in days for sortie in flown(day)] for days in kept), key=lost_share)

    def _layouts(self, legs: Legs, spacing_m: float, keep_order: bool) -> list[Legs]:
        if not self.survey.areas:
            return [legs] if keep_order else [shortest_order(legs), legs]
        orientations_deg = [self.survey.long_axis_deg, *np.arange(0, 180, STEP_DEG).tolist()]
        layouts = [legs]
        for orientation_deg in orientations_deg:
            try:
                laid = self.survey.transects(orientation_deg, spacing_m)
            except InputError:  # too many lines this way
                continue
            if 0 < len(laid) <= MAX_LEGS:
                crosses_gaps = transit_m(laid) > 3 * spacing_m * len(laid)  # bays, holes or several areas
                layouts.append(shortest_order(laid) if crosses_gaps else laid)
        return layouts

    def _duration_s(self, legs: Legs) -> float:
        return float(timetable(legs, self.flight)[-1, 1])

    def _ferry_s(self, points: Array, way: int) -> Array:
        """From the base if `way` is 1, and to it if -1."""
        if not self.limits.base:
            return np.zeros(points.shape)
        return self.flight.seconds(way * (points - self.survey.plane.project(*self.limits.base)[0]))

    def _longest_ferries_s(self, legs: Legs) -> Array:
        """For a sortie that ends with each of the legs."""
        seconds = np.maximum(self._ferry_s(legs.ends, 1), self._ferry_s(legs.ends, -1)).max(axis=1)
        return np.asarray((seconds[0] + seconds) / 2)

    def _load(self, legs: Legs) -> _Load:
        return _Load(legs, self._duration_s(legs), float(self._longest_ferries_s(legs)[-1]))

    def _days(self, legs: Legs, or_none: bool = False) -> list[_Day]:
        """Each sortie takes as many of the next legs as fit."""
        days: list[_Day] = []
        while len(legs):
            try:
                day = self._filled_day(self.limits.first_day + timedelta(len(days)), legs)
                if len(days) == MAX_DAYS:
                    raise InputError(f"the survey takes over {MAX_DAYS} days. Raise --max-hours, or plan a part")
            except InputError:
                if or_none:
                    return []
                raise
            days.append(day)
            legs = legs[sum(len(load.legs) for load in day.loads) :]
        return days

    def _filled_day(self, when: date, legs: Legs) -> _Day:
        limits = self.limits
        day = self._daylight(when, legs[:1])
        reachable = np.searchsorted(timetable(legs, self.flight)[:, 1], np.ptp(day.window_s))
        day = self._daylight(when, legs[: reachable + 1])
        free_s = day.window_s[1] - day.window_s[0]
        while len(legs) and len(day.loads) != limits.sorties_a_day:
            ends_s, ferries_s = timetable(legs, self.flight)[:, 1], self._longest_ferries_s(legs)
            needed_s = ends_s + 1 + (ferries_s if day.loads else 0)
            in_range = np.logical_and.accumulate(ends_s + 1 + 2 * ferries_s <= limits.endurance_s)
            count = int((in_range & np.logical_and.accumulate(needed_s <= free_s)).sum())
            if not count and not day.loads:
                hours = min(free_s, limits.endurance_s) / 3600
                raise InputError(
                    f"one leg takes {(ends_s[0] + 2 * ferries_s[0]) / 3600:.2f} h"
                    f"{' from base to base' if limits.base else ''}, and daylight and your limits allow "
                    f"{hours:.2f} h on {when}. Change --max-hours, --min-sun-deg, --earliest or --latest"
                )
            if day.loads and 2 * count < in_range.sum() + (count == 0):  # not worth a take-off
                break
            day.loads.append(load := self._load(legs[:count]))
            free_s -= needed_s[count - 1] + load.ferry_s + limits.break_s
            legs = legs[count:]
        return day

    def _daylight(self, when: date, legs: Legs) -> _Day:
        """While the sun is high enough over all of the legs. Night has no glare, but it is no time to survey."""
        limits, points = self.limits, legs.ends.ravel()
        outermost = [pick(axis) for axis in (points.real, points.imag) for pick in (np.argmin, np.argmax)]
        lat, lon = self.survey.plane.locate(np.append(points.mean(), points[outermost])[:, None])
        minutes_s = np.arange(-DAY_S / 2, DAY_S / 2, 60.0)
        around_s = datetime.combine(when, time(12), limits.zone).timestamp() + minutes_s
        noon_s = float(around_s[sun_position(around_s, lat[0], lon[0])[1].argmax()])
        elevation_deg = sun_position(noon_s + minutes_s, lat, lon)[1].min(axis=0)
        if elevation_deg.max() < limits.min_sun_deg:
            raise InputError(f"the sun rises only to {elevation_deg.max():.0f} degrees on {when}. Lower --min-sun-deg")
        first_s, last_s = (noon_s + minutes_s[elevation_deg >= limits.min_sun_deg][[0, -1]]).tolist()
        if limits.earliest is not None:
            first_s = max(first_s, self._on_the_day(when, limits.earliest, noon_s))
        if limits.latest is not None:
            last_s = min(last_s, self._on_the_day(when, limits.latest, noon_s))
        if first_s >= last_s:
            raise InputError("--earliest and --latest leave no daylight. They are UTC unless you give --timezone")
        return _Day(when, noon_s, (first_s, last_s))

    def _on_the_day(self, when: date, clock: time, noon_s: float) -> float:
        utc_s = datetime.combine(when, clock, self.limits.zone).timestamp()
        return utc_s + DAY_S * round((noon_s - utc_s) / DAY_S)

    def _starts_s(self, loads: Sequence[_Load]) -> Array:
        """Of each sortie's first leg from the first sortie's, back to back; and last, the end of the last leg."""
        ferries_s = np.array([load.ferry_s for load in loads])
        turnarounds_s = np.append(ferries_s[:-1] + self.limits.break_s + ferries_s[1:], 0)
        return np.append(0, np.cumsum([load.duration_s for load in loads] + turnarounds_s))

    def _sortie(self, day: _Day, plan: Plan) -> Sortie:
        out_s, back_s = self._ferry_s(plan.legs.ends[:1, 0], 1), self._ferry_s(plan.legs.ends[-1:, 1], -1)
        return Sortie(plan, day.day, day.noon_s, day.window_s, (float(out_s[0]), float(back_s[0])))

    def _as_given(self, day: _Day, loads: Sequence[_Load], start: time | None) -> list[Sortie]:
        *starts_s, end_s = self._starts_s(loads).tolist()
        first_s = max(min(60 * round((day.noon_s - end_s / 2) / 60), day.window_s[1] - end_s), day.window_s[0])
        first_s = first_s if start is None else self._on_the_day(day.day, start, day.noon_s)
        return [
            self._sortie(day, fly(self.survey, load.legs, first_s + start_s, self.flight))
            for load, start_s in zip(loads, starts_s, strict=True)
        ]

    def chart(self, legs: Legs, noon_s: float) -> Chart:
        """Sorties of one day share a chart if they are within about a degree."""
        lat, lon = map(float, self.survey.plane.locate(legs.ends.mean()))
        key = round(lat - self.survey.lat), round(wrap_deg(lon - self.survey.lon)), round(noon_s / 3600)
        if key not in self._charts:
            self._charts[key] = Chart.of(lat, lon, self.flight, noon_s)
        return self._charts[key]

    def _longest_s(self, load: _Load) -> float:
        endurance_s = self.limits.endurance_s
        return EXTRA_FLYING * load.duration_s if math.isinf(endurance_s) else endurance_s - 2 * load.ferry_s

    def _least_glare(self, day: _Day, layouts: list[Legs]) -> list[Legs]:
        """Parallel lines, ranked by the chart: flown both ways, at the best time for a sortie of them."""
        chart, (first_s, last_s) = self.chart(layouts[0], day.noon_s), day.window_s

        def level(legs: Legs) -> float:
            duration_s = min(self._duration_s(legs), last_s - first_s)
            starts_s = np.linspace(first_s, last_s - duration_s, 50)
            course_deg = float(np.angle(legs.ends[0, 1] - legs.ends[0, 0], deg=True))
            ways = [chart.mean_level(course_deg + turn_deg, starts_s, duration_s) for turn_deg in (0, 180)]
            return float(np.add(*ways).min())

        return sorted(layouts, key=level)

    def _one_sortie(self, day: _Day, given: Plan, layouts: list[Legs]) -> Sortie:
        (quickest,) = day.loads
        loads = [self._load(legs) for legs in layouts]
        longest_s = self._longest_s(quickest)
        if self.survey.areas and math.isinf(self.limits.endurance_s):
            longest_s = EXTRA_FLYING * given.duration_s
        # The limit is the quickest layout's, so another must not start further from the base.
        fitting = [
            load.legs for load in loads if load.ferry_s <= quickest.ferry_s or math.isinf(self.limits.endurance_s)
        ]
        if self.survey.areas:
            fitting = self._least_glare(day, [legs for legs in fitting if self._duration_s(legs) <= longest_s])
            fitting = [*fitting[: max(LEGS_SEARCHED // len(quickest.legs), 1)], quickest.legs]
        if not any(given.legs is legs for legs in fitting) and self.limits.base:
            given = fly(self.survey, quickest.legs, given.utc_s[0, 0], self.flight)
        chart = self.chart(quickest.legs, day.noon_s)
        return self._sortie(day, best_plan(self.survey, given, self.flight, chart, fitting, day.window_s, longest_s))

    def _best_day(self, day: _Day) -> Iterator[Sortie]:
        """Each sortie in turn may use its share of the time that the day has to spare."""
        earliest_s, latest_s = day.window_s
        for index, load in enumerate(day.loads):
            starts_s = self._starts_s(day.loads[index:])
            spare_s = (latest_s - earliest_s - starts_s[-1]) / (len(day.loads) - index)
            window_s = earliest_s, earliest_s + load.duration_s + spare_s + 1e-3
            quickest = fly(self.survey, load.legs, earliest_s, self.flight)
            chart = self.chart(load.legs, day.noon_s)
            plan = best_plan(self.survey, quickest, self.flight, chart, [load.legs], window_s, self._longest_s(load))
            yield self._sortie(day, plan)
            earliest_s = plan.utc_s[-1, 1] + starts_s[1] - load.duration_s
