"""Whether one skyline is another, seen from an instrument that has been turned or tilted."""

from dataclasses import dataclass

import numpy as np

from skyseam.base.arrays import Array, column_azimuths_deg, wrap_deg

FINE_TURNS = np.linspace(-1, 1, 21)  # in columns, about the best whole one
WORST_SHARE = 0.1  # of the columns do not count: a tree may have gone in the same storm


@dataclass(frozen=True)
class Motion:
    turn_deg: float  # of the instrument, clockwise from above
    tilt_deg: float
    explained: float  # the share of the difference between the two skylines


def fit_motion(before_deg: Array, after_deg: Array) -> Motion:
    """A turn slides the skyline round, and a small tilt adds one sine wave to it."""
    azimuth_deg = column_azimuths_deg(len(before_deg))
    step_deg, known = 360 / len(azimuth_deg), np.isfinite(after_deg)
    before_deg = filled(before_deg)
    waves = np.column_stack([np.cos(np.radians(azimuth_deg)), np.sin(np.radians(azimuth_deg))])[known]

    def best_of(turns_deg: Array) -> tuple[float, float, float]:
        turned = np.interp(azimuth_deg[known, None] + turns_deg, azimuth_deg, before_deg, period=360)
        difference = after_deg[known, None] - turned
        tilts = np.linalg.lstsq(waves, difference, rcond=None)[0]
        for _ in range(3):  # each pass gives the worst columns less say
            misses = difference - waves @ tilts
            limit = np.quantile(abs(misses), 1 - WORST_SHARE, axis=0)
            tilts += np.linalg.lstsq(waves, misses * (abs(misses) <= limit), rcond=None)[0]
        misfits = _misfit(difference - waves @ tilts)
        best = misfits.argmin()
        return float(turns_deg[best]), float(np.hypot(*tilts[:, best])), float(misfits[best])

    coarse_deg, _, _ = best_of(np.arange(len(azimuth_deg)) * step_deg)
    turn_deg, tilt_deg, misfit = best_of(coarse_deg + FINE_TURNS * step_deg)
    unmoved = max(float(_misfit((after_deg - before_deg)[known])), 1e-6)
    return Motion(wrap_deg(turn_deg), tilt_deg, 1 - misfit / unmoved)


def filled(elevation_deg: Array) -> Array:
    """With a straight line across each stretch that is unknown."""
    azimuth_deg, known = column_azimuths_deg(len(elevation_deg)), np.isfinite(elevation_deg)
    return np.asarray(np.interp(azimuth_deg, azimuth_deg[known], elevation_deg[known], period=360))


def _misfit(misses: Array) -> Array:
    return np.asarray(np.sort(abs(misses), axis=0)[: max(round((1 - WORST_SHARE) * len(misses)), 1)].mean(axis=0))
