"""One seeded world, as light for the cameras and as truth for whoever checks them."""

import math
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple, Protocol

import numpy as np

from skyseam.base.arrays import Array, direction
from skyseam.base.errors import InputError
from skyseam.base.sun import sun_position
from skyseam.drivers.sim.daylight import WEATHERS, Daylight, Weather
from skyseam.drivers.sim.grid import WAVELENGTHS_NM, Grid
from skyseam.drivers.sim.journeys import Journey, Loop, parked, wander
from skyseam.drivers.sim.shapes import MATERIALS
from skyseam.drivers.sim.terrain import GROUNDS, Surfaces, Terrain, Viewpoint

WEATHER_NAMES = (*WEATHERS, "changing")
SKY_STEP_DEG = 0.4  # clouds are drawn no finer than this
RAY_STEP_DEG = 0.2  # the ground is sampled about this finely, or twice a pixel
TRUTH_STEP_DEG = 0.025
SUN_RADIUS_DEG = 0.267
FLARE_SHARE = 0.004  # of the sun's beam, which the optics scatter into a halo


class Light(NamedTuple):
    radiance: Array  # float32 on the grid, in W/m2/sr/nm
    sun_deg: tuple[float, float] = (0.0, 0.0)  # azimuth and elevation
    beam: float = 0.0  # the sun's irradiance on the instrument; 0 while it is hidden


class Scene(Protocol):
    """Whatever can be put in front of the cameras."""

    def light(self, band: str, grid: Grid, utc_s: float) -> Light: ...

    def heading_deg(self, utc_s: float) -> float: ...


@dataclass(frozen=True)
class World:
    journey: Journey = field(default_factory=parked)
    seed: int = 0
    ground: str = "suburban"
    weather: str = "broken"

    def __post_init__(self) -> None:
        for kind, name, known in (("ground", self.ground, GROUNDS), ("weather", self.weather, WEATHER_NAMES)):
            if name not in known:
                raise InputError(f"The simulator has no {kind} {name!r}. Choose from {', '.join(known)}.")

    def heading_deg(self, utc_s: float) -> float:
        return float(self.journey.pose(utc_s).heading_deg)

    def sun_deg(self, utc_s: float) -> tuple[float, float]:
        """Azimuth and elevation."""
        site = self.journey.site
        azimuth_deg, elevation_deg = sun_position(utc_s, site.latitude_deg, site.longitude_deg)
        return float(azimuth_deg), float(elevation_deg)

    def weather_at(self, utc_s: float) -> Weather:
        if self.weather != "changing":
            return WEATHERS[self.weather]
        rng = np.random.default_rng([self.seed, 2])
        cloud, damp = (float(wander(rng, np.array(utc_s), hours * 3600)) for hours in (40, 20))
        fog = min(max(2 * min(cloud - 0.8, damp - 0.8), 0), 1)
        return Weather(min(2.6 * cloud, 4.0), 30_000 * (120 / 30_000) ** fog)

    def sky_fraction(self, grid: Grid, utc_s: float = 0.0) -> Array:
        """The share of each pixel that is sky. Time matters only on a route."""
        is_sky = self._terrain.is_sky(grid.scaled(3), self._viewpoint(utc_s))
        return grid.fit(is_sky.astype(np.float32))

    def sky_mask(self, grid: Grid, utc_s: float = 0.0) -> Array:
        return self.sky_fraction(grid, utc_s) > 0.5

    def skyline_deg(self, columns: int, utc_s: float = 0.0) -> Array:
        """The elevation of the highest ground at the centre of each column, clockwise from true north."""
        grid = Grid(round(61 / TRUTH_STEP_DEG), columns, 60.0, -1.0)
        highest = self._terrain.is_sky(grid, self._viewpoint(utc_s)).argmin(axis=0)
        return np.asarray(grid.top_deg - highest * grid.row_deg)

    def light(self, band: str, grid: Grid, utc_s: float) -> Light:
        return self.lights((band,), grid, utc_s)[0]

    def lights(self, bands: tuple[str, ...], grid: Grid, utc_s: float, smooth: bool = True) -> list[Light]:
        """What reaches the lens in each band. Without `smooth`, one ray a pixel has to do."""
        step_deg = grid.span_deg / grid.columns
        rays_across = min(max(round(step_deg / RAY_STEP_DEG), 2), 4) if smooth else 1
        surfaces = _surfaces(self._terrain, grid, self._viewpoint(utc_s), bands, rays_across)
        sun_deg, weather = self.sun_deg(utc_s), self.weather_at(utc_s)
        sunlit = np.maximum(np.tensordot(direction(*sun_deg).astype(np.float32), surfaces.normal, 1), 0)
        sunlit *= np.clip((sun_deg[1] - surfaces.shade_deg) / 4 + 0.5, 0, 1)
        upward = 0.5 + 0.5 * surfaces.normal[2]
        sky_grid = grid.scaled(min(step_deg / SKY_STEP_DEG, 1))

        lights = []
        for band in bands:
            daylight = Daylight(band, sun_deg, weather, utc_s, self.seed)
            sky, air = (grid.fit(image) for image in daylight.sky(sky_grid))
            bounced = daylight.total * MATERIALS[self._terrain.floor][list(WAVELENGTHS_NM).index(band)]
            irradiance = daylight.beam * sunlit + (0.9 * daylight.diffuse - bounced) * upward + bounced
            ground = surfaces.albedo[band] * irradiance / math.pi
            ground = air + (ground - air) * np.exp(-daylight.extinction_per_m * surfaces.distance_m)
            radiance = ground + surfaces.sky * (sky - ground)
            lights.append(Light(radiance, sun_deg, _add_sun(radiance, surfaces.sky, grid, daylight)))
        return lights

    @property
    def _terrain(self) -> Terrain:
        return _terrain(self.ground, self.seed, self.journey.loop)

    def _viewpoint(self, utc_s: float) -> Viewpoint:
        """Only a route moves the view: in flight the cameras go on seeing the airfield."""
        if self.journey.loop is None:
            return 0.0, 0.0
        pose = self.journey.pose(utc_s)
        return float(pose.east_m), float(pose.north_m)


