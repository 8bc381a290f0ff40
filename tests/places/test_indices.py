from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, stats

from skyseam.services.places.indices import (
    INDICES,
    PairStatistics,
    alpha_divergence,
    best_weights,
    fisher,
    rating,
    regression,
    separation_ratio,
)

WEIGHTS = np.array([0.6, 0.8])
PAIRS = PairStatistics(np.array([1.0, 2.0]), np.array([[1, 0.2], [0.2, 0.5]]), np.array([[2, -0.3], [-0.3, 1.0]]))
ALL_INDICES = INDICES | {f"alpha {alpha}": partial(alpha_divergence, alpha=alpha) for alpha in (0.2, 0.9)}
positive, correlation = st.floats(0.2, 5), st.floats(-0.95, 0.95)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("fisher", 2.489712),
        ("reverse-kl", 5.573325),
        ("bhattacharyya", 5.000706),
        ("kl", 4.534850),
        ("wasserstein", 4.850315),
    ],
)
def test_known_values(name, value):
    assert INDICES[name](WEIGHTS, PAIRS)[0] == pytest.approx(value, abs=1e-6)


@pytest.mark.parametrize("name", ALL_INDICES)
def test_gradients_agree_with_differences_and_length_is_of_no_account(name):
    rng, index = np.random.default_rng(0), ALL_INDICES[name]
    for size in (2, 3, 7) * 5:
        pairs = PairStatistics.of(
            rng.normal(size=(30, size)) @ rng.normal(size=(size, size)), rng.normal(1, 2, (90, size))
        )
        weights = rng.uniform(0.1, 2, size)
        differences = [
            index(weights + step, pairs)[0] - index(weights - step, pairs)[0] for step in 1e-6 * np.eye(size)
        ]
        assert index(weights, pairs)[1] == pytest.approx(np.array(differences) / 2e-6, rel=1e-5, abs=1e-6)
        assert index(3 * weights, pairs)[0] == pytest.approx(index(weights, pairs)[0])


@pytest.mark.parametrize("alpha", [0.2, 0.5, 0.9])
def test_alpha_index_is_the_chernoff_integral(alpha):
    true = stats.norm(0, np.sqrt(WEIGHTS @ PAIRS.true_covariance @ WEIGHTS))
    false = stats.norm(WEIGHTS @ PAIRS.separation, np.sqrt(WEIGHTS @ PAIRS.false_covariance @ WEIGHTS))
    overlap = integrate.quad(lambda x: true.pdf(x) ** alpha * false.pdf(x) ** (1 - alpha), -20, 20)[0]
    assert alpha_divergence(WEIGHTS, PAIRS, alpha)[0] == pytest.approx(-2 / (alpha * (1 - alpha)) * np.log(overlap))


def test_regression_index_points_where_least_squares_on_the_labels_does():
    rng = np.random.default_rng(1)
    true, false = rng.normal(0, (1, 3, 1), (4000, 3)), rng.normal((2, 3, 1), (2, 1, 1), (16000, 3))
    design = np.column_stack([np.vstack([true, false]), np.ones(20000)])
    fitted = np.linalg.lstsq(design, np.arange(20000) >= 4000, rcond=None)[0][:3]
    assert best_weights(regression, PairStatistics.of(true, false)) == pytest.approx(
        fitted / np.linalg.norm(fitted), abs=0.005
    )


def two_features(first, second, rho, ratio):
    """Separation and covariance, from each feature's separation in its own sigmas and the ratio of those sigmas."""
    return np.array([first * ratio, second]), np.array([[ratio**2, rho * ratio], [rho * ratio, 1]])


@given(positive, positive, correlation, positive)
def test_the_plain_sum_beats_the_weaker_feature(first, second, rho, ratio):
    assert separation_ratio(np.ones(2), *two_features(first, second, rho, ratio))[0] > min(first, second) ** 2


@given(positive, positive, correlation, positive)
def test_the_appendix_gives_the_best_weights(first, second, rho, ratio):
    best, features = (
        np.array([first - rho * second, ratio * (second - rho * first)]),
        two_features(first, second, rho, ratio),
    )
    value, gradient = separation_ratio(best, *features)
    assert gradient == pytest.approx(0, abs=1e-6)
    assert value >= max(first, second) ** 2 - 1e-9


@pytest.mark.parametrize(("first", "second"), [(2.0, 1.5), (1.5, 2.0)])
def test_a_features_share_rises_with_its_worth_and_with_correlation_if_it_is_the_stronger(first, second):
    def share(first, rho):
        separation, covariance = two_features(first, second, rho, 1.3)
        weights = best_weights(fisher, PairStatistics(separation, covariance, covariance))
        return weights[0] / weights.sum()

    assert share(first + 0.2, 0.2) > share(first, 0.2)
    assert (share(first, 0.4) > share(first, 0.2)) == (first > second)


@pytest.mark.parametrize("name", INDICES)
def test_constant_and_contrary_features_get_no_weight_and_no_rating(name):
    rng = np.random.default_rng(2)
    pairs = PairStatistics.of(rng.normal((-2, 0, 3), (1, 0, 1), (200, 3)), rng.normal(0, (1, 0, 1), (900, 3)))
    assert best_weights(INDICES[name], pairs) == pytest.approx([1, 0, 0], abs=1e-3)
    assert [rating(INDICES[name], weights, pairs) > 0 for weights in np.eye(3)] == [True, False, False]
