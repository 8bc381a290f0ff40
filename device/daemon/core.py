"""The daemon as a whole: which services a mode runs, and how it starts and stops."""

import asyncio
import json
import secrets
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from importlib.metadata import version
from typing import TYPE_CHECKING

from skyseam.base.devices import BANDS
from skyseam.base.errors import DeviceFault
from skyseam.device.assembly import Devices
from skyseam.device.config.schema import Config
from skyseam.device.daemon.camera_process import Host, ProcessHost, Worker
from skyseam.device.daemon.camera_workers import SkyWorker, TrailWorker
from skyseam.device.daemon.cameras import CameraService
from skyseam.device.daemon.captures import Capturer
from skyseam.device.daemon.context import Context
from skyseam.device.daemon.health import Health
from skyseam.device.daemon.navigation import Navigation
from skyseam.device.daemon.panel import run_panel
from skyseam.device.daemon.receivers import Receiver
from skyseam.device.daemon.recorder import Recorder
from skyseam.device.daemon.schedule import Pause, Schedule
from skyseam.device.daemon.supervisor import Supervisor
from skyseam.device.daemon.timekeeper import STEP_S, ClockChange, Timekeeper
from skyseam.services.store.records import ClockCorrection, Run

if TYPE_CHECKING:
    from skyseam.device.daemon.route import Route

BY_BUTTON = "shut down by the button"
LAST_WRITE_S = 22.0  # systemd allows 30 for stopping


class Daemon:
    def __init__(self, config: Config, devices: Devices, host: Callable[[Worker], Host] = ProcessHost) -> None:
        self.config, self.devices = config, devices
        self.time = time = Timekeeper(devices.clock)
        has_slots = config.mode == "station" or (config.mode == "flight" and config.capture.in_flight)
        run = Run(
            token=secrets.token_hex(4),
            boot_id=devices.clock.boot_id,
            mode=config.mode,
            interval_s=config.capture.interval_s if has_slots else None,
            version=version("skyseam"),
            config=json.dumps(config.plain()),
            simulated=",".join(devices.simulated),
        )
        bands = [band for band in BANDS if band in devices.cameras]
        simulated_cameras = any(band in devices.simulated for band in bands) if bands else None
        self.recorder = Recorder(config.storage, run, devices.disk, time, simulated_cameras)
        self.events = self.recorder.events
        self.supervisor = Supervisor(time, self.events, devices.trip)
        context = Context(config, time, self.events, self.recorder, self.supervisor)
        time.listeners.append(self._on_clock_change)

        self.navigation = navigation = Navigation(context, devices.pulses)
        self.receivers = {
            role: Receiver(context, role, link, navigation.hear) for role, link in devices.receivers.items()
        }
        self.cameras = {name: CameraService(context, name, host(self._worker(name))) for name in devices.cameras}
        self.capturer = Capturer(context, {band: self.cameras[band] for band in bands}, navigation)
        self.health = Health(context, devices.board, devices.disk, self.receivers)
        self.pause = Pause(context)
        self.schedule = Schedule(context, self.capturer, navigation, self.pause) if has_slots else None
        self.route: Route | None = None
        if config.mode == "route":
            from skyseam.device.daemon import route

            self.route = route.Route(context, self.capturer, navigation, self.pause)
        self._ending = "stopped"
        self._stopping = asyncio.Event()

    async def start(self, patient: bool = False) -> None:
        """If `patient`, even a data folder that cannot be used is a fault, which the console can then show."""
        supervisor, devices = self.supervisor, self.devices
        await self.recorder.open(patient)
        self.events.note("daemon", f"started in {self.config.mode} mode")
        supervisor.start("recorder", partial(self.recorder.keep_writing, supervisor))
        supervisor.start("bearing", self.navigation.run)
        supervisor.start("health", self.health.run)
        for role, receiver in self.receivers.items():
            supervisor.start(role, receiver.run)
        if devices.output:
            supervisor.start("output", partial(self.navigation.send, devices.output))
        if devices.panel:
            on_hold = partial(self.stop, BY_BUTTON)
            supervisor.start("panel", partial(run_panel, devices.panel, self.events, self._on_press, on_hold))
        if self.schedule:
            supervisor.start("scheduler", self.schedule.run)
        if self.route:
            supervisor.start("scheduler", self.route.capture_and_recognise)
            supervisor.start("reopening", self.route.reopen_cameras)
        if self.route and "forward" in self.cameras:
            supervisor.start("trail", partial(self.route.follow_trail, self.cameras["forward"]))

    def stop(self, ending: str = "stopped") -> None:
        self._ending = ending
        self._stopping.set()

    async def finish(self) -> str:
        """Wait for `stop`, put everything on the disk, and return how the run ended."""
        await self._stopping.wait()
        await self.supervisor.stop(*self.supervisor.running())
        with suppress(TimeoutError):
            async with asyncio.timeout(LAST_WRITE_S):
                await asyncio.gather(self.recorder.close(self._ending), *(c.close() for c in self.cameras.values()))
        if self._ending == BY_BUTTON:
            await asyncio.to_thread(self.devices.board.power_off)
        return self._ending

    def _worker(self, name: str) -> Worker:
        camera, settings = self.devices.cameras[name], getattr(self.config.cameras, name)
        if name in BANDS:
            return SkyWorker(camera, self.devices.clock, name, settings.mono)
        from skyseam.services.trail.result import View

        view = View(hfov_deg=settings.hfov_deg, depression_deg=settings.depression_deg, height_m=settings.height_m)
        return TrailWorker(camera, self.devices.clock, view)

    def _on_clock_change(self, change: ClockChange) -> None:
        if change.doubted_sources:
            self.recorder.add(ClockCorrection(change.offset_s, change.source, change.doubted_sources))
        if abs(change.step_s) > STEP_S:
            self.events.note("clock", f"stepped by {change.step_s:+.1f} s, by {change.source}", "step")
        else:
            self.events.note("clock", f"now kept by {change.source}")

    def _on_press(self) -> None:
        if self.config.mode != "station":
            self.events.note("button", "marked", "mark")
        elif "button" not in self.supervisor.running():
            self.supervisor.start("button", self._capture_once)

    async def _capture_once(self) -> None:
        with suppress(DeviceFault):  # the cameras have recorded it
            await self.capturer.capture("asked")
        self.events.clear("button")
