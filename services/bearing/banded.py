"""Least squares whose normal matrix is banded, which is a Kalman smoother without a loop over time.

A Hermitian matrix M is held as LAPACK holds it: `band[d, i]` is `M[i + d, i]`.
"""

import numpy as np
from scipy.linalg import cho_solve_banded, cholesky_banded

from skyseam.base.arrays import Array

CHUNK = 32


def add_rows(band: Array, rows: Array, weights: Array, stride: int = 1) -> None:
    """Add weighted equations. Column k of `rows` has the factors of the unknowns from k * stride onwards."""
    span = stride * rows.shape[1]
    weighted = rows.conj() * weights
    for first in range(len(rows)):
        for later in range(first, len(rows)):
            band[later - first, first : first + span : stride] += weighted[later] * rows[first]


class Factored:
    def __init__(self, band: Array) -> None:
        self._width, self._size = len(band) - 1, band.shape[1]
        self._band = np.zeros((len(band), -(-self._size // CHUNK) * CHUNK + self._width), band.dtype)
        self._band[0] = 1
        self._band[:, : self._size] = band
        self._lower = cholesky_banded(self._band, lower=True, check_finite=False)

    def solve(self, sums: Array) -> Array:
        return np.asarray(cho_solve_banded((self._lower[:, : self._size], True), sums, check_finite=False))

    def covariance(self) -> Array:
        """The inverse's own band, by Takahashi's recursion, run back through all the chunks at once."""
        width = self._width
        lower = self._lower[:, :-width].reshape(width + 1, -1, CHUNK).transpose(2, 0, 1)
        gains, own = np.ascontiguousarray(-lower[:, 1:] / lower[:, :1].real), lower[:, 0].real ** -2
        window = np.moveaxis(self._blocks_after_chunks(), 0, -1).copy()
        inverse = np.empty(lower.shape, lower.dtype)
        for step in reversed(range(CHUNK)):
            column = inverse[step]
            column[1:] = (window * gains[step]).sum(1)
            column[0] = own[step] + (column[1:].conj() * gains[step]).sum(0).real
            window[1:, 1:] = window[:-1, :-1].copy()
            window[0], window[:, 0] = column[:-1].conj(), column[:-1]
        return inverse.transpose(1, 2, 0).reshape(width + 1, -1)[:, : self._size]

    def _blocks_after_chunks(self) -> Array:
        """A block's precision is the sum of its forward and backward Schur complements, minus the block itself."""
        width, size = self._width, self._band.shape[1]
        starts = np.arange(CHUNK, size, CHUNK)
        mirrored = np.array([np.roll(diagonal[::-1].conj(), -d) for d, diagonal in enumerate(self._band)])
        forward = _lower_blocks(self._lower, starts)
        backward = _lower_blocks(cholesky_banded(mirrored, lower=True, check_finite=False), size - width - starts)
        both = _lower_blocks(self._band, starts)
        both += _adjoint(np.tril(both, -1))
        return np.linalg.inv(forward @ _adjoint(forward) + (backward @ _adjoint(backward))[:, ::-1, ::-1] - both)


def _lower_blocks(band: Array, starts: Array) -> Array:
    width = len(band) - 1
    rows, columns = np.tril_indices(width)
    blocks = np.zeros((len(starts), width, width), band.dtype)
    blocks[:, rows, columns] = band[rows - columns, starts[:, None] + columns]
    return blocks


def _adjoint(blocks: Array) -> Array:
    return blocks.conj().swapaxes(1, 2)
