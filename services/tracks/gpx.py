"""Tracks in GPX."""

from pathlib import Path

import numpy as np

from skyseam.services.files import GpxFile
from skyseam.services.tracks.log import Choices, Log, settle_speed_unit
from skyseam.services.tracks.track import Track

_NUMBERS = {"ele": "alt_m", "speed": "speed_mps", "course": "course_deg", "hdop": "hdop", "sat": "satellites"}


def read_gpx(path: Path, choices: Choices) -> Log:
    """The track points if they have times, else the route points, else the waypoints."""
    gpx = GpxFile(path, ("lat", "lon", "time", "fix", *_NUMBERS))
    table = next((each for each in gpx.points.values() if any(each.text("time"))), gpx.points["trkpt"])
    utc_s = table.times("time", choices.times)
    utc_s[[index for index, fix in enumerate(table.text("fix")) if fix == "none"]] = np.nan
    others = {name: table.numbers(tag) for tag, name in _NUMBERS.items()}
    track = Track.of(utc_s, table.numbers("lat"), table.numbers("lon"), **others)
    track, notes = settle_speed_unit(track, "m/s" if gpx.has_standard_speeds else None)
    if line := gpx.cut_short_at_line:
        notes = (f"The file is cut short at line {line}. The points before that are kept", *notes)
    return Log.of(track, "GPX", len(table), notes)
