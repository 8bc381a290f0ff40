"""The messages and requests that pass only between the daemon's own parts."""

from collections.abc import Sequence

from skyseam.base.fix import Fix
from skyseam.base.messages import Capture, Message, Steering
from skyseam.device.daemon.inputs.camera_workers import Shot
from skyseam.device.requests import DeviceRequest, Request
from skyseam.services.hdr import SensorCalibration
from skyseam.services.optics import Panorama
from skyseam.services.skyline import Skyline
from skyseam.services.store import NewFile, StoredFile


class FixHeard(Message, frozen=True):
    is_state = False

    role: str
    fix: Fix
    arrived_s: float  # monotonic


class View(Message, frozen=True):
    """A capture's panorama and skyline, as arrays."""

    is_state = False

    capture: Capture
    panorama: Panorama
    skyline: Skyline
    heading_deg: float | None


class OpenCamera(DeviceRequest[None], frozen=True):
    """Its `CameraState` then says whether it opened."""


class Shoot(DeviceRequest[Shot], frozen=True):
    calibration: SensorCalibration | None
    keep_raw: bool


class Look(DeviceRequest[Steering], frozen=True):
    """Track the trail in the newest frame."""


class PrepareCapture(Request[None], frozen=True):
    """Open the cameras, so that a missing one or a wrong calibration shows before the first slot."""


class RetestCameras(Request[None], frozen=True):
    """Try the failed sky cameras without a capture, so that one that failed at dusk is not left down all night."""


class StoreImages(Request[list[StoredFile]], frozen=True):
    """Raises `DeviceFault` if they cannot be kept."""

    images: Sequence[NewFile]
