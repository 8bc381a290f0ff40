"""The published method: a weighted moving average of both tracks. docs/bearings.md cites the paper."""

import numpy as np

from skyseam.base.arrays import Array
from skyseam.services.bearing.clock import ClockOffset
from skyseam.services.bearing.model import MAX_GAP_S, STANDING_MPS
from skyseam.services.bearing.plane import Plane, azimuth_of, cartesian_m, geodetic_deg
from skyseam.services.bearing.rows import COURSE
from skyseam.services.bearing.spline import runs
from skyseam.services.tracks import Track

SEARCH_S = 60.0
STEP_S = 5.0
WINDOW_S = 40.0
SOURCE_WEIGHTS = (8.0, 5.0)  # outside and inside
SYNTHETIC_WEIGHT = 5.0
TEMPORAL_WEIGHT = 0.5


def closest_pair_offset(outside: Track, inside: Track) -> ClockOffset:
    """The difference in time of the two fixes, one from each receiver, that are closest in space."""
    outside_m, inside_m = cartesian_m(outside.lat, outside.lon), cartesian_m(inside.lat, inside.lon)
    firsts = np.searchsorted(outside.utc_s, inside.utc_s - SEARCH_S)
    counts = np.searchsorted(outside.utc_s, inside.utc_s + SEARCH_S, side="right") - firsts
    if not counts.any():
        return ClockOffset(doubt=f"no two fixes are within {SEARCH_S:.0f} s of each other")
    best = np.inf, np.nan
    for rank in range(counts.max()):
        ours = np.flatnonzero(counts > rank)
        theirs = firsts[ours] + rank
        apart_m = outside_m[theirs] - inside_m[ours]
        squares = np.einsum("ij,ij->i", apart_m, apart_m)
        closest = squares.argmin()
        best = min(best, (squares[closest], inside.utc_s[ours[closest]] - outside.utc_s[theirs[closest]]))
    return ClockOffset(float(best[1]))


def moving_average(tracks: list[Track]) -> dict[str, Array]:
    """Columns every 5 s, from the outside track and perhaps the inside one, both on the outside clock."""
    start_s, end_s = tracks[0].utc_s[[0, -1]]
    fixes_s = np.sort(np.concatenate([track.utc_s for track in tracks]))
    spans_s = np.column_stack([fixes_s[ends] for ends in runs(fixes_s)])
    # Steps deep inside a gap weigh on no answer, and a log that spans years would have millions of them.
    reach = (spans_s + np.array([-1, 1]) * (WINDOW_S + STEP_S) - start_s).clip(0, end_s - start_s) // STEP_S
    steps = np.unique(np.concatenate([np.arange(first, last + 1) for first, last in reach]))
    grid_s = start_s + STEP_S * steps

    points_m = [cartesian_m(track.lat, track.lon) for track in tracks]
    linear_m = np.column_stack([np.interp(grid_s, tracks[0].utc_s, axis) for axis in points_m[0].T])
    sums = _weighted_sums(grid_s, grid_s, linear_m, SYNTHETIC_WEIGHT)
    for track, fixes_m, weight in zip(tracks, points_m, SOURCE_WEIGHTS, strict=False):
        sums += _weighted_sums(grid_s, track.utc_s, fixes_m, weight)
    lat, lon = geodetic_deg((sums[:3] / sums[3]).T)

    rows = np.arange(len(grid_s))
    before, after = np.maximum(rows - 1, 0), np.minimum(rows + 1, rows[-1])
    here = Plane.about(lat, lon)
    step_m = here.project(lat[after], lon[after])[0] - here.project(lat[before], lon[before])[0]
    velocity = step_m / here.project(lat, lon)[1] / np.maximum(grid_s[after] - grid_s[before], STEP_S)
    moving = abs(velocity) > STANDING_MPS
    course_deg = np.where(moving, azimuth_of(velocity), np.nan)
    columns = {"utc_s": grid_s, "lat": lat, "lon": lon, "speed_mps": abs(velocity), "course_deg": course_deg}
    columns |= {"heading_deg": course_deg, "heading_source": np.where(moving, COURSE, "")}
    around_s = fixes_s[np.searchsorted(fixes_s, grid_s)] - fixes_s[np.searchsorted(fixes_s, grid_s, side="right") - 1]
    return {name: values[around_s <= MAX_GAP_S] for name, values in columns.items()}


def _weighted_sums(grid_s: Array, utc_s: Array, points_m: Array, source_weight: float) -> Array:
    """For each step, the sums of weight times x, y, z and 1."""
    sums = np.zeros((4, len(grid_s)))
    firsts = np.searchsorted(grid_s, utc_s - WINDOW_S - 1e-4)
    for rank in range(int(2 * WINDOW_S / STEP_S) + 1):
        steps = np.minimum(firsts + rank, len(grid_s) - 1)
        apart_s = abs(utc_s - grid_s[steps])
        within = (apart_s <= WINDOW_S + 1e-4) & (firsts + rank < len(grid_s))
        weights = within * source_weight / (TEMPORAL_WEIGHT * apart_s + 1)
        sums += [np.bincount(steps, weights * values, len(grid_s)) for values in (*points_m.T, 1)]
    return sums
