"""Getting the answers that a go or no-go rests on: from the unit's daemon, or from one run for the purpose."""

import asyncio
import os
import tempfile
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from skyseam.base.errors import DeviceFault, SkyseamError, describe
from skyseam.device import control
from skyseam.device.preflight import is_settled, verdicts
from skyseam.device.status import gather_status, problem
from skyseam.drivers.disk import nearest_existing

if TYPE_CHECKING:
    from skyseam.device.assembly import Devices
    from skyseam.device.config.schema import Config
    from skyseam.device.daemon.camera_process import Host, Worker

CAMERA_S = 120.0
Ask = Callable[..., Awaitable[dict[str, Any]]]


async def check_running(
    folder: Path, wait_s: float, known_problems: tuple[dict[str, Any], ...] = ()
) -> list[dict[str, Any]]:
    async def ask(request: str, **arguments: Any) -> dict[str, Any]:
        return await asyncio.to_thread(control.ask, folder, request, CAMERA_S, **arguments)

    tests = await _exercise(ask, wait_s)
    return verdicts({"free_mb": 0.0} | await asyncio.to_thread(gather_status, folder, known_problems), tests)


async def check_idle(
    config: "Config", wait_s: float, devices: "Devices", host: "Callable[[Worker], Host]"
) -> list[dict[str, Any]]:
    """The daemon records into a scratch folder, so that whoever runs this leaves nothing in the real one."""
    from skyseam.device.daemon.core import Daemon
    from skyseam.device.daemon.requests import Requests
    from skyseam.drivers.disk import LocalDisk

    disk, folder = devices.disk, config.storage.data
    with tempfile.TemporaryDirectory() as scratch:
        changes: dict[str, Any] = {"storage": type(config.storage)(data=Path(scratch), reserve_mb=0)}
        if config.calibration_file.exists():
            changes["optics"] = type(config.optics)(calibration=config.calibration_file)
        devices.disk, devices.output = LocalDisk(Path(scratch)), None
        daemon = Daemon(config.model_copy(update=changes), devices, host)
        await daemon.start()
        try:
            ask = Requests(daemon).answer
            tests, status = await _exercise(ask, wait_s), await ask("status")
        finally:
            daemon.stop()
            await daemon.finish()
    status |= {"free_mb": disk.free_bytes() / 1e6, "reserve_mb": config.storage.reserve_mb}
    try:
        if not await disk.perform(lambda: os.access(nearest_existing(folder), os.W_OK)):
            raise DeviceFault(f"{folder} cannot be written", "Run this as the daemon's user, or remount the disk")
    except DeviceFault as fault:
        status["problems"].append(problem("disk", fault.cause, fault.remedy))
    except OSError as error:
        status["problems"].append(problem("disk", describe(error), "Check the disk and its cable"))
    return verdicts(status, tests)


async def _exercise(ask: Ask, wait_s: float) -> dict[str, Any]:
    """Test each camera, have the mirror found, and give the receivers time for a fix."""
    deadline_s = asyncio.get_running_loop().time() + wait_s
    tests: dict[str, Any] = {}
    for name in (await ask("status"))["cameras"]:
        try:
            tests[name] = await ask("camera", name=name)
        except SkyseamError as error:
            tests[name] = str(error)
    if "uv" in tests and not (await ask("status"))["calibration"]["id"]:
        with suppress(SkyseamError):  # its causes are in the status
            await ask("capture")
    while not is_settled(await ask("status")) and asyncio.get_running_loop().time() < deadline_s:  # noqa: ASYNC110
        await asyncio.sleep(0.5)
    return tests
