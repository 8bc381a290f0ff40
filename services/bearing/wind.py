"""The wind, from how ground speed changes through turns: what the live filter and the fit of a whole flight share.

Airspeed is the length of ground velocity minus wind. Both wander slowly, so a change of ground speed that comes with a
change of direction is the wind's doing. The wind is its value at the lowest height flown, which wanders with the
distance flown, plus its change across each layer of air up to the aircraft, which holds for the whole flight.
"""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from skyseam.base.arrays import Array
from skyseam.base.errors import InputError
from skyseam.services.bearing.plane import towards

STEP_S = 8
UNKNOWN_WIND_MPS = 10.0  # sigma of each part before any turn
LEARNT_BELOW_MPS = 0.7 * UNKNOWN_WIND_MPS
GIVEN_WIND_SIGMA_MPS = 2.0
WIND_VARIANCE_PER_M = 3e-5  # in calm air, at USUAL_SPEED_MPS
USUAL_SPEED_MPS = 50.0
SHEAR_VARIANCE_PER_M = (0.001, 0.02)  # of height: in calm air, and what a wind of 10 m/s adds
PROXY_SHEAR_SHARE = 0.8  # of that, where the height is only guessed from the airspeed
HEIGHT_M_PER_MPS = 30.0  # aeroplanes fly faster higher up
LAYERS_M = 500 * np.expm1(np.arange(19) / 5)  # from 110 m thick at the bottom, up to 18 km
AIRSPEED_VARIANCE_PER_S = 0.002  # at its steadiest; it rises with the changes that are seen
AIRSPEED_VARIANCE = 0.05
CROSSWIND_VARIANCE = 100.0  # of what a measured heading says of the wind: a compass errs for minutes on end
SLACK_RAD = math.radians(0.5)  # gusts swing the course this far, which is no turn and teaches nothing
NEW_FLIGHT_S = 3600.0


@dataclass(frozen=True)
class Wind:
    speed_mps: float
    from_deg: float
    is_forecast: bool = False  # then it is only a start, which turns refine

    def __post_init__(self) -> None:
        if not (0 <= self.speed_mps <= 150 and 0 <= self.from_deg <= 360):
            raise InputError("a wind needs a speed of 0 to 150 m/s, and the direction it blows from, 0 to 360 degrees")

    @classmethod
    def parse(cls, text: str) -> "Wind":
        if not (parts := re.fullmatch(r"(\d+\.?\d*)/(\d+\.?\d*)", text)):
            raise InputError("write FROM_DEG/MPS, as in 270/10")
        return cls(float(parts[2]), float(parts[1]))

    @property
    def vector(self) -> complex:
        return complex(-self.speed_mps * towards(self.from_deg))

    @property
    def sigma_mps(self) -> float:
        """Of each part. A forecast is often for 10 m, and the wind above is stronger and has veered."""
        return min(math.hypot(3.0, 0.35 * self.speed_mps), 6.5) if self.is_forecast else GIVEN_WIND_SIGMA_MPS


def given_wind(flight: Mapping[str, Any]) -> Wind | None:
    """The wind in a config's [flight] section, if it has one."""
    speed_mps, from_deg = flight.get("wind_speed_mps"), flight.get("wind_from_deg")
    if speed_mps is None or from_deg is None:
        return None
    return Wind(speed_mps, from_deg, flight.get("wind_is_forecast", False))


@dataclass(frozen=True)
class WindEstimate:
    """On the map, as numbers or arrays. `covariance` is north's variance, the cross term, and east's variance."""

    vector: Any
    covariance: tuple[Any, Any, Any]
    given: Wind | None = None  # which it is, or started from
    was_learnt: Any = False  # at some time in this flight, so that even where it is vague it beats no wind

    @classmethod
    def before_any_turn(cls, given: Wind | None, north: Any) -> "WindEstimate":
        vector, sigma_mps = (given.vector * north, given.sigma_mps) if given else (0j * north, UNKNOWN_WIND_MPS)
        return cls(vector, (sigma_mps**2, 0.0, sigma_mps**2), given)

    def sigma_across(self, direction: Any) -> Any:
        north, both, east = self.covariance
        cos, sin = np.cos(np.angle(direction)), np.sin(np.angle(direction))
        return np.sqrt(north * sin**2 - 2 * both * sin * cos + east * cos**2)


def is_learnt(north_variance: Any, east_variance: Any) -> bool:
    return bool(np.min(north_variance + east_variance) < LEARNT_BELOW_MPS**2)


def deadband(held_rad: float, angle_rad: float, sigma_rad: float) -> float:
    """Move the held angle only by what lies outside a deadband."""
    slack_rad = SLACK_RAD + 2 * sigma_rad
    ahead_rad = math.remainder(angle_rad - held_rad, math.tau)
    return held_rad + ahead_rad - min(max(ahead_rad, -slack_rad), slack_rad)


def equations(velocity: Any, wind: Any, held_rad: Any, nose: Any) -> list[tuple[Array, Any, Any]]:
    """Each has factors of the wind's two parts and the airspeed, a value and a weight, and is linear about `wind`.

    `nose` is 0 where no heading is measured.
    """
    along, across = np.exp(1j * held_rad), 1j * nose
    airspeed = abs(velocity - wind) + (wind * along.conjugate()).real
    return [
        (np.array([along.real, along.imag, np.ones_like(held_rad)]), airspeed, 1 / AIRSPEED_VARIANCE),
        (
            np.array([across.real, across.imag, 0 * held_rad]),
            (velocity * across.conjugate()).real,
            1 / CROSSWIND_VARIANCE,
        ),
    ]


def windiness(wind: Any) -> Any:
    """A strong wind varies more. The cap keeps an estimate that is too strong from loosening itself further."""
    return np.minimum(abs(wind) ** 2 / 100, 1.5)


def process_noise(speed_mps: Any, wind: Any, step_s: Any, airspeed_change: Any) -> list[Any]:
    """The variance that the wind's two parts and the airspeed gain in a step. In a gap the airspeed may do anything."""
    per_m = WIND_VARIANCE_PER_M * (1 + 2 * windiness(wind)) * (speed_mps / USUAL_SPEED_MPS) ** 0.7
    gap = np.where(step_s > 2 * STEP_S, 100.0, 0.0)
    return [per_m * speed_mps * step_s] * 2 + [(AIRSPEED_VARIANCE_PER_S + airspeed_change) * step_s + gap]


def layers_below(height_m: Any) -> Array:
    """The share of each layer that lies below a height above the lowest flown, on the last axis."""
    return np.asarray(((np.asarray(height_m)[..., None] - LAYERS_M[:-1]) / np.diff(LAYERS_M)).clip(0, 1))


def shear_variances(how_windy: float, has_heights: bool) -> Array:
    """Of each part of the wind's change across each layer."""
    calm, windy = SHEAR_VARIANCE_PER_M
    return np.asarray(np.diff(LAYERS_M) * (calm + windy * how_windy * (1 if has_heights else PROXY_SHEAR_SHARE)))
