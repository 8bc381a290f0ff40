"""Fisheye lenses, and where one that looks upward puts each direction in its picture."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from skyseam.base.arrays import Array
from skyseam.base.devices import LENSES as LENSES
from skyseam.base.errors import InputError
from skyseam.services.optics.mirror import Radial

Circle = tuple[float, float, float]  # x, y and radius, in pixels

# The radius, to any scale, at an angle from the axis in radians.
_IDEAL: dict[str, Callable[[Array], Array]] = {
    "equidistant": lambda angle: angle,
    "equisolid": lambda angle: np.sin(angle / 2),
    "stereographic": lambda angle: np.tan(angle / 2),
    "orthographic": np.sin,
}
# Pekin and Macfarlane (2009), Remote Sensing 1(4), as hemispheR lists them.
_MEASURED = {"fc-e8": "1.06,0.00498,-0.0639", "nikkor-10.5": "1.13,0.00798,-0.138", "sigma-4.5": "1.12,0.00598,-0.178"}
TABLE_POINTS = 2001


@dataclass(frozen=True)
class Lens:
    """`projection` is one of `LENSES`, or "a,b,c" for a radius of at + bt² + ct³, where t is the angle over 90°."""

    projection: str = "equidistant"
    fov_deg: float = 180.0  # across the image circle

    def __post_init__(self) -> None:
        if not 60 <= self.fov_deg <= 280:
            raise InputError("a fisheye's field of view must be within 60 to 280 degrees")
        if not (np.diff(self._curve(self._angles_deg())) > 0).all():
            raise InputError(f"the lens '{self.projection}' does not spread outward over {self.fov_deg:g} degrees")

    def radius_share(self, angle_deg: Array | float) -> Array:
        """Of the circle's radius. Beyond the field of view it goes on growing, so that it is never inside."""
        rim_deg = self.fov_deg / 2
        inside = self._curve(np.minimum(angle_deg, rim_deg)) / float(self._curve(np.array(rim_deg)))
        return np.asarray(inside + np.maximum(angle_deg - rim_deg, 0) / rim_deg)

    def angle_deg(self, radius_share: Array | float) -> Array:
        angles_deg = np.append(self._angles_deg(), 180.0)
        return np.asarray(np.interp(radius_share, self.radius_share(angles_deg), angles_deg))

    def _angles_deg(self) -> Array:
        return np.linspace(0, self.fov_deg / 2, TABLE_POINTS)

    def _curve(self, angle_deg: Array) -> Array:
        if ideal := _IDEAL.get(name := self.projection.lower()):
            return ideal(np.radians(angle_deg))
        try:
            terms = [float(term) for term in _MEASURED.get(name, name).split(",")]
        except ValueError:
            choices = f"{', '.join(LENSES)}, or a polynomial's terms such as 1.06,0.005,-0.064"
            raise InputError(f"'{self.projection}' is not a lens. Give {choices}") from None
        return np.asarray(sum(term * (angle_deg / 90) ** power for power, term in enumerate(terms, 1)))


@dataclass(frozen=True)
class Fisheye(Radial):
    """The zenith is at the centre. Seen from below, azimuth runs anticlockwise, unless the picture is mirrored."""

    centre_x: float
    centre_y: float
    outer_px: float  # the image circle's radius. In a full-frame picture it is half the diagonal
    lens: Lens = Lens()
    clockwise: bool = False

    inner_px = 0.0
    top_deg = 90.0

    def __post_init__(self) -> None:
        if not (1 <= self.outer_px < np.inf and np.isfinite(self.centre_x + self.centre_y)):
            raise InputError("a fisheye's circle needs a centre, and a radius of at least a pixel")

    @property
    def bottom_deg(self) -> float:
        return 90 - self.lens.fov_deg / 2

    def radius_px(self, elevation_deg: Array | float) -> Array:
        return self.outer_px * self.lens.radius_share(90 - elevation_deg)

    def elevation_deg(self, radius_px: Array | float) -> Array:
        return 90 - self.lens.angle_deg(radius_px / self.outer_px)
