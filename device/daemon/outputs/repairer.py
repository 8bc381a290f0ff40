"""Rebuilding the catalogue in a process of its own, while the recorder goes on in a new one."""

import asyncio
import subprocess
import sys
from collections.abc import Awaitable, Callable
from contextlib import suppress

import msgspec

from skyseam.base.errors import DeviceFault, describe
from skyseam.base.units import DAY_S
from skyseam.device.daemon.context import Context
from skyseam.device.daemon.supervisor import wait_for
from skyseam.services.store import (
    DISK_ERRORS,
    REPAIR_WANTED,
    Repaired,
    missed_its_check,
    runs_without_journal,
    waiting_catalogues,
)

CHECK_EVERY_S = 7 * DAY_S  # recording reads few of the catalogue's pages, and would not meet damage in the rest
FIRST_LOOK_S = 120.0  # after a start, which has more urgent work
FIRST_RETRY_S, LONGEST_RETRY_S = 30.0, 6 * 3600.0
UNDER_WAY = ("the catalogue is being rebuilt", "Recording goes on. Earlier records show again when it is done")


class Repairer:
    def __init__(self, context: Context, join: Callable[[], Awaitable[dict[str, str]]]) -> None:
        self.wanted = asyncio.Event()
        self._context, self._folder, self._join = context, context.config.storage.data, join

    async def run(self) -> None:
        events, pause_s = self._context.events, FIRST_RETRY_S
        has_just_started = True
        while True:
            if not await wait_for(self.wanted, FIRST_LOOK_S if has_just_started else CHECK_EVERY_S):
                with suppress(*DISK_ERRORS):  # the recorder reports the disk
                    if await asyncio.to_thread(self._is_check_due, has_just_started):
                        await self._check()
                has_just_started = False
                continue
            try:
                await self._repair()
            except DISK_ERRORS as error:
                events.hold("repair", describe(error), "Recording goes on, and the repair is tried again")
                await asyncio.sleep(pause_s)
                pause_s = min(4 * pause_s, LONGEST_RETRY_S)
                self.wanted.set()
            else:
                pause_s = FIRST_RETRY_S
                events.clear("repair")

    def _is_check_due(self, has_just_started: bool) -> bool:
        folder = self._folder
        return not has_just_started or bool(runs_without_journal(folder)) or missed_its_check(folder, CHECK_EVERY_S)

    async def _check(self) -> None:
        if await self._in_process():
            await self._context.devices.disk.perform((self._folder / REPAIR_WANTED).touch)

    async def _repair(self) -> None:
        events = self._context.events
        if not await self._context.devices.disk.perform(lambda: waiting_catalogues(self._folder)):
            return
        if "repair" not in events.open:
            events.hold("repair", *UNDER_WAY)
        repaired = msgspec.json.decode(await self._in_process(self._context.run.token), type=Repaired)
        kept = ", ".join((await self._join()).values())
        events.note("repair", f"the catalogue was rebuilt, with {repaired.rows['captures']} captures. Kept: {kept}")
        for note in repaired.all_notes():
            events.note("repair", note)
        if repaired.missing:
            events.loss("files", f"{len(repaired.missing)} recorded files are missing", "Check the disk")

    async def _in_process(self, *arguments: str) -> bytes:
        """A thread could not be stopped, and would hold up the fixes."""
        command = [sys.executable, "-P", "-m", "skyseam.services.recording.repair", str(self._folder), *arguments]
        process = await asyncio.to_thread(_start, command)
        try:
            printed, complaint = await asyncio.to_thread(process.communicate)
        finally:
            process.kill()
        if process.returncode:
            last_line = complaint.decode(errors="replace").strip().rpartition("\n")[2]
            raise DeviceFault(f"the catalogue's repair failed: {last_line or 'it was killed'}")
        return printed


def _start(command: list[str]) -> subprocess.Popen[bytes]:
    return subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
