"""Any supported log to a track. The format is told by content, since loggers name their files as they please."""

import re
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from datetime import date
from pathlib import Path

from skyseam.base.errors import InputError
from skyseam.base.text import iso_time
from skyseam.base.units import DAY_S
from skyseam.drivers.nmea import Decoder
from skyseam.drivers.nmea.dates import ROLLOVER_S
from skyseam.services.files import NO_HINTS, TimeHints, check_file_size
from skyseam.services.tracks.autopilots import read_dataflash, read_telemetry, read_ulog
from skyseam.services.tracks.gpx import read_gpx
from skyseam.services.tracks.igc import read_igc
from skyseam.services.tracks.log import GPS_EPOCH_S, Choices, Log, ascii_chunks, midnight_s
from skyseam.services.tracks.table import read_csv
from skyseam.services.tracks.track import Track

YEAR_S = 365 * DAY_S
_RECEIVERS_OWN = ("NMEA", "UBX", "IGC")  # formats that no program has converted
FORMATS = "NMEA, UBX, GPX, IGC, CSV, PX4 .ulg, ArduPilot .BIN, MAVLink .tlog, or a folder of geotagged photos"


def read_track(path: Path, hints: TimeHints = NO_HINTS) -> Track:
    return read_log(path, Choices(hints)).track


def read_log(path: Path, choices: Choices) -> Log:
    """The track, which is never empty, and what the reader made of the file."""
    log = _reader_for(path)(path, choices)
    if not len(log.track):
        reasons = "".join(f". {note}" for note in log.notes)
        raise InputError(f"{path}: read as {log.format}, it has no fix with both a time and a position{reasons}")
    if choices.day is None and log.format != "photos":
        log = _check_rollover(log, path.stat().st_mtime)
    elif choices.day:
        log = _on_the_day(log, choices.day)
    if (first_s := log.track.utc_s[0]) < GPS_EPOCH_S:
        return replace(log, notes=(*log.notes, f"The logger's clock was wrong: {iso_time(first_s)} is before GPS"))
    return log


def _check_rollover(log: Log, saved_utc_s: float) -> Log:
    """An old receiver's dates are 1024 weeks early. Only the day on which the file was saved can show that."""
    unrolled_s = log.track.utc_s + ROLLOVER_S
    if log.track.utc_s[0] < GPS_EPOCH_S or not (age_s := saved_utc_s + DAY_S - unrolled_s[-1]) > 0:
        return log
    stated, unrolled = (iso_time(each[0])[:10] for each in (log.track.utc_s, unrolled_s))
    if age_s < YEAR_S and log.format in _RECEIVERS_OWN:
        note = (
            f"The log says {stated}, which is taken as a GPS week rollover of {unrolled}, when the file was saved."
            f" To keep the date: skyseam track --date {stated}"
        )
        return replace(log, track=replace(log.track, utc_s=unrolled_s), notes=(*log.notes, note))
    note = (
        f"The log says {stated}. If an old receiver's week number rolled over, it is from {unrolled}:"
        f" convert it with skyseam track --date {unrolled}"
    )
    return replace(log, notes=(*log.notes, note))


def _on_the_day(log: Log, day: date) -> Log:
    """A day that lies whole rollovers from the log's own settles its era."""
    rollovers = round((midnight_s(day) - log.track.utc_s[0]) / ROLLOVER_S)
    return replace(log, track=replace(log.track, utc_s=log.track.utc_s + max(rollovers, 0) * ROLLOVER_S))


def _reader_for(path: Path) -> Callable[[Path, Choices], Log]:
    if path.is_dir():
        from skyseam.services.tracks.photos import read_photos  # imports Pillow and OpenCV

        return read_photos
    check_file_size(path)
    with closing(ascii_chunks(path)) as chunks:
        head = next(chunks, b"")
    if not head.strip():
        raise InputError(f"{path}: the file is empty")
    if head.startswith((b"\xff\xd8", b"\x89PNG", b"II*\0", b"MM\0*")):
        raise InputError(f"{path}: one photo is not a track. Give its folder")
    if head.startswith(b"ULog\x01\x12\x35"):
        return read_ulog
    if head.startswith((b"\xa3\x95\x80", b"FMT, 128,")):
        return read_dataflash
    if re.match(rb"\x00[\x00-\x0f].{6}[\xfd\xfe]", head, re.DOTALL):  # microseconds since 1970, and a MAVLink frame
        return read_telemetry
    if re.match(rb"\W{0,99}<(?:\?xml|!|(?:\w+:)?gpx|kml)", head):
        return read_gpx
    if re.search(rb"B(?<=[\r\n]B)\d{13}[NS]\d{8}[EW]", head):
        return read_igc
    if re.search(rb"\$[A-Z]{2}(?:RMC|GGA|GLL|GNS|GS[AV]),|\xb5b\x01\x07", head) or path.suffix.lower() in (
        ".nmea",
        ".ubx",
    ):
        return _read_nmea
    if b"\0" in head and path.suffix.lower() not in (".csv", ".tsv", ".txt"):
        raise InputError(f"{path}: not a track of a known kind ({FORMATS})")
    return read_csv


def _read_nmea(path: Path, choices: Choices) -> Log:
    decoder = Decoder(None if choices.day is None else midnight_s(choices.day) + DAY_S / 2, live=False)
    track = Track.decoded(ascii_chunks(path), decoder)
    if len(track) and not decoder.dated and choices.day is None:
        raise InputError(f"{path}: no sentence gives the date. Convert it with: skyseam track --date 2026-06-21")
    notes = []
    if decoder.reception.demo_mode:
        notes.append("The receiver was in demo mode, whose positions are not real")
    if decoder.unrolled:
        notes.append("The receiver's week number had rolled over, so its dates are moved on by 1024 weeks")
    if not len(track) and path.suffix.lower() == ".ubx" and not decoder.sends_ubx:
        notes.append("Of UBX, positions are read from NAV-PVT alone. Turn that message on")
    return Log(track, "UBX" if decoder.sends_ubx else "NMEA", decoder.reception.bad_sentences, tuple(notes))
