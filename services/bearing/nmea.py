"""A bearing as survey software reads it."""

from skyseam.base.messages import Bearing
from skyseam.drivers.nmea_out import angle_field, rmc, sentence


def bearing_sentences(row: Bearing) -> bytes:
    """RMC and HDT. An unknown course or heading is an empty field."""
    # HDT cannot say how sure it is, so the course must not stand in for a heading that the wind may have turned.
    is_guess = row.heading_source == "course" and (row.heading_sigma_deg or 0) > (row.course_sigma_deg or 0) + 1
    position = rmc(row.utc_s, row.lat, row.lon, row.speed_mps, row.course_deg)
    return position + sentence("GPHDT", angle_field(None if is_guess else row.heading_deg), "T")
