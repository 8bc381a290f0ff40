"""The sky cameras of the simulated rig: UV and green, or one colour camera under a fisheye."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from skyseam.base.arrays import Array
from skyseam.drivers.protocols import Clock, SensorInfo
from skyseam.drivers.sim.faults import Faults
from skyseam.drivers.sim.grid import Grid
from skyseam.drivers.sim.rig import FisheyeRig, Rig
from skyseam.drivers.sim.sensor import IMX296, Sensor, SimSensor
from skyseam.drivers.sim.world import Light, Scene

SENSITIVITY = {"uv": 8e5, "green": 2.5e6}  # counts a second for 1 W/m2/sr/nm
COLOUR_SITES = {"blue": [(0, 0)], "green": [(0, 1), (1, 0)], "red": [(1, 1)]}  # rows and columns of BGGR
MOST_COLUMNS = 2160
MOUNT_SHARE = 0.02  # the black mount and the struts, against the scene's typical radiance
VEIL_SHARE = 0.004  # of that radiance, scattered evenly over the sensor
# Reflections of the sun between lens surfaces: place along the line from the middle, radius, radiance for unit beam.
GHOSTS = ((-0.45, 0.035, 0.010), (-0.8, 0.06, 0.004), (0.55, 0.02, 0.015))
# The scene is drawn once for a burst of frames: afresh after a pause, or once it is this old.
PAUSE_S, HOLD_S = 0.05, 2.0


@dataclass(frozen=True)
class Lens:
    capped: bool = False
    diffuser: bool = False  # even light over the whole sensor, for flat fields
    dew: float = 0.0  # 0 dry, 1 blind
    defocus_px: float = 0.0  # the sigma of the blur


class SimCamera(SimSensor):
    """`band` is "uv" or "green". `lens` and `scene` may be changed between frames."""

    def __init__(
        self,
        band: str,
        scene: Scene,
        rig: Rig,
        true_utc_s: Callable[[], float],
        clock: Clock,
        faults: Faults | None = None,
        sensor: Sensor = IMX296,
        lens: Lens = Lens(),
    ) -> None:
        super().__init__(band, (rig.height, rig.width), sensor, true_utc_s, clock, faults)
        self.scene, self.rig, self.lens = scene, rig, lens
        self.bayer = "BGGR" if isinstance(rig, FisheyeRig) else None
        self._held: tuple[Scene, Lens, Array] | None = None
        self._drawn_s = self._used_s = -math.inf

    def open(self) -> SensorInfo:
        info = super().open()
        self._light_rate(self._true_utc_s())  # the first view is the slow one, and must not count against a frame
        return info

    def cover(self, cover: str) -> None:
        """With a "cap", a "diffuser" or "nothing"."""
        self.lens = replace(self.lens, capped=cover == "cap", diffuser=cover == "diffuser")

    def true_rate(self, utc_s: float) -> Array:
        """Counts a second that light gives each pixel, free of noise: what a perfect fusion would find."""
        if not self.bayer:
            return self._band_rate(self.name, utc_s)
        mosaic = np.empty(self.shape, np.float32)
        for band, sites in COLOUR_SITES.items():
            rate = self._band_rate(band, utc_s)
            for row, column in sites:
                mosaic[row::2, column::2] = rate[row::2, column::2]
        return mosaic

    def _band_rate(self, band: str, utc_s: float) -> Array:
        lens, optics = self.lens, self._optics
        if lens.capped:
            return np.zeros(self.shape, np.float32)
        light = self.scene.light(band, optics.grid, utc_s)
        typical = float(np.minimum(light.radiance[::4, ::4], 1.0).mean())  # the sun's disc aside
        if lens.diffuser:
            return optics.response * typical
        heading_deg = self.scene.heading_deg(utc_s)
        image = optics.project(light.radiance, heading_deg)
        image += typical * optics.stray
        self._add_ghosts(image, light, heading_deg)
        if lens.defocus_px:
            image = cv2.GaussianBlur(image, (0, 0), lens.defocus_px)
        if lens.dew:
            side = 1 + 2 * (self.rig.side_px // 8)
            image += lens.dew * (cv2.blur(cv2.blur(image, (side, side)), (side, side)) - image)
        return np.asarray(np.maximum(image, 0) * optics.response)

    def _light_rate(self, utc_s: float) -> Array:
        is_current = abs(utc_s - self._used_s) < PAUSE_S and abs(utc_s - self._drawn_s) < HOLD_S
        if self._held is None or not is_current or self._held[0] is not self.scene or self._held[1] is not self.lens:
            self._held = (self.scene, self.lens, self.true_rate(utc_s))
            utc_s = self._drawn_s = self._true_utc_s()
        self._used_s = utc_s
        return self._held[2]

    @cached_property
    def _optics(self) -> "_Optics":
        return _Optics(self.rig, self.name)

    def _add_ghosts(self, image: Array, light: Light, heading_deg: float) -> None:
        if light.beam < 1e-3 or light.sun_deg[1] > self.rig.elevations_deg[1]:
            return
        rig = self.rig
        sun_px = np.array(rig.pixel_of(light.sun_deg[0] - heading_deg, light.sun_deg[1]))
        if self.name == "green":
            sun_px = cv2.invertAffineTransform(rig.green_to_uv) @ [*sun_px, 1]
        for place, radius, radiance in GHOSTS:
            x, y = (rig.middle_px + place * (sun_px - rig.middle_px)).tolist()
            radius_px = radius * rig.side_px
            left, top = max(int(x - radius_px), 0), max(int(y - radius_px), 0)
            patch = image[top : int(y + radius_px) + 2, left : int(x + radius_px) + 2]
            apart_px = np.hypot(np.arange(patch.shape[1]) + left - x, np.arange(patch.shape[0])[:, None] + top - y)
            patch += radiance * light.beam * np.clip(radius_px - apart_px, 0, 1)


class _Optics:
    """All that depends on the rig alone."""

    def __init__(self, rig: Rig, band: str) -> None:
        # As fine as the sensor is halfway out, where most skylines lie.
        columns = min(8 * round(2 * math.pi * 0.8 * rig.outer_radius_px / 8), MOST_COLUMNS)
        margin_deg = abs(rig.tilt_deg) + 3 * 360 / columns
        top_deg, bottom_deg = min(rig.elevations_deg[1] + margin_deg, 90), rig.elevations_deg[0] - margin_deg
        self.grid = Grid(round((top_deg - bottom_deg) * columns / 360), columns, top_deg, bottom_deg)
        self._column, self._row = self.grid.locate(*rig.directions_deg(band))
        self._row = self._row.clip(0, self.grid.rows - 1)
        self._open = rig.open_share(band)
        self.stray = VEIL_SHARE + MOUNT_SHARE * (1 - self._open)
        self.response = rig.flat_field() * SENSITIVITY["green" if isinstance(rig, FisheyeRig) else band]

    def project(self, radiance: Array, heading_deg: float) -> Array:
        column = self._column + heading_deg * self.grid.columns / 360 if heading_deg else self._column
        return np.asarray(cv2.remap(radiance, column, self._row, cv2.INTER_LINEAR, None, cv2.BORDER_WRAP) * self._open)
