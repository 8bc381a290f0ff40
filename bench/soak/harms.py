"""What can happen to a catalogue. Other programs do it, since closing the file here would drop SQLite's locks."""

import random
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from skyseam.services.files import CATALOGUE

PAGE_BYTES = 4096
_BACK_UP = "import sqlite3, sys; sqlite3.connect(sys.argv[1]).backup(sqlite3.connect(sys.argv[2]))"


def _run(*words: object, given: bytes = b"") -> None:
    subprocess.run(list(map(str, words)), input=given, check=True, capture_output=True)


def _backup(folder: Path) -> Path:
    return folder.with_name("backup.sqlite")


def back_up(folder: Path) -> None:
    _backup(folder).unlink(missing_ok=True)
    _run(sys.executable, "-c", _BACK_UP, folder / CATALOGUE, _backup(folder))


def _spoil_a_page(folder: Path) -> None:
    pages = (folder / CATALOGUE).stat().st_size // PAGE_BYTES
    rng = random.Random(pages)
    where = (f"of={folder / CATALOGUE}", f"bs={PAGE_BYTES}", f"seek={rng.randrange(pages)}", "conv=notrunc")
    _run("dd", *where, given=rng.randbytes(PAGE_BYTES))


def _drop_out_and_return(folder: Path) -> None:
    """The same files under new inodes, as after a remount."""
    _run("cp", "-a", gone := folder.rename(folder.with_name("gone")), folder)
    _run("rm", "-r", gone)


SPOILT_PAGE = "a spoilt page"
NEED_A_BACKUP = ("a backup renamed over it", "a backup copied over it")
HARMS: dict[str, Callable[[Path], None]] = {
    "emptied": lambda folder: _run("truncate", "-s0", folder / CATALOGUE),
    NEED_A_BACKUP[0]: lambda folder: _run("mv", _backup(folder), folder / CATALOGUE),
    "deleted": lambda folder: _run("rm", *folder.glob(f"{CATALOGUE}*")),
    SPOILT_PAGE: _spoil_a_page,
    NEED_A_BACKUP[1]: lambda folder: _run("cp", _backup(folder), folder / CATALOGUE),
    "remounted": _drop_out_and_return,
}
