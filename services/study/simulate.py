"""A labelled data set like the paper's, taken by the simulated rig through the real fusion and unwrapping."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from skyseam.base.arrays import Array
from skyseam.drivers.bracket import take_bracket
from skyseam.drivers.sim.camera import SimCamera
from skyseam.drivers.sim.grid import Grid
from skyseam.drivers.sim.rig import Rig
from skyseam.drivers.sim.time import SimClock
from skyseam.drivers.sim.world import World
from skyseam.services.files import write_image
from skyseam.services.hdr import Hdr, fuse_bracket
from skyseam.services.optics import Calibration, Mirror, Registration, Unwrapper
from skyseam.services.study.labels import GROUND_ALONE

LABEL_COLUMNS = ("file", "group", "time", "weather", "sun", "mask", "projection")
EXPOSURES_S = [2.0**k / 1000 for k in range(-3, 8)]
FIRST_HOUR, LAST_HOUR = 7, 20
COLUMNS = 720
NORTH_VIEW_DEG = 90
DIRECT_BEAM = 0.1  # W/m2/nm in green on the instrument, about a tenth of full sun
LOG_STEP = 1 / 64  # finer than the noise; rounding to it lets the files compress


@dataclass(frozen=True)
class Day:
    group: str
    date: str
    ground: str
    weather: str
    has_sky: bool = True


# The paper's dates and site: a week of trees and houses in mixed weather, and a fair day for each mineral.
DAYS = (
    Day("forest-suburban", "2014-08-31", "suburban", "overcast"),
    Day("forest-suburban", "2014-09-01", "forest", "overcast"),
    Day("forest-suburban", "2014-09-02", "suburban", "broken"),
    Day("forest-suburban", "2014-09-03", "forest", "clear"),
    Day("forest-suburban", "2014-09-04", "suburban", "clear"),
    Day("forest-suburban", "2014-09-05", "suburban", "overcast"),
    Day("forest-suburban", "2014-09-06", "forest", "broken"),
    Day("stones", "2015-08-23", "stones", "clear"),
    Day("sand", "2015-08-26", "sand", "clear"),
    Day("earth", "2015-08-29", "earth", "clear"),
    Day("stones-sunny", "2015-08-24", "stones", "clear", has_sky=False),
    Day("stones-cloudy", "2015-08-25", "stones", "overcast", has_sky=False),
    Day("grass-sunny", "2015-08-27", "forest", "clear", has_sky=False),
)


def true_calibration(rig: Rig) -> Calibration:
    """For a rig that stands level with north up in the image."""
    mirror = Mirror(*rig.centre_px, rig.inner_radius_px, rig.outer_radius_px, clockwise=rig.clockwise)
    registration = Registration.of(np.linalg.inv(np.vstack([rig.green_to_uv, [0, 0, 1]])))
    return Calibration(mirror=mirror, registration=registration).with_camera("uv", None, (rig.height, rig.width))


def times_of(day: Day, interval_min: int) -> list[datetime]:
    """Ground alone is taken only round midday."""
    first, last = (FIRST_HOUR, LAST_HOUR) if day.has_sky else (11, 15)
    start = datetime.fromisoformat(f"{day.date}T{first:02}:00+02:00")
    return [start + timedelta(minutes=minutes) for minutes in range(0, 60 * (last - first), interval_min)]


def write_days(out: Path, interval_min: int, north_only: bool, seed: int) -> Iterator[dict[str, Any]]:
    """Write the images and masks, and yield each image's row of labels."""
    rig = Rig()
    unwrapper = Unwrapper(true_calibration(rig), COLUMNS)
    grid = Grid(*unwrapper.shape)
    half = COLUMNS * NORTH_VIEW_DEG // 720
    columns = np.arange(-half, half) if north_only else np.arange(COLUMNS)
    for number, day in enumerate(DAYS):
        world = World(seed=seed * len(DAYS) + number, ground=day.ground, weather=day.weather)
        rows = slice(None) if day.has_sky else slice(int(np.sum(grid.elevations_deg > -1)), None)
        mask = f"masks/{day.date}.png" if day.has_sky else GROUND_ALONE
        if day.has_sky:
            write_image(out / mask, world.sky_mask(grid)[:, columns].astype(np.uint8) * 255)
        eyes = _Cameras(world, rig)
        for when in times_of(day, interval_min):
            panorama = unwrapper(*eyes.capture(when.timestamp()))
            assert panorama.green is not None
            name = f"images/{when:%Y%m%dT%H%M}.tif"
            _write_log_image(out / name, np.dstack([panorama.uv, panorama.green, panorama.green])[rows, columns])
            is_lit = not north_only and world.light("green", grid, when.timestamp()).beam > DIRECT_BEAM
            projection = "panorama" if day.has_sky and not north_only else "flat"
            cells = (day.weather, "direct" if is_lit else "covered", mask, projection)
            yield dict(zip(LABEL_COLUMNS, (name, day.group, when.isoformat(), *cells), strict=True))


class _Cameras:
    def __init__(self, world: World, rig: Rig) -> None:
        self._utc_s = 0.0
        self._clock = SimClock(0.0, lambda: 0.0)
        cameras = [SimCamera(band, world, rig, lambda: self._utc_s, self._clock) for band in ("uv", "green")]
        self._opened = [(camera, camera.open()) for camera in cameras]

    def capture(self, utc_s: float) -> list[Hdr]:
        self._utc_s = utc_s
        return [fuse_bracket(take_bracket(each, info, EXPOSURES_S, self._clock), info) for each, info in self._opened]


def _write_log_image(path: Path, log: Array) -> None:
    write_image(path, np.rint(log / LOG_STEP) * LOG_STEP, (cv2.IMWRITE_TIFF_COMPRESSION, 8))  # 8 is Deflate
