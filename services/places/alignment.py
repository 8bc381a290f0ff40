"""How alike two grids of cells are, whatever the change of viewpoint. Grids are rows x columns x channels."""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from skyseam.drivers.arrays import Array
from skyseam.services.places.descriptors import cosine_waves

_PATCH_CELLS = 10
_PATCH_WAVES = 4
_COARSE_WAVES = [waves for waves in np.ndindex(_PATCH_WAVES, _PATCH_WAVES) if sum(waves) <= _PATCH_WAVES]
_QUERY_STEP, _REFERENCE_STEP = 4, 2
_REACH = (0.2, 0.45)  # how far a patch may move, as shares of the height and the width
_SHARPNESS = 5.0  # a patch's vote grows by e to this power for each unit of its cosine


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


def patch_agreement(query: Array, references: Array) -> Array:
    """Match each patch of the query anywhere in each reference, and count the pairs of patches that moved alike.

    Near patches must move closely together and far ones only roughly, which allows for zoom and parallax.
    """
    plan = _plan(*query.shape[:2])
    wanted, offered = _patches(query[None], _QUERY_STEP)[:, 0], _patches(references, _REFERENCE_STEP)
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
def _plan(rows: int, columns: int) -> _Plan:
    query, reference = (
        np.reshape(np.meshgrid(_starts(rows, step), _starts(columns, step), indexing="ij"), (2, -1)).astype(np.float32)
        for step in (_QUERY_STEP, _REFERENCE_STEP)
    )
    moves = reference[:, None] - query[..., None]
    within = (abs(moves[0]) <= _REACH[0] * rows) & (abs(moves[1]) <= _REACH[1] * columns)
    pairs = np.triu_indices(query.shape[1], 1)
    apart_squared = ((query[:, pairs[0]] - query[:, pairs[1]]) ** 2).sum(0)
    return _Plan(moves, np.where(within, 0, -2).astype(np.float32), pairs, -0.5 / (2 + 0.01 * apart_squared[:, None]))


def _starts(length: int, step: int) -> Array:
    return np.arange(0, length - _PATCH_CELLS + 1, step)


@cache
def _patch_waves(length: int, step: int) -> Array:
    """Wave x patch x cell: a short cosine transform at each place along a side."""
    starts = _starts(length, step)
    waves = np.zeros((_PATCH_WAVES, len(starts), length), np.float32)
    for index, start in enumerate(starts):
        waves[:, index, start : start + _PATCH_CELLS] = cosine_waves(_PATCH_CELLS, _PATCH_WAVES, whitening=0.9)
    return waves


def _patches(grids: Array, step: int) -> Array:
    """Unit vectors, as component x grid x patch."""
    count, rows, columns, channels = grids.shape
    down, across = _patch_waves(rows, step), _patch_waves(columns, step)
    strips = down[:, None] @ grids.reshape(count, rows, -1)
    strips = (
        strips.reshape(_PATCH_WAVES, -1, columns, channels).transpose(0, 3, 1, 2).reshape(_PATCH_WAVES, -1, columns)
    )
    patches = np.empty((len(_COARSE_WAVES), strips.shape[1], across.shape[1]), np.float32)
    for component, (wave_down, wave_across) in zip(patches, _COARSE_WAVES, strict=True):
        np.matmul(strips[wave_down], across[wave_across].T, out=component)
    vectors = patches.reshape(len(_COARSE_WAVES) * channels, -1)
    vectors *= 1 / lengths(vectors.T)
    return np.asarray(vectors.reshape(len(vectors), count, -1))
