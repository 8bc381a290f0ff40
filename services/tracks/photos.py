"""Times and positions from the EXIF of a folder of photos."""

import re
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from math import nan
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from PIL.ExifTags import GPS, IFD, Base

from skyseam.base.arrays import Array
from skyseam.base.errors import InputError
from skyseam.base.units import DAY_S
from skyseam.services.files import NO_HINTS, BadCell, TimeHints, list_images, parse_times
from skyseam.services.tracks.log import SPEED_UNITS_MPS, Choices, Log
from skyseam.services.tracks.track import Track

NEIGHBOURS = 7  # on each side, whose median outvotes a stale GPS stamp yet follows a drifting or reset clock
FIX_AGE_S = 2.0  # a fix may be this much older than its photo, so a smaller difference is no clock error
_SPEED_UNITS = {"K": "km/h", "M": "mph", "N": "knots"}
_STAMP = re.compile(r"((?:19|20)\d\d)\D(0[1-9]|1[0-2])\D(0[1-9]|[12]\d|3[01])(?:\D(\d\d:\d\d:\d\d))?")
_Tags = Mapping[int, Any]


def photo_times(folder: Path, hints: TimeHints = NO_HINTS) -> tuple[list[Path], Array]:
    """The photos in name order, and when each was taken: NaN if it does not say.

    Where photos carry GPS times, these set the camera's clock right, so the times agree with `read_photos`.
    """
    photos = _Photos.read(folder, hints)
    if np.isnan(taken_s := photos.taken_s()).all():
        raise InputError(f"{folder}: no photo here has a time in its EXIF. Editing or sharing may have removed it")
    return photos.paths, taken_s


def read_photos(folder: Path, choices: Choices) -> Log:
    photos = _Photos.read(folder, choices.times)
    # A position belongs to the time of its fix, which may be well before the shutter's.
    track = Track.of(np.where(np.isfinite(photos.gps_s), photos.gps_s, photos.taken_s()), **photos.fixes)
    behind_s = photos.clock_behind_s()
    notes = []
    if behind_s.any():
        error_s = np.median(behind_s)
        notes.append(f"The camera's clock is {abs(error_s):.1f} s {'behind' if error_s > 0 else 'ahead of'} GPS")
    elif len(track) and np.isnan(photos.gps_s).all():
        notes.append("The photos carry no GPS time, so times are by the camera's clock. Check --timezone")
    return Log.of(track, "photos", len(photos.paths), tuple(notes))


@dataclass(frozen=True)
class _Photos:
    paths: list[Path]
    camera_s: Array
    gps_s: Array
    fixes: dict[str, Array]

    @classmethod
    def read(cls, folder: Path, hints: TimeHints) -> "_Photos":
        paths = list_images([folder])
        shots, days, clocks_s, rows = [], [], [], []
        with warnings.catch_warnings(action="ignore"):  # Pillow's, of odd tags and of sizes that we never decode
            for exif, gps in map(_read_tags, paths):
                shots.append(_shutter_time(exif))
                days.append(_iso(gps.get(GPS.GPSDateStamp)))
                clocks_s.append(_sexagesimal(gps.get(GPS.GPSTimeStamp)) * 3600)
                rows.append(_fix(gps))
        camera_s, day_s = _parse(paths, shots, hints), _parse(paths, days, NO_HINTS)
        clock_s = np.round(clocks_s, 3)
        day_s = np.where(np.isfinite(day_s), day_s, np.round((camera_s - clock_s) / DAY_S) * DAY_S)
        fixes = {name: np.array([row[name] for row in rows]) for name in rows[0]}
        has_fix = np.isfinite(fixes["lat"]) & ((fixes["lat"] != 0) | (fixes["lon"] != 0))
        has_time = (clock_s > 0) & (clock_s <= DAY_S)  # cameras with no GPS time fill the tag with zeros
        return cls(paths, camera_s, np.where(has_fix & has_time, day_s + clock_s, nan), fixes)

    def clock_behind_s(self) -> Array:
        """How far the camera's clock was behind GPS at each photo; zero if nothing shows that it was."""
        both = np.flatnonzero(np.isfinite(self.gps_s + self.camera_s))
        if not both.size:
            return np.zeros(len(self.paths))
        both = both[np.argsort(self.camera_s[both])]
        differences_s = np.pad((self.gps_s - self.camera_s)[both], NEIGHBOURS, "symmetric")
        typical_s = np.median(np.lib.stride_tricks.sliding_window_view(differences_s, 2 * NEIGHBOURS + 1), axis=1)
        behind_s = np.nan_to_num(np.interp(self.camera_s, self.camera_s[both], typical_s), nan=np.median(typical_s))
        return np.asarray(behind_s if abs(typical_s).max() > FIX_AGE_S else np.zeros_like(behind_s))

    def taken_s(self) -> Array:
        return np.where(np.isfinite(self.camera_s), self.camera_s + self.clock_behind_s(), self.gps_s)


