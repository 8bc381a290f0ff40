"""A whole traversal against a map, or against its own past."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from skyseam.drivers.arrays import Array
from skyseam.services.places.evidence import ACCEPTED_SCORE, TOLERANCE, lead_over_rivals, score_of
from skyseam.services.places.indices import Index, bhattacharyya
from skyseam.services.places.learning import Pairs, learn_weights
from skyseam.services.places.place_map import PlaceMap
from skyseam.services.places.search import SHORTLIST, Candidates, search
from skyseam.services.places.sequence import follow, gaits, stand_ins, stops, supported

RECENT_VIEWS = 30
_NEAR_PATH = 3  # places on either side of a first guess at the path that are compared as well


@dataclass(frozen=True)
class Settings:
    in_order: bool = False
    weights: Array | None = None  # None: learn them without labels
    index: Index = bhattacharyya
    tolerance: int = TOLERANCE
    threshold: float = ACCEPTED_SCORE
    shortlist: int = SHORTLIST
    progress: Callable[[list[int]], Iterable[int]] = iter


@dataclass(frozen=True)
class Matches:
    """One entry for each query that had a place to be compared with."""

    queries: Array
    places: Array
    scores: Array
    accepted: Array
    weights: Array
    learnt: bool

    def table(self, places: PlaceMap, queries: PlaceMap) -> dict[str, list[Any]]:
        """A row for every query. The first few of a traversal have nothing behind them to be compared with."""
        rows = {query: row for row, query in enumerate(self.queries.tolist())}
        each = [rows.get(query) for query in range(len(queries))]
        return {
            "query": queries.names,
            "reference": [None if row is None else places.names[self.places[row]] for row in each],
            "score": [None if row is None else self.scores[row] for row in each],
            "accepted": [row is not None and self.accepted[row] for row in each],
        }


def match_traversal(places: PlaceMap, queries: PlaceMap, settings: Settings) -> Matches:
    return _match(places, queries, np.full(len(queries), len(places)), settings)


def close_loops(frames: PlaceMap, settings: Settings, recent_views: int = RECENT_VIEWS) -> Matches:
    """Each frame among those well behind it. A stop counts as one view, so that standing still closes no loop."""
    views = stops(frames)
    return _match(frames, frames, np.searchsorted(views, views - recent_views, side="right"), settings)


def compare_traversal(
    places: PlaceMap,
    queries: PlaceMap,
    settings: Settings,
    among: Mapping[int, Array] | None = None,
    also: Mapping[int, Iterable[int]] | None = None,
) -> dict[int, Candidates]:
    """Each query that `among` lists, with those places. By default every query with every place."""
    places.check_fits(queries.description(0))
    mean = None if queries is places else queries.mean_like(places)
    open_to = dict.fromkeys(range(len(queries)), np.arange(len(places))) if among is None else among
    return {
        query: search(
            places, queries.description(query), open_to[query], also[query] if also else (), settings.shortlist, mean
        )
        for query in settings.progress(list(open_to))
    }


def choose_places(found: Mapping[int, Candidates], weights: Array) -> Array:
    """The best place for each query by itself."""
    ranked = zip(found.values(), merits(found, weights), strict=True)
    return np.array([each.places[merit.argmax()] for each, merit in ranked])


def merits(found: Mapping[int, Candidates], weights: Array) -> list[Array]:
    """How far each candidate stands out, in standard deviations, less a handicap for places that many resemble."""
    sums = [-(each.distances() @ weights) for each in found.values()]
    standard = [each / max(each.std(), 1e-6) for each in sums]
    shares = [np.exp(each) / np.exp(each).sum() for each in standard]
    claims = np.bincount(np.concatenate([each.places for each in found.values()]), np.concatenate(shares))
    handicap = np.log(np.minimum(claims, 3) + 0.3)  # capped, since a stop rightly claims one place many times
    return [merit - handicap[each.places] for merit, each in zip(standard, found.values(), strict=True)]


def _match(places: PlaceMap, queries: PlaceMap, counts: Array, settings: Settings) -> Matches:
    """Each query among the first so many places."""
    asked, weights = np.flatnonzero(counts), places.kind.prior_weights()
    if not len(asked):
        return Matches(asked, asked, np.zeros(0), np.zeros(0, bool), weights, learnt=False)
    # In a sequence the pace chooses within a stop, whose frames would otherwise crowd all else off the short list.
    stop_numbers = stops(places) if settings.in_order else np.arange(len(places))
    stand_in = stand_ins(stop_numbers)
    distinct = np.unique(stand_in)
    among = {query: distinct[: stop_numbers[counts[query] - 1] + 1] for query in asked.tolist()}
    found = compare_traversal(places, queries, settings, among)
    learnt = _learn(places, found, settings, only_sure=queries is places) if settings.weights is None else None
    weights = next(each for each in (settings.weights, learnt, weights) if each is not None)

    if settings.in_order:
        gait = gaits(queries)[asked]

        def path(found: Mapping[int, Candidates]) -> Array:
            guesses = follow([each.places for each in found.values()], merits(found, weights), stop_numbers, gait)
            return np.asarray(np.minimum(guesses, counts[asked] - 1))

        # Twice, since the path may run through places that the short lists missed.
        near = {
            query: among[query][max(stop - _NEAR_PATH, 0) : stop + _NEAR_PATH + 1].tolist()
            for query, stop in zip(found, stop_numbers[path(found)], strict=True)
        }
        found = compare_traversal(places, queries, settings, among, near)
        chosen = path(found)
        leads = supported(_leads(places, found, stand_in[chosen], settings.tolerance), stop_numbers[chosen])
    else:
        chosen = choose_places(found, weights)
        leads = _leads(places, found, chosen, settings.tolerance)
    scores = score_of(leads)
    return Matches(asked, chosen, scores, scores >= settings.threshold, weights, learnt is not None)


def _learn(places: PlaceMap, found: dict[int, Candidates], settings: Settings, only_sure: bool) -> Array | None:
    if only_sure:  # on one traversal most frames are no revisit, and would teach false matches
        scores = score_of(_leads(places, found, choose_places(found, places.kind.prior_weights()), settings.tolerance))
        found = {query: found[query] for query, score in zip(found, scores, strict=True) if score >= ACCEPTED_SCORE}
    return learn_weights(Pairs.of(found), settings.index, settings.tolerance, settings.in_order) if found else None


def _leads(places: PlaceMap, found: Mapping[int, Candidates], chosen: Array, tolerance: int) -> Array:
    return np.array([lead_over_rivals(places, *pair, tolerance) for pair in zip(found.values(), chosen, strict=True)])
