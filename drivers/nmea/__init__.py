"""NMEA 0183 in: bytes to sentences, sentences to epochs, epochs to dated fixes."""

from skyseam.drivers.nmea.decoder import Decoder, Fix, Reception
from skyseam.drivers.nmea.framer import Framer
from skyseam.drivers.nmea_out import KNOT_MPS

__all__ = ["KNOT_MPS", "Decoder", "Fix", "Framer", "Reception"]
