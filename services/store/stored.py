"""Files in the data folder: writing them durably, and checking their checksums."""

import hashlib
import json
import sqlite3
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from skyseam.base.errors import InputError
from skyseam.services.files import sync_folder, write_bytes
from skyseam.services.store.catalogue import insert

NMEA = "nmea-"  # then the receiver's role
JOURNAL = "journal"
GROWING = (NMEA, JOURNAL)  # the kinds of log


@dataclass(frozen=True)
class StoredFile:
    path: str  # from the data folder
    kind: str
    size: int
    sha256: str
    details: Mapping[str, Any] = field(default_factory=dict)


def calibration_path(calibration_id: str) -> str:
    return f"calibrations/{calibration_id}.npz"


def calibration_kind(given_id: str, is_stopgap: bool = False) -> str:
    """A stopgap is one that the daemon found while it could not read what earlier runs had."""
    return f"calibration-{'stopgap-' if is_stopgap else ''}from-{given_id}"


def checked_path(folder: Path, file: Mapping[str, Any]) -> Path:
    """The path of a catalogued file. Raises if the file fails its checksum."""
    if fault := damage(folder, file):
        raise InputError(f"{folder / file['path']}: {fault}")
    return folder / str(file["path"])


def make_folder(folder: Path) -> None:
    """Like `mkdir -p`, but each new folder survives a power cut."""
    if not folder.is_dir():
        make_folder(folder.parent)
        folder.mkdir(exist_ok=True)
        sync_folder(folder.parent)


def store_file(folder: Path, path: str, kind: str, data: bytes, details: Mapping[str, Any] | None = None) -> StoredFile:
    make_folder((folder / path).parent)
    write_bytes(folder / path, data, durable=True)
    return StoredFile(path, kind, len(data), hashlib.sha256(data).hexdigest(), details or {})


def measured(folder: Path, path: str, kind: str, details: Mapping[str, Any] | None = None) -> StoredFile:
    """A file as it now is."""
    with (folder / path).open("rb") as file:
        digest = hashlib.file_digest(file, "sha256")
        return StoredFile(path, kind, file.tell(), digest.hexdigest(), details or {})


def catalogue_file(database: sqlite3.Connection, file: StoredFile, capture: int | None = None) -> int:
    row = {**vars(file), "capture": capture, "details": json.dumps(file.details)}
    clause = "ON CONFLICT (path) DO UPDATE SET size = excluded.size, sha256 = excluded.sha256, deleted = 0 RETURNING id"
    return int(insert(database, "files", row, clause).fetchone()[0])


def damage(folder: Path, file: sqlite3.Row | Mapping[str, Any]) -> str | None:
    """What is wrong with a catalogued file, if anything. A log may have grown past the part that is catalogued."""
    digest, left = hashlib.sha256(), file["size"]
    try:
        with (folder / file["path"]).open("rb") as stream:
            while left and (block := stream.read(min(left, 2**20))):
                digest.update(block)
                left -= len(block)
            has_grown = bool(stream.read(1))
    except OSError as error:
        return "missing" if isinstance(error, FileNotFoundError) else f"unreadable ({error.strerror})"
    if left:
        return f"cut short by {left} bytes"
    if digest.hexdigest() != file["sha256"] or (has_grown and not file["kind"].startswith(GROWING)):
        return "does not match its checksum"
    return None
