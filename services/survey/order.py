"""The order of legs that needs little flying between them."""

import numpy as np

from skyseam.base.arrays import Array
from skyseam.services.survey.transects import Legs

WORTHWHILE = 0.02  # of all the distance flown; for less, the surveyor's own order stands


def transit_m(legs: Legs) -> float:
    return float(abs(legs.ends[1:, 0] - legs.ends[:-1, 1]).sum())


def shortest_order(legs: Legs) -> Legs:
    """2-opt, from the given order, from a sweep across the survey, and from the nearest leg next."""
    middles = legs.ends.mean(axis=1)
    offsets = middles - middles.mean()
    along_spread = (offsets / np.sqrt((offsets**2).sum() or 1)).real
    sweep = legs[np.argsort(along_spread, kind="stable")]
    given = _best_directions(legs)
    best = min((_two_opt(_best_directions(start)) for start in (legs, sweep, _nearest_first(sweep))), key=transit_m)
    saved_m = transit_m(given) - transit_m(best)
    return best if saved_m > WORTHWHILE * (transit_m(given) + abs(np.diff(legs.ends)).sum()) else given


def _nearest_first(legs: Legs) -> Legs:
    ends, order, flips = legs.ends.copy(), [], []
    here = ends[0, 0]
    for _ in range(len(legs)):
        leg, end = divmod(int(abs(ends - here).argmin()), 2)
        here, ends[leg] = ends[leg, 1 - end], np.inf
        order.append(leg)
        flips.append(end == 1)
    return legs[np.array(order)].flip(np.array(flips))


def _best_directions(legs: Legs) -> Legs:
    """Viterbi's search for the least transit, in the order given."""
    gaps_m = abs(legs.ends[1:, :, None] - legs.ends[:-1, None, ::-1])  # leg, its direction, the direction before
    total_m, came_from = np.zeros(2), []
    for gap_m in gaps_m:
        came_from.append((total_m + gap_m).argmin(axis=1))
        total_m = (total_m + gap_m).min(axis=1)
    flips = [total_m.argmin()]
    for choice in reversed(came_from):
        flips.append(choice[flips[-1]])
    return legs.flip(np.array(flips[::-1], bool))


def _two_opt(legs: Legs) -> Legs:
    """Fly a run of legs backwards wherever that shortens the path, until nowhere does."""
    ends, order, flipped = legs.ends.copy(), np.arange(len(legs)), np.zeros(len(legs), bool)
    improved = True
    while improved:
        improved = False
        for first in range(len(legs)):
            gains_m = _gains_m(ends, first)
            if gains_m[best := int(gains_m.argmax())] > 1e-3:
                run = slice(first, first + best + 1)
                ends[run], order[run], flipped[run] = ends[run][::-1, ::-1], order[run][::-1], ~flipped[run][::-1]
                improved = True
    return _best_directions(legs[order].flip(flipped))


def _gains_m(ends: Array, first: int) -> Array:
    """What reversing the run from `first` to each later leg would save."""
    start, run_ends, next_starts = ends[first, 0], ends[first:, 1], ends[first + 1 :, 0]
    gains_m = np.append(abs(next_starts - run_ends[:-1]) - abs(next_starts - start), 0)
    if first:
        gains_m += abs(start - ends[first - 1, 1]) - abs(run_ends - ends[first - 1, 1])
    return gains_m
