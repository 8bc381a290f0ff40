"""The wind, from how ground speed changes through turns.

Airspeed is the length of ground velocity minus wind. Both wander slowly, the wind with the distance flown, so a change
of ground speed that comes with a change of direction is the wind's doing. The unknowns at each step are the wind's two
parts and the airspeed; the live filter and the fit of a whole flight share the equations.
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
GIVEN_WIND_SIGMA_MPS = 2.0
WIND_VARIANCE_PER_M = 1e-4
AIRSPEED_VARIANCE_PER_S = 0.005  # at its steadiest; it rises with the changes that are seen
THROTTLE_S = 60.0  # how long a spell of changing airspeed lasts
AIRSPEED_VARIANCE = 0.05
CROSSWIND_VARIANCE = 100.0  # of what a measured heading says of the wind: a compass errs for minutes on end
SLACK_RAD = math.radians(1.0)  # gusts swing the course this far, which is no turn and teaches nothing
NEW_FLIGHT_S = 3600.0


@dataclass(frozen=True)
class Wind:
    speed_mps: float
    from_deg: float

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


def given_wind(flight: Mapping[str, Any]) -> Wind | None:
    """The wind in a config's [flight] section, if it has one."""
    speed_mps, from_deg = flight.get("wind_speed_mps"), flight.get("wind_from_deg")
    return None if speed_mps is None or from_deg is None else Wind(speed_mps, from_deg)


@dataclass(frozen=True)
class WindEstimate:
    """On the map, as numbers or arrays. `covariance` is north's variance, the cross term, and east's variance."""

    vector: Any
    covariance: tuple[Any, Any, Any]

    def sigma_across(self, direction: Any) -> Any:
        north, both, east = self.covariance
        cos, sin = np.cos(np.angle(direction)), np.sin(np.angle(direction))
        return np.sqrt(north * sin**2 - 2 * both * sin * cos + east * cos**2)


def _deadband(held_rad: float, angle_rad: float, sigma_rad: float) -> float:
    """Move the held angle only by what lies outside a deadband."""
    slack_rad = SLACK_RAD + 2 * sigma_rad
    ahead_rad = math.remainder(angle_rad - held_rad, math.tau)
    return held_rad + ahead_rad - min(max(ahead_rad, -slack_rad), slack_rad)


def _equations(velocity: Any, wind: Any, held_rad: Any, nose: Any) -> list[tuple[Array, Any, Any]]:
    """Factors, value and weight of each equation, linear about `wind`. `nose` is 0 where no heading is measured."""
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


def _process_noise(speed_mps: Any, step_s: Any, airspeed_change: Any) -> list[Any]:
    """The variance that each unknown gains in a step. In a gap the airspeed may have done anything."""
    wind = WIND_VARIANCE_PER_M * speed_mps * step_s
    gap = np.where(step_s > 2 * STEP_S, 100.0, 0.0)
    return [wind, wind, (AIRSPEED_VARIANCE_PER_S + airspeed_change) * step_s + gap]


def fit_wind(utc_s: Array, velocity: Array, sigma_mps: Array, nose: Array) -> WindEstimate:
    """From ground velocities in flight, about STEP_S apart."""
    from scipy.ndimage import gaussian_filter1d  # the daemon imports this module, and not scipy

    from skyseam.services.bearing.banded import Factored, add_rows

    steps_s, wind = np.diff(utc_s), np.zeros(len(utc_s), complex)
    breaks = np.r_[True, steps_s > NEW_FLIGHT_S, True]
    prior = (1.0 * breaks[:-1] + breaks[1:]) / (2 * UNKNOWN_WIND_MPS**2)
    sigmas_rad = (sigma_mps / abs(velocity)).tolist()
    for _ in range(4):
        band, sums = np.zeros((4, len(utc_s), 3)), np.zeros((len(utc_s), 3))
        angles_rad = np.angle(velocity - wind).tolist()
        for step in range(1, len(utc_s)):
            angles_rad[step] = _deadband(angles_rad[step - 1], angles_rad[step], sigmas_rad[step])
        held_rad = np.array(angles_rad)
        for factors, value, weight in _equations(velocity, wind, held_rad, nose):
            add_rows(band.reshape(4, -1), factors, weight, stride=3)
            sums += (factors * value * weight).T
        changes = gaussian_filter1d(np.append(np.diff(abs(velocity - wind)) ** 2 / steps_s, 0), THROTTLE_S / STEP_S)
        links = 1 / np.transpose(_process_noise(abs(velocity[1:]), steps_s, changes[:-1]))
        band[0, 1:] += links
        band[0, :-1] += links
        band[3, :-1] -= links
        band[0, :, :2] += prior[:, None]
        factored = Factored(band.reshape(4, -1))
        solved = factored.solve(sums.ravel())
        wind = solved[0::3] + 1j * solved[1::3]
    covariance = factored.covariance()
    return WindEstimate(wind, (covariance[0, 0::3], covariance[1, 0::3], covariance[0, 1::3]))


class LiveWind:
    """`fit_wind` as a forward-only filter."""

    def __init__(self) -> None:
        self._state, self._covariance = np.zeros(3), np.diag([UNKNOWN_WIND_MPS**2] * 2 + [1e4])
        self.utc_s, self._velocity = -math.inf, 0j
        self._held_rad = self._airspeed_change = 0.0

    @property
    def estimate(self) -> WindEstimate:
        (north, both), (_, east) = self._covariance[:2, :2]
        return WindEstimate(complex(*self._state[:2]), (north, both, east))

    def turn_map(self, turn: complex) -> None:
        """Carry over to a map on which directions differ by this unit vector."""
        rotation = np.array([[turn.real, -turn.imag, 0], [turn.imag, turn.real, 0], [0, 0, 1]])
        self._state, self._covariance = rotation @ self._state, rotation @ self._covariance @ rotation.T
        self._velocity *= turn
        self._held_rad += np.angle(turn)

    def learn(self, utc_s: float, velocity: complex, sigma_mps: float, nose: complex) -> None:
        step_s, wind = abs(utc_s - self.utc_s), complex(*self._state[:2])
        if step_s < STEP_S:
            return
        if math.isfinite(step_s):
            change = (abs(velocity - wind) - abs(self._velocity - wind)) ** 2 / step_s
            self._airspeed_change += (change - self._airspeed_change) * 2 * STEP_S / THROTTLE_S
            self._covariance += np.diag(_process_noise(abs(velocity), step_s, self._airspeed_change))
            self._held_rad = _deadband(self._held_rad, float(np.angle(velocity - wind)), sigma_mps / abs(velocity))
        else:
            self._held_rad = float(np.angle(velocity))
        for factors, value, weight in _equations(velocity, wind, self._held_rad, nose):
            spread = self._covariance @ factors
            gain = spread / (factors @ spread + 1 / weight)
            self._state += gain * (value - factors @ self._state)
            self._covariance -= np.outer(gain, spread)
        self.utc_s, self._velocity = utc_s, velocity
