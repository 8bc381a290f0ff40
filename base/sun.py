"""Where the sun is, for whole arrays of times and places at once (Meeus's low-precision series)."""

import numpy as np

from skyseam.base.arrays import Array, azimuth_deg

J2000_UTC_S = 946_728_000.0


def sun_position(
    utc_s: Array | float, latitude_deg: Array | float, longitude_deg: Array | float, refracted: bool = True
) -> tuple[Array, Array]:
    """Azimuth and elevation in degrees at Unix times; as seen through standard air unless `refracted` is off."""
    days = (np.asarray(utc_s, float) - J2000_UTC_S) / 86400
    centuries = days / 36525
    anomaly = np.radians(357.52911 + 35999.05029 * centuries)
    centre_deg = (1.914602 - 0.004817 * centuries) * np.sin(anomaly) + 0.019993 * np.sin(2 * anomaly)
    node = np.radians(125.04 - 1934.136 * centuries)
    nutation_deg = -0.00478 * np.sin(node)
    ecliptic = np.radians(280.46646 + 36000.76983 * centuries + centre_deg - 0.00569 + nutation_deg)
    obliquity = np.radians(23.439291 - 0.0130042 * centuries + 0.00256 * np.cos(node))

    sin_declination = np.sin(obliquity) * np.sin(ecliptic)
    cos_declination = np.sqrt(1 - sin_declination**2)
    ascension = np.arctan2(np.cos(obliquity) * np.sin(ecliptic), np.cos(ecliptic))
    sidereal_deg = (280.46061837 + 360.98564736629 * days) % 360 + nutation_deg * np.cos(obliquity)
    hour = np.radians(sidereal_deg + longitude_deg) - ascension

    sin_latitude, cos_latitude = np.sin(np.radians(latitude_deg)), np.cos(np.radians(latitude_deg))
    towards_meridian = cos_declination * np.cos(hour)
    north = cos_latitude * sin_declination - sin_latitude * towards_meridian
    up = sin_latitude * sin_declination + cos_latitude * towards_meridian
    elevation_deg = np.degrees(np.arcsin(np.clip(up, -1, 1)))
    if refracted:
        elevation_deg = elevation_deg + _refraction_deg(elevation_deg)
    return azimuth_deg(-cos_declination * np.sin(hour), north), np.asarray(elevation_deg)


def _refraction_deg(elevation_deg: Array) -> Array:
    """Saemundsson's formula, which holds until the sun's upper limb has set."""
    risen = np.maximum(elevation_deg, -0.833)
    return np.where(elevation_deg >= -0.833, 1.02 / 60 / np.tan(np.radians(risen + 10.3 / (risen + 5.11))), 0.0)
