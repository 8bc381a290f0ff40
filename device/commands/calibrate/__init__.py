"""`skyseam calibrate`."""

from skyseam.device.commands.calibrate.aiming import focus
from skyseam.device.commands.calibrate.geometry import landmark, lens, mirror, register, struts, sun
from skyseam.device.commands.calibrate.guide import guide, show
from skyseam.device.commands.calibrate.sensors import dark, flat, linearity
from skyseam.device.commands.common import group

HELP = """Calibrate the sensors, the mirror or the fisheye lens, and north.

With no step named, it guides you through them. Each step prints its residual, writes a picture to check it by, and
adds its result to one calibration file, which the daemon reads before each capture. Stop the daemon first: it holds the
cameras. Any step can take files in place of the cameras.
"""
EXAMPLE = """skyseam calibrate
skyseam calibrate --simulate --out calibration.npz
skyseam calibrate sun --data /var/lib/skyseam/data"""

calibrate = group(
    "calibrate",
    HELP,
    EXAMPLE,
    [guide, focus, dark, linearity, flat, mirror, lens, struts, register, sun, landmark, show],
    default="guide",
)
