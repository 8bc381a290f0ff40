"""`skyseam run`."""

import asyncio
import logging

from skyseam.device.commands.common import Summary, command
from skyseam.device.commands.options import rig_options
from skyseam.device.config.schema import Config


@command("skyseam run --config /etc/skyseam/config.toml\nskyseam run --simulate --data data --set mode=flight")
@rig_options
def run(config: Config) -> Summary:
    """Run the daemon, in real time, until SIGTERM or Ctrl-C."""
    from skyseam.device.daemon.real_time import run_daemon

    logging.basicConfig(format="%(levelname)s %(message)s")
    logging.getLogger("skyseam").setLevel(logging.INFO)
    return {"ending": asyncio.run(run_daemon(config)), "data": config.storage.data}
