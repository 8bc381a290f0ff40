"""A capture's images, described so that any process that sees the folder can load them without the catalogue."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from skyseam.base.devices import BANDS
from skyseam.services.hdr import Hdr
from skyseam.services.optics import Calibration, Unwrapper
from skyseam.services.recording.folder import DataFolder, load_image
from skyseam.services.store import calibration_path


@dataclass(frozen=True)
class PortableCapture:
    folder: Path
    id: int
    files: dict[str, Any]  # rows of the catalogue, by band
    calibration: str | None  # the id of a stored one, to unwrap with

    @classmethod
    def of(cls, folder: DataFolder, capture_id: int, calibration: str | None) -> "PortableCapture":
        files = {kind: file for kind, file in folder.capture_files(capture_id).items() if kind in BANDS}
        return cls(folder.path.absolute(), capture_id, files, calibration)

    def __str__(self) -> str:
        return f"capture {self.id}"

    def image(self, band: str) -> Hdr | None:
        return load_image(self.folder, self.files[band]) if band in self.files else None

    def unwrapper(self) -> Unwrapper:
        return _unwrapper(self.folder / calibration_path(str(self.calibration)))


@lru_cache(maxsize=2)
def _unwrapper(path: Path) -> Unwrapper:
    """A stored calibration is named after its content, so it never goes stale."""
    return Unwrapper(Calibration.load(path))