@lru_cache(maxsize=4)
def _terrain(ground: str, seed: int, loop: Loop | None) -> Terrain:
    return Terrain(ground, seed, loop)


@lru_cache(maxsize=4)
def _surfaces(terrain: Terrain, grid: Grid, viewpoint: Viewpoint, bands: tuple[str, ...], rays: int) -> Surfaces:
    return terrain.surfaces(grid, viewpoint, bands, rays)


def _add_sun(radiance: Array, sky: Array, grid: Grid, daylight: Daylight) -> float:
    """Draw the disc where it shows through, and its halo over sky and ground alike. Returns the beam that is left."""
    if daylight.beam < 1e-6:
        return 0.0
    azimuth, elevation = np.radians(grid.azimuths_deg)[None], np.radians(grid.elevations_deg)[:, None]
    sun_azimuth, sun_elevation = map(math.radians, daylight.sun_deg)
    # The squared chord by haversines, which single precision holds even beside the sun.
    level = 4 * math.cos(sun_elevation) * np.cos(elevation) * np.sin((azimuth - sun_azimuth) / 2) ** 2
    apart2 = level + 4 * np.sin((elevation - sun_elevation) / 2) ** 2
    width2 = math.radians(max(SUN_RADIUS_DEG / 2, 0.5 * grid.row_deg)) ** 2
    near = np.nonzero(apart2 < 12 * width2)
    disc = np.exp(-apart2[near] / (2 * width2))
    beam = daylight.beam
    if disc.size:
        radiance[near] += beam / (2 * math.pi * width2) * disc * sky[near]
        beam *= float(np.average(sky[near], weights=disc))
    elif daylight.sun_deg[1] < grid.top_deg:
        return 0.0  # beside a narrow view, where nothing tells whether it is hidden
    radiance += FLARE_SHARE * beam / (2 * math.pi) / (apart2 + 0.02**2)
    return beam
