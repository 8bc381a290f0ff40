"""Records that a stopping daemon could not store, kept for its next start.

The data folder has a file whose room is taken in advance, so that it can be written on a full disk. If the disk is away
or read-only, they go to the daemon's own state folder. So does a draft from time to time, against a power cut.
"""

import hashlib
import os
import zlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import reduce
from operator import or_
from pathlib import Path
from typing import Any, TypeGuard

import msgspec

from skyseam.base.messages import STORED, Stored
from skyseam.services.files import sync_folder, write_bytes
from skyseam.services.store.journal import plain_number
from skyseam.services.store.records import ClockChange, NewCapture, NewFile, Received, Record, Run, Stamp

HELD = "held.bin"
ROOM_BYTES = 4 * 2**20  # about five hours of fixes, compressed
_LENGTH_BYTES = 4  # before each run's entry; zero after the last


class Held(msgspec.Struct, frozen=True):
    run: Run
    simulated_cameras: bool | None
    started: Stamp
    stopped: Stamp
    ending: str | None  # None in a draft
    lost: int = 0  # records that there was no room for
    encoded: Sequence[bytes] = ()  # one at a time, so that a bad one costs no other

    def records(self, since_s: float) -> list[Record]:
        """Frequent rows and NMEA only from that monotonic time on. Storing any other twice does no harm."""
        kinds: list[Any] = [*STORED.values(), NewCapture, NewFile, Received, ClockChange]
        decoder, records = msgspec.msgpack.Decoder(reduce(or_, kinds)), []
        for each in self.encoded:
            with suppress(msgspec.DecodeError):
                records.append(decoder.decode(each))
        return [
            each
            for each in records
            if not (_is_frequent(each) or isinstance(each, Received)) or each.monotonic_s >= since_s
        ]


def take_room(folder: Path) -> None:
    with suppress(OSError), (folder / HELD).open("ab") as file:
        os.posix_fallocate(file.fileno(), 0, ROOM_BYTES)


def hold(
    folder: Path, held: Held, records: Sequence[Record], disk_is_usable: bool, dropped: int
) -> tuple[Path, int] | None:
    """Returns where they went and how many are lost, with those `dropped` before. None if nothing could be written."""
    rare = [each for each in records if not _is_frequent(each)]
    for kept in (records, rare, [each for each in rare if not isinstance(each, Received)], []):
        entry = _entry(held, kept, lost := dropped + len(records) - len(kept))
        for path in (folder / HELD, _elsewhere(folder)) if disk_is_usable else (_elsewhere(folder),):
            with suppress(OSError):
                _append(path, entry, may_create=path.parent != folder)
                return path, lost
    return None


def write_draft(folder: Path, held: Held, records: Sequence[Record], dropped: int) -> None:
    """In place of this run's last one."""
    entry = _entry(held, records, dropped)
    with suppress(OSError):
        write_bytes(_elsewhere(folder, held.run.token), len(entry).to_bytes(_LENGTH_BYTES) + entry, durable=True)


def forget_draft(folder: Path, run: Run) -> None:
    with suppress(OSError):
        _elsewhere(folder, run.token).unlink()


def held_runs(folder: Path) -> list[Held]:
    """Oldest first. What a run held when it stopped includes its draft."""
    runs, drafts = {}, _elsewhere(folder, "*")
    for path in (*drafts.parent.glob(drafts.name), folder / HELD, _elsewhere(folder)):
        with suppress(OSError, zlib.error, msgspec.DecodeError):
            for entry in _entries(path):
                held = msgspec.msgpack.decode(zlib.decompress(entry), type=Held)
                runs[held.run.token] = held
    return sorted(runs.values(), key=lambda each: each.stopped.utc_s)


def holds_records(folder: Path) -> bool:
    with suppress(OSError):
        return any(_entries(folder / HELD))
    return False


def forget_held(folder: Path) -> None:
    with suppress(FileNotFoundError), (folder / HELD).open("r+b") as file:
        file.write(bytes(_LENGTH_BYTES))
    with suppress(OSError):
        _elsewhere(folder).unlink()


def _is_frequent(record: Record) -> TypeGuard[Stored]:
    return isinstance(record, Stored) and record.table.is_frequent


def _elsewhere(folder: Path, token: str = "") -> Path:
    """systemd's state folder for the unit, or else the user's."""
    users = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state", "skyseam")
    name = hashlib.sha256(os.fsencode(folder.absolute())).hexdigest()[:12] + (token and f"-{token}")
    return Path(os.environ.get("STATE_DIRECTORY", "").partition(":")[0] or users, f"held-{name}.bin")


def _entries(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        while 0 < (length := int.from_bytes(file.read(_LENGTH_BYTES))) <= os.fstat(file.fileno()).st_size:
            yield file.read(length)


def _append(path: Path, entry: bytes, may_create: bool) -> None:
    """In place, with the length last: an entry counts only once all of it is on the disk."""
    if may_create:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
        sync_folder(path.parent)
    end = sum(_LENGTH_BYTES + len(each) for each in _entries(path))
    with path.open("r+b") as file:
        for offset, data in ((_LENGTH_BYTES, entry + bytes(_LENGTH_BYTES)), (0, len(entry).to_bytes(_LENGTH_BYTES))):
            file.seek(end + offset)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())


def _entry(held: Held, records: Sequence[Record], lost: int) -> bytes:
    return zlib.compress(_encode(msgspec.structs.replace(held, lost=lost, encoded=list(_each_encoded(records)))), 1)


def _each_encoded(records: Sequence[Record]) -> Iterator[bytes]:
    for record in records:
        with suppress(TypeError, ValueError, OverflowError):  # the catalogue would have refused it too
            yield _encode(record)


def _encode(value: object) -> bytes:
    return msgspec.msgpack.encode(value, enc_hook=plain_number)
