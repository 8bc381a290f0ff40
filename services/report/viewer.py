"""The captures behind the slider, sharing out the bytes that the rest of the page leaves."""

import base64
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeAlias

import numpy as np
from jinja2.utils import htmlsafe_json_dumps

from skyseam.base.errors import InputError
from skyseam.services.batch import Workers, run_batch
from skyseam.services.horizon import spread_evenly
from skyseam.services.optics import BOTTOM_DEG, TOP_DEG
from skyseam.services.recording import DataFolder, PortableCapture
from skyseam.services.report.parts import UNCONFIRMED
from skyseam.services.report.thumbnails import highest_in, thumbnail, turned
from skyseam.services.skyline import CONFIDENT
from skyseam.services.store import Period

Progress: TypeAlias = Callable[[Iterable[Any], str, int], Iterable[Any]]
MOST_CAPTURES = 9000  # every slot of a long month of polar days
MOST_BYTES_EACH = 24_000
BYTES_TO_A_COLUMN, MOST_COLUMNS = 10, 720  # of the skyline, which so takes a seventh of a capture's share
MOST_NOTE = 120  # characters
STRIP_NAMES = ("UV", "Green", "Contrast: log UV minus log green")
UNREADABLE = "its images cannot be read"


@dataclass(frozen=True)
class _Picture:
    capture: PortableCapture
    most_bytes: int
    north_deg: float
    strips: int

    def __str__(self) -> str:
        return str(self.capture)


class Viewer:
    """`entries` are JSON, for templates/viewer.js."""

    def __init__(self, folder: DataFolder, period: Period, north_deg: float) -> None:
        ids = np.array(folder.capture_ids(period), int)
        self.stored, self.ids = len(ids), ids[spread_evenly(len(ids), MOST_CAPTURES)].tolist()
        self.entries: list[str] = []
        self.unreadable: list[str] = []
        self._folder, self._north_deg = folder, north_deg
        self._described: list[tuple[dict[str, Any], _Picture]] = []
        has_green = any('"green"' in cameras for (cameras,) in folder.select(period).rows("captures", "cameras"))
        is_fisheye = folder.config().get("optics", {}).get("lens", "mirror") != "mirror"
        self.strip_names = STRIP_NAMES if has_green else ("Blue" if is_fisheye else "UV",)
        self._rims_deg = cache(self._read_rims_deg)

    def read_catalogue(self, most_bytes: int) -> None:
        each_bytes = min(most_bytes // max(len(self.ids), 1), MOST_BYTES_EACH)
        for capture_id in self.ids:
            entry, capture = self._describe(capture_id, min(each_bytes // BYTES_TO_A_COLUMN, MOST_COLUMNS))
            spare_bytes = each_bytes - len(_as_json(entry | {"picture": UNREADABLE}))
            self._described.append(
                (entry, _Picture(capture, spare_bytes * 3 // 4, self._north_deg, len(self.strip_names)))
            )

    def draw(self, workers: Workers, progress: Progress) -> None:
        """Draw the thumbnails. The catalogue may be closed by now, so a recording daemon is not held up."""
        pictures = (picture for _, picture in self._described)
        outcomes = run_batch(_draw, pictures, workers, lambda picture: None if picture.capture.files else b"")
        for (entry, _), outcome in zip(self._described, progress(outcomes, "captures", len(self.ids)), strict=True):
            if outcome.error:
                self.unreadable.append(outcome.error)
                entry["notes"].append(UNREADABLE)
            self.entries.append(_as_json(entry | {"picture": _text(outcome.result or b"")}))

    def _describe(self, capture_id: int, columns: int) -> tuple[dict[str, Any], PortableCapture]:
        stored = self._folder.capture(capture_id)
        capture = PortableCapture.of(self._folder, capture_id, self._folder.nearest_calibration_id(capture_id))
        notes = {
            "the time was never confirmed": stored.time_source == UNCONFIRMED,
            f"flagged: {' '.join(stored.flags)}": stored.flags,
            stored.note[:MOST_NOTE]: stored.note,
            "no images are kept": not capture.files,
            "not unwrapped": capture.files and not capture.calibration,
        }
        entry: dict[str, Any] = {
            "id": capture_id,
            "utc": round(stored.utc_s, 2),
            "notes": list(filter(notes.get, notes)),
        }
        if capture.calibration:
            entry["rims"] = self._rims_deg(capture.calibration)
        if stored.calibration:
            profile = self._folder.profile(capture_id, self._folder.edition)
            elevation_deg, doubted = (
                highest_in(turned(each, self._north_deg), min(columns, len(each)))
                for each in (profile[0], (profile[1] < CONFIDENT) | profile[2])
            )
            bottom_deg, top_deg = entry["rims"]
            levels = 1 + np.rint(254 * ((elevation_deg - bottom_deg) / (top_deg - bottom_deg)).clip(0, 1))
            entry["skyline"] = _text(np.nan_to_num(levels).astype(np.uint8).tobytes())
            entry["doubt"] = _text(np.packbits(doubted).tobytes())
        return entry, capture

    def _read_rims_deg(self, calibration_id: str) -> tuple[float, float]:
        try:
            mirror = self._folder.calibration(calibration_id).mirror
        except InputError:  # its skylines can still be shown
            mirror = None
        return (mirror.bottom_deg, mirror.top_deg) if mirror else (BOTTOM_DEG, TOP_DEG)


def _draw(picture: _Picture) -> bytes:
    return thumbnail(picture.capture, picture.most_bytes, picture.north_deg, picture.strips)


def _text(data: bytes) -> str:
    return base64.b64encode(data).decode()


def _as_json(entry: dict[str, Any]) -> str:
    return htmlsafe_json_dumps(entry, separators=(",", ":"))
