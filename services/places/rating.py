"""How much each feature is worth on a pair of traversals, alone and in the best weighted sum."""

from typing import Any

import numpy as np

from skyseam.base.errors import InputError
from skyseam.services.places.indices import INDICES, best_weights, rating
from skyseam.services.places.learning import Pairs, guessed_statistics, labelled_statistics, learn_weights
from skyseam.services.places.matching import Settings, choose_places, compare_traversal
from skyseam.services.places.place_map import PlaceMap
from skyseam.services.places.reading import COMBINED
from skyseam.services.places.truth import Truth


def rate_features(
    places: PlaceMap, queries: PlaceMap, settings: Settings, truth: Truth | None, use_labels: bool
) -> list[dict[str, Any]]:
    """A row for each feature and one for their sum. The ratings use the truth, if there is any."""
    found = compare_traversal(places, queries, settings)
    pairs = Pairs.of(found)
    weights = learn_weights(pairs, settings.index, settings.tolerance, settings.in_order)
    if truth is not None:
        frames_off = truth.frames_off(pairs.query, pairs.place)
        statistics = labelled_statistics(pairs, frames_off == 0, frames_off > truth.tolerance)
        if use_labels and statistics is not None:
            weights = best_weights(settings.index, statistics)
    else:
        statistics = (
            None if weights is None else guessed_statistics(pairs, weights, settings.tolerance, settings.in_order)
        )
    names = [feature.name for feature in places.kind.features]
    if weights is None or statistics is None:
        raise InputError(
            f"too few matching pairs to rate {len(names)} features. Give at least {len(names) + 2} places seen twice"
        )

    rows = []
    for name, weight, vector in [*zip(names, weights, np.eye(len(names)), strict=True), (COMBINED, None, weights)]:
        row = {"feature": name, "weight": weight} | {
            key: rating(index, vector, statistics) for key, index in INDICES.items()
        }
        if truth is not None:
            row["recall_at_1_percent"] = truth.recall_percent(np.array(list(found)), choose_places(found, vector))
        rows.append(row)
    return rows
