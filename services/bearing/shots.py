"""Bearings at the moments that a user asks for: the rows of a CSV, or a folder of photos."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from skyseam.base.arrays import Array
from skyseam.base.errors import InputError
from skyseam.base.text import iso_time
from skyseam.services.bearing.clock import find_offset
from skyseam.services.bearing.result import Alignment
from skyseam.services.bearing.rows import Bearings
from skyseam.services.files import TimeHints
from skyseam.services.tracks import read_times

if TYPE_CHECKING:
    from skyseam.services.tracks import Photos

ZONES_H = np.array([*range(-12, 15), -9.5, -3.5, -2.5, 3.5, 4.5, 5.5, 5.75, 6.5, 9.5, 10.5, 12.75, 13.75])


@dataclass(frozen=True)
class Shots:
    path: Path
    times_s: Array  # by their own clock, less any offset that was given
    photos: "Photos | None" = None
    offset_is_given: bool = False

    @classmethod
    def read(cls, path: Path, hints: TimeHints, ahead_s: float | None = None) -> "Shots":
        """`ahead_s` is their clock minus the outside receiver's."""
        if not path.is_dir():
            return cls(path, read_times(path, hints) - (ahead_s or 0), None, ahead_s is not None)
        from skyseam.services.tracks import Photos  # imports Pillow and OpenCV

        photos = Photos.read([path], hints)
        if np.isnan(taken_s := photos.taken_s(ahead_s)).all():
            raise InputError(f"{path}: no photo here has a time in its EXIF. Editing or sharing may have removed it")
        return cls(path, taken_s, photos, ahead_s is not None)

    def on_outside_clock(self, alignment: Alignment, clock: str | None, notes: list[str]) -> Array:
        """`clock` is the receiver whose clock they keep. If that is not said, their geotags may show the offset."""
        if self.offset_is_given:
            return self.times_s
        if clock == "inside" and alignment.clock.known:
            return alignment.clock.outside_time(self.times_s)
        if clock is None and self.photos:
            receiver = next(iter(alignment.receivers.values()))
            if (found := find_offset(receiver.track[receiver.accepted], self.photos.log().track)).known:
                notes.append(f"By their geotags, the photos' times are {found.offset_s:+.2f} s from the outside clock.")
                return found.outside_time(self.times_s)
        if self.photos and self.photos.needs_zone:
            self._check_utc_fits(alignment.bearings)
            notes.append(f"{self.path}: the photos' times name no zone. Only UTC fits the log; else give --timezone.")
        return self.times_s

    def _check_utc_fits(self, bearings: Bearings) -> None:
        """Cameras usually keep local time, so UTC is believed only if no other zone fits the log as well."""
        sample_s = self.times_s[:: 1 + len(self.times_s) // 200]
        counts = np.array([np.isfinite(bearings.at(sample_s - 3600 * hours).lat).sum() for hours in ZONES_H])
        if (fitting_h := ZONES_H[counts == counts.max()]).tolist() == [0]:
            return
        zones = [f"{'-' if h < 0 else '+'}{abs(int(h)):02}:{round(abs(h) % 1 * 60):02}" for h in np.sort(fitting_h)]
        fit = f"They fit the log at {', '.join(zones[:8])}" if counts.max() else "No zone puts them within the log"
        raise InputError(f"{self.path}: the photos' times name no zone. {fit}. Give --timezone or --clock-offset-s")

    def bearings(self, alignment: Alignment, clock: str | None, notes: list[str]) -> Bearings:
        """A row for each, which is empty outside the log."""
        rows = alignment.at(self.on_outside_clock(alignment, clock, notes))
        if missed := int(np.isnan(rows.lat).sum()):
            first, last = (iso_time(each, "seconds") for each in alignment.bearings.utc_s[[0, -1]])
            remedy = " Check --timezone and --clock-offset-s." if missed == len(rows) else ""
            notes.append(f"{missed} of {len(rows)} times are missing, in a gap or beyond {first} to {last}.{remedy}")
        return rows
