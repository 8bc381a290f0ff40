"""The offset between two receivers' clocks, found roughly from when each passed the same places."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.spatial import cKDTree

from skyseam.base.arrays import Array
from skyseam.services.bearing.model import MAX_GAP_S, STANDING_MPS
from skyseam.services.bearing.plane import cartesian_m
from skyseam.services.bearing.spline import runs
from skyseam.services.tracks import Track

VOTERS = 400
NEAREST = 12  # places on the outside track that each inside fix votes for
BIN_S = 8.0
CANDIDATES = 8
SAME_PLACE_M = 60.0
CONTRAST = 2.5  # how much worse a wrong offset must fit for the right one to be believed


@dataclass(frozen=True)
class ClockOffset:
    """The inside clock minus the outside clock: `offset_s` at the inside time `at_utc_s`. NaN with a `doubt`."""

    offset_s: float = math.nan
    sigma_s: float = math.nan
    drift: float = 0.0  # seconds a second
    at_utc_s: float = 0.0
    doubt: str = ""

    @property
    def known(self) -> bool:
        return math.isfinite(self.offset_s)

    def outside_time(self, inside_utc_s: Array) -> Array:
        """An unknown offset counts as none."""
        return inside_utc_s - (self.offset_s + self.drift * (inside_utc_s - self.at_utc_s) if self.known else 0)

    def at_outside_time(self, utc_s: Array) -> Array:
        return (self.offset_s + self.drift * (utc_s - self.at_utc_s)) / (1 - self.drift)


class _Path:
    """A track joined by straight lines."""

    def __init__(self, track: Track) -> None:
        self.utc_s, self._axes_m = track.utc_s, cartesian_m(track.lat, track.lon).T.copy()

    def at(self, utc_s: Array) -> Array:
        return np.column_stack([np.interp(utc_s, self.utc_s, axis) for axis in self._axes_m])

    def velocity(self, utc_s: Array, reach_s: float) -> Array:
        return np.asarray((self.at(utc_s + reach_s) - self.at(utc_s - reach_s)) / (2 * reach_s))

    def moving(self, utc_s: Array) -> Array:
        return np.asarray(np.linalg.norm(self.velocity(utc_s, 10), axis=1) > STANDING_MPS / 3)

    def tolerance_m(self, utc_s: Array) -> Array:
        """How far a true position may lie from the lines, which cut corners. NaN in gaps and beyond the ends."""
        after = np.searchsorted(self.utc_s, utc_s).clip(1, len(self.utc_s) - 1)
        step_s = self.utc_s[after] - self.utc_s[after - 1]
        covered = (step_s <= 2 * MAX_GAP_S) & (utc_s >= self.utc_s[0]) & (utc_s <= self.utc_s[-1])
        return np.where(covered, SAME_PLACE_M + step_s**2 / 4, np.nan)


@dataclass(frozen=True)
class _Match:
    clock: ClockOffset
    fit: float


def find_offset(outside: Track, inside: Track) -> ClockOffset:
    """The offset to about 0.1 s, whether it is seconds, a time zone or a week rollover."""
    if min(len(outside), len(inside)) < 3:
        return ClockOffset(doubt="there are too few fixes")
    path, inside_path = _Path(outside), _Path(inside)
    firsts, lasts = runs(outside.utc_s, 2 * MAX_GAP_S)
    spacing_s = max(1.0, (outside.utc_s[lasts] - outside.utc_s[firsts]).sum() / 100_000)
    ends_s = zip(outside.utc_s[firsts], outside.utc_s[lasts], strict=True)
    passes_s = np.concatenate([np.arange(start, end, spacing_s) for start, end in ends_s])
    passes_s = passes_s[path.moving(passes_s)]
    voters_s = inside.utc_s[inside_path.moving(inside.utc_s)]
    if not len(passes_s) or not len(voters_s):
        return ClockOffset(doubt="a receiver never moves, and a parked one fits any offset")
    voters_s = voters_s[:: -(-len(voters_s) // VOTERS)]
    points_m = inside_path.at(voters_s)
    matches = [
        _refine(path, voters_s, points_m, lag_s) for lag_s in _candidate_lags(path, passes_s, voters_s, points_m)
    ]
    if not (found := [match for match in matches if match]):
        return ClockOffset(doubt="the tracks do not overlap while moving")
    # Laps of one circuit fit at several offsets. Of equally good ones, the least is the likeliest.
    best = max(match.fit for match in found)
    return min((match.clock for match in found if match.fit >= 0.9 * best), key=lambda clock: abs(clock.offset_s))


def _candidate_lags(path: _Path, passes_s: Array, voters_s: Array, points_m: Array) -> list[float]:
    """The lags with the most votes, and always zero."""
    tree = cKDTree(path.at(passes_s), balanced_tree=False, compact_nodes=False)
    distances_m, nearest = tree.query(points_m, NEAREST, distance_upper_bound=10 * SAME_PLACE_M)
    voter, rank = np.nonzero(np.isfinite(distances_m))
    lags_s = voters_s[voter] - passes_s[nearest[voter, rank]]
    bins = np.rint(lags_s / BIN_S)
    ballots = np.unique(bins * VOTERS + voter) // VOTERS  # one vote a voter in each bin
    choices, votes = np.unique(ballots, return_counts=True)
    winners = choices[np.argsort(-votes, kind="stable")[:CANDIDATES]]
    return [0.0, *(float(np.median(lags_s[bins == winner])) for winner in winners)]


def _refine(path: _Path, voters_s: Array, points_m: Array, lag_s: float) -> _Match | None:
    """Slide each voter along the path to its nearest point, and fit a line through the lags that result."""
    lags_s = np.full(len(voters_s), lag_s)
    for _ in range(4):
        velocity, miss_m = path.velocity(voters_s - lags_s, 2), points_m - path.at(voters_s - lags_s)
        lags_s -= ((miss_m * velocity).sum(1) / ((velocity**2).sum(1) + 0.01)).clip(-BIN_S, BIN_S)
    near = np.linalg.norm(points_m - path.at(voters_s - lags_s), axis=1) < path.tolerance_m(voters_s - lags_s)
    near &= path.moving(voters_s - lags_s)
    if near.sum() < 3:
        return None
    clock = _line(voters_s[near], lags_s[near])
    utc_s = clock.outside_time(voters_s)
    tolerance_m = path.tolerance_m(utc_s)
    misses_m = np.linalg.norm(points_m - path.at(utc_s), axis=1)
    matched = misses_m < tolerance_m
    if matched.sum() < max(3, 0.3 * np.isfinite(tolerance_m).sum()):
        return None
    shifted = (path.at(utc_s[matched] + shift_s) - points_m[matched] for shift_s in (-90, -20, 20, 90))
    wrong_m = max(np.median(np.linalg.norm(miss_m, axis=1)) for miss_m in shifted)
    if wrong_m < max(CONTRAST * np.median(misses_m[matched]), SAME_PLACE_M / 4):
        return None
    return _Match(clock, float((1 / (1 + (4 * misses_m / tolerance_m)[matched] ** 2)).sum()))


def _line(utc_s: Array, lags_s: Array) -> ClockOffset:
    """Theil and Sen's line, level unless the slope is beyond doubt."""
    half, middle_s = len(utc_s) // 2, float(utc_s.mean())
    slopes = (lags_s[-half:] - lags_s[:half]) / (utc_s[-half:] - utc_s[:half])
    low, drift, high = np.percentile(slopes, [25, 50, 75])
    if half < 10 or low * high <= 0 or abs(drift) > 0.01:
        drift = 0.0
    return ClockOffset(float(np.median(lags_s - drift * (utc_s - middle_s))), math.nan, float(drift), middle_s)
