"""The daemon as a whole: how its parts start and stop."""

import asyncio
import json
import secrets
from contextlib import suppress
from importlib.metadata import version

from skyseam.device.assembly import Devices
from skyseam.device.config.schema import Config
from skyseam.device.daemon.bus import Bus
from skyseam.device.daemon.context import Context
from skyseam.device.daemon.events import Events
from skyseam.device.daemon.inputs.panel import BY_BUTTON
from skyseam.device.daemon.modes import EVERY_MODE, mode_of
from skyseam.device.daemon.outputs.recorder import Recorder
from skyseam.device.daemon.supervisor import Supervisor
from skyseam.device.daemon.timekeeper import Timekeeper
from skyseam.device.daemon.whereabouts import Whereabouts
from skyseam.services.store import Run

LAST_WRITE_S = 22.0  # systemd allows 30 for stopping


class Daemon:
    def __init__(self, config: Config, devices: Devices) -> None:
        mode = mode_of(config)
        run = Run(
            token=secrets.token_hex(4),
            boot_id=devices.clock.boot_id,
            mode=config.mode,
            interval_s=mode.interval_s,
            version=version("skyseam"),
            config=json.dumps(config.plain()),
            simulated=",".join(devices.simulated),
        )
        self.devices, self.bus = devices, Bus()
        self.time = time = Timekeeper(devices.clock, self.bus.publish)
        self.events = events = Events(time, self.bus.publish)
        self.supervisor = supervisor = Supervisor(time, events, devices.inject_fault)
        place = Whereabouts(config.site, time, mode.moves)
        self.context = Context(config, mode, devices, run, self.bus, time, place, events, supervisor, self.stop)
        self.recorder = Recorder(self.context)
        self._ending = "stopped"
        self._stopping = asyncio.Event()

    async def start(self, survives_bad_folder: bool = False) -> None:
        """If it `survives_bad_folder`, a data folder that cannot be used is a fault for the console to show."""
        await self.recorder.start(survives_bad_folder)
        self.events.note("daemon", f"started in {self.context.config.mode} mode")
        for part in (*EVERY_MODE, *self.context.mode.parts):
            part(self.context)

    def stop(self, ending: str = "stopped") -> None:
        self._ending = ending
        self._stopping.set()

    async def finish(self) -> str:
        """Wait for `stop`, put everything on the disk, and return how the run ended."""
        await self._stopping.wait()
        await self.supervisor.stop(*self.supervisor.running())
        with suppress(TimeoutError):
            async with asyncio.timeout(LAST_WRITE_S):
                await asyncio.gather(self.recorder.close(self._ending), *(close() for close in self.supervisor.closers))
        if self._ending == BY_BUTTON:
            await asyncio.to_thread(self.devices.board.power_off)
        return self._ending
