"""Sending a data folder to a remote one, so that at any moment `verify` and `report` can open what is there.

A file is uploaded beside the folder's own, checked, and only then moved into place. The catalogue that is sent
lists only the files that have arrived.
"""

import math
import shutil
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path

from skyseam.base.errors import InputError
from skyseam.base.units import DAY_S
from skyseam.services.files import CATALOGUE, PARTIAL_PREFIX
from skyseam.services.store.aside import waiting_catalogues
from skyseam.services.store.catalogue import reading
from skyseam.services.store.ledger import Ledger
from skyseam.services.store.lock import is_locked
from skyseam.services.store.names import parse_name
from skyseam.services.store.remote import Entry, Remote, RemoteError
from skyseam.services.store.snapshot import take_light_snapshot, take_snapshot
from skyseam.services.store.stored import GROWING, JOURNAL, StoredFile, damage, measured
from skyseam.services.store.unknown import OFFSITE_MARK

ARRIVING = f"{PARTIAL_PREFIX}upload"
BATCH_FILES, BATCH_BYTES = 500, 100_000_000
SMALL_BYTES = 2_000_000  # a file that changes is sent less often, in proportion, once it is larger than this
LONGEST_WAIT_S = 7 * DAY_S
IMAGES_SHARE = 0.75  # images stop at this share of a day's allowance, so that the records keep coming
LIGHT_FROM_BYTES = 16_000_000
_MARK = b'{"note": "The off-site copy of a skyseam unit. `skyseam collect` fetches it and completes its catalogue."}\n'


@dataclass(frozen=True)
class Pace:
    mb_a_day: float | None = None
    records_every_s: float = 0.0


@dataclass
class Sent:
    copied_files: int = 0
    copied_bytes: int = 0
    left: dict[str, int] = field(default_factory=dict)  # the size of each that is due, and has not arrived
    allowance_spent: bool = False
    faults: list[str] = field(default_factory=list)


