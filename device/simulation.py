"""The config's `sim` section as one world, and the simulated devices that look at it."""

import time
from dataclasses import replace
from functools import cached_property
from typing import Self

import numpy as np

from skyseam.device.config.schema import Config
from skyseam.device.daemon.modes import mode_of
from skyseam.drivers.protocols import Camera, Disk, Link
from skyseam.drivers.sim import journeys
from skyseam.drivers.sim.board import FaultyDisk, SimBoard, SimPanel
from skyseam.drivers.sim.camera import SimCamera
from skyseam.drivers.sim.enclosure import SimEnclosure
from skyseam.drivers.sim.faults import Fault, Faults
from skyseam.drivers.sim.forward import Pinhole, SimForwardCamera
from skyseam.drivers.sim.photograph import Photograph
from skyseam.drivers.sim.receiver import INSIDE, OUTSIDE, SimReceiver
from skyseam.drivers.sim.rig import FisheyeRig, Rig
from skyseam.drivers.sim.time import SimClock
from skyseam.drivers.sim.world import Scene, World


class Simulation:
    """The mode picks the journey: parked, a survey flight, or laps of a route. `faults` replaces the config's."""

    def __init__(self, config: Config, clock: SimClock, faults: Faults | None = None) -> None:
        sim, start_utc_s = config.sim, clock.true_utc_s()
        site = journeys.Site(sim.latitude_deg, sim.longitude_deg)
        if (motion := mode_of(config).motion) == "still":
            journey = journeys.parked(site)
        elif motion == "air":
            journey = journeys.survey_flight(site, start_utc_s, seed=sim.seed)
        else:
            journey = journeys.route(site, start_utc_s)
        self.clock, self.rig = clock, _rig(config)
        self.world = World(journey, sim.seed, sim.ground, sim.weather)
        self.faults = faults or Faults(
            tuple(Fault(f.part, f.kind, start_utc_s + f.after_s, start_utc_s + f.after_s + f.for_s) for f in sim.faults)
        )
        self._config = config

    @classmethod
    def in_real_time(cls, config: Config) -> Self:
        return cls(config, SimClock(config.sim.start.timestamp() if config.sim.start else time.time(), time.monotonic))

    def camera(self, name: str) -> Camera:
        if name == "forward":
            lens = self._config.cameras.forward
            pinhole = Pinhole(*(lens.size or (320, 240)), hfov_deg=lens.hfov_deg, depression_deg=lens.depression_deg)
            return SimForwardCamera(self.world, self.clock.true_utc_s, self.clock, self.faults, pinhole)
        return SimCamera(name, self._scene, self.rig, self.clock.true_utc_s, self.clock, self.faults)

    def receiver(self, role: str) -> Link:
        sim = self._config.sim
        model = OUTSIDE if role == "outside" else INSIDE
        model = replace(model, interval_s=sim.fix_interval_s or model.interval_s, seed=sim.seed)
        return SimReceiver(self.world.journey, model, self.clock.true_utc_s, self.faults)

    def board(self) -> SimBoard:
        return SimBoard(self.clock.true_utc_s, self.faults)

    @cached_property
    def enclosure(self) -> SimEnclosure:
        return SimEnclosure(self.clock.true_utc_s, self._config.sim.longitude_deg, self.faults)

    def panel(self) -> SimPanel:
        return SimPanel()

    def disk(self, real: Disk) -> Disk:
        return FaultyDisk(real, self.clock.true_utc_s, self.faults)

    def inject_fault(self, task: str) -> None:
        self.faults.inject(task, self.clock.true_utc_s())

    @cached_property
    def _scene(self) -> Scene:
        return Photograph(self._config.sim.panorama) if self._config.sim.panorama else self.world


def _rig(config: Config) -> Rig:
    sim, rig = config.sim, Rig(*config.sim.size)
    if lens := config.optics.fisheye:
        shares = lens.radius_share(np.linspace(0, lens.fov_deg / 2, 181))
        rig = FisheyeRig(*sim.size, fov_deg=lens.fov_deg, radius_shares=tuple(shares.tolist()))
    return replace(rig, north_deg=sim.north_deg, tilt_deg=sim.tilt_deg, tilt_towards_deg=sim.tilt_azimuth_deg)
