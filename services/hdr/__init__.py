"""Exposure brackets to log irradiance. What is exported here needs numpy alone."""

from skyseam.services.hdr.bracket import Hdr, fuse_bracket
from skyseam.services.hdr.linear import fuse
from skyseam.services.hdr.sensor import SensorCalibration

__all__ = ["Hdr", "SensorCalibration", "fuse", "fuse_bracket"]
