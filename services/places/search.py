"""A cheap look-up over the whole map, then every feature on a short list of candidates."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from skyseam.base.arrays import Array
from skyseam.services.places.descriptors import Description
from skyseam.services.places.features import Feature
from skyseam.services.places.place_map import PlaceMap

SHORTLIST = 32


@dataclass(frozen=True)
class Candidates:
    """Some places, and how much one query resembles each."""

    places: Array
    similarity: Array  # place x feature

    def distances(self) -> Array:
        """The paper's h: for each feature, in standard deviations from the candidates' mean. Lower is more alike."""
        return np.asarray((self.similarity.mean(0) - self.similarity) / np.maximum(self.similarity.std(0), 1e-4))


def search(
    places: PlaceMap,
    query: Description,
    among: Array | None = None,
    also: Iterable[int] = (),
    shortlist: int = SHORTLIST,
    query_mean: Description | None = None,
) -> Candidates:
    """The best few of the places `among` (by default all, and at least one), and those in `also`.

    `query_mean` is the mean view of the query's own traversal, if that is known.
    """
    places.check_fits(query)
    features, centred = places.kind.features, _centred(places, query, query_mean)
    among = np.arange(len(places)) if among is None else among
    looked_up = _similarities(places, [f for f in features if f.shortlists], centred, slice(None))
    rankings = np.column_stack([among[_largest(cosines[among], shortlist)] for cosines in looked_up])
    in_turn = list(dict.fromkeys(rankings.ravel().tolist()))
    chosen = np.array(sorted({*in_turn[:shortlist], *also}))
    return Candidates(chosen, np.column_stack(_similarities(places, features, centred, chosen)).astype(np.float32))


def look_up(places: PlaceMap, query: Description, chosen: Array, query_mean: Description) -> Array:
    """The cheap similarity alone, by which short lists are drawn up."""
    centred = _centred(places, query, query_mean)
    features = [f for f in places.kind.features if f.shortlists]
    return np.asarray(np.mean(_similarities(places, features, centred, chosen), 0))


def likeness(places: PlaceMap, place: int, others: Array) -> Array:
    """How much some stored places look like another, as a cosine."""
    return _similarities(places, [places.kind.likeness], _centred(places, places.description(place)), others)[0]


def _centred(places: PlaceMap, view: Description, mean: Description | None = None) -> Description:
    centred = {}
    for name, feature in {each.descriptor: each for each in places.kind.features}.items():
        usual = (mean[name] if mean else places.mean(name)) * view[name].any()
        centred[name] = _without_mean(feature, view[name][None], usual)[0] if feature.compare else view[name] - usual
    return centred


def _similarities(
    places: PlaceMap, features: Sequence[Feature], centred: Description, chosen: Array | slice
) -> list[Array]:
    of_grids = {f.descriptor: f for f in features if f.compare}  # several features may share one grid
    grids = {name: _without_mean(f, places[name][chosen], places.mean(name)) for name, f in of_grids.items()}
    return [
        f.compare(centred[f.descriptor], grids[f.descriptor])
        if f.compare
        else places.cosines(f.descriptor, f.probes(centred) if f.probes else centred[f.descriptor][None], chosen)
        for f in features
    ]


def _without_mean(feature: Feature, grids: Array, mean: Array) -> Array:
    """Grids less their projection on the mean. Subtracting the whole mean would make blank views match."""
    flat, usual = grids.reshape(len(grids), -1).astype(np.float32), mean.ravel()
    if feature.centred:
        flat -= np.clip(flat @ usual / (usual @ usual + 1e-6), 0, 1)[:, None] * usual
    return flat.reshape(grids.shape)


def _largest(values: Array, count: int) -> Array:
    """The indices of the largest values, largest first."""
    top = np.argpartition(-values, min(count, len(values)) - 1)[:count]
    return np.asarray(top[np.argsort(-values[top])])
