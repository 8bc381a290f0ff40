"""Where along the map each frame of a traversal is: a hidden Markov model whose pace is learnt from the frames."""

from collections.abc import Sequence

import numpy as np

from skyseam.base.arrays import Array
from skyseam.services.places.grid_similarity import best_shift
from skyseam.services.places.place_map import PlaceMap

# Log likelihood for each standard deviation by which a candidate stands out. Low, since neighbours err alike.
_SHARPNESS = 0.5
_JUMPS = (1e-3, 0.9)  # bounds on the chance at each frame of joining the route somewhere else
_FIRST_JUMPS = (1e-3, 1e-3, 0.03)  # for each gait
_ODD_STEP = 0.02  # the share of steps that follow no pace
_LEAST_REACH, _MOST_REACH = 6, 200
# For each gait. Frames at a stop say little about the pace, and it drifts if it is learnt for longer.
_PACE_ROUNDS = np.array([12, 4, 12])
_WINDOW, _OVERLAP = 256, 64  # frames decoded together, and the context on either side
_SUPPORT = 5  # the places on each side that bear a match out
_SUPPORT_GAIN = 3.0  # their mean lead counts as a single lead this many times as large
_UNSUPPORTED = 0.5  # the share of its lead that a match keeps when its neighbours do not agree
_MOST_SUPPORT = 0.6  # so that one strong match cannot carry its neighbours
_UNCHANGED = (0.9, 0.75)  # at a stop, the least cosine with the frame before and, as the light drifts, with its first


def stops(places: PlaceMap) -> Array:
    """A number for each place that goes up by one whenever the view has changed."""
    numbers, gradients, first = np.zeros(len(places), int), places["gradients"], 0
    for place in range(1, len(places)):
        view, earlier = gradients[place].astype(np.float32), gradients[[place - 1, first]].astype(np.float32)
        if (best_shift(view, earlier, across=1, down=1) < _UNCHANGED).any():
            first = place
        numbers[place] = numbers[place - 1] + (first == place)
    return numbers


def motion_states(frames: PlaceMap) -> Array:
    """For each frame: 0 if it repeats the last, as a frozen camera or padded video does; 1 at a stop; 2 on the move."""
    gradients = frames["gradients"]
    fresh = [not place or not np.array_equal(gradients[place], gradients[place - 1]) for place in range(len(frames))]
    return np.asarray(np.diff(stops(frames), prepend=-1) + fresh)


