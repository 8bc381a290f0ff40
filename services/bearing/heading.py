"""From motion and wind to the columns of the log. Live rows are numbers, and a whole flight's are arrays."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from skyseam.services.bearing import model
from skyseam.services.bearing.plane import Plane, azimuth_of, towards
from skyseam.services.bearing.rows import COURSE, FORECAST_WIND, GIVEN_WIND, LEARNT_WIND, MEASURED
from skyseam.services.bearing.vehicle import AIRCRAFT, GROUND, MULTICOPTER, Vehicle
from skyseam.services.bearing.wind import LEARNT_BELOW_MPS, UNKNOWN_WIND_MPS, WindEstimate

MEASURED_FOR_S = 2.5  # how long a measured heading lasts
GUST_MPS = 1.3  # gusts and sideslip, which no wind estimate follows
GUST_SHARE = 0.15  # of the wind, which is gustier when it is strong
STRONG_WIND_MPS = 12.0  # a stronger one is met high up, where it is smooth
INTO_TURN_DEG_PER_G = 2.5  # the wing's angle of attack, once banked, points the nose into the turn
SLIP_DEG_PER_G = 4.0  # sigma; pilots slip and skid in turns
GRAVITY_MPS2 = 9.80665
_SOURCES = np.array(["", COURSE, LEARNT_WIND, GIVEN_WIND, FORECAST_WIND, MEASURED], object)


@dataclass(frozen=True)
class Motion:
    """Vectors are in true metres, in the map's directions; `north` is true north's among them."""

    lat: Any
    lon: Any
    velocity: Any
    acceleration: Any
    velocity_sigma_mps: Any
    north: Any

    @classmethod
    def on(cls, plane: Plane, position: Any, velocity: Any, acceleration: Any, velocity_variance: Any) -> "Motion":
        lat, lon = plane.locate(position)
        _, north = plane.project(lat, lon)
        scale = abs(north)
        sigma_mps = np.sqrt(velocity_variance / scale**2 + (model.LEAST_VELOCITY_SIGMA_MPS / 2) ** 2)
        return cls(lat, lon, velocity / scale, acceleration / scale, sigma_mps, north / scale)

    @property
    def clear_speed_mps(self) -> Any:
        """0 where the speed is within its own noise."""
        return abs(self.velocity) * model.is_moving(abs(self.velocity), self.velocity_sigma_mps)

    def nose(self, measured_deg: Any) -> Any:
        """A measured heading as a unit vector; 0 for none."""
        return np.nan_to_num(towards(measured_deg) * self.north)


def columns(
    motion: Motion,
    moving: Any,
    measured_deg: Any,
    measured_sigma_deg: Any,
    wind: WindEstimate,
    vehicle: Vehicle,
) -> dict[str, Any]:
    """NaN is unknown, in `measured_deg` too. The vehicle is a settled one."""
    speed_mps = abs(motion.velocity)
    course_deg = np.where(moving, azimuth_of(motion.velocity / motion.north), np.nan)

    given = 1 + wind.given.is_forecast if wind.given else 0
    crosswind_sigma_mps = wind.sigma_across(motion.velocity - wind.vector)
    known = (crosswind_sigma_mps < LEARNT_BELOW_MPS) | wind.was_learnt
    through_air = motion.velocity - np.where(known, wind.vector, 0)
    # Into a strong wind, an aircraft's ground speed falls below its flying speed.
    flying_mps = vehicle.flying_mps if vehicle.kind == AIRCRAFT and vehicle.flying_mps else np.inf
    flying = moving & (abs(through_air) > flying_mps) & (speed_mps > 0.75 * flying_mps)
    known &= flying
    through_air = np.where(flying, through_air, motion.velocity)

    unknown_mps = 0.0 if vehicle.kind == GROUND else UNKNOWN_WIND_MPS
    points_ahead = moving & (vehicle.kind != MULTICOPTER)
    sideways_mps2 = (motion.acceleration * np.exp(-1j * np.angle(through_air))).imag
    sideways_g = np.clip(sideways_mps2 / GRAVITY_MPS2, -1.5, 1.5)
    gust_mps = np.hypot(GUST_MPS, GUST_SHARE * np.minimum(abs(wind.vector), STRONG_WIND_MPS))
    slip_mps = np.radians(SLIP_DEG_PER_G) * sideways_g * abs(through_air)
    drift_sigma_mps = np.where(known, np.sqrt(crosswind_sigma_mps**2 + gust_mps**2 + slip_mps**2), unknown_mps)
    nose_deg = (azimuth_of(through_air / motion.north) + INTO_TURN_DEG_PER_G * sideways_g) % 360
    heading_sigma_deg = _angle_deg(np.hypot(drift_sigma_mps, motion.velocity_sigma_mps), abs(through_air), points_ahead)
    heading_deg = np.where(known, nose_deg, np.where(points_ahead, course_deg, np.nan))
    measured = np.isfinite(measured_deg)
    turn_rate = (motion.acceleration / np.where(moving, motion.velocity, 1)).imag
    return {
        "lat": motion.lat,
        "lon": motion.lon,
        "speed_mps": speed_mps,
        "course_deg": course_deg,
        "course_sigma_deg": _angle_deg(motion.velocity_sigma_mps, speed_mps, moving),
        "heading_deg": np.where(measured, measured_deg, heading_deg),
        "heading_sigma_deg": np.where(measured, measured_sigma_deg, heading_sigma_deg),
        "heading_source": _SOURCES[np.where(measured, 5, np.where(known, 2 + given, points_ahead))],
        "wind_mps": np.where(known, abs(wind.vector), np.nan),
        "wind_from_deg": np.where(known, azimuth_of(-wind.vector / motion.north), np.nan),
        "turn_rate_deg_s": np.where(moving, np.degrees(turn_rate), np.nan),
        "bank_deg": _angle_deg(sideways_mps2, GRAVITY_MPS2, flying),
    }


def _angle_deg(across: Any, along: Any, defined: Any) -> Any:
    return np.where(defined, np.degrees(np.arctan2(across, along)), np.nan)
