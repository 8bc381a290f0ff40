"""The motion model as a forward-only filter: complex position, velocity and acceleration on a map.

A surprising fix may be the first sign of a manoeuvre, or multipath, and only the next ones tell. So several Kalman
filters of different agility run side by side and are mixed by their probabilities (interacting multiple models), and
each fix is taken both as sound and as a jump.
"""

import cmath
import math

import numpy as np

from skyseam.base.arrays import Array
from skyseam.services.bearing import model

POSITION, VELOCITY, ACCELERATION = range(3)
START_SIGMAS = np.array([1e3, 300.0, 3.0])
AGILITIES = np.array([model.CALM_AGILITY, 0.3, 3.0])
USUAL_SHARES = np.array([0.6, 0.3, 0.1])  # of the time that is spent at each agility
SPELL_S = 25.0  # how long the vehicle keeps to one
TURN_S = 60.0  # how long an acceleration lasts
JUMP_SIGMAS = (250.0, 10.0)  # of a position and of a velocity that is not sound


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
    """It starts at the map's centre, knowing nothing. `state` is the mean over the agilities."""

    def __init__(self, utc_s: float) -> None:
        self.utc_s = self.corrected_utc_s = utc_s
        self.state = np.zeros(3, complex)
        self._shares = USUAL_SHARES
        self._states = np.zeros((len(AGILITIES), 3), complex)
        self._covariances = np.tile(np.diag(START_SIGMAS**2).astype(complex), (len(AGILITIES), 1, 1))

    def at(self, utc_s: float) -> tuple[Array, Array]:
        """The state and its covariance at another time."""
        shares, states, covariances = self._predicted(utc_s)
        (state,), (covariance,) = _merged(shares[None], states, covariances)
        return state, covariance

    @property
    def velocity_sigma_mps(self) -> float:
        return math.sqrt(self._shares @ self._covariances[:, VELOCITY, VELOCITY].real)

    def advance(self, utc_s: float) -> None:
        if utc_s > self.utc_s:
            self._shares, self._states, self._covariances = self._predicted(utc_s)
            self.utc_s, self.state = utc_s, self._shares @ self._states

    def recentre(self, turn: complex) -> None:
        """Move to a map about the present position, on which directions differ by this unit vector."""
        self._states = (self._states - [self.state[POSITION], 0, 0]) * turn
        self.state = self._shares @ self._states

    def correct(
        self, utc_s: float, part: int, value: complex, variance: float, jump_share: float
    ) -> tuple[float, float]:
        """Take a position or a velocity from now or a little earlier, of a kind of which `jump_share` are not sound.

        Returns the probability that it is sound, and its squared error over the variance that was expected.
        """
        moved, noise = (_PARTS, _NO_NOISE) if utc_s == self.utc_s else self._step(utc_s)
        factors = moved[part]
        errors, spreads = value - self._states @ factors, self._covariances @ factors.conj()
        expected = (spreads @ factors).real + noise[:, part, part] + variance
        # Three numbers at a time are quicker in Python than in numpy.
        each = zip(self._shares.tolist(), errors.tolist(), expected.tolist(), strict=True)
        judged = [_judged(*numbers, JUMP_SIGMAS[part] ** 2, jump_share) for numbers in each]
        weights, sound, gain, shrink, misfit = np.array(judged).T
        self._shares = weights / weights.sum()
        self._states = self._states + spreads * (gain * errors)[:, None]
        self._covariances = self._covariances - spreads[:, :, None] * spreads.conj()[:, None] * shrink[:, None, None]
        self.state = self._shares @ self._states
        if (probability := float(self._shares @ sound)) > 0.5:
            self.corrected_utc_s = max(self.corrected_utc_s, utc_s)
        return probability, float(self._shares @ misfit)

    def _predicted(self, utc_s: float) -> tuple[Array, Array, Array]:
        if utc_s == self.utc_s:
            return self._shares, self._states, self._covariances
        kept = math.exp(-abs(utc_s - self.utc_s) / SPELL_S)
        flows = (kept * _SAME + (1 - kept) * USUAL_SHARES[:, None]) * self._shares  # to each, from each
        shares = flows.sum(1)
        states, covariances = _merged(flows / shares[:, None], self._states, self._covariances)
        moved, noise = self._step(utc_s)
        covariances = moved @ covariances @ moved.conj().T
        return shares, states @ moved.T, (covariances + covariances.conj().swapaxes(1, 2)) / 2 + noise

    def _step(self, utc_s: float) -> tuple[Array, Array]:
        _, velocity, acceleration = self.state.tolist()
        step_s = utc_s - self.utc_s
        lasting = math.exp(-max(step_s, 0) / TURN_S / 2)  # by the middle of the step
        moved = transition(model.turn_rate(velocity, acceleration) * lasting, step_s)
        moved[ACCELERATION] *= lasting
        moved[:, ACCELERATION] *= lasting
        return moved, AGILITIES[:, None, None] * white_jerk(step_s)


def _judged(share: float, error: complex, expected: float, jump: float, jump_share: float) -> tuple[float, ...]:
    """For one agility: its new weight, the chance that the fix is sound, the gain, the loss of variance, the misfit."""
    square = abs(error) ** 2 / 2
    wide = expected + jump + square  # so that no jump is too large to be one
    as_sound = (1 - jump_share) * math.exp(-square / expected) / expected
    either = as_sound + jump_share * math.exp(-square / wide) / wide
    sound = as_sound / either
    gain = sound / expected + (1 - sound) / wide
    doubt = sound * (1 - sound) * square * (1 / expected - 1 / wide) ** 2
    return share * either + 1e-300, sound, gain, gain - doubt, 2 * square / expected


def _merged(weights: Array, states: Array, covariances: Array) -> tuple[Array, Array]:
    """One Gaussian for each row of weights. Variances are those of one axis, so the means' spread counts half."""
    means = weights @ states
    apart = states - means[:, None]
    spread = (apart.swapaxes(1, 2) * weights[:, None]) @ apart.conj() / 2
    return means, (weights @ covariances.reshape(-1, 9)).reshape(-1, 3, 3) + spread


_PARTS, _NO_NOISE, _SAME = np.eye(3, dtype=complex), np.zeros((len(AGILITIES), 3, 3)), np.eye(len(AGILITIES))
