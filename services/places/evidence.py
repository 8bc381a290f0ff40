"""Whether to believe a match: it must be far stronger than the best match with any other scene."""

import numpy as np

from skyseam.base.arrays import Array
from skyseam.services.places.place_map import PlaceMap
from skyseam.services.places.search import Candidates, likeness

ACCEPTED_SCORE = 0.55
TOLERANCE = 2  # frames on either side of a place that count as that place
_SAME_SCENE = 0.6
_ENOUGH_RIVALS = 8


def lead_over_rivals(
    places: PlaceMap, found: Candidates, place: int, tolerance: int, stop_numbers: Array | None = None
) -> float:
    """The log of the ratio of two strengths: that of `place`, and that of its best rival or else of chance.

    With `stop_numbers`, the tolerance counts each stop as one frame.
    """
    strength = places.kind.strength(found.similarity)
    same_scene = [place, *found.places[likeness(places, place, found.places) > _SAME_SCENE]]  # as on an earlier lap
    along, same_along = (
        np.array(each) if stop_numbers is None else stop_numbers[each] for each in (found.places, same_scene)
    )
    rivals = abs(along[:, None] - same_along).min(1) > tolerance
    # A small map may lack the look-alike that would show how little a strength means.
    chance = places.kind.chance_strength * (1 + 0.5 * max(1 - rivals.sum() / _ENOUGH_RIVALS, 0))
    return float(
        np.log(strength[found.places == place].max(initial=0.1 * chance) / strength[rivals].max(initial=chance))
    )


def score_of(lead: Array | float) -> Array:
    """0 for a match no stronger than its rival, 0.5 for one twice as strong, and towards 1 beyond."""
    return np.asarray(1 - np.exp(-np.maximum(lead, 0)))
