"""The wind's model as a forward-only filter."""

import math

import numpy as np

from skyseam.base.arrays import Array
from skyseam.services.bearing import wind as model
from skyseam.services.bearing.wind import STEP_S, Wind, WindEstimate

THROTTLE_S = 60.0  # how long a spell of changing airspeed lasts
THROTTLE_SHARE = 1.0
LAYERS = len(model.LAYERS_M) - 1
WINDINESS = 0.4  # taken for the layers, whose variances are fixed before the wind is known
DESCENT_M = 300.0  # how far below its first height in flight an aircraft may come


class LiveWind:
    """The state is the airspeed, then a pair of north and east for the lowest wind and for each layer."""

    def __init__(self, forecast: Wind | None = None) -> None:
        start = WindEstimate.before_any_turn(forecast, 1 + 0j)
        self._forecast = forecast
        self._state = np.r_[0, start.vector.real, start.vector.imag, np.zeros(2 * LAYERS)]
        winds = np.r_[start.covariance[0], model.shear_variances(WINDINESS, has_heights=True)]
        self._covariance = np.diag(np.r_[1e4, np.repeat(winds, 2)])
        self.utc_s, self._velocity = -math.inf, 0j
        self._held_rad = self._airspeed_change = 0.0
        self._floor_m: float | None = None
        self._shares = np.zeros(LAYERS)
        self.estimate = start

    def turn_map(self, turn: complex) -> None:
        """Carry over to a map on which directions differ by this unit vector."""
        rotation = np.eye(len(self._state))
        rotation[1:, 1:] = np.kron(np.eye(LAYERS + 1), [[turn.real, -turn.imag], [turn.imag, turn.real]])
        self._state, self._covariance = rotation @ self._state, rotation @ self._covariance @ rotation.T
        self._velocity *= turn
        self._held_rad += np.angle(turn)
        self._publish(self._at_aircraft())

    def learn(self, utc_s: float, velocity: complex, sigma_mps: float, nose: complex, alt_m: float | None) -> None:
        if (step_s := abs(utc_s - self.utc_s)) < STEP_S:
            return
        if alt_m is not None:
            self._floor_m = alt_m - DESCENT_M if self._floor_m is None else self._floor_m
            self._shares = model.layers_below(alt_m - self._floor_m) - model.layers_below(DESCENT_M)
        parts = self._at_aircraft()
        wind = complex(*parts[:2] @ self._state)
        if math.isfinite(step_s):
            change = THROTTLE_SHARE * (abs(velocity - wind) - abs(self._velocity - wind)) ** 2 / step_s
            self._airspeed_change += (change - self._airspeed_change) * 2 * STEP_S / THROTTLE_S
            gained = model.process_noise(abs(velocity), wind, step_s, self._airspeed_change)
            self._covariance[[1, 2, 0], [1, 2, 0]] += gained
            self._held_rad = model.deadband(self._held_rad, float(np.angle(velocity - wind)), sigma_mps / abs(velocity))
        else:
            self._held_rad = float(np.angle(velocity - wind))
        for of_parts, value, weight in model.equations(velocity, wind, self._held_rad, nose):
            factors = of_parts @ parts
            spread = self._covariance @ factors
            gain = spread / (factors @ spread + 1 / weight)
            self._state += gain * (value - factors @ self._state)
            self._covariance -= np.outer(gain, spread)
        self.utc_s, self._velocity = utc_s, velocity
        self._publish(parts)

    def _at_aircraft(self) -> Array:
        """The rows that give the wind's two parts and the airspeed from the state."""
        parts = np.zeros((3, len(self._state)))
        parts[0, 1::2] = parts[1, 2::2] = np.r_[1, self._shares]
        parts[2, 0] = 1
        return parts

    def _publish(self, parts: Array) -> None:
        (north, both), (_, east) = parts[:2] @ self._covariance @ parts[:2].T
        learnt = self.estimate.was_learnt or model.is_learnt(north, east)
        self.estimate = WindEstimate(complex(*parts[:2] @ self._state), (north, both, east), self._forecast, learnt)
