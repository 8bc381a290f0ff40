"""A bearing as survey software reads it."""

from skyseam.drivers.nmea_out import angle_field, rmc, sentence
from skyseam.services.bearing.rows import Bearing


def bearing_sentences(row: Bearing) -> bytes:
    """RMC and HDT. An unknown course or heading is an empty field."""
    position = rmc(row.utc_s, row.lat, row.lon, row.speed_mps, row.course_deg)
    return position + sentence("GPHDT", angle_field(row.heading_deg), "T")