class Sender:
    """With a `pace`, it keeps a unit's off-site copy. Without one, it sends everything once, for `collect`."""

    def __init__(
        self, folder: Path, remote: Remote, ledger: Ledger, outbox: Path, utc_s: Callable[[], float], pace: Pace | None
    ) -> None:
        self.sent = Sent()
        self._folder, self._remote, self._ledger, self._outbox, self._utc_s = folder, remote, ledger, outbox, utc_s
        self._pace, self._is_offsite = pace or Pace(), pace is not None
        self._listed: dict[str, Entry] = {}
        self._is_growing = is_locked(folder)

    def send(self, others: Iterable[str] = ()) -> Iterator[int]:
        """`others` are files that the catalogue does not list. Yields the number of files in each batch."""
        if waiting_catalogues(self._folder):
            raise InputError(f"{self._folder}: the catalogue is waiting for its repair")
        self._empty_outbox()
        try:
            with reading(self._folder) as database:
                tokens = {token for (token,) in database.execute("SELECT token FROM runs")}
                state = str(tuple(database.execute("SELECT count(*), total(last_monotonic_s) FROM runs").fetchone()))
            files = self._due_files(others)
            self.sent.left = {file.path: file.size for file in files}
            if not self._catalogue_is_due(state) and files:
                self._look(tokens, thoroughly=False)
                yield from self._send_in_order(self._due_files(others))
            if self._catalogue_is_due(state):
                self._look(tokens, thoroughly=True)
                yield from self._send_with_catalogue(others, state)
        finally:
            shutil.rmtree(self._outbox, ignore_errors=True)

    def send_files(self, paths: list[str]) -> Iterator[int]:
        """As they are, for a folder whose catalogue cannot vouch for them."""
        self._empty_outbox()
        self._look({name.token for path in paths if (name := parse_name(path))}, thoroughly=True)
        yield from self._send(self._measured(paths))

    def _send_in_order(self, files: list[StoredFile]) -> Iterator[int]:
        yield from self._send([file for file in files if not _is_image(file)])
        yield from self._send([file for file in files if _is_image(file)], IMAGES_SHARE)

    def _send_with_catalogue(self, others: Iterable[str], state: str) -> Iterator[int]:
        path = self._outbox / CATALOGUE
        is_light = self._is_offsite and (self._folder / CATALOGUE).stat().st_size > LIGHT_FROM_BYTES
        with closing((take_light_snapshot if is_light else take_snapshot)(self._folder, path)) as snapshot:
            files = self._due_files(others, snapshot)
            self.sent.left = {file.path: file.size for file in files} | {CATALOGUE: path.stat().st_size}
            yield from self._send([file for file in files if not _is_image(file)])
            self._send_catalogue(snapshot, state)
            yield from self._send([file for file in files if _is_image(file)], IMAGES_SHARE)
            if self._has_changed(state):
                self._send_catalogue(snapshot, state)

    def _due_files(self, others: Iterable[str], snapshot: sqlite3.Connection | None = None) -> list[StoredFile]:
        """The journal first, then the other small files and logs, and then the images from the oldest on."""
        if snapshot is None:
            with reading(self._folder) as database:
                return self._due_files(others, database)
        rows = snapshot.execute("SELECT path, kind, size, sha256 FROM files WHERE NOT deleted ORDER BY id")
        files = [*(StoredFile(*row) for row in rows), *self._measured(others)]
        growing = {file.kind: file.path for file in files if file.kind.startswith(GROWING) and self._is_growing}
        due = [file for file in files if self._is_due(file, growing.get(file.kind) == file.path)]
        return sorted(due, key=lambda file: (_is_image(file), file.kind != JOURNAL, file.path.startswith("nmea/")))

    def _is_due(self, file: StoredFile, is_growing: bool) -> bool:
        if not (copied := self._ledger.copied.get(file.path)):
            return True
        is_longer_there = file.kind.startswith(GROWING) and copied.size > file.size
        return copied.sha256 != file.sha256 and not is_longer_there and (not is_growing or self._is_stale(file.path))

    def _catalogue_is_due(self, state: str) -> bool:
        if CATALOGUE not in self._ledger.copied:
            return True
        return self._has_changed(state) and (not self._is_growing or self._is_stale(CATALOGUE))

    def _has_changed(self, state: str) -> bool:
        """Since the last catalogue was sent: its records, or the files that it should list."""
        return bool(self._ledger.fact("catalogued") != f"{state} {len(self._ledger.copied)}")

    def _is_stale(self, path: str) -> bool:
        copied, every_s = self._ledger.copied[path], self._pace.records_every_s
        wait_s = max(every_s, min(every_s * copied.size / SMALL_BYTES, LONGEST_WAIT_S))
        return not 0 <= self._utc_s() - copied.utc_s < wait_s

    def _look(self, tokens: set[str | None], thoroughly: bool) -> None:
        """Refuse another recording's folder, and forget what has gone from ours."""
        remote, copied = self._remote, self._ledger.copied
        listed = self._listed = remote.listing() if thoroughly else remote.listing(JOURNAL)
        if not thoroughly and any(path.startswith(JOURNAL) and path not in listed for path in copied):
            return self._look(tokens, thoroughly=True)
        if any(name.token not in tokens for path in listed if (name := parse_name(path)) and name.token):
            raise RemoteError(f"{remote.name} holds another recording, or more of this one. Copy into a new folder")
        if not thoroughly:
            return None
        self._ledger.forget([path for path in copied if path not in listed or listed[path].size < copied[path].size])
        if (log := listed.get(f"{CATALOGUE}-wal")) and log.size:  # it would corrupt the catalogue that we send
            raise RemoteError(f"{remote.name} is being written to by another program. Copy into a new folder")
        if self._is_offsite and OFFSITE_MARK not in listed:
            (self._outbox / OFFSITE_MARK).write_bytes(_MARK)
            remote.upload(self._outbox, [OFFSITE_MARK], "")
        return None

    def _send_catalogue(self, snapshot: sqlite3.Connection, state: str) -> None:
        copied = self._ledger.copied
        with snapshot:
            for file, path, size, was_deleted in snapshot.execute(
                "SELECT id, path, size, deleted FROM files"
            ).fetchall():
                if path in copied:
                    query = "UPDATE files SET deleted = 0, size = ?, sha256 = ? WHERE id = ?"
                    snapshot.execute(query, (copied[path].size, copied[path].sha256, file))
                else:  # one that the unit has deleted may be there from before the ledger began
                    is_there = was_deleted and path in self._listed and self._listed[path].size == size
                    snapshot.execute("UPDATE files SET deleted = ? WHERE id = ?", (not is_there, file))
        catalogue = measured(self._outbox, CATALOGUE, "catalogue")
        self.sent.left[CATALOGUE] = catalogue.size
        if self._affordable([catalogue]) and self._transfer(self._outbox, [catalogue]):
            self._ledger.note(catalogued=f"{state} {len(copied)}")

    def _send(self, files: list[StoredFile], share: float = 1.0) -> Iterator[int]:
        for batch in _batches(files):
            ready = [(root, file) for file in self._affordable(batch, share) if (root := self._prepare(file))]
            for root, group in groupby(ready, lambda each: each[0]):
                self._transfer(root, [file for _, file in group])
            yield len(batch)
            if self.sent.allowance_spent:
                return

    def _prepare(self, file: StoredFile) -> Path | None:
        """The folder to send it from. None if it has been deleted meanwhile, or is damaged."""
        if fault := damage(self._folder, vars(file)):
            if fault == "missing" and self._is_offsite:
                self.sent.left.pop(file.path, None)
            else:
                self.sent.faults.append(f"{self._folder / file.path}: {fault}")
            return None
        if not file.kind.startswith(GROWING):
            return self._folder
        (part := self._outbox / file.path).parent.mkdir(exist_ok=True)
        with (self._folder / file.path).open("rb") as log:
            part.write_bytes(log.read(file.size))
        return self._outbox

    def _transfer(self, root: Path, files: list[StoredFile]) -> bool:
        remote, listed = self._remote, self._listed
        there = [file.path for file in files if file.path in listed and listed[file.path].size == file.size]
        same = remote.matching(root, there) if there else set()
        paths = [file.path for file in files if file.path not in same]
        cost_bytes = self._cost_bytes(file for file in files if file.path not in same)
        if paths:
            self._spend(cost_bytes)  # in advance, in case this process is killed
            before = remote.transferred_bytes
            try:
                remote.upload(root, paths, ARRIVING)
            except RemoteError:
                self._spend(min(remote.transferred_bytes - before - cost_bytes, 0))
                raise
            arrived = remote.matching(root, paths, ARRIVING)
            remote.move_out_of(ARRIVING, [path for path in paths if path in arrived])
            if spoilt := [path for path in paths if path not in arrived and (root / path).exists()]:
                self.sent.faults += [f"{remote.name}: {path} did not arrive as it was sent" for path in spoilt]
                remote.delete_folder(ARRIVING)
            same |= arrived
        self._ledger.add(done := [file for file in files if file.path in same], self._utc_s())
        for file in done:
            self.sent.left.pop(file.path, None)
            self.sent.copied_files += file.path in paths
            self.sent.copied_bytes += file.size if file.path in paths else 0
        for file in files if root == self._outbox else ():
            if file.path != CATALOGUE:
                (root / file.path).unlink()
        return len(done) == len(files)

    def _affordable(self, files: list[StoredFile], share: float = 1.0) -> list[StoredFile]:
        """The first of them, as far as that share of today's allowance goes."""
        allowance_bytes = 1e6 * self._pace.mb_a_day if self._pace.mb_a_day is not None else math.inf
        left_bytes, affordable = share * allowance_bytes - self._spend(0), []
        for file in files:
            if (cost_bytes := self._cost_bytes([file])) > share * allowance_bytes:
                self.sent.faults.append(f"{file.path} ({file.size / 1e6:.1f} MB) is larger than a day's allowance")
            elif cost_bytes > left_bytes:
                self.sent.allowance_spent = True
                break
            else:
                affordable.append(file)
                left_bytes -= cost_bytes
        return affordable

    def _cost_bytes(self, files: Iterable[StoredFile]) -> int:
        return sum(file.size for file in files) * (1 if self._remote.has_hashes else 2)

    def _spend(self, more_bytes: int) -> int:
        """Returns today's total."""
        ledger, today = self._ledger, int(self._utc_s() // DAY_S)
        spent_bytes: int = (ledger.fact("spent_bytes") if ledger.fact("day") == today else 0) + more_bytes
        if more_bytes:
            ledger.note(day=today, spent_bytes=spent_bytes)
        return spent_bytes

    def _measured(self, paths: Iterable[str]) -> list[StoredFile]:
        kinds = {path: name.kind if (name := parse_name(path)) else "other" for path in paths}
        return [measured(self._folder, path, kind) for path, kind in kinds.items() if (self._folder / path).is_file()]

    def _empty_outbox(self) -> None:
        shutil.rmtree(self._outbox, ignore_errors=True)
        self._outbox.mkdir(mode=0o700, parents=True)


def _is_image(file: StoredFile) -> bool:
    return file.path.startswith(("captures/", "editions/"))


def _batches(files: list[StoredFile]) -> Iterator[list[StoredFile]]:
    batch, size = list[StoredFile](), 0
    for file in files:
        if batch and (len(batch) == BATCH_FILES or size + file.size > BATCH_BYTES):
            yield batch
            batch, size = [], 0
        batch.append(file)
        size += file.size
    if batch:
        yield batch
