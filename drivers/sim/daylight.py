"""Sun, sky and clouds in one band. Radiance is in W/m2/sr/nm and irradiance in W/m2/nm.

Rayleigh and aerosol scattering set the colours. The rest is shaped by eye: this is no radiative transfer code.
"""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from skyseam.base.arrays import Array
from skyseam.drivers.sim.grid import TEXTURE_SIZE, WAVELENGTHS_NM, Grid, texture

SUNLIGHT = {"uv": 1.0, "blue": 2.0, "green": 1.93, "red": 1.68}  # above the atmosphere
AEROSOL_DEPTH = 0.15  # at 500 nm
NIGHT_SHARE = 2e-7  # of the sunlight, from the moon and towns
CLOUD_DRIFT_PER_S = (0.04, 0.015)  # in texture units, of which 40 are the height of the cloud base


@dataclass(frozen=True)
class Weather:
    cloud_level: float  # cloud lies where the texture is below this: -3 is none, 0 half of the sky, 3 all
    visibility_m: float = 30_000.0


WEATHERS = {
    "clear": Weather(-5.0),
    "broken": Weather(-0.25),
    "overcast": Weather(4.0, 12_000.0),
    "fog": Weather(4.0, 120.0),
}


class Daylight:
    """The light of one moment."""

    def __init__(self, band: str, sun_deg: tuple[float, float], weather: Weather, utc_s: float, seed: int) -> None:
        self.sun_deg, self._weather = sun_deg, weather
        self._drift = [(utc_s * speed + seed * 97.3) % TEXTURE_SIZE for speed in CLOUD_DRIFT_PER_S]
        relative_nm = WAVELENGTHS_NM[band] / 500
        self._rayleigh, self._aerosol = 0.143 * relative_nm**-4.15, AEROSOL_DEPTH * relative_nm**-1.3
        self.extinction_per_m = 3.9 / weather.visibility_m + self._rayleigh / 8000

        height = math.sin(math.radians(max(sun_deg[1], 0)))
        air_mass = 1 / (height + 0.025 * math.exp(-11 * height))
        clear_beam = SUNLIGHT[band] * math.exp(-(self._rayleigh + self._aerosol) * air_mass) * (sun_deg[1] > -0.3)
        # What is not scattered back to space reaches the ground; twilight fades tenfold for each 2.5 degrees.
        passed = 1 / (1 + (0.5 * self._rayleigh + 0.2 * self._aerosol) * min(air_mass, 8))
        twilight = 10 ** (min(sun_deg[1], 0) / 2.5)
        self._clear_total = SUNLIGHT[band] * ((height + 0.012 * twilight) * passed + NIGHT_SHARE)
        self._clear_diffuse = self._clear_total - clear_beam * height
        self._clear_beam = clear_beam

        self._cover = 0.5 + 0.5 * math.erf(weather.cloud_level / math.sqrt(2))
        thickness = self._cloud_thickness(*np.radians([[[sun_deg[0]]], [[sun_deg[1]]]]))
        self.beam = clear_beam * math.exp(-8 * float(thickness[0, 0]))  # facing the sun
        self._cloud_radiance = self._clear_total / math.pi * (0.85 - 0.5 * self._cover**2)
        self.diffuse = (1 - self._cover) * self._clear_diffuse + self._cover * 0.8 * math.pi * self._cloud_radiance
        self.total = self.diffuse + self.beam * height  # on level ground

    def sky(self, grid: Grid) -> tuple[Array, Array]:
        """The sky's radiance without the sun's disc, and that of the air in front of distant ground."""
        azimuth, elevation = _directions(grid)
        height = np.sin(elevation)
        towards_sun = self.cosine_to_sun(azimuth, elevation)
        depth = self._rayleigh + self._aerosol
        thickness_of_air = 1 - np.exp(-depth / (height + 0.12))
        once = math.exp(-1.3 * depth)  # the share of the light that is scattered once, and so remembers the sun
        molecules = (1 - once) + once * self._rayleigh / depth * 0.75 * (1 + towards_sun**2)
        haze = 1.5625 - 1.5 * towards_sun  # Henyey-Greenstein with g = 0.75, which makes the aureole
        forward = 0.4375 / (haze * np.sqrt(haze))
        mean_thickness = 1 - math.exp(-depth / 0.62)
        clear = (molecules + once * self._aerosol / depth * 0.6 * forward) * thickness_of_air
        clear *= self._clear_diffuse / math.pi / mean_thickness
        if self._cover < 1e-4:
            return clear, clear

        thickness = self._cloud_thickness(azimuth, elevation)
        # Thin edges and sunlit sides are bright, and thick bases dark. A closed deck is brightest overhead.
        deck = self._cover**4
        glow = self._clear_beam * (1 - deck) * (0.05 + 0.012 * forward) * np.exp(-1.2 * thickness)
        base = np.exp(0.3 * (1 + deck * (self._weather.cloud_level - 1) - thickness))
        cloud = self._cloud_radiance * base * (1 - deck * 0.6 * (1 - height)) + glow
        air = clear + self._cover * (self._cloud_radiance * (1 - deck * 0.6 * (1 - height)) - clear)
        seen = np.exp(-np.minimum(self.extinction_per_m * 600 / (height + 0.03), 50))
        return air + seen * (clear + (1 - np.exp(-5 * thickness)) * (cloud - clear) - air), air

    def cosine_to_sun(self, azimuth: Array, elevation: Array) -> Array:
        sun_azimuth, sun_elevation = map(math.radians, self.sun_deg)
        level = math.cos(sun_elevation) * np.cos(elevation) * np.cos(azimuth - sun_azimuth)
        return np.asarray(level + math.sin(sun_elevation) * np.sin(elevation))

    def _cloud_thickness(self, azimuth: Array, elevation: Array) -> Array:
        reach = 40 * np.cos(elevation) / (np.maximum(np.sin(elevation), 0) + 0.18)
        noise = texture(self._drift[0] + reach * np.sin(azimuth), self._drift[1] + reach * np.cos(azimuth))
        return np.maximum(self._weather.cloud_level - noise, 0)


@lru_cache(maxsize=4)
def _directions(grid: Grid) -> tuple[Array, Array]:
    """In radians. Below the horizon the sky continues as it is at the horizon."""
    return np.radians(grid.azimuths_deg)[None], np.radians(np.maximum(grid.elevations_deg, 0))[:, None]
