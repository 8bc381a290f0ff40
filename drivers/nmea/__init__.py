"""NMEA 0183 and UBX in: bytes to sentences, sentences to epochs, epochs to dated fixes."""

from skyseam.base.fix import Fix
from skyseam.drivers.nmea.decoder import Decoder, Reception
from skyseam.drivers.nmea.framer import Framer

__all__ = ["Decoder", "Fix", "Framer", "Reception"]
