"""Files that grow: the receivers' bytes as they arrive, and the journal."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

from skyseam.services.files import sync_folder
from skyseam.services.store.names import time_in_name
from skyseam.services.store.records import Received
from skyseam.services.store.stored import NMEA, StoredFile, make_folder

ROLL_OVER_BYTES = 32 * 2**20


class NmeaLogs:
    """One run's logs. They outlive a writer, so that a disk fault neither repeats bytes nor begins another file."""

    def __init__(self, folder: Path, token: str) -> None:
        self.uncatalogued: dict[str, tuple[StoredFile, float]] = {}  # by path, with the last arrival's time
        self._folder, self._token = folder, token
        self._logs: dict[str, Log] = {}

    def append(self, received: Received, utc_s: float) -> None:
        """All of it is on the disk, or none."""
        log, role = self._logs.get(received.role), received.role
        if log is None or not log.can_grow(ROLL_OVER_BYTES):
            log = Log(self._folder, "nmea", f"{time_in_name(utc_s)}-{self._token}", f"-{role}.nmea", NMEA + role)
        file = log.append(received.data)
        self._logs[role] = log
        self.uncatalogued[file.path] = file, received.monotonic_s


class Log:
    """Each is a new file, so that a torn last line is never followed by more."""

    def __init__(self, folder: Path, subfolder: str, stem: str, suffix: str, kind: str) -> None:
        make_folder(folder / subfolder)
        numbers = (path.name.partition("-")[0] for path in (folder / subfolder).glob(f"*{suffix}"))
        number = 1 + max((int(each) for each in numbers if each.isdecimal()), default=0)
        self._name, self._kind = f"{subfolder}/{number:05}-{stem}{suffix}", kind
        self._path, self._digest, self._size = folder / self._name, hashlib.sha256(), 0

    def can_grow(self, most_bytes: int) -> bool:
        """Not once it is full, or no longer as it was left."""
        return self._size < most_bytes and self._path.exists() and self._path.stat().st_size == self._size

    def append(self, data: bytes) -> StoredFile:
        try:
            with self._path.open("ab") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            if not self._size:
                sync_folder(self._path.parent)
        except OSError:
            with suppress(OSError):
                os.truncate(self._path, self._size) if self._size else self._path.unlink()
            raise
        self._digest.update(data)
        self._size += len(data)
        return StoredFile(self._name, self._kind, self._size, self._digest.hexdigest())
