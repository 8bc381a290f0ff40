"""Feature weights that maximise an index, learnt with or without labels."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from skyseam.base.arrays import Array
from skyseam.services.places.indices import Index, PairStatistics, best_weights
from skyseam.services.places.search import Candidates

_ROUNDS = 10
_SETTLED = 1e-3
_DOUBT = 0.5
_DIAGONAL_STEPS = (-2, -1, 1, 2)


@dataclass(frozen=True)
class Pairs:
    """Every query and candidate that were compared, one row a pair, sorted by query and then place."""

    query: Array
    place: Array
    distances: Array  # pair x feature

    @classmethod
    def of(cls, found: Mapping[int, Candidates]) -> "Pairs":
        queries = np.repeat(list(found), [len(each.places) for each in found.values()])
        places = np.concatenate([each.places for each in found.values()])
        return cls(queries, places, np.concatenate([each.distances() for each in found.values()]))


def learn_weights(pairs: Pairs, index: Index, tolerance: int, in_order: bool) -> Array | None:
    """Without labels: take the surest mutual matches as true, fit weights to them, and repeat. None if too few."""
    learnt, weights = None, np.full(pairs.distances.shape[1], pairs.distances.shape[1] ** -0.5)
    for _ in range(_ROUNDS):
        statistics = guessed_statistics(pairs, weights, tolerance, in_order)
        if statistics is None:
            break
        learnt = best_weights(index, _regularised(statistics))
        if np.linalg.norm(learnt - weights) < _SETTLED:
            break
        weights = learnt
    return learnt


def _regularised(guessed: PairStatistics) -> PairStatistics:
    """Shrink the covariances: pairs chosen by the weights favour the strongest feature, which would take over."""
    blur = _DOUBT * np.eye(len(guessed.separation))
    true, false = ((1 - _DOUBT) * each + blur for each in (guessed.true_covariance, guessed.false_covariance))
    return replace(guessed, true_covariance=true, false_covariance=false)


def guessed_statistics(pairs: Pairs, weights: Array, tolerance: int, in_order: bool) -> PairStatistics | None:
    """None if there are too few pairs. The order of the queries counts only if they are `in_order`."""
    score = pairs.distances @ weights
    if in_order:
        score = _along_diagonal(pairs, score)
    best = _least_of_each(pairs.query, score)
    own = np.searchsorted(pairs.query[best], pairs.query)
    elsewhere = abs(pairs.place - pairs.place[best][own]) > tolerance
    rival = np.full(len(best), np.inf)
    np.minimum.at(rival, own[elsewhere], score[elsewhere])

    favourites = _least_of_each(pairs.place, score)
    favourite = pairs.query[favourites][np.searchsorted(pairs.place[favourites], pairs.place[best])]
    mutual = np.flatnonzero((abs(favourite - pairs.query[best]) <= tolerance * in_order) & np.isfinite(rival))
    surest = mutual[np.argsort((score[best] - rival)[mutual])][: max(len(mutual) // 2, 5 * len(weights))]
    return _statistics(pairs, best[surest], elsewhere & np.isin(own, surest))


def labelled_statistics(pairs: Pairs, true: Array, false: Array) -> PairStatistics | None:
    """`true` and `false` mark pairs."""
    return _statistics(pairs, np.flatnonzero(true), false)


def _statistics(pairs: Pairs, true_rows: Array, false: Array) -> PairStatistics | None:
    if min(len(true_rows), int(false.sum())) < pairs.distances.shape[1] + 2:
        return None
    return PairStatistics.of(pairs.distances[true_rows].astype(float), pairs.distances[false].astype(float))


def _least_of_each(group: Array, score: Array) -> Array:
    """The row with the least score in each group, in the groups' order."""
    order = np.lexsort((score, group))
    return np.asarray(order[np.unique(group[order], return_index=True)[1]])


def _along_diagonal(pairs: Pairs, score: Array) -> Array:
    """The mean over a few consecutive frames of both routes. A pair that was not compared counts as poor."""
    stride = int(pairs.place.max()) + 2 * max(_DIAGONAL_STEPS)
    keys, total = pairs.query * stride + pairs.place, score.copy()
    for step in _DIAGONAL_STEPS:
        wanted = keys + step * (stride + 1)
        rows = np.searchsorted(keys, wanted).clip(max=len(keys) - 1)
        total += np.where(keys[rows] == wanted, score[rows], score.std())
    return np.asarray(total / (len(_DIAGONAL_STEPS) + 1))
