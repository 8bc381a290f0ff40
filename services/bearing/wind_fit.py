"""The wind through whole flights, by banded least squares."""

import numpy as np
from scipy.ndimage import gaussian_filter1d

from skyseam.base.arrays import Array
from skyseam.services.bearing import wind as model
from skyseam.services.bearing.banded import Factored, add_rows
from skyseam.services.bearing.heading import Motion
from skyseam.services.bearing.wind import NEW_FLIGHT_S, STEP_S, Wind, WindEstimate

ROUNDS = 5
THROTTLE_S = (10.0, 200.0)  # the airspeed changes in bursts, and in long spells
THROTTLE_SHARES = (0.5, 0.6)
HEIGHT_S = 60.0  # over which the airspeed is averaged to stand in for the height
WINDINESS_S = 320.0


def learn_wind(
    utc_s: Array, motion: Motion, alt_m: Array, measured_deg: Array, flying_mps: float, forecast: Wind | None
) -> WindEstimate:
    """For each row. Flights that are over an hour apart share nothing."""
    start = WindEstimate.before_any_turn(forecast, motion.north)
    rows = np.flatnonzero((abs(motion.velocity) > flying_mps) & (utc_s % STEP_S == 0))
    if len(rows) < 2:
        return start
    columns = utc_s, motion.velocity, motion.velocity_sigma_mps, motion.nose(measured_deg), alt_m, start.vector
    flights = np.split(rows, np.flatnonzero(np.diff(utc_s[rows]) > NEW_FLIGHT_S) + 1)
    fits = [_Flight(*(each[flight] for each in columns)).fit(start.covariance[0]) for flight in flights]
    vector, north, both, east = (
        np.interp(utc_s, utc_s[rows], np.concatenate(each)) for each in zip(*fits, strict=True)
    )
    learnt = np.concatenate([np.full(len(fit[0]), model.is_learnt(fit[1], fit[3])) for fit in fits])
    return WindEstimate(vector, (north, both, east), forecast, np.interp(utc_s, utc_s[rows], learnt) > 0.5)


class _Flight:
    """The band holds the lowest wind's two parts and the airspeed at each step. The layers border it."""

    def __init__(self, *columns: Array) -> None:
        self._utc_s, self._velocity, self._sigma_mps, self._nose, self._alt_m, self._start = columns
        self._has_heights = bool(np.isfinite(self._alt_m).mean() > 0.8 and np.nanstd(self._alt_m) > 0)

    def fit(self, start_variance: float) -> tuple[Array, Array, Array, Array]:
        """The wind at each step, north's variance, the cross term, and east's variance."""
        wind, steps = self._start, len(self._utc_s)
        for _ in range(ROUNDS):
            steady = _averaged(wind, WINDINESS_S)
            below = model.layers_below(self._heights_m(wind))
            below = below[:, : max(below.any(axis=0).sum(), 1)]
            variances = model.shear_variances(model.windiness(steady).mean(), self._has_heights)[: below.shape[1]]
            band, sums = self._prior(wind, steady, start_variance)
            corner, corner_sums = np.diag(1 / np.tile(variances, 2)), np.zeros(2 * len(variances))
            border: Array = np.zeros((steps, 3, len(corner)))
            for factors, value, weight in model.equations(self._velocity, wind, self._held_rad(wind), self._nose):
                if factors.any():
                    layers = np.hstack([below * factors[0][:, None], below * factors[1][:, None]])
                    add_rows(band, factors, weight, stride=3)
                    sums += (factors * value * weight).T
                    border += factors.T[:, :, None] * layers[:, None] * weight
                    corner += layers.T @ layers * weight
                    corner_sums += value @ layers * weight
            factored, border = Factored(band), border.reshape(3 * steps, -1)
            solved = factored.solve(np.column_stack([border, sums.ravel()]))
            explained = border.T @ solved
            shear_covariance = np.linalg.inv(corner - explained[:, :-1])
            # How each part of the wind at the aircraft depends on the layers, once the lowest wind has given way.
            north = np.hstack([below, 0 * below]) - solved[0::3, :-1]
            east = np.hstack([0 * below, below]) - solved[1::3, :-1]
            shear = shear_covariance @ (corner_sums - explained[:, -1])
            wind = solved[0::3, -1] + 1j * solved[1::3, -1] + (north + 1j * east) @ shear
        covariance = factored.covariance()
        return (
            wind,
            covariance[0, 0::3] + (north @ shear_covariance * north).sum(1),
            covariance[1, 0::3] + (north @ shear_covariance * east).sum(1),
            covariance[0, 1::3] + (east @ shear_covariance * east).sum(1),
        )

    def _heights_m(self, wind: Array) -> Array:
        if self._has_heights:
            known = np.isfinite(self._alt_m)
            heights_m = np.interp(self._utc_s, self._utc_s[known], self._alt_m[known])
        else:
            heights_m = model.HEIGHT_M_PER_MPS * _averaged(abs(self._velocity - wind), HEIGHT_S)
        return np.asarray(heights_m - np.percentile(heights_m, 1))

    def _held_rad(self, wind: Array) -> Array:
        angles_rad, sigmas_rad = (
            np.angle(self._velocity - wind).tolist(),
            (self._sigma_mps / abs(self._velocity)).tolist(),
        )
        for step in range(1, len(angles_rad)):
            angles_rad[step] = model.deadband(angles_rad[step - 1], angles_rad[step], sigmas_rad[step])
        return np.array(angles_rad)

    def _prior(self, wind: Array, steady: Array, start_variance: float) -> tuple[Array, Array]:
        """The band and its sums before any equation: how fast the unknowns wander, and where the wind starts."""
        steps_s, steps = np.diff(self._utc_s), len(self._utc_s)
        squares = np.append(np.diff(abs(self._velocity - wind)) ** 2 / steps_s, 0)
        changes = sum(share * _averaged(squares, s)[:-1] for share, s in zip(THROTTLE_SHARES, THROTTLE_S, strict=True))
        links = 1 / np.transpose(model.process_noise(abs(self._velocity[1:]), steady[1:], steps_s, changes))
        band, sums = np.zeros((4, steps, 3)), np.zeros((steps, 3))
        band[0, 1:] += links
        band[0, :-1] += links
        band[3, :-1] -= links
        for end in (0, -1):
            band[0, end, :2] += 0.5 / start_variance
            sums[end, :2] += np.array([self._start[end].real, self._start[end].imag]) * 0.5 / start_variance
        return band.reshape(4, -1), sums


def _averaged(values: Array, seconds: float) -> Array:
    return np.asarray(gaussian_filter1d(values, seconds / STEP_S))
