"""NMEA 0183 sentences, ready to send. A value that is None or NaN leaves its field empty."""

import math
import time

from pynmea2 import NMEASentence

from skyseam.base.units import KNOT_MPS


def sentence(*fields: str) -> bytes:
    """Frame fields, the first being the talker and type, such as "GPHDT"."""
    body = ",".join(fields)
    return f"${body}*{NMEASentence.checksum(body):02X}\r\n".encode("ascii")


def number_field(value: float | None, decimals: int = 2) -> str:
    return "" if value is None or math.isnan(value) else f"{value:.{decimals}f}"


def angle_field(angle_deg: float | None) -> str:
    """Rounded before it is wrapped, since 360.00 is not a bearing."""
    return number_field(None if angle_deg is None else round(angle_deg, 2) % 360)


def time_fields(utc_s: float) -> tuple[str, str]:
    """hhmmss.ss and ddmmyy."""
    seconds, hundredths = divmod(round(utc_s * 100), 100)
    stamp = time.strftime("%H%M%S%d%m%y", time.gmtime(seconds))
    return f"{stamp[:6]}.{hundredths:02}", stamp[6:]


def position_fields(latitude_deg: float | None, longitude_deg: float | None) -> tuple[str, str, str, str]:
    """ddmm.mmmmm, N or S, dddmm.mmmmm, E or W."""
    return *_coordinate(latitude_deg, 2, "NS"), *_coordinate(longitude_deg, 3, "EW")


def _coordinate(angle_deg: float | None, digits: int, hemispheres: str) -> tuple[str, str]:
    if angle_deg is None or math.isnan(angle_deg):
        return "", ""
    # Counting in units of the last digit keeps 59.999999 minutes from printing as 60.
    degrees, minutes_e5 = divmod(round(abs(angle_deg) * 6_000_000), 6_000_000)
    return f"{degrees:0{digits}}{minutes_e5 / 100_000:08.5f}", hemispheres[1 if angle_deg < 0 else 0]


def rmc(
    utc_s: float,
    latitude_deg: float | None = None,
    longitude_deg: float | None = None,
    speed_mps: float | None = None,
    course_deg: float | None = None,
    talker: str = "GP",
) -> bytes:
    """The recommended minimum; without a position it says that there is no fix."""
    clock, date = time_fields(utc_s)
    position = position_fields(latitude_deg, longitude_deg)
    status, mode = ("A", "A") if all(position) else ("V", "N")
    knots = number_field(None if speed_mps is None else speed_mps / KNOT_MPS)
    return sentence(f"{talker}RMC", clock, status, *position, knots, angle_field(course_deg), date, "", "", mode)


def gga(
    utc_s: float,
    latitude_deg: float | None = None,
    longitude_deg: float | None = None,
    altitude_m: float | None = None,
    satellites: int = 0,
    hdop: float | None = None,
    talker: str = "GP",
) -> bytes:
    """The fix with its height above sea level; without a position it says that there is no fix."""
    position = position_fields(latitude_deg, longitude_deg)
    quality = ("1" if all(position) else "0", f"{satellites:02}", number_field(hdop, 1))
    height = (number_field(altitude_m, 1), "M", "", "M")
    return sentence(f"{talker}GGA", time_fields(utc_s)[0], *position, *quality, *height, "", "")
