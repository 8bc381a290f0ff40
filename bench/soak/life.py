"""Living through a plan, and noting what the daemon said and made."""

import asyncio
import gc
import os
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np

from bench.soak.harms import HARMS, NEED_A_BACKUP, back_up
from bench.soak.plan import (
    BACKUP_AGE_SLOTS,
    BOOT_UTC_S,
    BUSY_FIX_S,
    QUIET_FIX_S,
    SLOT_S,
    START_UTC_S,
    Plan,
    Run,
    slot_of,
)
from bench.soak.problems import Expected
from skyseam.base.messages import Capture, Stamped, Stored
from skyseam.device.config.load import load_config
from skyseam.device.config.schema import Config
from skyseam.device.daemon.core import Daemon
from skyseam.device.daemon.simulated_time import boot, running
from skyseam.device.daemon.work import bearing
from skyseam.device.daemon.work.watches import DAYLIGHT_DEG
from skyseam.device.simulation import Simulation
from skyseam.drivers.sim.receiver import SimReceiver
from skyseam.services.bearing import LiveBearing

SETTINGS = (
    "sim.size=[128, 96]",
    "sim.weather=changing",
    *(f"gps.{role}.silence_s={QUIET_FIX_S + 20}" for role in ("outside", "inside")),
    "panel.driver=none",
    "storage.reserve_mb=0",
)
LEAN = (
    "skyline.method=segmented",
    "dew.driver=none",
    *(f"cameras.{band}.exposures_ms=[0.25, 4, 64]" for band in ("uv", "green")),
)
COUNTED = ("captures", "skips", "bearings", "health")
MOST_FAILURES = 200


@dataclass
class Findings:
    made: dict[str, np.ndarray]  # by table, the rows that the daemon published in each slot, the one before included
    memory_mb: np.ndarray  # at the end of each slot
    open_files: np.ndarray
    outcomes: Counter[str] = field(default_factory=Counter)
    checked: Counter[str] = field(default_factory=Counter)
    failures: list[str] = field(default_factory=list)

    def fail(self, utc_s: float, what: str) -> None:
        if len(self.failures) < MOST_FAILURES:
            self.failures.append(f"slot {slot_of(utc_s)}, at {utc_s - BOOT_UTC_S:.0f} s: {what}")
            print(f"\n{self.failures[-1]}", file=sys.stderr)  # at once, since a year takes long


class PacedReceiver(SimReceiver):
    plan: Plan

    async def read(self) -> bytes:
        now_s = self._true_utc_s()
        if (interval_s := self.plan.fix_interval_s(now_s)) != self.model.interval_s:
            self.model = replace(self.model, interval_s=interval_s)
            self._epoch = self._epoch_after(now_s + 0.01)
        return await super().read()


class PacedSimulation(Simulation):
    plan: Plan

    def receiver(self, role: str) -> SimReceiver:
        usual = super().receiver(role)
        paced = PacedReceiver(usual.journey, replace(usual.model, satellites=12), self.clock.true_utc_s, self.faults)
        paced.plan = self.plan
        return paced


class Life:
    def __init__(self, folder: Path, plan: Plan, ticks: Iterator[int]) -> None:
        self._folder, self._plan, self._ticks = folder, plan, ticks
        made = {table: np.full(plan.slots + 1, 0) for table in COUNTED}
        self.findings = Findings(made, np.full(plan.slots, 0.0), np.full(plan.slots, 0))
        self._expected = Expected(plan, self.findings.checked)
        self._ticked = 0

    def _now_s(self) -> float:
        return BOOT_UTC_S + asyncio.get_running_loop().time()

    async def _wait_until(self, utc_s: float) -> None:
        await asyncio.sleep(utc_s - self._now_s())

    async def live(self) -> None:
        plan, clock = self._plan, None
        for run, following in zip(plan.runs, [*plan.runs[1:], None], strict=True):
            await self._wait_until(run.start_s)
            gc.collect()  # a real restart takes the last daemon's memory with it
            config = self._config(run)
            if run.clock_error_s is not None:
                clock = boot(config, self._now_s(), clock_error_s=run.clock_error_s).clock
            simulation = PacedSimulation(config, clock, plan.faults)
            simulation.plan = plan
            if run.harm_before:
                HARMS[run.harm_before](self._folder)
            harms = plan.harms
            if following and following.harm_before in NEED_A_BACKUP:
                harms = {**harms, slot_of(run.end_s) + 1: following.harm_before}  # so that its backup is made in time
            bearing_filter = LiveBearing if run.is_full else partial(LiveBearing, interval_s=BUSY_FIX_S)
            with patch.object(bearing, "LiveBearing", bearing_filter):
                async with running(config, simulation, run.is_killed) as daemon:
                    await self._attend(daemon, run, harms)
            for task in asyncio.all_tasks() - {asyncio.current_task()}:  # a write under way ends with its process
                task.cancel()
            await daemon.recorder.release()

    def _config(self, run: Run) -> Config:
        dew = self._plan.spans(["dew"]).touching(run.start_s, run.end_s)
        lean = [each for each in LEAN if not (dew and each.startswith("dew"))]
        return load_config(None, True, (*SETTINGS, *(() if run.is_full else lean)), self._folder)

    async def _attend(self, daemon: Daemon, run: Run, harms: dict[int, str]) -> None:
        flags: list[str] = []
        captured_s = self._now_s()

        def note_capture(capture: Capture) -> None:
            nonlocal captured_s
            self._count("captures", capture)
            captured_s = BOOT_UTC_S + capture.monotonic_s if "uv:" not in capture.note else captured_s
            sun_deg = daemon.context.place.sun_elevation_deg()
            if (skyline := capture.skyline) and not (
                skyline.flags and ("dark" in skyline.flags if sun_deg is None else sun_deg < DAYLIGHT_DEG)
            ):
                flags[:] = *flags[-11:], skyline.flags

        daemon.bus.subscribe(Capture, note_capture)
        daemon.bus.subscribe(Stored, lambda row: self._count(row.table.name, row))
        for slot in range(slot_of(self._now_s() + 1.5), slot_of(run.end_s + 1)):
            await self._wait_until(now_s := START_UTC_S + (slot + 1) * SLOT_S - 1)
            for failure in self._expected.failures(daemon.events.open, now_s, run.start_s, flags, captured_s):
                self.findings.fail(now_s, failure)
            self._measure(slot)
            for camera in daemon.devices.cameras.values():
                camera.cover(self._plan.faults.active("lens", now_s) or "nothing")
            if any(harms.get(slot + ahead) in NEED_A_BACKUP for ahead in range(1, BACKUP_AGE_SLOTS + 1)):
                self._back_up_once()
            if kind := self._plan.harms.get(slot):
                if kind in NEED_A_BACKUP:
                    self._back_up_once()
                HARMS[kind](self._folder)
        await self._wait_until(run.end_s)

    def _back_up_once(self) -> None:
        if not self._folder.with_name("backup.sqlite").exists():
            back_up(self._folder)

    def _count(self, table: str, row: Stamped) -> None:
        if table in COUNTED:
            self.findings.made[table][slot_of(BOOT_UTC_S + row.monotonic_s) + 1] += 1

    def _measure(self, slot: int) -> None:
        if slot >= 0:
            self.findings.memory_mb[slot] = int(Path("/proc/self/statm").read_text().split()[1]) * 4096 / 1e6
            self.findings.open_files[slot] = len(os.listdir("/proc/self/fd"))  # noqa: PTH208 (a tenth of the cost)
        while self._ticked <= slot:
            self._ticked = next(self._ticks) + 1
