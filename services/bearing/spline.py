"""A path as a cubic B-spline, in pieces between gaps. Its few coefficients stand for the state at every time."""

import numpy as np
from scipy.sparse import csr_matrix

from skyseam.base.arrays import Array
from skyseam.services.bearing.model import MAX_GAP_S

KNOT_S = 2.0
_CUBIC = np.array([[1, 4, 1, 0], [-3, 0, 3, 0], [3, -6, 3, 0], [-1, 3, -3, 1]]) / 6  # a row for each power
_PAIRS = np.array([(first, later) for first in range(4) for later in range(first, 4)], np.int32).T


def runs(utc_s: Array, max_gap_s: float = MAX_GAP_S) -> tuple[Array, Array]:
    """The first and the last index of each run of sorted times that has no gap."""
    firsts = np.flatnonzero(np.diff(utc_s, prepend=-np.inf) > max_gap_s)
    return firsts, np.append(firsts[1:], len(utc_s))[: len(firsts)] - 1


def basis(share: Array, derivative: int) -> Array:
    """The factors of a segment's four coefficients, a row for each share of the way along it."""
    powers = np.polynomial.polynomial.polyder(_CUBIC, derivative) / KNOT_S**derivative
    return np.asarray(np.vander(share, len(powers), increasing=True) @ powers)


class Knots:
    """All the pieces' coefficients lie end to end. Segment k depends on coefficients k to k + 3."""

    def __init__(self, utc_s: Array) -> None:
        self.first_fixes, last_fixes = runs(utc_s)
        self._start_s = np.floor(utc_s[self.first_fixes])
        counts = ((np.ceil(utc_s[last_fixes]) - self._start_s) // KNOT_S).astype(int) + 4
        self._first = np.cumsum(counts) - counts
        self.size = int(counts.sum())
        self.pieces = np.repeat(np.arange(len(counts)), counts)
        self.utc_s = self._start_s[self.pieces] + KNOT_S * (np.arange(self.size) - self._first[self.pieces] - 1)
        self.real_segments = self.pieces[:-3] == self.pieces[3:]

    def piece_at(self, utc_s: Array) -> Array:
        return np.searchsorted(self._start_s, utc_s, side="right") - 1

    def segment_at(self, utc_s: Array) -> tuple[Array, Array]:
        piece = self.piece_at(utc_s)
        steps = (utc_s - self._start_s[piece]) / KNOT_S
        whole = steps.astype(np.int32)
        return (self._first[piece] + whole).astype(np.int32), steps - whole


class Samples:
    """A derivative of the spline at some times, as a linear map of the coefficients."""

    def __init__(self, knots: Knots, utc_s: Array, derivative: int) -> None:
        self.segments, share = knots.segment_at(utc_s)
        factors, (first, later), size = basis(share, derivative), _PAIRS, knots.size
        self._design = _sparse(factors, self.segments[:, None] + np.arange(4, dtype=np.int32), size)
        products = factors[:, first] * factors[:, later]
        self._products = _sparse(products, self.segments[:, None] + (first + (later - first) * size), 4 * size)

    def values(self, coefficients: Array) -> Array:
        return _times(self._design, coefficients)

    def gathered(self, values: Array) -> Array:
        """The transposed map, of a vector or of each column."""
        return _times(self._design.T, values)

    def normal_band(self, weights: Array) -> Array:
        return np.asarray(self._products.T @ weights).reshape(4, -1)

    def variances(self, covariance: Array) -> Array:
        return np.asarray(self._products @ (covariance.real * [[1], [2], [2], [2]]).ravel())


def _sparse(values: Array, columns: Array, width: int) -> csr_matrix:
    starts = np.arange(0, values.size + 1, values.shape[1], dtype=np.int32)
    return csr_matrix((values.ravel(), columns.ravel(), starts), shape=(len(values), width))


def _times(matrix: csr_matrix, values: Array) -> Array:
    """Real and imaginary parts go through side by side, or scipy would copy the matrix into a complex one."""
    parts = np.ascontiguousarray(values[:, None] if values.ndim == 1 else values).view(float)
    return np.asarray(matrix @ parts).view(complex).reshape(matrix.shape[0], *values.shape[1:])
