"""Data folders made by the real daemon on the simulated rig, in fast time."""

import asyncio
from concurrent import futures
from datetime import datetime

from skyseam.device.config.load import load_config
from skyseam.device.daemon.simulated_time import boot, running
from skyseam.drivers.sim.time import run_fast
from skyseam.services.store.catalogue import reading

QUICK = ("sim.size=[160, 120]", "panel.driver=none")
SLOW_RECEIVERS = ("sim.fix_interval_s=10", "gps.outside.silence_s=25", "gps.inside.silence_s=25")


def unix(when):
    return datetime.fromisoformat(when).timestamp()


def simulated_config(folder, *settings):
    is_station = not any(setting.startswith("mode=") for setting in settings)
    return load_config(None, True, (*QUICK, *SLOW_RECEIVERS * is_station, *settings), folder)


def fault(part, kind, after_s, for_s=1e6):
    return f'sim.faults=[{{part="{part}", kind="{kind}", after_s={after_s}, for_s={for_s}}}]'


def rows(folder, query):
    with reading(folder) as database:
        return [dict(row) for row in database.execute(query)]


def play(folder, start, script, *settings, clock_error_s=0.0, killed=False):
    """Run `await script(daemon, simulation)` beside a daemon, and return what it returns."""
    config = simulated_config(folder, *settings)

    async def main():
        simulation = boot(config, unix(start), clock_error_s=clock_error_s)
        async with running(config, simulation, killed) as daemon:
            return await script(daemon, simulation)

    return run_fast(main())


def record(folder, start, seconds, *settings, **how):
    """Returns the simulation, which knows the truth."""

    async def wait(daemon, simulation):
        await asyncio.sleep(seconds)
        return simulation

    return play(folder, start, wait, *settings, **how)


async def beside(call, *arguments):
    """A blocking call, such as a client's, in a real thread. Simulated time stands still while the daemon serves it."""
    with futures.ThreadPoolExecutor(1) as thread:
        outcome = thread.submit(call, *arguments)
        while not futures.wait([outcome], 0.001).done:  # noqa: ASYNC110
            await asyncio.sleep(0)
        return outcome.result()
