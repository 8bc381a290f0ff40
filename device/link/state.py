"""What the link remembers across restarts, and shows to the console. It holds no secret."""

import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from skyseam.base.text import iso_time
from skyseam.services.files import write_bytes

SYSTEM_LINK_STATE = Path("/var/lib/skyseam-link")
STATE_FILE = "state.json"
SAVE_EVERY_S = 600.0  # even with no news, so that a link that has died can be told from a quiet one


class Incident(Struct):
    """One part's problem, from its first sign until it has stayed away."""

    message: str
    remedy: str
    began_utc_s: float
    times: int = 1
    told: list[str] = []  # the causes that have been announced, without their figures


class Notice(Struct, frozen=True):
    key: str  # a held notice is replaced by a later one with the same key
    title: str
    body: str
    kind: str  # Apprise's: info, success or failure
    has_picture: bool = False


class Remembered(Struct):
    saved_utc_s: float = 0.0
    destinations: dict[str, str] = {}  # how each is doing, in words
    incidents: dict[str, Incident] = {}  # those that have been announced, by part
    held: dict[str, list[Notice]] = {}  # by destination
    summarised_day: int = 0


class LinkState:
    """Shared by the link's threads, which change `kept` only under `lock`."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.lock = folder, threading.RLock()
        self.kept, self._written = read_state(folder) or Remembered(), b""
        self.kept.destinations.clear()

    def report(self, destination: str, words: str) -> None:
        with self.lock:
            self.kept.destinations[destination] = words

    def save(self, utc_s: float) -> None:
        """A card that cannot be written must not stop the alert that says so."""
        with self.lock, suppress(OSError):
            if msgspec.json.encode(self.kept) != self._written or abs(utc_s - self.kept.saved_utc_s) >= SAVE_EVERY_S:
                self.kept.saved_utc_s = utc_s
                write_bytes(self.folder / STATE_FILE, written := msgspec.json.encode(self.kept), durable=True)
                self._written = written


def read_state(folder: Path) -> Remembered | None:
    with suppress(OSError, msgspec.DecodeError):
        return msgspec.json.decode((folder / STATE_FILE).read_bytes(), type=Remembered)
    return None


def link_lines(folder: Path = SYSTEM_LINK_STATE) -> Iterator[str]:
    if not (kept := read_state(folder)):
        yield "The link has never run."
        return
    if abs(time.time() - kept.saved_utc_s) > 2 * SAVE_EVERY_S:
        yield f"The link is not running. As of {iso_time(kept.saved_utc_s, 'seconds')}:"
    for name, words in kept.destinations.items():
        yield f"{name}: {words}" + (f" ({len(held)} held)" if (held := kept.held.get(name)) else "")
    if not kept.destinations:
        yield "No destination is named in /etc/skyseam/link.toml, so nothing leaves the unit."
