"""Any supported log to a track. The format is told by content, since loggers name their files as they please."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from skyseam.base.errors import InputError
from skyseam.base.text import iso_time
from skyseam.base.units import DAY_S
from skyseam.drivers.nmea import Decoder
from skyseam.services.files import NO_HINTS, TimeHints, check_file_size, encoding_of
from skyseam.services.tracks.gpx import read_gpx
from skyseam.services.tracks.igc import read_igc
from skyseam.services.tracks.log import Choices, Log, midnight_s
from skyseam.services.tracks.table import read_csv
from skyseam.services.tracks.track import Track

CHUNK_BYTES = 1 << 18
GPS_EPOCH_S = 315_964_800
FORMATS = "NMEA, GPX, IGC, CSV, or a folder of geotagged photos"


def read_track(path: Path, hints: TimeHints = NO_HINTS) -> Track:
    return read_log(path, Choices(hints)).track


def read_geotags(folder: Path, hints: TimeHints) -> Track | None:
    """None if the photos have no positions."""
    with suppress(InputError):
        return read_track(folder, hints)
    return None


def read_log(path: Path, choices: Choices) -> Log:
    """The track, which is never empty, and what the reader made of the file."""
    log = _reader_for(path)(path, choices)
    if not len(log.track):
        reasons = "".join(f". {note}" for note in log.notes)
        raise InputError(f"{path}: read as {log.format}, it has no fix with both a time and a position{reasons}")
    if (first_s := log.track.utc_s[0]) < GPS_EPOCH_S:
        return replace(log, notes=(*log.notes, f"The logger's clock was wrong: {iso_time(first_s)} is before GPS"))
    return log


def _reader_for(path: Path) -> Callable[[Path, Choices], Log]:
    if path.is_dir():
        from skyseam.services.tracks.photos import read_photos  # imports Pillow and OpenCV

        return read_photos
    check_file_size(path)
    with path.open("rb") as file:
        head = file.read(CHUNK_BYTES)
    if not head.strip():
        raise InputError(f"{path}: the file is empty")
    if head.startswith((b"\xff\xd8", b"\x89PNG", b"II*\0", b"MM\0*")):
        raise InputError(f"{path}: one photo is not a track. Give its folder")
    text = head.decode(encoding_of(head), "replace")
    if re.match(r"\W{0,99}<(?:\?xml|!|(?:\w+:)?gpx|kml)", text):
        return read_gpx
    if re.search(rb"B(?<=[\r\n]B)\d{13}[NS]\d{8}[EW]", head):
        return read_igc
    if re.search(rb"\$[A-Z]{2}(?:RMC|GGA|GLL|GNS|GS[AV]),", head) or path.suffix.lower() in (".nmea", ".ubx"):
        return _read_nmea
    if "\0" in text and path.suffix.lower() not in (".csv", ".tsv", ".txt"):
        raise InputError(f"{path}: not a track of a known kind ({FORMATS})")
    return read_csv


def _read_nmea(path: Path, choices: Choices) -> Log:
    decoder = Decoder(None if choices.day is None else midnight_s(choices.day) + DAY_S / 2, live=False)
    with path.open("rb") as file:
        track = Track.decoded(iter(partial(file.read, CHUNK_BYTES), b""), decoder)
    if len(track) and not decoder.dated and choices.day is None:
        raise InputError(f"{path}: no sentence gives the date. Convert it with: skyseam track --date 2026-06-21")
    notes = ("The receiver was in demo mode, whose positions are not real",) if decoder.reception.demo_mode else ()
    return Log(track, "NMEA", decoder.reception.bad_sentences, notes)
