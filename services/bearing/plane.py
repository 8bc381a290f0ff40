"""The earth's shape. A vector on the ground is a complex number, north + i east, so that its angle is its azimuth."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from skyseam.base.arrays import Array, wrap_deg

RADIUS_M = 6_378_137.0  # WGS 84
_E2 = 0.00669437999014
_E = _E2**0.5
_CONFORMAL_TO_GEODETIC = (
    _E2 / 2 + 5 * _E2**2 / 24 + _E2**3 / 12,
    7 * _E2**2 / 48 + 29 * _E2**3 / 240,
    7 * _E2**3 / 120,
)


def azimuth_of(vector: Any) -> Any:
    return np.angle(vector, deg=True) % 360


def towards(azimuth_deg: Any) -> Any:
    return np.exp(1j * np.radians(azimuth_deg))


def cartesian_m(lat: Array, lon: Array) -> Array:
    """Earth-centred coordinates of points at sea level, on the last axis."""
    sin_lat, lon_rad = np.sin(np.radians(lat)), np.radians(lon)
    normal_m = RADIUS_M / np.sqrt(1 - _E2 * sin_lat**2)
    from_axis_m = normal_m * np.cos(np.radians(lat))
    return np.stack([from_axis_m * np.cos(lon_rad), from_axis_m * np.sin(lon_rad), normal_m * (1 - _E2) * sin_lat], -1)


def geodetic_deg(points_m: Array) -> tuple[Array, Array]:
    """The inverse of `cartesian_m`."""
    x, y, z = np.moveaxis(points_m, -1, 0)
    return np.degrees(np.arctan2(z, (1 - _E2) * np.hypot(x, y))), np.degrees(np.arctan2(y, x))


def _polar(lat_rad: Any) -> Any:
    """Distance from the north pole on a polar stereographic map of the ellipsoid."""
    return np.tan(np.pi / 4 - lat_rad / 2) * np.exp(_E * np.arctanh(_E * np.sin(lat_rad)))


def _off_the_poles_rad(lat: Any) -> Any:
    return np.radians(lat) * (1 - 1e-12)


@dataclass(frozen=True)
class Plane:
    """A stereographic map about a centre, or about a centre for each point.

    It keeps angles exactly at any distance, and has no seam at the date line or the poles.
    """

    polar: Any
    lon: Any

    @classmethod
    def about(cls, lat: Any, lon: Any) -> "Plane":
        return cls(_polar(_off_the_poles_rad(lat)), lon)

    def __getitem__(self, rows: Array) -> "Plane":
        return Plane(self.polar[rows], self.lon[rows])

    def project(self, lat: Any, lon: Any) -> tuple[Any, Any]:
        """The position on the map, and the vector there that stands for one metre towards true north."""
        lat_rad = _off_the_poles_rad(lat)
        point = _polar(lat_rad) * towards(self.lon - lon)
        divisor = 1 + self.polar * point
        parallel = np.cos(lat_rad) / np.sqrt(1 - _E2 * np.sin(lat_rad) ** 2)
        north = 2 * point * (1 + self.polar**2) / (divisor**2 * parallel)
        return 2 * RADIUS_M * (self.polar - point) / divisor, north

    def locate(self, position: Any) -> tuple[Any, Any]:
        scaled = position / (2 * RADIUS_M)
        point = (self.polar - scaled) / (1 + scaled * self.polar)
        conformal = np.pi / 2 - 2 * np.arctan(abs(point))
        lat_rad = conformal + sum(c * np.sin(2 * k * conformal) for k, c in enumerate(_CONFORMAL_TO_GEODETIC, 1))
        return np.degrees(lat_rad), wrap_deg(self.lon - np.angle(point, deg=True))
