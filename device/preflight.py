"""Getting the answers that a go or no-go rests on: from the unit's daemon, or from one run for the purpose."""

import asyncio
import os
import tempfile
from collections.abc import Awaitable, Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from skyseam.base.errors import DeviceFault, SkyseamError, describe
from skyseam.base.messages import Event
from skyseam.device import control
from skyseam.device.requests import Answer, BracketTest, CheckCamera, GetStatus, Request, TakeCapture
from skyseam.device.status import gather_status, problem
from skyseam.device.verdicts import Room, Trial, Verdict, is_settled, verdicts

if TYPE_CHECKING:
    from skyseam.device.assembly import Devices
    from skyseam.device.config.schema import Config

LAST_WORD_S = 4.0  # the time of the slower receiver counts only from its third fix


class Ask(Protocol):
    def __call__(self, request: Request[Answer]) -> Awaitable[Answer]: ...


async def check_running(folder: Path, wait_s: float, known_problems: Iterable[Event] = ()) -> list[Verdict]:
    async def ask(request: Request[Answer]) -> Answer:
        return await asyncio.to_thread(control.ask, folder, request, control.CAMERA_S)

    trial = await _exercise(ask, wait_s)
    status = await asyncio.to_thread(gather_status, folder, known_problems)
    live, stored = status.live or await ask(GetStatus()), status.stored
    room = Room(stored.free_mb, live.reserve_mb, stored.mb_a_day) if stored else Room(0, live.reserve_mb)
    return verdicts(live, status.problems, room, trial)


async def check_idle(config: "Config", wait_s: float, devices: "Devices") -> list[Verdict]:
    """The daemon records into a scratch folder, so that whoever runs this leaves nothing in the real one."""
    from skyseam.device.daemon.core import Daemon
    from skyseam.drivers.disk import LocalDisk, nearest_existing

    disk, folder = devices.disk, config.storage.data
    with tempfile.TemporaryDirectory() as scratch:
        changes: dict[str, Any] = {"storage": type(config.storage)(data=Path(scratch), reserve_mb=0)}
        if config.calibration_file.exists():
            changes["optics"] = type(config.optics)(calibration=config.calibration_file)
        daemon = Daemon(config.model_copy(update=changes), replace(devices, disk=LocalDisk(Path(scratch)), output=None))
        await daemon.start()
        try:
            trial, live = await _exercise(daemon.bus.ask, wait_s), await daemon.bus.ask(GetStatus())
        finally:
            daemon.stop()
            await daemon.finish()
    problems = list(live.problems)
    try:
        if not await disk.perform(lambda: os.access(nearest_existing(folder), os.W_OK)):
            raise DeviceFault(f"{folder} cannot be written", "Run this as the daemon's user, or remount the disk")
    except DeviceFault as fault:
        problems.append(problem("disk", fault.cause, fault.remedy))
    except OSError as error:
        problems.append(problem("disk", describe(error), "Check the disk and its cable"))
    return verdicts(live, problems, Room(disk.free_bytes() / 1e6, config.storage.reserve_mb), trial)


async def _exercise(ask: Ask, wait_s: float) -> Trial:
    """Test each camera, take a capture, which also finds the mirror, and give the receivers time for a fix."""
    deadline_s = asyncio.get_running_loop().time() + wait_s
    tests: dict[str, BracketTest | str] = {}
    for name in (await ask(GetStatus())).cameras:
        try:
            tests[name] = await ask(CheckCamera(name))
        except SkyseamError as error:
            tests[name] = str(error)
    capture = None
    if "uv" in tests:
        with suppress(SkyseamError):  # its causes are in the status
            capture = await ask(TakeCapture())
    while not is_settled(await ask(GetStatus())) and asyncio.get_running_loop().time() < deadline_s:  # noqa: ASYNC110
        await asyncio.sleep(0.5)
    await asyncio.sleep(min(LAST_WORD_S, max(deadline_s - asyncio.get_running_loop().time(), 0)))
    return Trial(tests, capture)
