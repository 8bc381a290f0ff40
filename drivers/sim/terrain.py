"""The fixed part of the world: what stands where, and what each direction shows from a viewpoint."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain

import numpy as np

from skyseam.base.arrays import Array, direction, wrap_deg
from skyseam.drivers.sim.grid import WAVELENGTHS_NM, Grid, texture
from skyseam.drivers.sim.journeys import Loop
from skyseam.drivers.sim.shapes import EYE_M, MATERIAL_CODES, MATERIALS, Hit, Mound, Rays, Shape, Solid, Tree

# The floor's material, then how many trees, houses, poles, boulders and mounds stand round a station.
GROUNDS = {
    "suburban": ("grass", 26, 7, 2, 0, 0),
    "forest": ("grass", 70, 0, 0, 0, 0),
    "stones": ("stone", 0, 0, 0, 60, 5),
    "sand": ("sand", 0, 0, 0, 0, 18),
    "earth": ("earth", 0, 0, 0, 10, 16),
    "snow": ("snow", 12, 3, 0, 0, 10),
}
HORIZON_M = 4000.0
Viewpoint = tuple[float, float]  # metres east and north of the site


@dataclass(frozen=True)
class Surfaces:
    """What a viewpoint shows, averaged over the ground in each pixel of a grid."""

    sky: Array  # the share of the pixel that is sky
    albedo: dict[str, Array]
    normal: Array  # (3, rows, columns)
    shade_deg: Array
    distance_m: Array


class Terrain:
    def __init__(self, ground: str, seed: int, loop: Loop | None = None) -> None:
        self.floor, self.loop = GROUNDS[ground][0], loop
        self.shapes = list(_scatter(ground, np.random.default_rng([seed, 1]), loop))

    def is_sky(self, grid: Grid, viewpoint: Viewpoint) -> Array:
        """Whether the ray through each pixel's centre reaches the sky."""
        sky = np.repeat((np.tan(np.radians(grid.elevations_deg)) > -EYE_M / HORIZON_M)[:, None], grid.columns, axis=1)
        for window, hit in self._shape_hits(grid, viewpoint):
            sky[window] &= ~hit.inside
        return sky

    def surfaces(self, grid: Grid, viewpoint: Viewpoint, bands: tuple[str, ...], rays_across: int) -> Surfaces:
        """Each pixel is the mean of `rays_across` squared rays, which smooths the edges."""
        fine = grid.scaled(rays_across)
        distance_m = np.full((fine.rows, fine.columns), np.inf, np.float32)
        material = np.zeros(distance_m.shape, np.uint8)
        planes = np.zeros((5, *distance_m.shape), np.float32)
        targets: list[Array] = [distance_m, material, *planes]
        for window, hit in chain([self._floor_hit(fine, viewpoint)], self._shape_hits(fine, viewpoint)):
            nearest = hit.inside & (hit.distance_m < distance_m[window])
            values = (hit.distance_m, hit.material, hit.tone, hit.shade_deg, *hit.normal)
            for plane, value in zip(targets, values, strict=True):
                np.copyto(plane[window], value, where=nearest, casting="unsafe")

        is_sky = np.isinf(distance_m)
        distance_m[is_sky] = 0
        sky = grid.fit(is_sky.astype(np.float32))
        weight = 1 / np.maximum(1 - sky, 1e-3)
        reflectances = dict(zip(WAVELENGTHS_NM, np.array(list(MATERIALS.values()), np.float32).T, strict=True))
        albedo = {b: grid.fit(np.minimum(reflectances[b].take(material) * planes[0], 0.97)) * weight for b in bands}
        normal = np.stack([grid.fit(plane) * weight for plane in planes[2:]])
        return Surfaces(sky, albedo, normal, grid.fit(planes[1]) * weight, grid.fit(distance_m) * weight)

    def _floor_hit(self, grid: Grid, viewpoint: Viewpoint) -> tuple[tuple[slice, slice], Hit]:
        slope = np.tan(np.radians(grid.elevations_deg))[:, None]
        first = min(int(np.sum(slope > -EYE_M / HORIZON_M)), grid.rows - 1)
        distance_m = EYE_M / np.maximum(-slope[first:], EYE_M / HORIZON_M)
        azimuth = np.radians(grid.azimuths_deg)
        near_m = np.minimum(distance_m, 200)
        east_m, north_m = viewpoint[0] + near_m * np.sin(azimuth), viewpoint[1] + near_m * np.cos(azimuth)
        patches, grain = texture(east_m * 5, north_m * 5), texture(east_m * 60, north_m * 60) / (1 + near_m / 8)
        material, tone = np.array(MATERIAL_CODES[self.floor]), 0.1 * patches + 0.3 * grain
        if self.loop:
            on_trail = abs(self.loop.offset_m(east_m, north_m)) + 0.08 * grain < self.loop.width_m / 2
            material, tone = np.where(on_trail, MATERIAL_CODES["gravel"], material), np.where(on_trail, tone / 2, tone)
        shade_deg = 16 + 18 * texture(north_m * 9 + 200, east_m * 9) + 6 * grain
        hit = Hit(slope[first:] <= -EYE_M / HORIZON_M, distance_m, material, np.exp(tone), (0.0, 0.0, 1.0), shade_deg)
        return (slice(first, None), slice(None)), hit

    def _shape_hits(self, grid: Grid, viewpoint: Viewpoint) -> Iterator[tuple[tuple[slice, slice], Hit]]:
        azimuths_deg, slope = grid.azimuths_deg, np.tan(np.radians(grid.elevations_deg))
        azimuths = np.radians(azimuths_deg)
        for shape in self.shapes:
            east_m, north_m = shape.east_m - viewpoint[0], shape.north_m - viewpoint[1]
            distance_m = float(np.hypot(east_m, north_m))
            half_deg = float(np.degrees(np.arcsin(min(shape.radius_m / distance_m, 1))))
            seen = abs(wrap_deg(azimuths_deg - float(np.degrees(np.arctan2(east_m, north_m))))) < half_deg
            if not seen.any():
                continue
            nearest_m = max(distance_m - shape.radius_m, 0.5) if isinstance(shape, Solid) else distance_m
            top = max((shape.height_m - EYE_M) / nearest_m, 0)
            rows = slice(int(np.sum(slope > top)), int(np.sum(slope > -EYE_M / nearest_m)))
            if rows.start == rows.stop:
                continue
            # A shape that straddles the grid's seam comes in two pieces.
            for start, stop in np.flatnonzero(np.diff(seen, prepend=False, append=False)).reshape(-1, 2):
                rays = Rays(*viewpoint, azimuths[None, start:stop], slope[rows, None])
                yield (rows, slice(start, stop)), shape.hit(rays)


