"""The motion model as a Kalman filter: complex position, velocity and acceleration on a map, forward only."""

import cmath
import math

import numpy as np

from skyseam.base.arrays import Array
from skyseam.services.bearing import model

POSITION, VELOCITY, ACCELERATION = range(3)
START_SIGMAS = np.array([1e3, 300.0, 3.0])
ONSET_S = 1.5  # a manoeuvre may have been under way for this long before a fix shows it
JERK_SHARE = 0.15  # a forward filter corrects its acceleration much more than the true jerk would need
UNREMARKABLE = 6.0  # squared error over variance


def transition(turn_rate: float, step_s: float) -> Array:
    """Exact for a steady turn, and constant acceleration when there is no turn."""
    rate, angle = 1j * turn_rate, 1j * turn_rate * step_s
    turn = cmath.exp(angle)
    if abs(angle) < 1e-3:
        arc, swept = step_s * (1 + angle / 2), step_s**2 * (0.5 + angle / 3)
    else:
        arc = (turn - 1) / rate
        swept = (step_s * turn - arc) / rate
    return np.array(
        [
            [1, arc - rate * swept, swept],
            [0, turn * (1 - angle), turn * step_s],
            [0, -turn * rate * angle, turn * (1 + angle)],
        ]
    )


def white_jerk(step_s: float) -> Array:
    """The covariance that unit agility adds."""
    t = abs(step_s)
    return np.array([[t**5 / 20, t**4 / 8, t**3 / 6], [t**4 / 8, t**3 / 3, t**2 / 2], [t**3 / 6, t**2 / 2, t]])


class MotionFilter:
    """It starts at the map's centre, knowing nothing."""

    def __init__(self, utc_s: float) -> None:
        self.utc_s = self.corrected_utc_s = utc_s
        self.state = np.zeros(3, complex)
        self._covariance = np.diag(START_SIGMAS**2).astype(complex)
        self._squared_jerk = model.START_AGILITY
        self._blind_s = 0.0

    def at(self, utc_s: float) -> tuple[Array, Array]:
        """The state and its covariance at another time."""
        if utc_s == self.utc_s:
            return self.state, self._covariance
        moved, noise = self._step(utc_s)
        return moved @ self.state, moved @ self._covariance @ moved.conj().T + noise

    def advance(self, utc_s: float) -> None:
        if utc_s > self.utc_s:
            self.state, self._covariance = self.at(utc_s)
            self._squared_jerk *= math.exp((self.utc_s - utc_s) / model.MANOEUVRE_S)
            self.utc_s, self._blind_s = utc_s, utc_s - self.corrected_utc_s

    def recentre(self, turn: complex) -> None:
        """Move to a map about the present position, on which directions differ by this unit vector."""
        self.state = self.state * [0, turn, turn]

    def correct(self, utc_s: float, part: int, value: complex, variance: float) -> tuple[bool, float]:
        """Take a position or a velocity from now or a little earlier.

        Returns whether it was believed, and its squared error over the variance that was expected.
        """
        if utc_s == self.utc_s:
            factors = _PARTS[part]
        else:
            moved, noise = self._step(utc_s)
            factors, variance = moved[part], variance + noise[part, part]
        error = value - complex(factors @ self.state)
        spread = self._covariance @ factors.conj()
        predicted = float((factors @ spread).real)
        square = abs(error) ** 2
        misfit = square / (variance + predicted)
        if misfit > UNREMARKABLE:
            onset = model.START_AGILITY * white_jerk(self._blind_s + ONSET_S)
            if square > model.OUTLIER * (variance + predicted + onset[part, part]):
                return False, misfit
            # The fix is either noisy or the first sign of a manoeuvre; each takes its share of the excess.
            excess = square / UNREMARKABLE - variance - predicted
            share = excess / (onset[part, part] + variance)
            self._covariance = self._covariance + share * onset
            spread = self._covariance @ factors.conj()
            predicted, variance = float((factors @ spread).real), variance * (1 + share)
        gain = spread / (predicted + variance)
        self.state = self.state + gain * error
        covariance = self._covariance - gain[:, None] * spread.conj()
        self._covariance = (covariance + covariance.conj().T) / 2
        self._squared_jerk += JERK_SHARE * abs(complex(gain[ACCELERATION])) ** 2 * square / model.MANOEUVRE_S
        self.corrected_utc_s = max(self.corrected_utc_s, utc_s)
        return True, misfit

    def _step(self, utc_s: float) -> tuple[Array, Array]:
        _, velocity, acceleration = self.state.tolist()
        agility = model.agility(self._squared_jerk, abs(acceleration) ** 2)
        step_s = utc_s - self.utc_s
        return transition(model.turn_rate(velocity, acceleration), step_s), float(agility) * white_jerk(step_s)


_PARTS = np.eye(3, dtype=complex)
