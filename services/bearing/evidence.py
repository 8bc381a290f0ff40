"""One receiver's positions, or its velocities: how noisy they are, and which of them to believe."""

import math

import numpy as np
from scipy.ndimage import maximum_filter1d

from skyseam.drivers.arrays import Array
from skyseam.services.bearing.model import OUTLIER, SURPRISE
from skyseam.services.bearing.spline import Knots, Samples

PRIOR_FIXES = 20  # the weight of the expected noise against the noise that is seen
MEDIAN_SQUARE = 2 * math.log(2)  # of a two-dimensional error of unit sigma


class Evidence:
    def __init__(
        self, knots: Knots, utc_s: Array, values: Array, derivative: int, sigma: float, least_sigma: float
    ) -> None:
        self.utc_s, self.values = utc_s, values
        self.samples = Samples(knots, utc_s, derivative)
        self.variance = self._expected_variance = sigma**2
        self._least_variance = least_sigma**2
        self.trust = np.ones(len(utc_s))
        self.residuals = np.zeros(len(utc_s), complex)

    @property
    def weights(self) -> Array:
        return self.trust / self.variance

    @property
    def accepted(self) -> Array:
        return self.trust > 0.5

    def judge(self, covariance: Array) -> None:
        """Each fix is compared with the path as it would be without that fix, since a lone fix bends the path."""
        fit_variances = self.samples.variances(covariance)
        freedom = (1 - self.weights * fit_variances).clip(1e-4, 1)
        squares = self.residuals.real**2 + self.residuals.imag**2
        was_accepted = self.accepted
        self._learn_noise((squares / freedom)[was_accepted], freedom[was_accepted].sum())
        misfit = squares / freedom**2 / (self.variance + SURPRISE * fit_variances / freedom)
        # A bad fix makes its neighbours look bad too, so the worst goes first.
        suspect = (misfit >= maximum_filter1d(misfit, 5)) | ~was_accepted
        misfit = np.where(suspect, misfit, np.minimum(misfit, squares / self.variance))
        self.trust = 1 / (1 + np.square(np.square(misfit / OUTLIER)))

    def _learn_noise(self, squares: Array, freedom: float) -> None:
        if len(squares):
            seen = np.median(squares[:: len(squares) // 2000 + 1]) / MEDIAN_SQUARE
            share = freedom / (freedom + PRIOR_FIXES)
            self.variance = max(seen, self._least_variance) ** share * self._expected_variance ** (1 - share)
