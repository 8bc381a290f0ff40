"""From the config to drivers. Only this module picks one, and it never puts a simulated one in a real one's place."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from skyseam.base.devices import BANDS, ROLES
from skyseam.base.errors import InputError
from skyseam.device.config.schema import Config
from skyseam.drivers.board import PiBoard
from skyseam.drivers.clock import SystemClock
from skyseam.drivers.disk import LocalDisk
from skyseam.drivers.gpio_panel import GpioPanel
from skyseam.drivers.gpsd_link import GpsdLink
from skyseam.drivers.pi_camera import PiCamera
from skyseam.drivers.pps import PpsPulses
from skyseam.drivers.protocols import Board, Camera, Clock, Disk, Link, Panel, Pulses
from skyseam.drivers.serial_link import SerialLink

if TYPE_CHECKING:
    from skyseam.device.simulation import Simulation


@dataclass
class Devices:
    """Nothing is opened yet. A device that the config turns off, or that the mode does not use, is absent."""

    clock: Clock
    cameras: dict[str, Camera]
    receivers: dict[str, Link]
    output: Link | None
    pulses: Pulses | None
    panel: Panel | None
    board: Board
    disk: Disk
    simulated: tuple[str, ...]
    trip: Callable[[str], None]  # where the simulator raises exceptions in services


class Assembly:
    """`simulation` is for fast time; otherwise one is made, in real time, only if the config asks for a part of it."""

    def __init__(self, config: Config, simulation: "Simulation | None" = None) -> None:
        self._config, self._given = config, simulation

    def devices(self) -> Devices:
        config, gps = self._config, self._config.gps
        wanted = {"station": BANDS, "flight": BANDS * config.capture.in_flight, "route": (*BANDS, "forward")}
        drivers = {name: getattr(config.cameras, name).driver for name in wanted[config.mode]}
        drivers |= {role: getattr(gps, role).driver for role in ROLES}
        drivers |= {"panel": config.panel.driver, "board": config.board.driver}
        disk: Disk = LocalDisk(config.storage.data, config.storage.mount)
        has_faults = bool(self._given or config.sim.faults)
        return Devices(
            clock=self.clock,
            cameras={name: self.camera(name) for name in wanted[config.mode] if drivers[name] != "none"},
            receivers={role: self._receiver(role) for role in ROLES if drivers[role] != "none"},
            output=SerialLink(gps.output.port) if gps.output.port else None,
            pulses=PpsPulses(self.clock, gps.pps) if gps.pps else None,
            panel=self._panel(),
            board=self._simulation.board() if config.board.driver == "sim" else PiBoard(),
            disk=self._simulation.disk(disk) if has_faults else disk,
            simulated=tuple(name for name, driver in drivers.items() if driver in ("sim", "replay")),
            trip=self._simulation.trip if has_faults else lambda service: None,
        )

    @cached_property
    def clock(self) -> Clock:
        return self._simulation.clock if self._given or self._config.sim.start else SystemClock()

    def camera(self, name: str) -> Camera:
        section = getattr(self._config.cameras, name)
        if section.driver == "none":
            raise InputError(f"the {name} camera is turned off in the config (cameras.{name}.driver)")
        if section.driver == "sim":
            return self._simulation.camera(name)
        return PiCamera(section.id, section.gain, name in BANDS and section.mono, section.size)

    def _receiver(self, role: str) -> Link:
        section = getattr(self._config.gps, role)
        if section.driver == "serial":
            return SerialLink(section.port)
        if section.driver == "gpsd":
            return GpsdLink(section.port, port=self._config.gps.gpsd_port)
        return self._simulation.receiver(role)

    def _panel(self) -> Panel | None:
        panel = self._config.panel
        if panel.driver == "gpio":
            return GpioPanel(panel.led_pin, panel.button_pin)
        return self._simulation.panel() if panel.driver == "sim" else None

    @cached_property
    def _simulation(self) -> "Simulation":
        from skyseam.device.simulation import Simulation

        return self._given or Simulation.in_real_time(self._config)
