"""Where the mirror puts each direction on the UV sensor, and how the rig stands in the world.

Pixel coordinates are x to the right and y down, with whole numbers at pixels' centres.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from skyseam.base.arrays import Array, azimuth_deg, direction
from skyseam.base.errors import InputError

TOP_DEG, BOTTOM_DEG = 45.0, -20.0


class Radial(ABC):
    """Optics that show each elevation as a circle about one centre: a mirror, or a fisheye lens."""

    centre_x: float
    centre_y: float
    clockwise: bool

    @abstractmethod
    def radius_px(self, elevation_deg: Array | float) -> Array: ...

    @abstractmethod
    def elevation_deg(self, radius_px: Array | float) -> Array: ...

    def to_pixels(self, azimuth_deg: Array | float, elevation_deg: Array | float) -> tuple[Array, Array]:
        """For a direction in the rig's own frame, whose azimuth 0 is up in the image."""
        radius, angle = self.radius_px(elevation_deg), np.radians(azimuth_deg)
        return self.centre_x + self._rightward * radius * np.sin(angle), self.centre_y - radius * np.cos(angle)

    def to_angles(self, x: Array | float, y: Array | float) -> tuple[Array, Array]:
        """The inverse of `to_pixels`."""
        across, up = self._rightward * (x - self.centre_x), self.centre_y - y
        return azimuth_deg(across, up), self.elevation_deg(np.hypot(across, up))

    def radii_px(self, shape: tuple[int, ...]) -> Array:
        """Each pixel's distance from the centre."""
        y, x = (np.arange(size, dtype=np.float32) for size in shape)
        return np.asarray(np.hypot(x - np.float32(self.centre_x), y[:, None] - np.float32(self.centre_y)))

    @property
    def _rightward(self) -> int:
        return 1 if self.clockwise else -1


@dataclass(frozen=True)
class Mirror(Radial):
    """A hyperboloid seen from its far focus. Its two rims are at `top_deg` and `bottom_deg`."""

    centre_x: float
    centre_y: float
    inner_px: float
    outer_px: float
    sky_outside: bool = True  # whether the outer rim is the upper one
    clockwise: bool = True  # whether azimuth runs clockwise in the image
    top_deg: float = TOP_DEG
    bottom_deg: float = BOTTOM_DEG
    eccentricity: float | None = None  # None takes the hyperboloid that the two rims imply

    def __post_init__(self) -> None:
        if not (0 < self.inner_px < self.outer_px < np.inf and np.isfinite(self.centre_x + self.centre_y)):
            raise InputError("a mirror needs a centre, and an inner radius above 0 and below the outer one")
        if not -80 <= self.bottom_deg < self.top_deg <= 80:
            raise InputError("a mirror's lower elevation must be below its upper one, and both within 80 degrees")
        if self.eccentricity is not None and not (self.eccentricity >= 1 and self.xi > np.sin(self._rims_rad()[1])):
            raise InputError(f"no hyperboloid of eccentricity {self.eccentricity:g} shows these elevations")

    @property
    def xi(self) -> float:
        """The shape in Geyer and Daniilidis's model: 2e / (1 + e^2) for eccentricity e, and 1 for a paraboloid."""
        if self.eccentricity is not None:
            return 2 * self.eccentricity / (1 + self.eccentricity**2)
        rims = self._rims_rad()
        inner, outer = np.array([self.inner_px, self.outer_px]) / np.cos(rims)
        if outer <= inner:
            return 1.0
        # A ring too thin for any hyperboloid gets the paraboloid's curve, stretched between its rims.
        return min(float((outer * np.sin(rims[1]) - inner * np.sin(rims[0])) / (outer - inner)), 1.0)

    def radius_px(self, elevation_deg: Array | float) -> Array:
        inner, outer = self._curve(self._rims_rad())
        share = (self._curve(self._outward * np.radians(elevation_deg)) - inner) / (outer - inner)
        return np.asarray(self.inner_px + share * (self.outer_px - self.inner_px))

    def elevation_deg(self, radius_px: Array | float) -> Array:
        inner, outer = self._curve(self._rims_rad())
        curve = inner + (radius_px - self.inner_px) / (self.outer_px - self.inner_px) * (outer - inner)
        angle = np.arcsin(self.xi * curve / np.hypot(1, curve)) - np.arctan2(1, curve)
        return np.asarray(self._outward * np.degrees(angle))

    @property
    def _outward(self) -> int:
        return 1 if self.sky_outside else -1

    def _rims_rad(self) -> Array:
        """The inner and the outer rim's angles from the horizon, counted outward."""
        return np.sort(self._outward * np.radians([self.bottom_deg, self.top_deg]))

    def _curve(self, angle_rad: Array) -> Array:
        return np.asarray(np.cos(angle_rad) / np.maximum(self.xi - np.sin(angle_rad), 1e-6))


@dataclass(frozen=True)
class Attitude:
    """The rig is turned so that up in the image faces `north_deg`, then leant by `tilt_deg` towards an azimuth."""

    north_deg: float = 0.0
    tilt_deg: float = 0.0
    tilt_azimuth_deg: float = 0.0
    sigma_deg: float | None = None  # of `north_deg`

    def __post_init__(self) -> None:
        if not np.isfinite(self.north_deg + self.tilt_deg + self.tilt_azimuth_deg):
            raise InputError("north and tilt must be finite")

    @classmethod
    def of(cls, rig_to_world: Array, sigma_deg: float | None = None) -> "Attitude":
        east, north, up = rig_to_world[:, 2]
        tilt_deg, towards_deg = (
            float(np.degrees(np.arctan2(np.hypot(east, north), up))),
            float(azimuth_deg(east, north)),
        )
        turn = cls(0.0, tilt_deg, towards_deg).rig_to_world().T @ rig_to_world
        return cls(float(azimuth_deg(turn[0, 1], turn[1, 1])), tilt_deg, towards_deg, sigma_deg)

    def rig_to_world(self) -> Array:
        """The rotation of (east, north, up) vectors."""
        towards = self.tilt_azimuth_deg
        level = direction(np.array([90.0, 0.0, 0.0]) + self.north_deg - towards, np.array([0.0, 0.0, 90.0]))
        leant = direction(np.array([90.0, 0.0, 0.0]) + towards, np.array([0.0, -self.tilt_deg, 90 - self.tilt_deg]))
        return np.asarray(leant.T @ level.T)