def _scatter(ground: str, rng: np.random.Generator, loop: Loop | None) -> Iterator[Shape]:
    floor, *counts = GROUNDS[ground]
    trees, houses, poles, boulders, mounds = (count * (3 if loop else 1) for count in counts)

    def spot(radius_m: float, height_m: float) -> tuple[float, float, float, float]:
        """Clear of the trail, and far enough away for the top to stay under the mirror's 45 degrees."""
        clear_m = max(radius_m + 2.5, 1.3 * height_m + radius_m / 2)
        while True:
            away_m, around = clear_m * 3.5 ** rng.random(), rng.uniform(0, 2 * np.pi)
            if loop:
                away_m = float(loop.radius_at_m(np.array(around))) + away_m * rng.choice([-0.6, 0.6])
            east_m, north_m = float(away_m * np.sin(around)), float(away_m * np.cos(around))
            if not loop or _distance_to_m(loop, east_m, north_m) > clear_m * 0.8:
                return east_m, north_m, radius_m, height_m

    for _ in range(trees):
        height_m, is_conifer = rng.uniform(3, 16), floor == "snow" or rng.random() < 0.25
        place = spot(height_m * (0.27 if is_conifer else rng.uniform(0.35, 0.55)), height_m)
        yield Tree(*place, "needles" if is_conifer else "leaves", rng.uniform(0.6, 1.3))
    for index in range(houses):
        length_m, width_m, eaves_m = rng.uniform(4, 9), rng.uniform(3.5, 5), float(rng.choice([3.2, 5.8, 8.6]))
        turn_deg, pitch = rng.uniform(0, 180), np.radians(rng.uniform(20, 45))
        roof_m = (eaves_m + width_m * np.tan(pitch)) * np.cos(pitch)
        normals = direction(
            turn_deg + np.array([0, 180, 90, 270, 90, 270]), np.repeat([0, 0, 90 - np.degrees(pitch)], 2)
        )
        faces = _faces(normals, np.repeat([length_m, width_m, roof_m], 2))
        place = spot(float(np.hypot(length_m, width_m)), float(roof_m / np.cos(pitch)))
        yield Solid(
            *place, "brick" if index % 3 == 2 else "plaster", faces, floor if floor == "snow" else "tiles", True
        )
    for _ in range(poles):
        yield Solid(*spot(0.2, 8.0), "metal", _box(0.12, 8.0), "metal")
    for _ in range(boulders):
        size_m = rng.uniform(0.8, 3.0)
        facets = _faces(direction(rng.uniform(0, 360, 9), rng.uniform(10, 70, 9)), size_m * rng.uniform(0.8, 1.2, 9))
        yield Solid(*spot(size_m * 1.42, size_m * 1.5), floor, np.vstack([_box(size_m, size_m * 1.5), facets]), floor)
    for _ in range(mounds):
        height_m = rng.uniform(2.5, 8)
        yield Mound(*spot(height_m * rng.uniform(1.6, 2.6), height_m), floor)
    for around in rng.uniform(0, 2 * np.pi, 6):
        away_m = rng.uniform(800, HORIZON_M * 0.7)
        place = (float(away_m * np.sin(around)), float(away_m * np.cos(around)), away_m * 0.7, away_m * 0.06)
        yield Mound(*place, "needles" if trees and floor != "snow" else floor)


def _distance_to_m(loop: Loop, east_m: float, north_m: float) -> float:
    around = np.linspace(0, 2 * np.pi, 400)
    radius_m = loop.radius_at_m(around)
    return float(np.hypot(radius_m * np.sin(around) - east_m, radius_m * np.cos(around) - north_m).min())


def _faces(normals: Array, distances_m: Array) -> Array:
    return np.column_stack([normals, distances_m]).astype(np.float32)


def _box(half_width_m: float, height_m: float) -> Array:
    normals = direction(np.array([0, 90, 180, 270, 0]), np.array([0, 0, 0, 0, 90]))
    return _faces(normals, np.array([half_width_m] * 4 + [height_m]))
