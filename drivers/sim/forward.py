"""The colour camera that looks along the trail."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from skyseam.base.arrays import Array, angles_deg, azimuth_deg, wrap_deg
from skyseam.drivers.protocols import Clock
from skyseam.drivers.sim.faults import Faults
from skyseam.drivers.sim.grid import Grid
from skyseam.drivers.sim.journeys import Journey
from skyseam.drivers.sim.sensor import IMX296, Sensor, SimSensor
from skyseam.drivers.sim.shapes import EYE_M
from skyseam.drivers.sim.world import World

SENSITIVITY = {"blue": 1.0e6, "green": 1.5e6, "red": 1.1e6}  # counts a second for 1 W/m2/sr/nm; raw is greenish
MOST_COLUMNS = 400


@dataclass(frozen=True)
class Pinhole:
    width: int = 320
    height: int = 240
    hfov_deg: float = 62.0
    depression_deg: float = 14.0

    def directions_deg(self) -> tuple[Array, Array]:
        """Each pixel's azimuth to the right of the nose, and its elevation."""
        focal_px = self.width / 2 / math.tan(math.radians(self.hfov_deg / 2))
        right, down = np.meshgrid(*((np.arange(n) - (n - 1) / 2) / focal_px for n in (self.width, self.height)))
        cos, sin = math.cos(math.radians(self.depression_deg)), math.sin(math.radians(self.depression_deg))
        around_deg, elevation_deg = angles_deg(np.dstack([right, cos - down * sin, -sin - down * cos]))
        return wrap_deg(around_deg), elevation_deg


def true_steering_deg(journey: Journey, utc_s: float, ahead_m: float = 4.0) -> float:
    """The angle, positive to the right of the nose, to the trail's centre line at a distance. NaN off a route."""
    if journey.loop is None:
        return math.nan
    pose = journey.pose(utc_s)
    around = np.arctan2(pose.east_m, pose.north_m) + np.linspace(0, 2 * ahead_m / journey.loop.radius_m, 400)
    radius_m = journey.loop.radius_at_m(around)
    east_m, north_m = radius_m * np.sin(around) - pose.east_m, radius_m * np.cos(around) - pose.north_m
    turns_deg = wrap_deg(azimuth_deg(east_m, north_m) - pose.heading_deg)
    return float(turns_deg[abs(np.hypot(east_m, north_m) - ahead_m).argmin()])


class SimForwardCamera(SimSensor):
    """A BGGR `Camera`, called "forward" in a timetable of faults. About 5 ms exposes a sunlit trail well."""

    bayer = "BGGR"

    def __init__(
        self,
        world: World,
        true_utc_s: Callable[[], float],
        clock: Clock,
        faults: Faults | None = None,
        pinhole: Pinhole = Pinhole(),
        sensor: Sensor = IMX296,
    ) -> None:
        super().__init__("forward", (pinhole.height, pinhole.width), sensor, true_utc_s, clock, faults)
        self.world, self.pinhole = world, pinhole
        self._held: tuple[float, Array] | None = None

    def true_trail_mask(self, utc_s: float) -> Array:
        """True on the trail, within 30 m. What stands on the ground is not taken to hide it."""
        loop, pose = self.world.journey.loop, self.world.journey.pose(utc_s)
        if loop is None:
            return np.zeros(self.shape, bool)
        around_deg, elevation_deg = self.pinhole.directions_deg()
        distance_m = EYE_M / np.tan(np.radians(np.maximum(-elevation_deg, 0.1)))
        azimuth = np.radians(around_deg + pose.heading_deg)
        offset_m = loop.offset_m(
            pose.east_m + distance_m * np.sin(azimuth), pose.north_m + distance_m * np.cos(azimuth)
        )
        return np.asarray((abs(offset_m) < loop.width_m / 2) & (distance_m < 30))

    @cached_property
    def _view(self) -> tuple[Grid, Array, Array]:
        """The grid that holds the view when heading north, and each pixel's place on it."""
        around_deg, elevation_deg = self.pinhole.directions_deg()
        half_deg = float(around_deg.max()) + 1
        top_deg, bottom_deg = float(elevation_deg.max()) + 1, float(elevation_deg.min()) - 1
        columns = min(self.pinhole.width, MOST_COLUMNS)
        rows = round(columns * (top_deg - bottom_deg) / (2 * half_deg))
        grid = Grid(rows, columns, top_deg, bottom_deg, -half_deg, 2 * half_deg)
        return grid, *grid.locate(around_deg, elevation_deg)

    def _light_rate(self, utc_s: float) -> Array:
        if self._held is None or self._held[0] != utc_s:
            grid, column, row = self._view
            grid = replace(grid, left_deg=grid.left_deg + self.world.heading_deg(utc_s))
            lights = self.world.lights(tuple(SENSITIVITY), grid, utc_s, smooth=False)
            blue, green, red = (
                cv2.remap(light.radiance * sensitivity, column, row, cv2.INTER_LINEAR)
                for light, sensitivity in zip(lights, SENSITIVITY.values(), strict=True)
            )
            green[::2, ::2], green[1::2, 1::2] = blue[::2, ::2], red[1::2, 1::2]
            self._held = (utc_s, green)
        return self._held[1]
