"""One step of the off-site copy: whatever is due, as far as the day's allowance goes."""

import configparser
import re
import sqlite3
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from msgspec import Struct

from skyseam.base.errors import InputError, SkyseamError, describe
from skyseam.device.link.private import SHORTEST_SECRET, require_private
from skyseam.services.store import Ledger, NothingStored, Pace, Remote, Sender, Sent

USERS_FILES = ("calibration.npz",)
_NOT_SECRET = ("type", "provider", "vendor", "host", "port", "region")
_FAILURES = (SkyseamError, OSError, sqlite3.DatabaseError, ValueError)  # the last, for what rclone printed


class OffsiteSettings(Struct, frozen=True):
    remote: str  # NAME:PATH, where NAME is a section of `rclone_config`
    rclone_config: Path
    state: Path  # the link's own folder, which the daemon can read
    kb_s: float | None = None
    mb_a_day: float | None = None  # by the UTC day
    records_every_s: float = 3600.0  # at the most often, for files that change: the catalogue and the growing logs


class OffsiteResult(Struct, frozen=True):
    copied_files: int
    copied_mb: float
    left_files: int  # that are due
    left_mb: float
    complete_utc_s: float | None  # when nothing that was due was last left
    allowance_spent: bool
    error: str | None


def copy_offsite(
    folder: Path, settings: OffsiteSettings, utc_s: Callable[[], float] = time.time, stop: threading.Event | None = None
) -> OffsiteResult:
    """Blocks until it is done or `stop` is set. It can be cut off anywhere: the next call goes on from there."""
    sent, complete_utc_s, began_s = Sent(), None, utc_s()
    try:
        with closing(Ledger(settings.state, settings.remote)) as ledger:
            complete_utc_s = ledger.fact("complete_utc_s")
            with _connected(settings, stop) as remote:
                pace = Pace(settings.mb_a_day, settings.records_every_s)
                sender = Sender(folder, remote, ledger, settings.state / "outbox", utc_s, pace)
                sent = sender.sent
                for _ in sender.send(USERS_FILES):
                    pass
            if not sent.left and not sent.faults:
                ledger.note(complete_utc_s=(complete_utc_s := began_s))
    except NothingStored:
        pass
    except _FAILURES as failure:
        sent.faults.insert(0, describe(failure))
    left_mb, error = sum(sent.left.values()) / 1e6, sent.faults[0] if sent.faults else None
    copied = sent.copied_files, sent.copied_bytes / 1e6
    return OffsiteResult(*copied, len(sent.left), left_mb, complete_utc_s, sent.allowance_spent, error)


def check_remote(settings: OffsiteSettings) -> str | None:
    """What stops a file from being written there and checked, if anything does."""
    try:
        with _connected(settings) as remote, tempfile.TemporaryDirectory() as scratch:
            Path(scratch, "test").write_text("skyseam link test\n")
            remote.upload(Path(scratch), ["test"], ".partial-test")
            has_arrived = remote.matching(Path(scratch), ["test"], ".partial-test")
            remote.delete_folder(".partial-test")
    except _FAILURES as failure:
        return describe(failure)
    return None if has_arrived else f"{settings.remote}: a file did not arrive as it was sent"


@contextmanager
def _connected(settings: OffsiteSettings, stop: threading.Event | None = None) -> Iterator[Remote]:
    """rclone gets a private copy of its config, since it writes what it learns of a server back to it."""
    path, config = settings.rclone_config, configparser.RawConfigParser(strict=False)
    require_private(path)
    try:
        config.read_string(text := path.read_text(encoding="utf-8-sig"))
    except (configparser.Error, UnicodeDecodeError):  # whose own words quote the line
        raise InputError(f"{path} is not an unencrypted rclone config. Write it with: rclone config") from None
    if ":" not in settings.remote or settings.remote.partition(":")[0] not in config.sections():
        raise InputError(f"the off-site remote must be NAME:PATH, where [NAME] is a section of {path}")
    values = [value for name in config.sections() for key, value in config.items(name) if key not in _NOT_SECRET]
    pieces = {piece for value in values for piece in (value, *re.split(r'[/:@?&="]', value))}
    with tempfile.TemporaryDirectory() as scratch:
        (private := Path(scratch, "rclone.conf")).write_text(text, encoding="utf-8")
        secrets = [piece for piece in pieces if len(piece) >= SHORTEST_SECRET]
        yield Remote(settings.remote, private, settings.kb_s, stop, secrets)
