"""A real equirectangular HDR file as the scene. Blue stands in for UV."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np

from skyseam.base.arrays import Array
from skyseam.base.errors import DeviceFault
from skyseam.drivers.sim.grid import Grid
from skyseam.drivers.sim.world import Light

DAYLIGHT_RADIANCE = 0.1  # given to the bright part of the upper half, since such files have no absolute scale
CHANNELS = {"uv": 0, "blue": 0, "green": 1, "red": 2}


@dataclass(frozen=True)
class Photograph:
    """A `Scene` that never changes. The file's left edge is north."""

    path: Path

    def light(self, band: str, grid: Grid, utc_s: float) -> Light:
        return Light(_resampled(self.path, CHANNELS[band], grid))

    def heading_deg(self, utc_s: float) -> float:
        return 0.0


@lru_cache(maxsize=3)
def _resampled(path: Path, channel: int, grid: Grid) -> Array:
    image = cv2.imread(str(path), cv2.IMREAD_ANYDEPTH | cv2.IMREAD_COLOR) if path.is_file() else None
    if image is None or image.dtype != np.float32 or image.shape[1] != 2 * image.shape[0]:
        remedy = "Name a Radiance .hdr or a float TIFF that is twice as wide as it is high."
        raise DeviceFault(f"{path}: not an equirectangular HDR image", remedy)
    linear = np.maximum(np.nan_to_num(image, posinf=0), 0)
    scale = DAYLIGHT_RADIANCE / max(float(np.percentile(linear[: len(linear) // 2, :, 1], 75)), 1e-12)
    columns = round(grid.columns * 360 / grid.span_deg)
    sphere = Grid(columns // 2, columns, 90.0, -90.0)
    where = sphere.locate(*np.meshgrid(grid.azimuths_deg, grid.elevations_deg))
    return cv2.remap(sphere.fit(linear[..., channel] * scale), *where, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)
