"""One receiver's positions, or its velocities: how noisy they are, and which of them to believe."""

import math

import numpy as np
from scipy.ndimage import maximum_filter1d

from skyseam.base.arrays import Array
from skyseam.services.bearing.model import OUTLIER, SURPRISE
from skyseam.services.bearing.spline import Knots, Samples

PRIOR_FIXES = 20  # the weight of the expected noise against the noise that is seen
SAMPLE = 2000  # fixes are enough for a statistic
TAILS = 4  # degrees of freedom of the errors that are not outright jumps
MEDIAN_SQUARE = 2 * math.log(2)  # of a two-dimensional error of unit sigma


def scatter(utc_s: Array, values: Array) -> float:
    """Noise, from how far runs of five values are from a cubic. Manoeuvres between sparse values make it too high."""
    if len(utc_s) < PRIOR_FIXES:
        return math.inf
    fives = np.arange(0, len(utc_s) - 4, len(utc_s) // SAMPLE + 1)[:, None] + np.arange(5)
    factors = 1 / (utc_s[fives][:, :, None] - utc_s[fives][:, None] + np.eye(5)).prod(2)
    squares = abs((factors * (values[fives] - values[fives[:, :1]])).sum(1)) ** 2 / (factors**2).sum(1)
    return math.sqrt(np.median(squares) / MEDIAN_SQUARE)


class Evidence:
    def __init__(
        self, knots: Knots, utc_s: Array, values: Array, derivative: int, sigma: float, least_sigma: float
    ) -> None:
        self.utc_s, self.values = utc_s, values
        self.samples = Samples(knots, utc_s, derivative)
        self.variance = self._expected_variance = sigma**2
        self._least_variance = least_sigma**2
        self._derivative = derivative
        self.least_redundancy = self._redundancy = 1.0
        self.trust, self.accepted = np.ones(len(utc_s)), np.ones(len(utc_s), bool)
        self.residuals = np.zeros(len(utc_s), complex)

    @property
    def weights(self) -> Array:
        return self.trust / (self.variance * self._redundancy)

    def judge(self, covariance: Array) -> None:
        """Each fix is compared with the path as it would be without that fix, since a lone fix bends the path."""
        fit_variances = self.samples.variances(covariance)
        freedom = (1 - self.weights * fit_variances).clip(1e-4, 1)
        squares = self.residuals.real**2 + self.residuals.imag**2
        self._learn_noise(squares / freedom, freedom.sum())
        if self._derivative == 0:
            self._learn_redundancy()
        misfit = squares / freedom**2 / (self.variance + SURPRISE * fit_variances / freedom)
        # A bad fix makes its neighbours look bad too, so the worst goes first.
        suspect = (misfit >= maximum_filter1d(misfit, 5)) | ~self.accepted
        misfit = np.where(suspect, misfit, np.minimum(misfit, squares / self.variance))
        self.accepted = misfit < OUTLIER
        self.trust = (TAILS + 2) / (TAILS + misfit) / (1 + np.square(np.square(misfit / OUTLIER)))

    def _learn_redundancy(self) -> None:
        """Errors that persist from fix to fix, as multipath does, are fewer measurements than they seem."""
        pairs = (self.residuals[1:] * self.residuals[:-1].conj())[:: len(self.residuals) // SAMPLE + 1]
        persistence = np.clip((pairs.real / (abs(pairs) + 1e-12)).sum() / (len(pairs) + PRIOR_FIXES), 0, 0.95)
        self._redundancy = max((1 + persistence) / (1 - persistence), self.least_redundancy)

    def _learn_noise(self, squares: Array, freedom: float) -> None:
        seen = np.median(squares[:: len(squares) // SAMPLE + 1]) / MEDIAN_SQUARE
        share = freedom / (freedom + PRIOR_FIXES)
        self.variance = max(seen, self._least_variance) ** share * self._expected_variance ** (1 - share)
