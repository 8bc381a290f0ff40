"""u-blox's binary messages, each as its share of an epoch. pyubx2 checks and unpacks them."""

import re
from datetime import date
from typing import Any

from skyseam.base.units import DAY_S
from skyseam.drivers.nmea.sentences import ESTIMATE, FIX, NO_FIX, UNIX_DAY_ONE, Reading

# The start of each frame that is read: NAV-PVT (two sizes), NAV-ATT, and the NAV-RELPOSNED that has a heading.
HEADER = re.compile(r"\xb5b\x01(?:\x07[\x54\x5c]|\x05\x20|\x3c\x40)\x00")
UNFINISHED_HEADER = re.compile(r"\xb5(?:b(?:\x01(?:[\x07\x05\x3c].?)?)?)?\Z", re.DOTALL)
OVERHEAD_BYTES = 8
WORST_HEADING_DEG = 3.0  # a receiver that is less sure than this is still aligning
_FIX_TYPES = {1: ESTIMATE, 2: FIX, 3: FIX, 4: FIX}
_CARRIER_FIXED = 2


def is_whole(frame: str) -> bool:
    from pyubx2 import isvalid_checksum  # only once a receiver has sent UBX

    return bool(isvalid_checksum(frame.encode("latin-1")))


class UbxReader:
    def __init__(self) -> None:
        self._gps_ahead_s = 18  # of UTC; each fix says

    def read(self, frame: str) -> tuple[str, Reading]:
        """A frame that `is_whole`."""
        from pyubx2 import VALNONE, UBXReader

        message = UBXReader.parse(frame.encode("latin-1"), validate=VALNONE)
        if message.identity == "NAV-PVT":
            return "PVT", self._fix(message)
        reading = Reading(time_of_day_s=(message.iTOW / 1e3 - self._gps_ahead_s) % DAY_S)
        if message.identity == "NAV-ATT":
            if 0 < message.accHeading <= WORST_HEADING_DEG:
                reading.heading_deg = message.heading % 360
                reading.pitch_deg, reading.roll_deg = message.pitch, message.roll
            return "ATT", reading
        # From a fixed base, the direction is only where the rover lies.
        is_solved = message.isMoving and message.relPosHeadingValid and message.carrSoln == _CARRIER_FIXED
        if is_solved and message.accHeading <= WORST_HEADING_DEG:
            reading.heading_deg = message.relPosHeading % 360
        return "RELPOS", reading

    def _fix(self, message: Any) -> Reading:
        reading = Reading(NO_FIX, satellites=message.numSV)
        if not (message.validTime and message.validDate):
            return reading
        try:
            day = date(message.year, message.month, message.day).toordinal() - UNIX_DAY_ONE
        except ValueError:
            return reading
        # The second is rounded, so the fraction may be negative.
        time_s = 3600 * message.hour + 60 * message.min + message.second + round(message.nano / 1e9, 3)
        reading.day, reading.time_of_day_s = (day - 1, time_s + DAY_S) if time_s < 0 else (day, time_s)
        self._gps_ahead_s = round(message.iTOW / 1e3 - time_s) % DAY_S
        is_on_earth = abs(message.lat) <= 90 and abs(message.lon) <= 180 and (message.lat or message.lon)
        if message.gnssFixOk and is_on_earth and not getattr(message, "invalidLlh", 0):
            reading.status, reading.position = _FIX_TYPES.get(message.fixType, NO_FIX), (message.lat, message.lon)
            reading.alt_m = None if message.fixType == 2 else message.hMSL / 1e3
            reading.speed_mps, reading.course_deg = message.gSpeed / 1e3, message.headMot % 360
            if message.headVehValid and message.headAcc <= WORST_HEADING_DEG:
                reading.heading_deg = getattr(message, "headVeh", None)
        return reading
