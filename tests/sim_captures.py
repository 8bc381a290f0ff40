"""Fused captures from the simulated rig, and its truth in the calibration's terms."""

from datetime import UTC, datetime

import numpy as np
from raw_frames import LADDER_S

from skyseam.drivers.bracket import take_bracket
from skyseam.drivers.sim.camera import Lens, SimCamera
from skyseam.drivers.sim.sensor import IMX296
from skyseam.drivers.sim.time import SimClock
from skyseam.services.hdr import fuse_bracket
from skyseam.services.optics.mirror import Mirror
from skyseam.services.optics.similarity import Registration

MIDNIGHT_S = datetime(2026, 4, 10, tzinfo=UTC).timestamp()


class Eye:
    """One open camera, which can be set to any hour of a spring day."""

    def __init__(self, band, world, rig, lens=None, sensor=IMX296):
        self.band, self.utc_s, self.clock = band, MIDNIGHT_S, SimClock(MIDNIGHT_S, lambda: 0.0)
        self.camera = SimCamera(band, world, rig, lambda: self.utc_s, self.clock, sensor=sensor, lens=lens or Lens())
        self.info = self.camera.open()

    def frames(self, hour=10.0, exposures_s=LADDER_S):
        self.utc_s = MIDNIGHT_S + 3600 * hour
        return list(take_bracket(self.camera, self.info, exposures_s, self.clock))

    def hdr(self, hour=10.0, sensor=None):
        return fuse_bracket(self.frames(hour), self.info, sensor, self.band)


def true_mirror(rig):
    return Mirror(*rig.centre_px, rig.inner_radius_px, rig.outer_radius_px, clockwise=rig.clockwise)


def true_registration(rig):
    return Registration.of(np.linalg.inv(np.vstack([rig.green_to_uv, [0, 0, 1]])))


def ring_error_px(found, truth):
    names = ("centre_x", "centre_y", "inner_px", "outer_px")
    across, down, inner, outer = (getattr(found, name) - getattr(truth, name) for name in names)
    return max(np.hypot(across, down), abs(inner), abs(outer))
