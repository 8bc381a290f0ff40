"""A small painted world seen through any mirror and registration, for geometry that the simulated rig does not have."""

import cv2
import numpy as np

from skyseam.base.arrays import angles_deg, direction
from skyseam.services.hdr import Hdr
from skyseam.services.optics.mirror import Attitude
from skyseam.services.optics.planes import transform
from skyseam.services.optics.similarity import Registration

FINE = 3


def skyline_deg(azimuth_deg):
    angle = np.radians(azimuth_deg)
    return 9 + 5 * np.sin(2 * angle) + 3 * np.sin(7 * angle + 1) + 12 * (np.abs(azimuth_deg - 100) < 12)


def paint(azimuth_deg, elevation_deg, band, level=False):
    """Irradiance. The ground's patches are bright in green where they are dark in UV."""
    patches = np.sin(np.radians(azimuth_deg) * 9) * np.sin(elevation_deg / 3) > 0.3
    ground = np.where(patches, 600, 1000) if band == "uv" else np.where(patches, 12000, 5000)
    return np.where(elevation_deg > (0 if level else skyline_deg(azimuth_deg)), 20000 + 100 * elevation_deg, ground)


def ring_hdr(mirror, shape, band="uv", registration=None, attitude=None, surround=20.0, level=False, extra=None):
    """`extra(light, rig_azimuth_deg, world_vectors)` may add struts or a sun."""
    y, x = (np.indices((shape[0] * FINE, shape[1] * FINE), np.float32) + 0.5) / FINE - 0.5
    x, y = transform(np.linalg.inv((registration or Registration()).matrix()), x, y)
    rig_angles = mirror.to_angles(x, y)
    world = direction(*rig_angles) @ (attitude or Attitude()).rig_to_world().T
    light = paint(*angles_deg(world), band, level)
    if extra:
        light = extra(light, rig_angles[0], world)
    radius = np.hypot(x - mirror.centre_x, y - mirror.centre_y)
    light = np.where(radius < mirror.inner_px, 20, np.where(radius > mirror.outer_px, surround, light))
    light = cv2.resize(light.astype(np.float32), shape[::-1], interpolation=cv2.INTER_AREA)
    rng = np.random.default_rng(len(band))
    light = light * rng.normal(1, 0.01, shape) + rng.normal(0, 5, shape)
    return Hdr(np.log(np.maximum(light, 1)).astype(np.float32), light > 1e6, float(np.log(5)))


def registration_about(centre, green_centre, flip, rotation_deg, scale):
    """The registration that takes one centre to the other."""
    turn = Registration(flip, rotation_deg, scale).matrix()[:2, :2]
    return Registration(flip, rotation_deg, scale, *(np.array(green_centre) - turn @ centre))


def misregistration_px(found, truth, mirror):
    """The most that the two disagree anywhere on the ring."""
    x, y = mirror.to_pixels(np.arange(0, 360, 10.0), np.array([[mirror.bottom_deg], [mirror.top_deg]]))
    return np.hypot(*np.subtract(transform(found.matrix(), x, y), transform(truth.matrix(), x, y))).max()
