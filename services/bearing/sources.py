"""The tracks to align: from logs, or from a data folder's raw NMEA."""

from collections.abc import Collection
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from skyseam.base.devices import ROLES
from skyseam.base.errors import InputError
from skyseam.base.units import DAY_S
from skyseam.drivers.nmea import Decoder
from skyseam.drivers.nmea.dates import ROLLOVER_S
from skyseam.services.files import MAX_FILE_BYTES, TimeHints, is_data_folder
from skyseam.services.store import StoredFolder
from skyseam.services.tracks import CHUNK_BYTES, Choices, Track, read_log


def read_tracks(outside: Path, inside: Path | None, hints: TimeHints) -> tuple[Track, Track | None, list[str]]:
    """The tracks, and the readers' notes. A log that is named beside a data folder is the inside one."""
    notes: list[str] = []

    def read(path: Path) -> Track:
        log = read_log(path, Choices(hints))
        notes.extend(f"{path}: {note}." for note in log.notes)
        return log.track

    if is_data_folder(outside):
        outside_track, inside_track = folder_tracks(outside)
    else:
        outside_track, inside_track = read(outside), None
    inside_track = read(inside) if inside else inside_track
    if outside_track and inside_track:
        ahead_s = float(np.median(inside_track.utc_s) - np.median(outside_track.utc_s))
        rollovers = round(ahead_s / ROLLOVER_S)
        if rollovers > 0 and abs(ahead_s - rollovers * ROLLOVER_S) < 60 * DAY_S:  # the results are on its clock
            outside_track = replace(outside_track, utc_s=outside_track.utc_s + rollovers * ROLLOVER_S)
            notes = [note for note in notes if not (note.startswith(f"{outside}: ") and "rolled over" in note)]
            notes.append("The outside receiver's week number had rolled over. Its dates are put right by the inside's.")
    return outside_track, inside_track, notes


def folder_tracks(path: Path, tokens: Collection[str] | None = None) -> tuple[Track, Track | None]:
    """The outside and the inside receiver's fixes, joined across reboots. Either may have none, but not both.

    `tokens` picks some of the daemon's runs.
    """
    with StoredFolder(path) as folder:
        logs = [folder.nmea_logs(role) for role in ROLES]
        last_run_s = max((run["utc_s"] for run in folder.runs()), default=None)
    if tokens is not None:
        logs = [[log for log in each if any(f"-{token}-" in log.name for token in tokens)] for each in logs]
    if max(sum(log.stat().st_size for log in each) for each in logs) > MAX_FILE_BYTES:
        raise InputError(f"{path}: over {MAX_FILE_BYTES >> 30} GiB of NMEA. Align single logs from {path / 'nmea'}")
    outside, inside = (_joined(each, last_run_s) for each in logs)
    if not outside and not inside:
        raise InputError(f"{path}: neither receiver has logged a fix")
    return outside, inside or None


def _joined(logs: list[Path], near_utc_s: float | None) -> Track:
    """A log that ended before its date came is left out, unless the receiver never gives one."""
    dated: list[Track] = []
    undated: list[Track] = []
    for log in logs:
        decoder = Decoder(near_utc_s, live=False)
        with log.open("rb") as file:
            track = Track.decoded(iter(partial(file.read, CHUNK_BYTES), b""), decoder)
        (dated if decoder.dated else undated).append(track)
    return Track.joined(dated or undated)
