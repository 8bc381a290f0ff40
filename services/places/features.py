"""The ways in which two views are compared."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from skyseam.base.arrays import Array
from skyseam.services.places.compass import correlations
from skyseam.services.places.descriptors import Description, shifted_layouts
from skyseam.services.places.grid_similarity import Patching, best_shift, patch_agreement

EXTRA_PREFIX = "extra_"


@dataclass(frozen=True)
class Feature:
    """One similarity between a query's descriptor and several places'; larger is more alike.

    Without `compare` the descriptor is a vector, compared by cosine with every place in the map.
    """

    name: str
    descriptor: str
    prior: float  # its weight until weights are learnt
    compare: Callable[[Array, Array], Array] | None = None
    shortlists: bool = False  # whether its best places are put up as candidates
    probes: Callable[[Description], Array] | None = None  # several forms of a vector, of which the best counts
    centred: bool = True  # whether the map's mean is taken off first, and with it whatever every view shows


@dataclass(frozen=True)
class Kind:
    """What frames and panoramas do differently."""

    features: tuple[Feature, ...]
    likeness: Feature  # tells whether two stored places show the same scene
    strength: Callable[[Array], Array]  # of each match, from its row of similarities; positive, whatever the weights
    chance_strength: float  # what a place that merely resembles the query reaches
    small_map_shortlist: int

    def prior_weights(self) -> Array:
        priors = np.array([feature.prior for feature in self.features])
        return np.asarray(priors / np.linalg.norm(priors))


def _best_turn(query: Array, references: Array) -> Array:
    return np.asarray(correlations(references, query).max(1))


def _patch_strength(similarity: Array) -> Array:
    return np.asarray(similarity[:, 0])


def panorama_resemblance(similarity: Array) -> Array:
    """The mean of the three features that turn one view to fit the other: 1 for the same view, 0.3 by chance."""
    turned = similarity[:, :3]
    return np.asarray((turned.sum(1) / (2 + (turned[:, 0] != 0))).clip(0))  # without a skyline, the other two


def _panorama_strength(similarity: Array) -> Array:
    return panorama_resemblance(similarity) ** 2


_FINE_PATCHES = partial(patch_agreement, patching=Patching(side=10, step=2, waves=4, finest=4, slack=2.0))
_COARSE_PATCHES = partial(patch_agreement, patching=Patching(side=3, step=1, waves=3, finest=2, slack=0.5))
_LAYOUT = Feature("layout", "layout", 0.3, shortlists=True, probes=shifted_layouts)
_TURNED_THUMBNAIL = Feature("thumbnail", "thumbnail", 0.7, partial(best_shift, across=None, down=1), centred=False)
FRAMES = Kind(
    (
        Feature("patches", "gradients", 1.0, _FINE_PATCHES),
        Feature("gradients", "gradients", 0.5, partial(best_shift, across=12, down=1)),
        _LAYOUT,
        Feature("edges", "edges", 0.4, partial(best_shift, across=4)),
        Feature("edge_patches", "edges", 0.2, _COARSE_PATCHES),
        Feature("thumbnail", "thumbnail", 0.3, partial(best_shift, across=12, down=1)),
        Feature("colour", "colour", 0.2, partial(best_shift, across=4)),
        Feature("colour_patches", "colour", 0.1, _COARSE_PATCHES),
        Feature("palette", "palette", 0.2),
    ),
    _LAYOUT,
    _patch_strength,
    chance_strength=0.035,
    small_map_shortlist=64,
)
PANORAMAS = Kind(
    (
        Feature("skyline", "landmarks", 1.0, _best_turn, centred=False),
        Feature("gradients", "gradients", 0.7, partial(best_shift, across=None), centred=False),
        _TURNED_THUMBNAIL,
        Feature("signature", "signature", 0.2, shortlists=True),
        Feature("spectrum", "spectrum", 0.2, shortlists=True),
    ),
    _TURNED_THUMBNAIL,
    _panorama_strength,
    chance_strength=0.38**2,
    small_map_shortlist=32,  # more gains them nothing
)


def kind_of(descriptors: Collection[str]) -> Kind:
    """For views that have these descriptors, with a feature for each one that was computed elsewhere."""
    kind = PANORAMAS if "skyline" in descriptors else FRAMES
    extras = [
        Feature(name, name, 1.0, shortlists=True) for name in sorted(descriptors) if name.startswith(EXTRA_PREFIX)
    ]
    return replace(kind, features=(*kind.features, *extras))