def stop_middles(stop_numbers: Array) -> Array:
    """For each place, the middle place of its stop."""
    first, beyond = (np.searchsorted(stop_numbers, stop_numbers, side) for side in ("left", "right"))
    return np.asarray((first + beyond - 1) // 2)


def follow(candidates: Sequence[Array], merits: Sequence[Array], stop_numbers: Array, gait: Array) -> Array:
    """The likeliest place of each frame, from its candidates and their merits in standard deviations.

    `stop_numbers` are the map's. Frames of each `gait` have a pace of their own.
    """
    path = []
    for start in range(0, len(candidates), _WINDOW):
        seen = slice(max(start - _OVERLAP, 0), start + _WINDOW + _OVERLAP)
        frames = list(zip(candidates[seen], merits[seen], strict=True))
        likelihood = np.array([_likelihood(places, merit, stop_numbers) for places, merit in frames])
        first_pace = _first_pace(np.array([places[merit.argmax()] for places, merit in frames]))
        paces, jumps = np.tile(first_pace, (len(_FIRST_JUMPS), 1)), np.array(_FIRST_JUMPS)
        of_gait = np.eye(len(_FIRST_JUMPS))[gait[seen][1:]].T
        for done in range(_PACE_ROUNDS.max()):
            belief, steps = _smooth(likelihood, paces[gait[seen]], jumps[gait[seen]])
            jumps = np.clip(of_gait @ (1 - steps[1:].sum(1)) / of_gait.sum(1).clip(1), *_JUMPS)
            counts = paces + of_gait @ steps[1:]
            learnt = (1 - _ODD_STEP) * counts / counts.sum(1, keepdims=True) + _ODD_STEP / paces.shape[1]
            paces = np.where(done < _PACE_ROUNDS[:, None], learnt, paces)
        path += [_peak(row) for row in belief[start - seen.start :][:_WINDOW]]
    return np.array(path)


def _likelihood(places: Array, merit: Array, stop_numbers: Array) -> Array:
    """The emission probabilities. Places within one stop get the same, so only the pace separates them."""
    of_stop = np.full(stop_numbers[-1] + 1, np.median(merit) - 1)
    of_stop[stop_numbers[places]] = merit
    of_place = np.exp(_SHARPNESS * (of_stop - of_stop.max()))[stop_numbers]
    # Seen from one side, a place often looks most like its neighbour.
    return np.convolve(np.pad(of_place, 1, "edge"), [0.5, 1, 0.5], "valid").astype(np.float32)


def _first_pace(best_places: Array) -> Array:
    """The chance of each step from -reach to reach. The single-frame matches tell how far steps may go."""
    steps = np.diff(best_places)
    usual = np.percentile(abs(steps), 25) if len(steps) else 0
    reach = int(np.clip(4 * usual, _LEAST_REACH, _MOST_REACH))
    prior = np.where(np.arange(-reach, reach + 1) >= 0, 1.3, 0.3)  # forward is likelier
    counts = prior + np.bincount(steps[abs(steps) <= reach] + reach, minlength=len(prior))
    return np.asarray(counts / counts.sum())


def _smooth(likelihood: Array, paces: Array, jumps: Array) -> tuple[Array, Array]:
    """Forward and backward: for each frame, the belief in each place and in each step that led there."""
    count, reach = likelihood.shape[1], paces.shape[1] // 2
    paces = paces * (1 - jumps[:, None])
    belief, ahead = np.empty_like(likelihood), np.ones(count)
    for frame, row in enumerate(likelihood):
        if frame:
            ahead = np.convolve(belief[frame - 1], paces[frame])[reach:-reach] + jumps[frame] / count
        belief[frame] = ahead * row / (ahead @ row)
    steps, behind = np.zeros_like(paces), np.ones(count)
    for frame in range(len(likelihood) - 2, -1, -1):
        later, pace = np.pad(behind * likelihood[frame + 1], reach), paces[frame + 1]
        behind = np.correlate(later, pace) + jumps[frame + 1] * later.sum() / count
        total = belief[frame] @ behind
        steps[frame + 1] = pace * np.correlate(later, belief[frame]) / total
        behind /= total
        belief[frame] *= behind
    return belief, steps


def supported(leads: Array, path: Array) -> Array:
    """Raise a match's lead if its neighbours advance along the route with it, and lower it if not."""
    visit = np.cumsum(np.diff(path, prepend=-1) != 0) - 1
    of_visit = np.minimum(np.bincount(visit, leads) / np.bincount(visit), _MOST_SUPPORT)
    steps = abs(np.diff(path[np.unique(visit, return_index=True)[1]]))
    jumps = np.flatnonzero(steps > 3 * (np.median(steps) if len(steps) else 0) + 3) + 1
    support = []
    for stretch in np.split(of_visit, jumps):
        means = np.convolve(stretch, np.full(_SUPPORT, 1 / _SUPPORT))
        support.append(np.minimum(means[: len(stretch)], means[_SUPPORT - 1 :]))  # from behind and from ahead
    return np.asarray(np.maximum(_UNSUPPORTED * leads, _SUPPORT_GAIN * np.concatenate(support)[visit] * (leads > 0)))


def _peak(belief: Array) -> int:
    """The middle of the few likeliest places, which stays close when the belief has two nearby peaks."""
    return int(np.convolve(belief, [1, 2, 2.5, 2, 1])[2:-2].argmax())
