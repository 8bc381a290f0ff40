"""From the config to drivers. Only this module picks one, and it never puts a simulated one in a real one's place."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from skyseam.base.devices import BANDS, ROLES
from skyseam.base.errors import InputError
from skyseam.device.config.schema import Config, SkyCamera
from skyseam.drivers.board import PiBoard
from skyseam.drivers.clock import SystemClock
from skyseam.drivers.dew import GpioHeater, KernelHygrometer
from skyseam.drivers.disk import LocalDisk
from skyseam.drivers.gpio_panel import GpioPanel
from skyseam.drivers.gpsd_link import GpsdLink
from skyseam.drivers.pps import PpsPulses
from skyseam.drivers.protocols import Board, Camera, Clock, Disk, Heater, Hygrometer, Link, Panel, Pulses
from skyseam.drivers.serial_link import USUAL_BAUDS, SerialLink, SerialPort, list_ports

if TYPE_CHECKING:
    from skyseam.device.simulation import Simulation
    from skyseam.drivers.pi_camera import AttachedCamera


@dataclass(frozen=True)
class ReceiverLine:
    link: Link
    port: str  # as people are told it
    bauds: tuple[int, ...]  # to try, in this order


@dataclass
class Devices:
    """Nothing is opened yet. A device that the config turns off, or that the mode does not use, is absent."""

    clock: Clock
    cameras: dict[str, Camera]
    receivers: dict[str, ReceiverLine]
    output: Link | None
    pulses: Pulses | None
    panel: Panel | None
    hygrometer: Hygrometer | None
    heater: Heater | None
    board: Board
    disk: Disk
    simulated: tuple[str, ...]
    inject_fault: Callable[[str], None]  # where the simulator raises exceptions in a task
    isolates_cameras: bool  # each in a process of its own; not in simulated time, where nothing can hang

    @property
    def simulated_cameras(self) -> bool | None:
        """Whether the sky cameras are; None if there are none."""
        bands = [band for band in BANDS if band in self.cameras]
        return any(band in self.simulated for band in bands) if bands else None


def local_board() -> PiBoard:
    """The one that this program runs on, whatever the config says."""
    reboots_file = os.environ.get("SKYSEAM_REBOOTS")  # set by the unit, so that a run by hand never reboots
    return PiBoard(reboots_file=Path(reboots_file) if reboots_file else None)


def local_ports() -> list[SerialPort]:
    return list_ports()


def local_cameras() -> "list[AttachedCamera]":
    from skyseam.drivers.pi_camera import list_cameras

    return list_cameras()


class Assembly:
    """`simulation` is for simulated time; otherwise one is made, in real time, if the config asks for a part of it."""

    def __init__(self, config: Config, simulation: "Simulation | None" = None) -> None:
        self._config, self._given = config, simulation

    def devices(self) -> Devices:
        from skyseam.device.daemon.modes import mode_of

        config, gps = self._config, self._config.gps
        cameras = mode_of(config).cameras
        drivers: dict[str, str] = {name: config.cameras[name].driver for name in cameras}
        drivers |= {role: gps[role].driver for role in ROLES}
        drivers |= {"panel": config.panel.driver, "board": config.board.driver, "dew": config.dew.driver}
        disk: Disk = LocalDisk(config.storage.data, config.storage.mount)
        has_faults = bool(self._given or config.sim.faults)
        return Devices(
            clock=self.clock,
            cameras={name: self.camera(name) for name in cameras if drivers[name] != "none"},
            receivers={role: self._receiver(role) for role in ROLES if drivers[role] != "none"},
            output=SerialLink(gps.output.port) if gps.output.port else None,
            pulses=PpsPulses(self.clock, gps.pps) if gps.pps else None,
            panel=self._panel(),
            hygrometer=self._hygrometer(),
            heater=self._heater(),
            board=self._simulation.board() if config.board.driver == "sim" else local_board(),
            disk=self._simulation.disk(disk) if has_faults else disk,
            simulated=tuple(name for name, driver in drivers.items() if driver in ("sim", "replay")),
            inject_fault=self._simulation.inject_fault if has_faults else lambda task: None,
            isolates_cameras=self._given is None,
        )

    @cached_property
    def clock(self) -> Clock:
        return self._simulation.clock if self._given or self._config.sim.start else SystemClock()

    def camera(self, name: str) -> Camera:
        section = self._config.cameras[name]
        match section.driver:
            case "picamera2":
                from skyseam.drivers.pi_camera import PiCamera

                return PiCamera(section.id, section.gain, isinstance(section, SkyCamera) and section.mono, section.size)
            case "sim":
                return self._simulation.camera(name)
            case "none":
                raise InputError(f"the {name} camera is turned off in the config (cameras.{name}.driver)")

    def _receiver(self, role: str) -> ReceiverLine:
        section = self._config.gps[role]
        hunted = tuple(dict.fromkeys((section.baud, *USUAL_BAUDS)))
        if section.driver == "serial":
            return ReceiverLine(SerialLink(section.port), section.port, hunted)
        if section.driver == "gpsd":
            return ReceiverLine(GpsdLink(section.port, port=self._config.gps.gpsd_port), section.port, hunted[:1])
        if section.driver == "replay":
            from skyseam.drivers.sim.replay import ReplayLink

            return ReceiverLine(ReplayLink(Path(section.port)), section.port, hunted[:1])
        return ReceiverLine(self._simulation.receiver(role), "simulated", hunted)

    def _panel(self) -> Panel | None:
        panel = self._config.panel
        if panel.driver == "gpio":
            return GpioPanel(panel.led_pin, panel.button_pin)
        return self._simulation.panel() if panel.driver == "sim" else None

    def _hygrometer(self) -> Hygrometer | None:
        dew = self._config.dew
        if dew.driver == "kernel":
            return KernelHygrometer(dew.sensor)
        return self._simulation.enclosure if dew.driver == "sim" else None

    def _heater(self) -> Heater | None:
        dew = self._config.dew
        if dew.heater_pin is None:
            return None
        return self._simulation.enclosure if dew.driver == "sim" else GpioHeater(dew.heater_pin)

    @cached_property
    def _simulation(self) -> "Simulation":
        from skyseam.device.simulation import Simulation

        return self._given or Simulation.in_real_time(self._config)
