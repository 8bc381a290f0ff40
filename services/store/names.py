"""The names of recorded files, and what can be told from a name alone."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from skyseam.base.text import iso_time
from skyseam.services.store.catalogue import ORIGINAL
from skyseam.services.store.records import Run
from skyseam.services.store.stored import JOURNAL, NMEA

SUBFOLDERS = (JOURNAL, "nmea", "calibrations", "captures", "editions")

_TIME = r"(?P<time>\d{6}Z)-(?P<token>[^-/.]+)"
_CAPTURE = re.compile(rf"(?:captures|editions/(?P<edition>[^/]+))/(?P<day>[^/]+)/{_TIME}-(?P<number>\d+)-(?P<end>.+)")
_CAPTURE_END = re.compile(r"(?P<kind>[a-z]+)\.png|raw-[a-z]+/[^./][^/]*")
_LOG = re.compile(rf"(?:nmea|{JOURNAL})/\d+-(?P<day>[\d-]+)T{_TIME}(?:-(?P<role>[a-z]+)\.nmea|\.jsonl\.gz)")
_OTHER = re.compile(r"(calibration)s/\w+\.npz|(edition)s/[^/]+/edition\.json")


class Name(NamedTuple):
    kind: str
    token: str | None = None  # of its run
    number: int | None = None  # of its capture
    utc_s: float | None = None  # as the unit believed


def time_in_name(utc_s: float) -> str:
    return iso_time(utc_s, "seconds").replace(":", "")


def capture_stem(run: Run, number: int, utc_s: float) -> str:
    """The time is only for people: the token and the number make the name unique."""
    day, time = time_in_name(utc_s).split("T")
    return f"captures/{day}/{time}-{run.token}-{number:06}"


def parse_name(path: str) -> Name | None:
    """None for a file that skyseam did not write."""
    if (found := _CAPTURE.fullmatch(path)) and (end := _CAPTURE_END.fullmatch(found["end"])):
        kind = f"mask-{found['edition'] or ORIGINAL}" if end["kind"] == "mask" else end["kind"] or "raw"
        return Name(kind, found["token"], int(found["number"]), _utc_s(found))
    if found := _LOG.fullmatch(path):
        return Name(NMEA + found["role"] if found["role"] else JOURNAL, found["token"], None, _utc_s(found))
    return Name(found[1] or found[2]) if (found := _OTHER.fullmatch(path)) else None


def files_under(folder: Path, *subfolders: str) -> Iterator[str]:
    """Their paths from `folder`, in name order."""
    for subfolder in subfolders:
        for parent, folders, names in os.walk(folder / subfolder):
            folders.sort()
            prefix = Path(parent).relative_to(folder).as_posix()
            yield from (f"{prefix}/{name}".removeprefix("./") for name in sorted(names))


def _utc_s(found: re.Match[str]) -> float | None:
    with suppress(ValueError):
        return datetime.fromisoformat(f"{found['day']}T{found['time']}").timestamp()
    return None
