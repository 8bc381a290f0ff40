"""The true optics: a hyperbolic mirror, seen through a dichroic that flips the green sensor's view; or a fisheye."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from skyseam.base.arrays import Array, angles_deg, direction, wrap_deg

BOTTOM_DEG, TOP_DEG = -20.0, 45.0  # at the mirror's inner and outer radius


@dataclass(frozen=True)
class Rig:
    """Pixel centres are at whole numbers, x to the right and y down. Image angles run clockwise from straight up.

    Lengths that are not in pixels are shares of the sensor's shorter side, so that one rig fits every size.
    """

    width: int = 400
    height: int = 300
    off_centre: tuple[float, float] = (0.011, -0.007)
    outer_radius: float = 0.47
    inner_radius: float = 0.12
    north_deg: float = 0.0  # the image angle of north, or of the nose on a vehicle
    clockwise: bool = True  # whether azimuth grows with the image angle
    tilt_deg: float = 0.0  # of the mirror's axis from the vertical
    tilt_towards_deg: float = 0.0  # the azimuth that the top of the axis leans to
    struts_deg: tuple[float, ...] = ()  # image angles
    strut_width_deg: float = 3.0
    green_flipped: bool = True  # left to right
    green_shift: tuple[float, float] = (0.008, -0.005)
    green_rotation_deg: float = 0.6
    green_scale: float = 1.008
    vignetting: float = 0.25  # the light lost at half the shorter side from the sensor's middle

    @property
    def elevations_deg(self) -> tuple[float, float]:
        """The lowest and the highest in view."""
        return BOTTOM_DEG, TOP_DEG

    @property
    def side_px(self) -> int:
        return min(self.width, self.height)

    @property
    def middle_px(self) -> Array:
        return np.array([(self.width - 1) / 2, (self.height - 1) / 2])

    @property
    def centre_px(self) -> tuple[float, float]:
        """Of the mirror on the UV sensor."""
        x, y = self.middle_px + np.multiply(self.off_centre, self.side_px)
        return float(x), float(y)

    @property
    def inner_radius_px(self) -> float:
        return self.inner_radius * self.side_px

    @property
    def outer_radius_px(self) -> float:
        return self.outer_radius * self.side_px

    @property
    def mirror_model(self) -> tuple[float, float]:
        """`focal_px` and `xi` in radius = focal_px cos(e) / (xi - sin(e)), which holds for any central mirror."""
        edges = np.radians([BOTTOM_DEG, TOP_DEG])
        radii_px = np.array([self.inner_radius_px, self.outer_radius_px])
        focal_px, xi = np.linalg.solve(np.column_stack([-np.cos(edges), radii_px]), radii_px * np.sin(edges))
        return float(focal_px), float(xi)

    @property
    def green_to_uv(self) -> Array:
        """The 2x3 affine map from a green pixel to the UV pixel that sees the same direction."""
        cos, sin = math.cos(math.radians(self.green_rotation_deg)), math.sin(math.radians(self.green_rotation_deg))
        linear = self.green_scale * np.array([[cos, -sin], [sin, cos]]) * [-1 if self.green_flipped else 1, 1]
        shift_px = self.middle_px - linear @ self.middle_px + np.multiply(self.green_shift, self.side_px)
        return np.column_stack([linear, shift_px])

    def pixel_of(self, azimuth_deg: Array | float, elevation_deg: Array | float) -> tuple[Array, Array]:
        """Where a direction lands on the UV sensor."""
        around_deg, above_deg = angles_deg(direction(azimuth_deg, elevation_deg) @ self._lean())
        radius_px = self._radius_px(above_deg)
        angle = np.radians(self.north_deg + (around_deg if self.clockwise else -around_deg))
        return self.centre_px[0] + radius_px * np.sin(angle), self.centre_px[1] - radius_px * np.cos(angle)

    def directions_deg(self, band: str) -> tuple[Array, Array]:
        """The azimuth and elevation that each pixel of a sensor sees; beyond the mirror, those at its edge."""
        angle_deg, radius_px = self._polar(band)
        above_deg = self._above_deg(np.clip(radius_px, self.inner_radius_px - 1, self.outer_radius_px + 1))
        return self.true_direction_deg(angle_deg, above_deg)

    def true_direction_deg(self, angle_deg: Array, above_deg: Array) -> tuple[Array, Array]:
        """The azimuth and elevation that lie at an image angle, and that far above the mirror's own horizon."""
        around_deg = (angle_deg - self.north_deg) * (1 if self.clockwise else -1)
        if not self.tilt_deg:
            return around_deg % 360, above_deg
        return angles_deg(direction(around_deg, above_deg) @ self._lean().T)

    def open_share(self, band: str) -> Array:
        """The share of each pixel that sees the mirror, and neither its mount nor a strut."""
        angle_deg, radius_px = self._polar(band)
        clear_px = np.minimum(radius_px - self.inner_radius_px, self.outer_radius_px - radius_px)
        for strut_deg in self.struts_deg:
            beside_deg = abs(wrap_deg(angle_deg - strut_deg)) - self.strut_width_deg / 2
            clear_px = np.minimum(clear_px, np.radians(beside_deg) * radius_px)
        return np.asarray(np.clip(clear_px + 0.5, 0, 1), np.float32)

    def flat_field(self) -> Array:
        """The share of the light that vignetting leaves, on either sensor: a cos^4 law."""
        x, y = self._pixels()
        reach2 = ((x - self.middle_px[0]) ** 2 + (y - self.middle_px[1]) ** 2) / (self.side_px / 2) ** 2
        return np.asarray((1 + ((1 - self.vignetting) ** -0.5 - 1) * reach2) ** -2, np.float32)

    def _radius_px(self, above_deg: Array) -> Array:
        focal_px, xi = self.mirror_model
        return np.asarray(focal_px * np.cos(np.radians(above_deg)) / (xi - np.sin(np.radians(above_deg))))

    def _above_deg(self, radius_px: Array) -> Array:
        focal_px, xi = self.mirror_model
        above = np.arcsin(radius_px * xi / np.hypot(radius_px, focal_px)) - np.arctan2(focal_px, radius_px)
        return np.asarray(np.degrees(above))

    def _pixels(self) -> tuple[Array, Array]:
        return np.arange(self.width, dtype=np.float32)[None], np.arange(self.height, dtype=np.float32)[:, None]

    def _polar(self, band: str) -> tuple[Array, Array]:
        x, y = self._pixels()
        (a, b, c), (d, e, f) = (self.green_to_uv if band == "green" else np.eye(2, 3)).tolist()
        right, up = a * x + b * y + c - self.centre_px[0], self.centre_px[1] - (d * x + e * y + f)
        return np.degrees(np.arctan2(right, up)), np.hypot(right, up)

    def _lean(self) -> Array:
        """The rotation from the mirror's frame to the level one."""
        hinge = direction(self.tilt_towards_deg - 90, 0.0)
        return cv2.Rodrigues(hinge * math.radians(self.tilt_deg))[0]


@dataclass(frozen=True)
class FisheyeRig(Rig):
    """One colour camera under an upward lens, whose image circle has `outer_radius`."""

    fov_deg: float = 180.0
    radius_shares: tuple[float, ...] = (0.0, 1.0)  # at even steps of angle from the axis to the rim
    inner_radius: float = -1.0  # it has no hub
    clockwise: bool = False

    @property
    def elevations_deg(self) -> tuple[float, float]:
        return 90 - self.fov_deg / 2, 90.0

    def _radius_px(self, above_deg: Array) -> Array:
        return np.asarray(self.outer_radius_px * np.interp(90 - above_deg, self._angles_deg(), self.radius_shares))

    def _above_deg(self, radius_px: Array) -> Array:
        return np.asarray(90 - np.interp(radius_px / self.outer_radius_px, self.radius_shares, self._angles_deg()))

    def _angles_deg(self) -> Array:
        return np.linspace(0, self.fov_deg / 2, len(self.radius_shares))
