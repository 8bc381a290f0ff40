"""The one way from the daemon to the data folder. Adding a record never waits, and a failed write loses nothing."""

import asyncio
import errno
import sqlite3
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import get_args

from skyseam.base.errors import DeviceFault, InputError, SkyseamError, describe
from skyseam.device.daemon.context import Context
from skyseam.device.daemon.messages import StoreImages
from skyseam.device.daemon.outputs.backlog import Backlog
from skyseam.device.daemon.outputs.repairer import Repairer
from skyseam.device.daemon.supervisor import Backoff, wait_for
from skyseam.device.requests import Flush, Freed, FreeSpace
from skyseam.services.store import (
    DISK_ERRORS,
    CatalogueChanged,
    FolderInUse,
    Held,
    NewFile,
    Record,
    RunState,
    StoredFile,
    StoreWriter,
    WrongFolder,
    forget_draft,
    forget_held,
    hold,
    images_to_delete,
    is_damage,
    store_file,
    store_held,
    take_room,
    waiting_catalogues,
    write_draft,
)

GATHER_S = 0.7  # with the write itself, well within the 2 s of fixes that a power cut may cost
SLOW_S = 5.0
STUCK_S = 300.0
LAST_TRY_S = 15.0  # at a stop, leaving time to put the records elsewhere
DRAFT_SHARE, DRAFT_GAPS_S = 0.05, (10.0, 1800.0)  # of an outage so far; drafts grow with it, and wear the card
REFUSAL_SHOWN_S = 3600.0
FULL_BYTES = 16e6  # with less room than this, a catalogue that cannot be written is taken to lack room
CHECK_DISK = "Free some space, or check the disk and its cable. Recording resumes by itself"
PASSING = (errno.ENOSPC, errno.EROFS, errno.EIO, errno.EDQUOT)
REMEDIES = {
    errno.EACCES: "Give the data folder and all in it to the daemon's user: sudo chown -R skyseam FOLDER",
    errno.EROFS: "Check the disk, and reboot. Under systemd the data belongs in /var/lib/skyseam, /mnt, /media or /srv",
}


