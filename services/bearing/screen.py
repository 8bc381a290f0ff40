"""Faults that show without a fit: frozen positions, wild ones, and jumps."""

import numpy as np
from scipy.ndimage import median_filter

from skyseam.base.arrays import Array
from skyseam.services.bearing.model import FINEST_S, FROZEN_MPS, MAX_GAP_S
from skyseam.services.bearing.plane import cartesian_m
from skyseam.services.tracks import Track

WILD_M = 500.0
JUMP_M = 20.0  # smaller jumps are left to the smoother
HARDEST_MPS2 = 10.0
NEIGHBOURS = 5  # on each side


def screen(track: Track) -> tuple[Track, int, int]:
    """The fixes worth fitting, and the counts of frozen and of jumping ones."""
    points_m = cartesian_m(track.lat, track.lon)
    frozen = _frozen(track.utc_s, points_m)
    rows = np.flatnonzero(~frozen)
    slots = (track.utc_s[rows] + 0.01) // FINEST_S
    rows = rows[np.diff(slots, prepend=-np.inf) > 0]
    impossible = _impossible(track.utc_s[rows], points_m[rows])
    rows = rows[~impossible]
    displaced = _displaced(track.utc_s[rows], points_m[rows])
    return track[rows[~displaced]], int(frozen.sum()), int(impossible.sum() + displaced.sum())


def _steps(utc_s: Array, points_m: Array) -> tuple[Array, Array]:
    """The length of each step, and its speed."""
    steps_m = np.linalg.norm(np.diff(points_m, axis=0), axis=1)
    return steps_m, steps_m / np.maximum(np.diff(utc_s), 1e-3)


def _frozen(utc_s: Array, points_m: Array) -> Array:
    """Repeats of a position that was reached at speed, and left too far behind for the vehicle to have stopped."""
    fresh = np.append(True, np.diff(points_m, axis=0).any(axis=1))
    _, speeds_mps = _steps(utc_s[fresh], points_m[fresh])
    fast = speeds_mps > FROZEN_MPS
    arrived_fast = np.append(False, fast & (np.diff(utc_s[fresh]) <= MAX_GAP_S))
    return np.asarray(~fresh & (arrived_fast & np.append(fast, True))[np.cumsum(fresh) - 1])


def _impossible(utc_s: Array, points_m: Array) -> Array:
    """Fixes further from the median of their neighbours than the vehicle could have gone."""
    steps_m, speeds_mps = _steps(utc_s, points_m)
    if len(utc_s) <= 2 * NEIGHBOURS or steps_m.max() < WILD_M:
        return np.zeros(len(utc_s), bool)
    window = 2 * NEIGHBOURS + 1
    usual_m = np.column_stack([median_filter(axis, window, mode="mirror") for axis in points_m.T])
    speed_mps = median_filter(np.append(speeds_mps, speeds_mps[-1]), 2 * window + 1, mode="mirror")
    padded_s = np.pad(utc_s, NEIGHBOURS, mode="edge")
    reach_s = np.maximum(padded_s[window - 1 :] - utc_s, utc_s - padded_s[: len(utc_s)])
    return np.asarray(np.linalg.norm(points_m - usual_m, axis=1) > WILD_M + 2 * speed_mps * reach_s)


def _displaced(utc_s: Array, points_m: Array) -> Array:
    """Fixes between a jump and the jump back. A run of them agrees with itself, so a fit might follow it."""
    displaced = np.zeros(len(utc_s), bool)
    if len(utc_s) <= 2 * NEIGHBOURS:
        return displaced
    steps_s = np.diff(utc_s)
    velocities = np.diff(points_m, axis=0) / steps_s[:, None]
    changes_m = np.linalg.norm(velocities - np.roll(velocities, 1, axis=0), axis=1) * steps_s
    limits_m = JUMP_M + 2 * np.median(changes_m) + HARDEST_MPS2 * steps_s**2
    suspects = np.flatnonzero(changes_m > limits_m)
    around = (suspects[:, None] + np.arange(-2, 3)).clip(0, len(steps_s) - 1)
    jumps_m = (velocities[suspects] - np.median(velocities[around], axis=1)) * steps_s[suspects, None]
    real = np.linalg.norm(jumps_m, axis=1) > limits_m[suspects]
    steps, jumps_m = suspects[real], jumps_m[real]
    undone = np.linalg.norm(jumps_m[:-1] + jumps_m[1:], axis=1) < np.linalg.norm(jumps_m[:-1], axis=1) / 2
    undone &= utc_s[steps[1:] + 1] - utc_s[steps[:-1]] <= MAX_GAP_S
    for away, back in zip(steps[:-1][undone], steps[1:][undone], strict=True):
        if not displaced[away]:  # a jump back does not start another run
            displaced[away + 1 : back + 1] = True
    return displaced
