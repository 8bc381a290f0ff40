"""One daemon to a folder. The kernel drops the lock when its holder dies, so it is never stale."""

import fcntl
import time
from pathlib import Path
from typing import BinaryIO

from skyseam.base.errors import SkyseamError

LOCK = "daemon.lock"


class FolderInUse(SkyseamError):
    def __init__(self, folder: Path) -> None:
        super().__init__(f"{folder}: another daemon is recording here. Stop it, or choose another folder")


def take_lock(folder: Path) -> BinaryIO:
    """Held until the file is closed."""
    file = (folder / LOCK).open("ab")
    for _ in range(10):  # `is_locked` holds it for an instant
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return file
        except BlockingIOError:
            time.sleep(0.02)
    file.close()
    raise FolderInUse(folder)


def is_locked(folder: Path) -> bool:
    try:
        with (folder / LOCK).open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False
