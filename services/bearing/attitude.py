"""Heading, pitch and roll as the logs give them."""

from collections.abc import Sequence

import numpy as np

from skyseam.base.arrays import Array, wrap_deg
from skyseam.services.bearing.heading import MEASURED_FOR_S
from skyseam.services.tracks import Track


def within(utc_s: Array, fixes_s: Array, reach_s: float) -> Array:
    """Which times have a fix this near."""
    return np.searchsorted(fixes_s, utc_s + reach_s, side="right") > np.searchsorted(fixes_s, utc_s - reach_s)


def logged_attitude(utc_s: Array, tracks: Sequence[Track]) -> dict[str, Array]:
    """NaN where no log has it. The tracks are on one clock, and the first is preferred."""
    angles = ("heading_deg", "pitch_deg", "roll_deg")
    found = {name: np.full(len(utc_s), np.nan) for name in (*angles, "heading_sigma_deg")}
    for track in reversed(tracks):
        for name in angles:
            if (known := np.isfinite(logged_deg := getattr(track, name))).any():
                near = within(utc_s, track.utc_s[known], MEASURED_FOR_S)
                between = np.interp(utc_s[near], track.utc_s[known], np.unwrap(logged_deg[known], period=360))
                found[name][near] = between % 360 if name == "heading_deg" else wrap_deg(between)
                if name == "heading_deg":
                    found["heading_sigma_deg"][near] = track.heading_sigma_deg
    return found