def _read_tags(path: Path) -> tuple[_Tags, _Tags]:
    """A damaged photo gives no tags, so that only its own fix is lost."""
    with path.open("rb") as file:
        try:
            with Image.open(file) as image:
                tags = image.getexif()
                return tags.get_ifd(IFD.Exif), tags.get_ifd(IFD.GPSInfo)
        except Image.DecompressionBombError as error:
            raise InputError(f"{path}: {error}") from None
        except Exception:  # Pillow has no one error for bad data
            return {}, {}


def _parse(paths: list[Path], cells: list[str], hints: TimeHints) -> Array:
    try:
        return parse_times(cells, hints)
    except BadCell as bad:
        raise InputError(f"{paths[bad.index]}: its EXIF time '{cells[bad.index]}' {bad}") from None


def _text(value: object) -> str:
    return (value.decode(errors="replace") if isinstance(value, bytes) else str(value or "")).strip(" \0").upper()


def _iso(stamp: object) -> str:
    """Empty for the zeros or blanks of a clock that was never set."""
    parts = _STAMP.match(_text(stamp))
    return f"{parts[1]}-{parts[2]}-{parts[3]}T{parts[4] or '00:00:00'}" if parts else ""


def _shutter_time(exif: _Tags) -> str:
    if not (stamp := _iso(exif.get(Base.DateTimeOriginal) or exif.get(Base.DateTimeDigitized))):
        return ""
    fraction, offset = _text(exif.get(Base.SubsecTimeOriginal)), _text(exif.get(Base.OffsetTimeOriginal))
    if fraction.isdecimal():
        stamp += f".{fraction}"
    return stamp + offset if re.fullmatch(r"[+-]\d\d:\d\d", offset) else stamp


def _number(value: Any) -> float:
    try:
        return float(value)
    except (TypeError, ValueError, ZeroDivisionError):
        return nan


def _sexagesimal(value: object) -> float:
    parts = [_number(part) for part in value] if isinstance(value, tuple) else [_number(value)]
    return parts[0] + float(np.nansum([part / 60**place for place, part in enumerate(parts[1:3], 1)])) if parts else nan


def _fix(gps: _Tags) -> dict[str, float]:
    def signed(value: float, reference: int, *negative: str) -> float:
        return -abs(value) if _text(gps.get(reference)).startswith(negative) else value

    is_void = _text(gps.get(GPS.GPSStatus)) == "V"
    is_magnetic = _text(gps.get(GPS.GPSTrackRef)) == "M"
    speed_unit = _SPEED_UNITS.get(_text(gps.get(GPS.GPSSpeedRef)), "km/h")
    return {
        "lat": nan if is_void else signed(_sexagesimal(gps.get(GPS.GPSLatitude)), GPS.GPSLatitudeRef, "S"),
        "lon": signed(_sexagesimal(gps.get(GPS.GPSLongitude)), GPS.GPSLongitudeRef, "W"),
        "alt_m": signed(_number(gps.get(GPS.GPSAltitude)), GPS.GPSAltitudeRef, "\x01", "1"),
        "speed_mps": _number(gps.get(GPS.GPSSpeed)) * SPEED_UNITS_MPS[speed_unit],
        "course_deg": nan if is_magnetic else _number(gps.get(GPS.GPSTrack)),
        "satellites": _number(_text(gps.get(GPS.GPSSatellites))),
    }
