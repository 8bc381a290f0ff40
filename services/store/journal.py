"""Every record a second time, in files that only grow, so that the catalogue can be rebuilt.

A journal is JSON lines in gzip members. Each member has its own checksum, so damage costs that member alone. A line is
a row with its `table`. A capture is named by its number, and the run by the file's name.
"""

import base64
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from skyseam.services.store.logs import Log
from skyseam.services.store.names import time_in_name
from skyseam.services.store.records import Run, Stamp
from skyseam.services.store.stored import JOURNAL, StoredFile

SUFFIX = ".jsonl.gz"
CLOCK, DELETED = "clock", "deleted"  # the `table` of a change of clock, and of images deleted for room
GATHER_S = 60.0  # frequent rows wait this long, to be compressed together; the raw NMEA covers the wait
MOST_WAITING_LINES = 50_000
ROLL_OVER_BYTES = 2**20  # small, since an off-site copy sends the growing one again and again
_GZIP, _MAGIC, _BLOCK = 31, b"\x1f\x8b\x08", 4096

Row = dict[str, Any]


class Member(NamedTuple):
    rows: list[Row] | None  # None if it is damaged
    end: int  # its offset in the file


class Journal:
    """One run's. It outlives a writer, so that a disk fault loses no line."""

    def __init__(self, folder: Path, run: Run) -> None:
        self._folder, self._run = folder, run
        self._log: Log | None = None
        self._lines: list[bytes] = []
        self._logs: dict[str, bytes] = {}  # only the latest line about each NMEA log
        self._due_s = 0.0

    def add(self, table: str, row: Mapping[str, Any], can_wait: bool = False) -> None:
        if len(self._lines) >= MOST_WAITING_LINES:  # the gap must show, so another file begins
            self._lines, self._log = [], None
        self._lines.append(encode_line(table, row))
        self._due_s = self._due_s if can_wait else 0.0

    def add_log(self, file: StoredFile) -> None:
        self._logs[file.path] = encode_line("files", vars(file))

    def write_if_due(self, started: Stamp, now: Stamp, ending: str | None) -> StoredFile | None:
        if now.monotonic_s < self._due_s and not ending:
            return None
        log, lines = self._log, [*self._lines, *self._logs.values(), encode_line("runs", progress(now, ending))]
        if log is None or not log.can_grow(ROLL_OVER_BYTES):
            log = Log(self._folder, JOURNAL, f"{time_in_name(now.utc_s)}-{self._run.token}", SUFFIX, JOURNAL)
            lines.insert(0, encode_line("runs", {**vars(self._run), **vars(started)}))
        file = log.append(encode_member(lines))
        self._log, self._lines, self._logs, self._due_s = log, [], {}, now.monotonic_s + GATHER_S
        return file


def progress(now: Stamp, ending: str | None) -> Row:
    return {"last_monotonic_s": now.monotonic_s, "last_utc_s": now.utc_s, "ending": ending}


def encode_line(table: str, row: Mapping[str, Any]) -> bytes:
    known = {name: _tagged(cell) if isinstance(cell, bytes) else cell for name, cell in row.items() if cell is not None}
    return msgspec.json.encode({"table": table, **known}, enc_hook=plain_number) + b"\n"


def encode_member(lines: list[bytes]) -> bytes:
    return zlib.compress(b"".join(lines), wbits=_GZIP)


def plain_number(number: Any) -> Any:
    """For msgspec, which knows none of numpy's scalars."""
    if not hasattr(number, "item"):
        raise TypeError(f"a {type(number).__name__} cannot be stored")
    return number.item()


def read_members(path: Path, start: int = 0) -> Iterator[Member]:
    """From an offset at which one begins. A last one that is unfinished is passed over."""
    with path.open("rb") as file:
        file.seek(start)
        data, at = file.read(), 0
    while at < len(data):
        inflater, text, end = zlib.decompressobj(_GZIP), [], at
        try:
            while not inflater.eof and end < len(data):
                text.append(inflater.decompress(data[end : end + _BLOCK]))
                end = min(end + _BLOCK, len(data))
        except zlib.error:
            end = -1
        if inflater.eof:
            at = end - len(inflater.unused_data)
            yield Member(_decode_lines(b"".join(text)), start + at)
        elif (following := data.find(_MAGIC, at + 1)) < 0 and end >= 0:
            return
        else:
            at = len(data) if following < 0 else following
            yield Member(None, start + at)


def _tagged(cell: bytes) -> dict[str, bytes]:
    return {"base64": cell}


def _decode_lines(text: bytes) -> list[Row]:
    rows: list[Row] = msgspec.json.Decoder().decode_lines(text)
    if b'{"base64":' in text:
        for row in rows:
            blobs = {name: cell for name, cell in row.items() if isinstance(cell, dict) and "base64" in cell}
            row |= {name: base64.b64decode(cell["base64"]) for name, cell in blobs.items()}
    return rows
