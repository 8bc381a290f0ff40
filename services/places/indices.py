"""How well a weighted sum of features tells true loops from false: the paper's indices, with their gradients."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TypeAlias

import numpy as np

from skyseam.base.arrays import Array

_SHRINKAGE_PAIRS = 10
_RIDGE = 1e-6


@dataclass(frozen=True)
class PairStatistics:
    """Of the feature distances of true and of false pairs."""

    separation: Array  # the false pairs' mean less the true pairs'
    true_covariance: Array
    false_covariance: Array
    true_share: float = 0.5

    @classmethod
    def of(cls, true: Array, false: Array) -> "PairStatistics":
        """From rows of distances. Few true pairs give a poor covariance, so it leans towards the false pairs'."""
        trust, ridge = len(true) / (len(true) + _SHRINKAGE_PAIRS), _RIDGE * np.eye(true.shape[1])
        of_true, of_false = (np.atleast_2d(np.cov(pairs.T)) for pairs in (true, false))
        shrunk = trust * of_true + (1 - trust) * of_false
        return cls(false.mean(0) - true.mean(0), shrunk + ridge, of_false + ridge, len(true) / (len(true) + len(false)))

    def mixed(self, true_share: float) -> Array:
        return true_share * self.true_covariance + (1 - true_share) * self.false_covariance


Index: TypeAlias = Callable[[Array, PairStatistics], tuple[float, Array]]  # weights to value and gradient


def separation_ratio(weights: Array, separation: Array, covariance: Array) -> tuple[float, Array]:
    """The form that all the indices share, and its gradient (the paper's equation 7)."""
    mean, pull = weights @ separation, covariance @ weights
    variance = weights @ pull
    return float(mean**2 / variance), 2 * mean * (variance * separation - mean * pull) / variance**2


def fisher(weights: Array, pairs: PairStatistics) -> tuple[float, Array]:
    return separation_ratio(weights, pairs.separation, pairs.true_covariance + pairs.false_covariance)


def regression(weights: Array, pairs: PairStatistics) -> tuple[float, Array]:
    return separation_ratio(weights, pairs.separation, pairs.mixed(pairs.true_share))


def alpha_divergence(weights: Array, pairs: PairStatistics, alpha: float) -> tuple[float, Array]:
    """Twice KL(false, true) at 0, eight Bhattacharyya distances at a half, twice KL(true, false) at 1 (equation 8)."""
    beta = 1 - alpha
    of_means, gradient = separation_ratio(weights, pairs.separation, pairs.mixed(beta))
    true_pull, false_pull = pairs.true_covariance @ weights, pairs.false_covariance @ weights
    true_variance, false_variance = weights @ true_pull, weights @ false_pull
    ratio = true_variance / false_variance
    if alpha == 0:
        of_spreads = 1 / ratio - 1 + np.log(ratio)
    elif alpha == 1:
        of_spreads = ratio - 1 - np.log(ratio)
    else:
        of_spreads = (np.log(alpha + beta * ratio) - beta * np.log(ratio)) / (alpha * beta)
    ratio_gradient = 2 * (false_variance * true_pull - true_variance * false_pull) / false_variance**2
    return float(of_means + of_spreads), gradient + (ratio - 1) / (ratio * (beta * ratio + alpha)) * ratio_gradient


def wasserstein(weights: Array, pairs: PairStatistics) -> tuple[float, Array]:
    """Equation 9, extended to weights of any length."""
    of_means, gradient = separation_ratio(weights, pairs.separation, np.eye(len(weights)))
    true_pull, false_pull = pairs.true_covariance @ weights, pairs.false_covariance @ weights
    true_sigma, false_sigma, squared = np.sqrt(weights @ true_pull), np.sqrt(weights @ false_pull), weights @ weights
    gap = false_sigma - true_sigma
    gap_gradient = false_pull / false_sigma - true_pull / true_sigma
    return float(of_means + gap**2 / squared), gradient + 2 * gap * (gap_gradient - gap * weights / squared) / squared


bhattacharyya: Index = partial(alpha_divergence, alpha=0.5)
INDICES: dict[str, Index] = {
    "fisher": fisher,
    "regression": regression,
    "kl": partial(alpha_divergence, alpha=1.0),
    "reverse-kl": partial(alpha_divergence, alpha=0.0),
    "bhattacharyya": bhattacharyya,
    "wasserstein": wasserstein,
}


def rating(index: Index, weights: Array, pairs: PairStatistics) -> float:
    """Zero for a sum that favours false pairs, which no index notices by itself."""
    return index(weights, pairs)[0] if weights @ pairs.separation > 0 else 0.0


def best_weights(index: Index, pairs: PairStatistics) -> Array:
    """The positive weights, of unit length, at which an index is largest."""
    from scipy.optimize import minimize

    def loss(weights: Array) -> tuple[float, Array]:
        value, gradient = index(weights, pairs)
        return -value, -gradient

    # A feature that is constant, or no nearer for true pairs, could only win by the spread of its noise.
    upper = np.where(pairs.separation > 0, 1.0, 1e-6)
    found = minimize(
        loss, upper / np.linalg.norm(upper).clip(1), jac=True, method="L-BFGS-B", bounds=[(1e-6, top) for top in upper]
    )
    return np.asarray(found.x / np.linalg.norm(found.x))
