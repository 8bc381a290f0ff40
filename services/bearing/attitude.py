"""Heading, pitch and roll as the logs give them."""

from collections.abc import Sequence

import numpy as np

from skyseam.base.arrays import Array
from skyseam.services.bearing.heading import MEASURED_FOR_S
from skyseam.services.tracks import Track, angles_at


def logged_attitude(utc_s: Array, tracks: Sequence[Track]) -> dict[str, Array]:
    """NaN where no log has it. The tracks are on one clock, and the first is preferred."""
    angles = ("heading_deg", "pitch_deg", "roll_deg")
    found = {name: np.full(len(utc_s), np.nan) for name in (*angles, "heading_sigma_deg")}
    for track in reversed(tracks):
        for name in angles:
            logged_deg = angles_at(utc_s, track.utc_s, getattr(track, name), MEASURED_FOR_S)
            known = np.isfinite(logged_deg)
            found[name][known] = logged_deg[known]
            if name == "heading_deg":
                found["heading_sigma_deg"][known] = track.heading_sigma_deg
    return found | {"heading_deg": found["heading_deg"] % 360}
