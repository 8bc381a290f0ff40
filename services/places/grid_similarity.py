"""How alike two grids of cells are, whatever the change of viewpoint. Grids are rows x columns x channels."""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from skyseam.base.arrays import Array
from skyseam.services.places.descriptors import cosine_waves

_REACH = (0.2, 0.45)  # how far a patch may move, as shares of the height and the width
_SHARPNESS = 5.0  # a patch's vote grows by e to this power for each unit of its cosine


@dataclass(frozen=True)
class Patching:
    """How a grid is cut into square patches. Lengths are in cells."""

    side: int
    step: int  # between a reference's patches; a query's are twice as far apart
    waves: int  # cosine waves kept along each side
    finest: int  # the most that the orders of a wave down and a wave across may add up to
    slack: float  # the variance of the difference between two neighbouring patches' moves


def lengths(vectors: Array) -> Array:
    """Along the last axis, and never zero."""
    return np.asarray(np.sqrt(np.einsum("...i,...i->...", vectors, vectors)) + np.float32(1e-6))


def best_shift(query: Array, references: Array, across: int | None, down: int = 0) -> Array:
    """The cosine with each reference at the best shift of up to so many cells. `across=None` turns full circle."""
    rows, columns, channels = query.shape
    padded = np.zeros(
        (rows + 2 * down, 2 * columns - 1 if across is None else columns + 2 * across, channels), np.float32
    )
    if across is None:
        padded[down : down + rows] = np.concatenate([query, query[:, :-1]], axis=1)
    else:
        padded[down : down + rows, across : across + columns] = query
    line, flat = columns * channels, references.reshape(len(references), -1)
    lines = sliding_window_view(padded.reshape(len(padded), -1), line, axis=1)[:, ::channels]
    shifted = np.ascontiguousarray(lines.transpose(1, 0, 2))  # shift across x row x cell
    energy = np.einsum("srx,srx->sr", shifted, shifted)
    cosines = [
        flat
        @ shifted[:, top : top + rows].reshape(len(shifted), -1).T
        / np.sqrt(energy[:, top : top + rows].sum(1) + 1e-12)
        for top in range(2 * down + 1)
    ]
    return np.asarray(np.max(cosines, (0, 2)) / lengths(flat))


def patch_agreement(query: Array, references: Array, patching: Patching) -> Array:
    """Match each patch of the query anywhere in each reference, and count the pairs of patches that moved alike.

    Near patches must move closely together and far ones only roughly, which allows for zoom and parallax.
    """
    plan = _plan(len(query), query.shape[1], patching)
    wanted = _patches(query[None], patching, 2 * patching.step)[:, 0]
    offered = _patches(references, patching, patching.step)
    cosine = (wanted.T @ offered.reshape(len(offered), -1)).reshape(wanted.shape[1], len(references), -1)
    cosine += plan.barred[:, None]
    found = cosine.argmax(2)
    votes = np.exp(_SHARPNESS * (np.take_along_axis(cosine, found[..., None], 2)[..., 0] - 1))
    down, across = (np.take_along_axis(moves, found, 1) for moves in plan.moves)
    first, second = plan.pairs
    unlike = 2 * (down[first] - down[second]) ** 2 + (across[first] - across[second]) ** 2
    agreement = cv2.exp(np.maximum(unlike * plan.strictness, np.float32(-20)))
    return np.asarray(np.sqrt((agreement * votes[first] * votes[second]).mean(0)))


@dataclass(frozen=True)
class _Plan:
    moves: Array  # down and across, from each query patch to each reference patch
    barred: Array  # added to the cosine, to rule out moves that are out of reach
    pairs: tuple[Array, ...]  # of query patches
    strictness: Array  # for each pair


@cache
def _plan(rows: int, columns: int, patching: Patching) -> _Plan:
    query, reference = (
        np.mgrid[: rows - patching.side + 1 : step, : columns - patching.side + 1 : step].reshape(2, -1)
        for step in (2 * patching.step, patching.step)
    )
    moves = (reference[:, None] - query[..., None]).astype(np.float32)
    within = (abs(moves[0]) <= _REACH[0] * rows) & (abs(moves[1]) <= _REACH[1] * columns)
    pairs = np.triu_indices(query.shape[1], 1)
    apart_squared = ((query[:, pairs[0]] - query[:, pairs[1]]) ** 2).sum(0)
    strictness = -0.5 / (patching.slack + 0.01 * apart_squared[:, None])
    return _Plan(moves, np.where(within, 0, -2).astype(np.float32), pairs, strictness.astype(np.float32))


@cache
def _patch_waves(length: int, patching: Patching, step: int) -> Array:
    """Wave x patch x cell: a short cosine transform at each place along a side."""
    starts = range(0, length - patching.side + 1, step)
    waves = np.zeros((patching.waves, len(starts), length), np.float32)
    for index, start in enumerate(starts):
        waves[:, index, start : start + patching.side] = cosine_waves(patching.side, patching.waves, whitening=0.9)
    return waves


def _patches(grids: Array, patching: Patching, step: int) -> Array:
    """Unit vectors, as component x grid x patch."""
    count, rows, columns, channels = grids.shape
    down, across = _patch_waves(rows, patching, step), _patch_waves(columns, patching, step)
    coarse = [orders for orders in np.ndindex(len(down), len(across)) if sum(orders) <= patching.finest]
    strips = down[:, None] @ grids.reshape(count, rows, -1)
    strips = strips.reshape(len(down), -1, columns, channels).transpose(0, 3, 1, 2).reshape(len(down), -1, columns)
    patches = np.empty((len(coarse), strips.shape[1], across.shape[1]), np.float32)
    for component, (wave_down, wave_across) in zip(patches, coarse, strict=True):
        np.matmul(strips[wave_down], across[wave_across].T, out=component)
    vectors = patches.reshape(len(coarse) * channels, -1)
    vectors *= 1 / lengths(vectors.T)
    return np.asarray(vectors.reshape(len(vectors), count, -1))
