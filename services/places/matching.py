"""A whole traversal against a map, or against its own past."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from skyseam.base.arrays import Array
from skyseam.services.places.evidence import ACCEPTED_SCORE, TOLERANCE, lead_over_rivals, score_of
from skyseam.services.places.indices import Index, bhattacharyya
from skyseam.services.places.learning import Pairs, learn_weights
from skyseam.services.places.place_map import PlaceMap
from skyseam.services.places.search import SHORTLIST, Candidates, search
from skyseam.services.places.sequence import follow, motion_states, stop_middles, stops, supported

RECENT_VIEWS = 30
SMALL_MAP = 2_000  # up to so many places, there is time for a longer short list
_NEAR_PATH = 3  # places on either side of a first guess at the path that are compared as well


@dataclass(frozen=True)
class Settings:
    in_order: bool = False
    weights: Array | None = None  # None: learn them without labels
    index: Index = bhattacharyya
    tolerance: int = TOLERANCE
    threshold: float = ACCEPTED_SCORE
    shortlist: int | None = None  # None: by the size of the map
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
    return _match(places, queries, stops(places), np.full(len(queries), len(places)), settings)


def close_loops(frames: PlaceMap, settings: Settings, recent_views: int = RECENT_VIEWS) -> Matches:
    """Match each frame with those well before it. A stop counts as one view, so it closes no loop."""
    views = stops(frames)
    return _match(frames, frames, views, np.searchsorted(views, views - recent_views, side="right"), settings)


def compare_traversal(
    places: PlaceMap,
    queries: PlaceMap,
    settings: Settings,
    among: Mapping[int, Array] | None = None,
    also: Mapping[int, Iterable[int]] | None = None,
) -> dict[int, Candidates]:
    """Each query that `among` lists, with those places. By default every query with every place."""
    places.check_fits(queries.description(0))
    # Once glibc has freed a block this large, it keeps each search's scratch arrays and spares a quarter of the time.
    np.empty(30_000_000, np.uint8)
    mean = None if queries is places else queries.mean_like(places)
    shortlist = settings.shortlist or (places.kind.small_map_shortlist if len(places) <= SMALL_MAP else SHORTLIST)
    open_to = dict.fromkeys(range(len(queries)), np.arange(len(places))) if among is None else among
    return {
        query: search(places, queries.description(query), open_to[query], also[query] if also else (), shortlist, mean)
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


def _match(places: PlaceMap, queries: PlaceMap, stop_numbers: Array, counts: Array, settings: Settings) -> Matches:
    """Match each query among a given number of the map's first places."""
    asked, prior = np.flatnonzero(counts), places.kind.prior_weights()
    if not len(asked):
        return Matches(asked, asked, np.zeros(0), np.zeros(0, bool), prior, learnt=False)

    def leads_of(found: Mapping[int, Candidates], chosen: Array) -> Array:
        pairs = zip(found.values(), chosen, strict=True)
        return np.array([lead_over_rivals(places, *pair, settings.tolerance, stop_numbers) for pair in pairs])

    # In a sequence the pace chooses within a stop, whose frames would otherwise crowd all else off the short list.
    stand_in = stop_middles(stop_numbers) if settings.in_order else np.arange(len(places))
    distinct = np.unique(stand_in)
    among = {query: distinct[: np.searchsorted(distinct, stand_in[counts[query] - 1]) + 1] for query in asked.tolist()}
    found = compare_traversal(places, queries, settings, among)

    teachers = found if settings.weights is None else {}
    if teachers and queries is places:  # on one traversal most frames are no revisit, and would teach false matches
        sure = score_of(leads_of(found, choose_places(found, prior))) >= ACCEPTED_SCORE
        teachers = {query: found[query] for query in asked[sure].tolist()}
    learnt = (
        learn_weights(Pairs.of(teachers), settings.index, settings.tolerance, settings.in_order) if teachers else None
    )
    weights = next(each for each in (settings.weights, learnt, prior) if each is not None)

    if settings.in_order:
        gait = motion_states(queries)[asked]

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
        leads = supported(leads_of(found, stand_in[chosen]), stop_numbers[chosen])
    else:
        chosen = choose_places(found, weights)
        leads = leads_of(found, chosen)
    scores = score_of(leads)
    return Matches(asked, chosen, scores, scores >= settings.threshold, weights, learnt is not None)
