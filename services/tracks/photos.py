"""When and where photos were taken, and which way their gimbal pointed, from their tags."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

import numpy as np
from PIL.ExifTags import GPS

from skyseam.base.arrays import Array
from skyseam.base.errors import InputError
from skyseam.base.units import DAY_S
from skyseam.drivers.nmea.dates import ROLLOVER_S
from skyseam.services.files import NO_HINTS, BadCell, TimeHints, list_images, parse_times, unread_subfolders
from skyseam.services.files.tags import PhotoTags, read_tags, sexagesimal, tag_date, tag_number, tag_text
from skyseam.services.tracks.gimbal import camera_pose
from skyseam.services.tracks.log import SPEED_UNITS_MPS, Choices, Log
from skyseam.services.tracks.track import Track

NEIGHBOURS = 7  # on each side, whose median outvotes a stale GPS stamp yet follows a drifting or reset clock
FIX_AGE_S = 2.0  # a fix may be this much older than its photo, so a smaller difference is no clock error
CLOCK_ERROR_S = 400 * DAY_S  # a camera whose year was mistyped still shows that GPS has rolled over
_SPEED_UNITS = {"K": "km/h", "M": "mph", "N": "knots"}


@dataclass(frozen=True, eq=False)
class Photos:
    """An entry for each photo, NaN where it does not say."""

    paths: list[Path]
    camera_s: Array
    gps_s: Array
    fixes: dict[str, Array]
    pose: dict[str, Array]  # the keys of `camera_pose`
    needs_zone: bool = False  # whether times rest on a camera's clock that was taken to keep UTC
    rolled_over: bool = False

    @classmethod
    def read(cls, sources: Sequence[Path], hints: TimeHints = NO_HINTS) -> "Photos":
        """Files, and folders in name order."""
        paths = list_images(sources)
        if hints.notes is not None:
            hints.notes.extend(note for note in unread_subfolders(sources) if note not in hints.notes)
        shots, days, clocks_s, fixes, poses = [], [], [], [], []
        for tags in map(read_tags, paths):
            shots.append(tags.shutter_time())
            days.append(tag_date(tags.gps.get(GPS.GPSDateStamp)))
            clocks_s.append(sexagesimal(tags.gps.get(GPS.GPSTimeStamp)) * 3600)
            fixes.append(_fix(tags))
            poses.append(camera_pose(tags))
        camera_s, day_s = _parse(paths, shots, hints), _parse(paths, days, NO_HINTS)
        clock_s = np.round(clocks_s, 3)
        day_s = np.where(np.isfinite(day_s), day_s, np.round((camera_s - clock_s) / DAY_S) * DAY_S)
        fix, pose = ({name: np.array([row[name] for row in rows]) for name in rows[0]} for rows in (fixes, poses))
        has_time = (clock_s > 0) & (clock_s <= DAY_S)  # cameras with no GPS time fill the tag with zeros
        gps_s = np.where(np.isfinite(fix["lat"]) & has_time, day_s + clock_s, np.nan)
        is_zoneless = any(shot and not datetime.fromisoformat(shot).tzinfo for shot in shots)
        needs_zone = hints.zone is None and is_zoneless and np.isnan(gps_s + camera_s).all()
        return cls(paths, camera_s, gps_s, fix, pose, bool(needs_zone))._past_rollovers()

    def _past_rollovers(self) -> "Photos":
        """An old receiver's date is a multiple of 1024 weeks early, and the camera's own clock shows that."""
        behind_s = self.camera_s - self.gps_s
        rollovers = np.round(behind_s / ROLLOVER_S)
        is_early = (rollovers > 0) & (abs(behind_s - rollovers * ROLLOVER_S) < CLOCK_ERROR_S)
        gps_s = self.gps_s + np.where(is_early, rollovers * ROLLOVER_S, 0)
        return replace(self, gps_s=gps_s, rolled_over=bool(is_early.any()))

    def __len__(self) -> int:
        return len(self.paths)

    @property
    def has_gimbal(self) -> bool:
        return bool(np.isfinite(self.pose["camera_azimuth_deg"]).any())

    def names(self) -> Array:
        """With their folders, if two are the same."""
        names = [path.name for path in self.paths]
        return np.array(names if len(set(names)) == len(names) else list(map(str, self.paths)), object)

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

    def taken_s(self, ahead_s: float | None = None) -> Array:
        """GPS times set the camera's clock right, unless `ahead_s` says how far ahead it is."""
        behind_s = self.clock_behind_s() if ahead_s is None else -ahead_s
        return np.where(np.isfinite(self.camera_s), self.camera_s + behind_s, self.gps_s)

    def log(self) -> Log:
        """The geotags as a track. A position belongs to the time of its fix, which may be well before the shutter's."""
        track = Track.of(np.where(np.isfinite(self.gps_s), self.gps_s, self.taken_s()), **self.fixes)
        notes = ["The photos' GPS dates have rolled over, and are moved on by 1024 weeks"] if self.rolled_over else []
        if (behind_s := self.clock_behind_s()).any():
            error_s = np.median(behind_s)
            notes.append(f"The camera's clock is {abs(error_s):.1f} s {'behind' if error_s > 0 else 'ahead of'} GPS")
        elif len(track) and self.needs_zone:
            notes.append("The photos carry no GPS time and no zone, so their clock is taken as UTC. Check --timezone")
        return Log.of(track, "photos", len(self.paths), tuple(notes))


def read_photos(folder: Path, choices: Choices) -> Log:
    return Photos.read([folder], choices.times).log()


def _parse(paths: list[Path], cells: list[str], hints: TimeHints) -> Array:
    try:
        return parse_times(cells, hints)
    except BadCell as bad:
        raise InputError(f"{paths[bad.index]}: its EXIF time '{cells[bad.index]}' {bad}") from None


def _fix(tags: PhotoTags) -> dict[str, float]:
    gps = tags.gps
    lat, lon = tags.position() or (math.nan, math.nan)
    alt_m = tag_number(gps.get(GPS.GPSAltitude))
    is_below_sea = tag_text(gps.get(GPS.GPSAltitudeRef)).startswith(("\x01", "1"))
    is_magnetic = tag_text(gps.get(GPS.GPSTrackRef)) == "M"
    speed_unit = _SPEED_UNITS.get(tag_text(gps.get(GPS.GPSSpeedRef)), "km/h")
    return {
        "lat": lat,
        "lon": lon,
        "alt_m": -abs(alt_m) if is_below_sea else alt_m,
        "speed_mps": tag_number(gps.get(GPS.GPSSpeed)) * SPEED_UNITS_MPS[speed_unit],
        "course_deg": math.nan if is_magnetic else tag_number(gps.get(GPS.GPSTrack)),
        "satellites": tag_number(tag_text(gps.get(GPS.GPSSatellites))),
    }
