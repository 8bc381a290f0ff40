"""From the ring on each sensor to one level panorama, and back."""

import cv2
import numpy as np

from skyseam.base.arrays import Array, angles_deg, column_azimuths_deg, direction
from skyseam.base.errors import InputError
from skyseam.services.hdr import Hdr
from skyseam.services.optics.calibration import Calibration
from skyseam.services.optics.fisheye import Fisheye
from skyseam.services.optics.mirror import Attitude, Mirror
from skyseam.services.optics.panorama import Panorama
from skyseam.services.optics.planes import linear, sample, transform, within

MAX_COLUMNS = 3600
MAX_FISHEYE_COLUMNS = 1800  # its panorama is far taller
RIM_MARGIN_PX = 1.5  # nearer to a rim than this, a pixel is partly the dark beyond it
ROWS_AT_ONCE = 32


def usual_columns(mirror: Mirror | Fisheye) -> int:
    """A whole number to the degree, about as many as there are pixels round the ring a little above the horizon."""
    if isinstance(mirror, Fisheye):
        return int(np.clip(2 * np.pi * mirror.outer_px // 360 * 360, 360, MAX_FISHEYE_COLUMNS))
    circumference_px = 2 * np.pi * np.sqrt(mirror.inner_px * mirror.outer_px)
    return int(np.clip(circumference_px // 360 * 360, 360, MAX_COLUMNS))


class Unwrapper:
    """Holds the maps for one calibration, so that a capture costs only the look-ups."""

    def __init__(self, calibration: Calibration, columns: int | None = None) -> None:
        if calibration.mirror is None or "uv" not in calibration.cameras:
            raise InputError("the calibration has no mirror or lens yet. Run `skyseam calibrate`")
        self.calibration = calibration
        self._mirror = mirror = calibration.mirror
        self._rig_to_world = (calibration.attitude or Attitude()).rig_to_world()
        self._uv_shape = calibration.cameras["uv"].height, calibration.cameras["uv"].width
        columns = columns or usual_columns(mirror)
        self.shape = max(round(columns * (mirror.top_deg - mirror.bottom_deg) / 360), 1), columns
        x, y, valid = self._maps()
        self._uv_map = x, y
        self.valid = valid & within(self._uv_shape, x, y)
        if calibration.struts is not None:
            self.valid &= ~self._touches(calibration.struts)
        self.valid.flags.writeable = False
        self._green_map = None
        if calibration.registration is not None:
            self._green_map = transform(calibration.registration.matrix().astype(np.float32), x, y)

    def __call__(self, uv: Hdr, green: Hdr | None = None) -> Panorama:
        """Green is left out if the calibration has no registration for it."""
        self.calibration.check_camera("uv", None, uv.log.shape)
        green_log = None
        if green is not None and self._green_map is not None:
            self.calibration.check_camera("green", None, green.log.shape)
            green_log = _resample(green, self._green_map)
        clipped = self._touches(uv.clipped)
        top_deg, bottom_deg = self._mirror.top_deg, self._mirror.bottom_deg
        return Panorama(
            _resample(uv, self._uv_map), green_log, self.valid, clipped, top_deg, bottom_deg, uv.noise_floor
        )

    def to_panorama(self, ring: Array) -> Array:
        """Any image of the UV sensor's size, grey or colour, unwrapped as it is."""
        return sample(ring, *self._uv_map)

    def to_ring(self, mask: Array) -> Array:
        """A panorama's mask as the UV sensor sees it, False outside the mirror."""
        mirror, (rows, columns) = self._mirror, mask.shape
        levels = mask.astype(np.uint8) * 255
        levels = np.hstack([levels[:, -1:], levels, levels[:, :1]])
        radii = mirror.radii_px(self._uv_shape)
        ring = (radii >= mirror.inner_px) & (radii <= mirror.outer_px)
        for start in range(0, len(ring), ROWS_AT_ONCE):
            block = ring[start : start + ROWS_AT_ONCE]
            y, x = np.arange(len(block))[:, None], np.arange(block.shape[1])
            azimuth, elevation = angles_deg(direction(*mirror.to_angles(x, y + start)) @ self._rig_to_world.T)
            row = (mirror.top_deg - elevation) / (mirror.top_deg - mirror.bottom_deg) * rows - 0.5
            block &= sample(levels, azimuth / 360 * columns + 0.5, row) > 127
        return np.asarray(ring)

    def _maps(self) -> tuple[Array, Array, Array]:
        """Each panorama pixel's place on the UV sensor, and whether the mirror shows it."""
        mirror, (rows, columns) = self._mirror, self.shape
        x, y, valid = np.empty(self.shape, np.float32), np.empty(self.shape, np.float32), np.empty(self.shape, bool)
        elevations = mirror.top_deg - (np.arange(rows) + 0.5) * (mirror.top_deg - mirror.bottom_deg) / rows
        margin_px = min(RIM_MARGIN_PX, (mirror.outer_px - mirror.inner_px) / 4)
        lowest, highest = np.sort(
            mirror.elevation_deg(
                np.array([mirror.inner_px and mirror.inner_px + margin_px, mirror.outer_px - margin_px])
            )
        )
        for start in range(0, rows, ROWS_AT_ONCE):
            block = slice(start, start + ROWS_AT_ONCE)
            world = direction(column_azimuths_deg(columns), elevations[block, None])
            azimuth, elevation = angles_deg(world @ self._rig_to_world)
            x[block], y[block] = mirror.to_pixels(azimuth, elevation.clip(lowest, highest))
            valid[block] = (elevation >= mirror.bottom_deg) & (elevation <= mirror.top_deg)
        return x, y, valid

    def _touches(self, mask: Array) -> Array:
        """Where a panorama pixel takes any of its light from the mask."""
        return np.asarray(self.to_panorama(mask.astype(np.uint8) * 255) > 0)


def _resample(hdr: Hdr, where: tuple[Array, Array]) -> Array:
    """Interpolated in linear light. In the logarithm, every edge would move towards its brighter side."""
    return cv2.log(sample(linear(hdr), *where))
