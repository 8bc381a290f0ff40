"""Where the instrument truly is at any time: parked, on a survey flight in wind, or driving a loop."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from skyseam.base.arrays import Array, azimuth_deg, wrap_deg

STEP_S = 0.1
GRAVITY_MPS2 = 9.80665
WGS84_RADIUS_M, WGS84_ECCENTRICITY2 = 6_378_137.0, 0.00669437999014


@dataclass(frozen=True)
class Site:
    latitude_deg: float = 52.04
    longitude_deg: float = 8.49
    altitude_m: float = 120.0


class Pose(NamedTuple):
    """Each field has the shape of the times that were asked for."""

    east_m: Array  # of the site
    north_m: Array
    latitude_deg: Array
    longitude_deg: Array
    altitude_m: Array
    speed_mps: Array  # over the ground
    course_deg: Array
    heading_deg: Array
    bank_deg: Array  # positive with the right wing down
    wind_east_mps: Array  # the way that the air moves
    wind_north_mps: Array


@dataclass(frozen=True)
class Loop:
    """A closed trail round the site, driven clockwise, with bends to both sides."""

    radius_m: float = 60.0
    width_m: float = 2.0

    def radius_at_m(self, azimuth_rad: Array) -> Array:
        bends = 0.16 * np.sin(2 * azimuth_rad + 0.6) + 0.09 * np.sin(3 * azimuth_rad) + 0.04 * np.cos(7 * azimuth_rad)
        return np.asarray(self.radius_m * (1 + bends))

    def offset_m(self, east_m: Array, north_m: Array) -> Array:
        """How far points lie outside the centre line, along the radius."""
        return np.asarray(np.sqrt(east_m**2 + north_m**2) - self.radius_at_m(np.arctan2(east_m, north_m)))


@dataclass(frozen=True, eq=False)
class Journey:
    """Poses every STEP_S. It stands still before its start and after its end, unless it is on a loop."""

    site: Site
    start_utc_s: float
    table: Array  # (steps, fields of Pose), with angles unwrapped
    loop: Loop | None = None
    lap_s: float | None = None

    @property
    def duration_s(self) -> float:
        return (len(self.table) - 1) * STEP_S

    def pose(self, utc_s: Array | float) -> Pose:
        last = len(self.table) - 1
        steps = (np.asarray(utc_s, float) - self.start_utc_s) / STEP_S
        steps = steps % last if self.loop else np.clip(steps, 0, last)
        before = np.minimum(steps.astype(int), last - 1)
        share = (steps - before)[..., None]
        pose = Pose(*np.moveaxis(self.table[before] * (1 - share) + self.table[before + 1] * share, -1, 0))
        return pose._replace(
            longitude_deg=wrap_deg(pose.longitude_deg),
            course_deg=pose.course_deg % 360,
            heading_deg=pose.heading_deg % 360,
        )


def metres_per_degree(latitude_deg: Array | float) -> tuple[Array, Array]:
    """Eastward and northward, on the WGS 84 ellipsoid."""
    latitude = np.radians(latitude_deg)
    squash = 1 - WGS84_ECCENTRICITY2 * np.sin(latitude) ** 2
    across = np.radians(WGS84_RADIUS_M / np.sqrt(squash))
    return across * np.cos(latitude), across * (1 - WGS84_ECCENTRICITY2) / squash


def parked(site: Site = Site(), heading_deg: float = 0.0) -> Journey:
    still = np.zeros(2)
    return Journey(site, 0.0, _tabulate(site, still, still, still, still, heading_deg, heading_deg))


def survey_flight(
    site: Site,
    start_utc_s: float,
    transects: int = 6,
    transect_s: float = 120.0,
    airspeed_mps: float = 50.0,
    wind_mps: float = 10.0,
    wind_from_deg: float = 270.0,
    seed: int = 0,
) -> Journey:
    """Parked 20 s, taxi 30 s, take-off and climb 70 s, north-south transects joined by 60 s turns, then a landing.

    The pilot holds each course over the ground, so the nose points into the crosswind.
    """
    # Seconds, then at their end: speed, degrees turned to the right, height, and whether airborne.
    plan = [(20.0, 0.0, 0, 0, 0), (5, 6, 0, 0, 0), (15, 6, 0, 0, 0), (10, 5, 90, 0, 0), (20, 32, 0, 0, 0)]
    plan += [(10, 40, 0, 30, 1), (10, airspeed_mps, 0, 70, 1), (30, airspeed_mps, 90, 180, 1)]
    for transect in range(transects):
        plan += [(transect_s, airspeed_mps, 0, 180, 1), (60, airspeed_mps, 180 * (-1) ** transect, 180, 1)]
    plan[-1:] = [(50, 36, 0, 20, 1), (10, 30, 0, 0, 0), (25, 0, 0, 0, 0), (10, 0, 0, 0, 0)]
    seconds, speeds, turns, heights, aloft = np.array([(0, 0, 0, 0, 0), *plan], float).T
    times_s = np.arange(0, seconds.sum() + STEP_S / 2, STEP_S)
    rng = np.random.default_rng(seed)

    def eased(values: Array) -> Array:
        window = np.hanning(round(5 / STEP_S) + 1)  # rolling into a turn takes a few seconds
        ramps = np.pad(np.interp(times_s, seconds.cumsum(), values), len(window) // 2, "edge")
        return np.convolve(ramps, window / window.sum(), "valid")

    airborne = eased(aloft)
    course_deg = 180 + eased(turns.cumsum()) + 0.7 * airborne * wander(rng, times_s, 40)
    course = np.radians(course_deg)
    airspeed = eased(speeds) + 0.4 * airborne * wander(rng, times_s, 60)
    wind_to = np.radians(wind_from_deg + 180 + 3 * wander(rng, times_s, 200))
    wind = wind_mps * (1 + 0.05 * wander(rng, times_s, 90))
    crab = np.arcsin(np.clip(airborne * wind * np.sin(wind_to - course) / np.maximum(airspeed, 1), -1, 1))
    speed = airspeed * np.cos(crab) + airborne * wind * np.cos(wind_to - course)
    bank_deg = np.degrees(np.arctan(airborne * airspeed * np.gradient(course - crab, STEP_S) / GRAVITY_MPS2))
    east_m, north_m = _integral(speed * np.sin(course)), _integral(speed * np.cos(course))
    attitude = (course_deg, course_deg - np.degrees(crab), bank_deg)
    air = (wind * np.sin(wind_to), wind * np.cos(wind_to))
    return Journey(site, start_utc_s, _tabulate(site, east_m, north_m, eased(heights), speed, *attitude, *air))


def route(site: Site, start_utc_s: float, speed_mps: float = 3.0, loop: Loop = Loop(), sway_m: float = 0.4) -> Journey:
    """Laps without end. The vehicle sways about the centre line, and its path repeats only every third lap."""
    laps = 3
    around = np.linspace(0, laps * 2 * np.pi, 6000)

    def path(around: Array) -> tuple[Array, Array]:
        radius_m = loop.radius_at_m(around) + sway_m * np.sin(around * 22 / laps)
        return radius_m * np.sin(around), radius_m * np.cos(around)

    travelled_m = np.append(0, np.hypot(*np.diff(path(around))).cumsum())
    steps = round(travelled_m[-1] / speed_mps / STEP_S)
    around = np.interp(np.linspace(0, travelled_m[-1], steps + 1), travelled_m, around)
    ahead_m = np.subtract(path(around + 1e-5), path(around - 1e-5))
    course_deg = np.unwrap(azimuth_deg(*ahead_m), period=360)
    speed = travelled_m[-1] / (steps * STEP_S)
    table = _tabulate(site, *path(around), 0.0, speed, course_deg, course_deg)
    return Journey(site, start_utc_s, table, loop, steps * STEP_S / laps)


def wander(rng: np.random.Generator, times_s: Array, period_s: float) -> Array:
    """A smooth random signal of unit variance. Equal generators give one signal, whichever times are asked for."""
    periods_s, phases = period_s * 2 ** rng.uniform(-1.5, 1.5, 8), rng.uniform(0, 2 * np.pi, 8)
    return np.asarray(np.sin(2 * np.pi * times_s[..., None] / periods_s + phases).sum(axis=-1) / 2)


def _integral(rate: Array) -> Array:
    return np.append(0, (rate[1:] + rate[:-1]).cumsum() * STEP_S / 2)


def _tabulate(site: Site, east_m: Array, north_m: Array, height_m: Array | float, *motion: Array | float) -> Array:
    """`motion` is the fields of Pose from the speed on; those left out are zero."""
    latitude_deg = site.latitude_deg + north_m / metres_per_degree(site.latitude_deg)[1]
    # Step by step, so that a course keeps its meaning far from the site's meridian.
    longitude_deg = site.longitude_deg + (np.diff(east_m, prepend=0) / metres_per_degree(latitude_deg)[0]).cumsum()
    fields = [east_m, north_m, latitude_deg, longitude_deg, site.altitude_m + height_m, *motion]
    return np.stack(np.broadcast_arrays(*fields, *[0.0] * (len(Pose._fields) - len(fields))), axis=-1)
