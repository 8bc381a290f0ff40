"""The things that stand on the ground, and what they are made of."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from skyseam.base.arrays import Array
from skyseam.drivers.sim.grid import texture

EYE_M = 1.2  # the cameras' height above the ground

# Diffuse reflectance in UV, blue, green and red. Plants reflect about a third as much UV as green; stones reflect UV
# well, sand poorly, and snow almost all of it.
MATERIALS = {
    "leaves": (0.030, 0.040, 0.095, 0.060),
    "needles": (0.020, 0.025, 0.055, 0.035),
    "grass": (0.035, 0.045, 0.115, 0.075),
    "plaster": (0.220, 0.580, 0.660, 0.680),
    "brick": (0.060, 0.090, 0.130, 0.280),
    "tiles": (0.070, 0.080, 0.095, 0.130),
    "metal": (0.300, 0.340, 0.350, 0.350),
    "stone": (0.260, 0.340, 0.390, 0.420),
    "sand": (0.130, 0.260, 0.400, 0.520),
    "earth": (0.075, 0.100, 0.140, 0.200),
    "snow": (0.920, 0.920, 0.900, 0.880),
    "gravel": (0.130, 0.200, 0.260, 0.310),
}
MATERIAL_CODES = {name: code for code, name in enumerate(MATERIALS)}


class Rays(NamedTuple):
    """A block of rays from one eye. Columns share an azimuth and rows a slope; distances are level ones."""

    eye_east_m: float
    eye_north_m: float
    azimuth: Array  # radians, (1, columns)
    slope: Array  # (rows, 1)


class Hit(NamedTuple):
    """What rays meet. Each field broadcasts to the block."""

    inside: Array
    distance_m: Array | float
    material: Array | int
    tone: Array  # scales the material's reflectance
    normal: tuple[Array | float, Array | float, Array | float]
    shade_deg: Array | float  # neighbours shade the spot while the sun is lower than this


@dataclass(frozen=True, eq=False)
class Shape(ABC):
    """Anything that fits in an upright cylinder."""

    east_m: float
    north_m: float
    radius_m: float
    height_m: float
    material: str

    @abstractmethod
    def hit(self, rays: Rays) -> Hit: ...

    def _facing(self, rays: Rays) -> tuple[float, Array, Array]:
        """The distance, and where rays cross the shape's middle: rightward in radii, and upward in heights."""
        east_m, north_m = self.east_m - rays.eye_east_m, self.north_m - rays.eye_north_m
        distance_m = float(np.hypot(east_m, north_m))
        turn = (rays.azimuth - float(np.arctan2(east_m, north_m)) + np.pi) % (2 * np.pi) - np.pi
        return distance_m, turn * (distance_m / self.radius_m), (EYE_M + distance_m * rays.slope) / self.height_m

    def _grain(self, across: Array, up: Array, per_m: float) -> Array:
        """Texture that belongs to this shape, and so moves with it."""
        x, y = self.east_m * 37 % 500, self.north_m * 41 % 500
        return texture(x + across * (self.radius_m * per_m), y + up * (self.height_m * per_m))


def _rounded(rays: Rays, rightward: Array, upward: Array) -> tuple[Array, Array, Array]:
    """The normal of a surface that bulges towards the eye."""
    scale = 1 / np.sqrt(rightward**2 + upward**2 + 0.5)
    right, back = rightward * scale, 0.707 * scale
    sin, cos = np.sin(rays.azimuth), np.cos(rays.azimuth)
    return right * cos - back * sin, -right * sin - back * cos, upward * scale


@dataclass(frozen=True, eq=False)
class Tree(Shape):
    """A ragged crown with holes, on a trunk. Needles make it a cone."""

    density: float = 1.0

    def hit(self, rays: Rays) -> Hit:
        distance_m, across, up = self._facing(rays)
        clumps = self._grain(across, up, 22.0)
        if self.material == "needles":
            depth = np.minimum(0.85 * (0.97 - up) - abs(across), 4 * (up - 0.1)) * 1.6
        else:
            depth = 0.78 - np.sqrt(across**2 + ((up - 0.56) / 0.44) ** 2)
        crown = np.minimum(depth * 8, 1.6 * self.density) > np.maximum(clumps, -1.7)
        trunk = (abs(across) < 0.05) & (up < 0.5)
        tone = np.exp(-0.35 * clumps - 0.3)
        normal = _rounded(rays, across + 0.4 * clumps, 2 * (up - 0.45) - 0.3 * clumps)
        shade_deg = 30 + 30 * clumps - 25 * up
        return Hit(crown | trunk, distance_m, MATERIAL_CODES[self.material], tone, normal, shade_deg)


@dataclass(frozen=True, eq=False)
class Mound(Shape):
    """A heap, a dune or a distant hill."""

    def hit(self, rays: Rays) -> Hit:
        distance_m, across, up = self._facing(rays)
        bumps = self._grain(across, up, 70 / self.radius_m)
        outline = (1 - np.minimum(across**2, 1)) ** 2
        inside = up < outline * (0.86 + 0.04 * np.clip(self._grain(across, up[:1] * 0, 70 / self.radius_m), -3, 3))
        normal = _rounded(rays, across + 0.25 * bumps, 1.1 + 0.2 * bumps)
        return Hit(inside, distance_m, MATERIAL_CODES[self.material], np.exp(0.12 * bumps), normal, 12 + 12 * bumps)


@dataclass(frozen=True, eq=False)
class Solid(Shape):
    """A convex body: a house, a pole or a boulder. Faces that look upward are of `top_material`."""

    faces: Array  # (count, 4): the outward unit normal, and the face's distance from the middle of the foot
    top_material: str
    has_windows: bool = False

    def hit(self, rays: Rays) -> Hit:
        eye_m = np.array([rays.eye_east_m - self.east_m, rays.eye_north_m - self.north_m, EYE_M], np.float32)
        east, north, up = self.faces.T[:3, :, None, None]
        sin, cos = np.sin(rays.azimuth), np.cos(rays.azimuth)
        approach = east * sin + north * cos + up * rays.slope + 1e-12
        crossing_m = (self.faces[:, 3] - self.faces[:, :3] @ eye_m)[:, None, None] / approach
        entries_m = np.where(approach < 0, crossing_m, 0)
        face, distance_m = entries_m.argmax(axis=0), entries_m.max(axis=0)
        inside = (distance_m > 0) & (distance_m < np.where(approach > 0, crossing_m, np.inf).min(axis=0))
        distance_m = np.where(inside, distance_m, 0)

        east, north, up = (component[face] for component in self.faces.T[:3])
        along_m = (eye_m[0] + distance_m * sin) * north - (eye_m[1] + distance_m * cos) * east
        height_m = EYE_M + distance_m * rays.slope
        grain = self._grain(along_m / self.radius_m, height_m / self.height_m, 90 / self.radius_m)
        tone = np.exp((0.05 if self.has_windows else 0.16) * grain)
        if self.has_windows:
            tone[(up < 0.1) & (abs(along_m % 2.6 - 1.3) < 0.55) & (abs(height_m % 2.8 - 1.6) < 0.6)] *= 0.2
        material = np.where(up > 0.5, MATERIAL_CODES[self.top_material], MATERIAL_CODES[self.material])
        shade_deg = 22 * (1 - height_m / self.height_m) + 4 * grain
        return Hit(inside, distance_m, material, tone, (east, north, up), shade_deg)