class Recorder:
    def __init__(self, context: Context) -> None:
        self._context, self._events, self._time = context, context.events, context.time
        self._storage, self._folder, self._disk = (
            context.config.storage,
            context.config.storage.data,
            context.devices.disk,
        )
        self._started_s, self._refused_s = self._time.monotonic_s(), 0.0
        self._backlog, self._state = Backlog(), RunState.new(self._folder, context.run)
        self._repairer = Repairer(context, self._join_rebuilt)
        self._writing: list[Record] = []
        self._failure: Exception = DeviceFault("nothing has failed")
        self.unstored: str | None = (
            None  # after a stop at which the folder could not be written: what became of the rest
        )
        self._writer: StoreWriter | None = None
        self._ending: str | None = None
        self._drafts_s: tuple[float, float] | None = None  # this outage's first and latest
        self._needs_repair = self._images_fail = False
        self._lock, self._has_news, self._retry = asyncio.Lock(), asyncio.Event(), asyncio.Event()
        for kind in get_args(Record):
            context.bus.subscribe(kind, self._add)
        context.bus.answer(StoreImages, lambda request: self._store_images(request.images))
        context.bus.answer(Flush, lambda request: self.flush())
        context.bus.answer(FreeSpace, lambda request: self._free(request.wanted_mb * 1e6, request.dry_run))

    async def start(self, survives_bad_folder: bool) -> None:
        """Raises on an error that a retry will not fix, such as a bad path, unless it `survives_bad_folder`."""
        try:
            await self._open_writer()
        except DISK_ERRORS as error:
            may_pass = isinstance(error, DeviceFault | sqlite3.OperationalError) or _errno(error) in PASSING
            if isinstance(error, FolderInUse) or not (may_pass or survives_bad_folder):
                raise
            self._report_failure(error)
        self._context.supervisor.start("recorder", self._keep_writing)
        self._context.supervisor.start("repair", self._repairer.run)

    def _add(self, record: Record) -> None:
        self._backlog.add(record)
        self._has_news.set()

    async def _keep_writing(self) -> None:
        supervisor, backoff = self._context.supervisor, Backoff()
        while True:
            await self._has_news.wait()
            await asyncio.sleep(GATHER_S)
            supervisor.expect("recorder", STUCK_S)
            written = await self.flush()
            supervisor.rest("recorder")
            self._events.clear("recorder")
            if written:
                backoff.worked()
            else:
                await wait_for(self._retry, backoff.failed())

    async def flush(self) -> bool:
        """Whether all that was added is now on the disk. The write is finished even if the caller is cancelled."""
        return await asyncio.shield(self._flush())

    async def _store_images(self, images: Sequence[NewFile]) -> list[StoredFile]:
        """Beside the flushing of fixes, which must not wait for this. Raises `DeviceFault` if they cannot be kept."""
        try:
            if self._writer is None and not await self.flush() and self._storage.delete_oldest_images:
                with suppress(*DISK_ERRORS):  # the disk's fault is not that it is full
                    await self._free(self._storage.reserve_mb * 1e6 + FULL_BYTES)
            if self._writer is None:
                raise DeviceFault(self._events.open["disk"].message)
            await self._make_room(sum(len(image.data) for image in images))
            files = await self._disk.perform(partial(self._write_images, images))
        except (OSError, sqlite3.DatabaseError, InputError) as error:
            self._images_fail = True  # the catalogue may be working, which must not clear this
            self._report_failure(error)
            raise DeviceFault(describe(error)) from error
        self._images_fail = False
        return files

    async def close(self, ending: str) -> None:
        self._ending = ending  # also for any write after this, by a request that was under way
        flushing = asyncio.create_task(self.flush())
        if not (await asyncio.wait([flushing], timeout=LAST_TRY_S))[0]:
            await self._hold_for_next_start(ending, DeviceFault("the disk does not answer"))
            if await flushing:
                self.unstored = None
                await asyncio.to_thread(forget_held, self._folder)
        elif not flushing.result():
            await self._hold_for_next_start(ending, self._failure)
        await self.release()

    async def _flush(self) -> bool:
        async with self._lock:
            began_s = self._time.monotonic_s()
            try:
                try:
                    writer = await self._write()
                except CatalogueChanged as change:
                    self._events.note("daemon", change.cause)
                    self._state.is_suspect |= change.needs_check
                    await self.release()
                    writer = await self._write()
            except Exception as error:
                self._state.is_suspect |= is_damage(error)
                self._failure, self._images_fail = error, False
                self._report_failure(error)
                await self.release()
                await self._write_draft()
                return False
            if self._drafts_s:
                self._drafts_s = None
                await asyncio.to_thread(forget_draft, self._folder, self._context.run)
            self._report(writer, self._time.monotonic_s() - began_s)
            self._retry.set()
            if self._needs_repair:  # only now, when the journal knows this run
                self._needs_repair = False
                self._repairer.wanted.set()
            return True

    async def _write(self) -> StoreWriter:
        writer = self._writer or await self._open_writer()
        self._has_news.clear()
        self._writing = self._backlog.take()
        try:
            await self._disk.perform(partial(writer.write, self._writing, self._time.stamp(), self._ending))
        finally:
            self._backlog.put_back(self._writing)
            self._writing = []
        return writer

    async def _join_rebuilt(self) -> dict[str, str]:
        async def join() -> dict[str, str]:
            async with self._lock:
                try:
                    return await self._disk.perform((self._writer or await self._open_writer()).join_rebuilt)
                finally:
                    await self.release()

        return await asyncio.shield(join())

    def _held(self, ending: str | None) -> tuple[Held, list[Record]]:
        context, started = self._context, self._time.stamp(self._started_s)
        self._backlog.put_back(waiting := self._backlog.take())
        held = Held(context.run, context.devices.simulated_cameras, started, self._time.stamp(), ending)
        return held, [*self._writing, *waiting]

    async def _write_draft(self) -> None:
        now_s, (least_s, most_s) = self._time.monotonic_s(), DRAFT_GAPS_S
        first_s, latest_s = self._drafts_s or (now_s, -most_s)
        is_due = now_s - latest_s >= min(max(DRAFT_SHARE * (now_s - first_s), least_s), most_s)
        if is_due and not self._ending and not isinstance(self._failure, WrongFolder):
            self._drafts_s = first_s, now_s
            await asyncio.to_thread(write_draft, self._folder, *self._held(None), self._backlog.dropped)

    async def _hold_for_next_start(self, ending: str, failure: Exception) -> None:
        held, records = self._held(f"{ending} while the disk was full or away")
        is_usable = not isinstance(failure, DeviceFault) and _errno(failure) != errno.EROFS
        fate = f"{len(records)} records are lost"
        holding = partial(hold, self._folder, held, records, is_usable, self._backlog.dropped)
        if not isinstance(failure, WrongFolder) and (kept := await asyncio.to_thread(holding)):
            fate = f"What it held is in {kept[0]}, and is stored at the next start" + (
                f"; {kept[1]} records are lost" if kept[1] else ""
            )
        self.unstored = f"stopped while {self._folder} could not be written ({describe(failure)}). {fate}"

    def _report_failure(self, error: Exception) -> None:
        if isinstance(error, DISK_ERRORS):
            remedy = REMEDIES.get(_errno(error), CHECK_DISK)
            self._events.failure("disk", error, "" if isinstance(error, SkyseamError) else remedy)
        else:
            self._events.failure("disk", error)

    def _report(self, writer: StoreWriter, took_s: float) -> None:
        if took_s > SLOW_S:
            self._events.hold("disk", f"the disk is slow: a write took {took_s:.0f} s", "If it lasts, replace the card")
        elif not self._images_fail:
            self._events.clear("disk")
        refused, writer.refused = writer.refused, None
        if refused:
            self._events.fault("catalogue", refused, "Send the console's bundle to the maintainers")
            self._refused_s = self._time.monotonic_s()
        elif self._time.monotonic_s() - self._refused_s > REFUSAL_SHOWN_S:
            self._events.clear("catalogue")
        self._report_loss(self._backlog.dropped)
        self._backlog.dropped = 0

    def _report_loss(self, count: int) -> None:
        if count:
            self._events.loss("records", f"{count} records were lost while the disk was full or away", "Check the disk")

    async def _open_writer(self) -> StoreWriter:
        folder, context, started = self._folder, self._context, self._time.stamp(self._started_s)

        def open_writer() -> tuple[StoreWriter, bool]:
            writer = StoreWriter(folder, context.run, started, context.devices.simulated_cameras, self._state)
            take_room(folder)
            return writer, bool(waiting_catalogues(folder))

        self._report_loss(await self._disk.perform(partial(store_held, folder, context.run)))
        writer, self._needs_repair = await self._disk.perform(open_writer)
        self._writer = writer
        for note in writer.notes:
            self._events.note("daemon", note)
        if writer.last_clock:
            self._time.inherit(*writer.last_clock)
        if calibration := self._context.bus.latest(NewFile):  # the folder may by now be a new one
            self._add(calibration)
        return writer

    async def release(self) -> None:
        writer, self._writer = self._writer, None
        if writer:
            with suppress(*DISK_ERRORS):
                await asyncio.to_thread(writer.close)

    async def _make_room(self, needed_bytes: int) -> None:
        def short_bytes() -> float:
            return self._storage.reserve_mb * 1e6 + needed_bytes - self._disk.free_bytes()

        short = await self._disk.perform(short_bytes)
        if short > 0 and self._storage.delete_oldest_images:
            await self._free(short + needed_bytes)
            short = await self._disk.perform(short_bytes)
        if short > 0:
            remedy = "Skylines and bearings go on. Collect the data and free some space"
            self._events.hold("space", "the disk is nearly full, so images are not kept", remedy)
            raise DeviceFault("the disk is nearly full")
        self._events.clear("space")

    async def _free(self, wanted_bytes: float, dry_run: bool = False) -> Freed:
        if not (writer := self._writer) and await self._disk.perform(self._disk.free_bytes) >= FULL_BYTES:
            raise DeviceFault("the data folder cannot be written", CHECK_DISK)
        images = await self._disk.perform(
            partial(images_to_delete, self._folder, wanted_bytes, self._storage.link_state)
        )
        if writer and not dry_run:
            await self._disk.perform(partial(writer.delete_images, images))
        elif not dry_run:
            async with self._lock:
                await self._disk.perform(partial(self._state.delete_from_full_disk, self._folder, images))
            await self.flush()
        newest_utc_s = max((each.utc_s for each in images), default=None)
        not_copied = sum(not each.is_copied for each in images)
        return Freed(len(images), sum(each.size for each in images) / 1e6, newest_utc_s, not_copied)

    def _write_images(self, images: Sequence[NewFile]) -> list[StoredFile]:
        try:
            return [store_file(self._folder, each.path, each.kind, each.data, each.details) for each in images]
        except OSError:
            for each in images:
                with suppress(OSError):
                    (self._folder / each.path).unlink()
            raise


def _errno(error: Exception) -> int:
    return getattr(error, "errno", None) or 0
