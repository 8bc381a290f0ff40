"""How the green sensor lies against the UV one."""

from dataclasses import dataclass

import numpy as np

from skyseam.base.arrays import Array
from skyseam.base.errors import InputError


@dataclass(frozen=True)
class Registration:
    """A UV pixel's place on the green sensor: negate x if `flip`, turn clockwise about (0, 0), scale, then shift."""

    flip: bool = False
    rotation_deg: float = 0.0
    scale: float = 1.0
    shift_x: float = 0.0
    shift_y: float = 0.0

    def __post_init__(self) -> None:
        if not (self.scale > 0 and np.isfinite(self.matrix()).all()):
            raise InputError("a registration needs a scale above 0, and finite values")

    @classmethod
    def of(cls, matrix: Array) -> "Registration":
        (_, minus_sine, shift_x), (_, cosine, shift_y) = matrix[:2].tolist()
        rotation_deg, scale = float(np.degrees(np.arctan2(-minus_sine, cosine))), float(np.hypot(minus_sine, cosine))
        return cls(bool(np.linalg.det(matrix[:2, :2]) < 0), rotation_deg, scale, shift_x, shift_y)

    def matrix(self) -> Array:
        angle, mirrored = np.radians(self.rotation_deg), -1 if self.flip else 1
        cosine, sine = self.scale * np.cos(angle), self.scale * np.sin(angle)
        return np.array([[mirrored * cosine, -sine, self.shift_x], [mirrored * sine, cosine, self.shift_y], [0, 0, 1]])
