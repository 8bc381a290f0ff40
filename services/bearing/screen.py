"""Faults that show without a fit: frozen positions and impossible jumps."""

import numpy as np
from scipy.ndimage import median_filter

from skyseam.drivers.arrays import Array
from skyseam.services.bearing.model import FROZEN_MPS, MAX_GAP_S
from skyseam.services.bearing.plane import cartesian_m
from skyseam.services.tracks.track import Track

JUMP_M = 500.0  # nearer jumps are left to the smoother
NEIGHBOURS = 5  # on each side
FINEST_S = 0.5  # a receiver's errors change more slowly than this, so closer fixes add nothing


def screen(track: Track) -> tuple[Track, int, int]:
    """The fixes worth fitting, and the counts of frozen and of impossible ones."""
    points_m = cartesian_m(track.lat, track.lon)
    frozen = _frozen(track.utc_s, points_m)
    rows = np.flatnonzero(~frozen)
    slots = (track.utc_s[rows] + 0.01) // FINEST_S
    rows = rows[np.diff(slots, prepend=-np.inf) > 0]
    impossible = _impossible(track.utc_s[rows], points_m[rows])
    return track[rows[~impossible]], int(frozen.sum()), int(impossible.sum())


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
    if len(utc_s) <= 2 * NEIGHBOURS or steps_m.max() < JUMP_M:
        return np.zeros(len(utc_s), bool)
    window = 2 * NEIGHBOURS + 1
    usual_m = np.column_stack([median_filter(axis, window, mode="mirror") for axis in points_m.T])
    speed_mps = median_filter(np.append(speeds_mps, speeds_mps[-1]), 2 * window + 1, mode="mirror")
    padded_s = np.pad(utc_s, NEIGHBOURS, mode="edge")
    reach_s = np.maximum(padded_s[window - 1 :] - utc_s, utc_s - padded_s[: len(utc_s)])
    return np.asarray(np.linalg.norm(points_m - usual_m, axis=1) > JUMP_M + 2 * speed_mps * reach_s)
