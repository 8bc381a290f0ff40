"""The same daemon on the simulated rig, under `drivers.sim.time.run_fast`: for the demo, the soak and tests."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from skyseam.device.assembly import Assembly
from skyseam.device.config.schema import Config
from skyseam.device.daemon.core import Daemon
from skyseam.device.simulation import Simulation
from skyseam.drivers.sim.faults import Faults
from skyseam.drivers.sim.time import SimClock


def boot(config: Config, utc_s: float, faults: Faults | None = None, clock_error_s: float = 0.0) -> Simulation:
    """The world at a true time, with a board that has just been powered."""
    return Simulation(config, SimClock(utc_s, asyncio.get_running_loop().time, clock_error_s), faults)


@asynccontextmanager
async def running(config: Config, simulation: Simulation, ends_killed: bool = False) -> AsyncIterator[Daemon]:
    """On leaving, the daemon is stopped; or killed, with no chance to write what it holds."""
    daemon = Daemon(config, Assembly(config, simulation).devices())
    await daemon.start()
    finished = asyncio.create_task(daemon.finish())
    try:
        yield daemon
    finally:
        if ends_killed:
            finished.cancel()
            await daemon.supervisor.stop(*daemon.supervisor.running())
            await daemon.recorder.release()
        else:
            if not finished.done():
                daemon.stop()
            await finished
