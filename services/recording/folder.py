"""Reading a data folder as arrays. This is the Python API; docs/data.md has an example."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from skyseam.base.arrays import Array
from skyseam.base.errors import InputError
from skyseam.base.messages import SkylineCells
from skyseam.services.bearing import Bearings
from skyseam.services.files import read_image
from skyseam.services.hdr import Hdr
from skyseam.services.optics import Calibration, Panorama, Unwrapper
from skyseam.services.skyline import Skyline
from skyseam.services.store import StoredCapture, StoredFolder, checked_path, decode_log_image


class DataFolder(StoredFolder):
    _unwrapper: tuple[str, Unwrapper] | None = None  # the last one used, with its calibration's id

    def image(self, capture: StoredCapture, band: str = "uv") -> Hdr:
        """Log irradiance on the sensor's own pixels."""
        return load_image(self.path, self._file(capture, band, f"{band} image"))

    def panorama(self, capture: StoredCapture, calibration: Calibration | None = None) -> Panorama:
        """Both bands unwrapped, by the calibration of the capture's skyline unless another is given."""
        name = calibration.id if calibration else capture.calibration
        if name is None:
            raise InputError(f"capture {capture.id} has no skyline, and so no calibration to unwrap it with")
        if not self._unwrapper or self._unwrapper[0] != name:
            self._unwrapper = name, Unwrapper(calibration or self.calibration(name))
        green = self.image(capture, "green") if "green" in capture.bands else None
        return self._unwrapper[1](self.image(capture), green)

    def mask(self, capture: StoredCapture) -> Array:
        """True for sky, on the panorama's pixels."""
        return read_image(checked_path(self.path, self._file(capture, f"mask-{self.edition}", "mask"))) > 0

    def calibration(self, calibration_id: str) -> Calibration:
        return Calibration.load(self.calibration_file(calibration_id))

    def bearings(self) -> Bearings:
        """As the daemon worked them out live. `skyseam align` does better, with hindsight."""
        return Bearings.of(self.table("bearings"))

    def _file(self, capture: StoredCapture, kind: str, what: str) -> dict[str, Any]:
        if not (file := self.capture_files(capture.id).get(kind)):
            raise InputError(f"{self.path}: no {what} is stored for {capture.id}")
        return file


def load_image(folder: Path, file: dict[str, Any]) -> Hdr:
    """From its row in the catalogue."""
    details = json.loads(file["details"])
    return Hdr(*decode_log_image(read_image(checked_path(folder, file)), details["knee_log"]), details["noise_floor"])


def skyline_cells(skyline: Skyline, method: str, calibration: Calibration) -> SkylineCells:
    return SkylineCells(
        method=method,
        calibration=calibration.id,
        north_known=calibration.north_known,
        flags=" ".join(skyline.flags),
        elevation_deg=skyline.elevation_deg.astype("<f4").tobytes(),
        confidence=np.rint(np.nan_to_num(skyline.confidence) * 255).astype(np.uint8).tobytes(),
        at_least=np.packbits(skyline.at_least).tobytes(),
    )
