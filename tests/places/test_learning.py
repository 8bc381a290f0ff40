import numpy as np
import pytest

from skyseam.services.places.indices import INDICES, bhattacharyya
from skyseam.services.places.learning import Pairs, learn_weights
from skyseam.services.places.matching import choose_places
from skyseam.services.places.search import Candidates

PLACES = 120


def comparisons(worth, places=PLACES):
    """Query i shows place i, which each feature favours by so many sigmas."""
    noise = np.random.default_rng(0).normal(size=(places, places, len(worth)))
    return {
        query: Candidates(np.arange(places), rows)
        for query, rows in enumerate(noise + np.eye(places)[..., None] * worth)
    }


def recall(found, weights):
    return np.mean(choose_places(found, weights) == np.arange(len(found)))


@pytest.mark.parametrize("in_order", [False, True])
@pytest.mark.parametrize("name", INDICES)
def test_useless_features_are_found_out_without_labels(name, in_order):
    found = comparisons([3.5, 2, 0, 0, 0, 0])
    weights = learn_weights(Pairs.of(found), INDICES[name], 1, in_order)
    assert weights[0] > weights[1] > weights[2:].max()
    assert recall(found, weights) >= recall(found, np.eye(6)[0]) > recall(found, np.ones(6)) + 0.2


def test_the_order_of_unordered_queries_is_no_cue():
    found = comparisons([3, 2, 1, 0])
    shuffled = dict(enumerate(found[query] for query in np.random.default_rng(1).permutation(PLACES)))
    first, second = (learn_weights(Pairs.of(each), bhattacharyya, 2, in_order=False) for each in (found, shuffled))
    assert first == pytest.approx(second, abs=1e-4)


def test_too_few_pairs_teach_nothing():
    assert learn_weights(Pairs.of(comparisons([9, 9, 9, 9], places=5)), bhattacharyya, 1, in_order=False) is None
