"""A receiver's bytes, appended as they arrive."""

import hashlib
import os
from pathlib import Path

from skyseam.services.files.whole import sync_folder
from skyseam.services.store.stored import NMEA, StoredFile, make_folder

ROLL_OVER_BYTES = 32 * 2**20


class NmeaLog:
    """Each log is a new file, so that a torn last line is never followed by more."""

    def __init__(self, folder: Path, role: str, stem: str) -> None:
        make_folder(folder / "nmea")
        number = 1 + sum(1 for _ in (folder / "nmea").glob(f"*-{role}.nmea"))
        self._path, self._kind = f"nmea/{number:05}-{stem}-{role}.nmea", NMEA + role
        (folder / self._path).touch(exist_ok=False)
        sync_folder(folder / "nmea")
        self._folder, self._digest, self._size = folder, hashlib.sha256(), 0

    @property
    def is_full(self) -> bool:
        return self._size >= ROLL_OVER_BYTES

    def append(self, data: bytes) -> StoredFile:
        with (self._folder / self._path).open("ab") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        self._digest.update(data)
        self._size += len(data)
        return StoredFile(self._path, self._kind, self._size, self._digest.hexdigest())
