"""A capture's images, described so that any process that sees the folder can load them without the catalogue."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from skyseam.services.hdr import Hdr
from skyseam.services.optics.calibration import Calibration
from skyseam.services.optics.unwrap import Unwrapper
from skyseam.services.store.reader import DataFolder, calibration_path, load_image


@dataclass(frozen=True)
class PortableCapture:
    folder: Path
    id: int
    files: dict[str, Any]  # rows of the catalogue, by band
    calibration: str | None  # the id of a stored one, to unwrap with

    @classmethod
    def of(cls, folder: DataFolder, capture_id: int, calibration: str | None) -> "PortableCapture":
        query = "SELECT * FROM files WHERE capture = ? AND kind IN ('uv', 'green') AND NOT deleted"
        files = {row["kind"]: dict(row) for row in folder.database.execute(query, (capture_id,))}
        return cls(folder.path.absolute(), capture_id, files, calibration)

    def __str__(self) -> str:
        return f"capture {self.id}"

    def image(self, band: str) -> Hdr | None:
        return load_image(self.folder, self.files[band]) if band in self.files else None

    def unwrapper(self) -> Unwrapper:
        return _unwrapper(self.folder / calibration_path(str(self.calibration)))


def nearest_calibration(folder: DataFolder, capture_id: int) -> str | None:
    """That of a capture's own skyline, or else of the next skyline, or else of the one before."""
    for side in (">= ? ORDER BY capture", "< ? ORDER BY capture DESC"):
        query = f"SELECT calibration FROM skylines WHERE edition = ? AND capture {side} LIMIT 1"
        if row := folder.database.execute(query, (folder.edition, capture_id)).fetchone():
            return str(row[0])
    return None


@lru_cache(maxsize=2)
def _unwrapper(path: Path) -> Unwrapper:
    """A stored calibration is named after its content, so it never goes stale."""
    return Unwrapper(Calibration.load(path))
