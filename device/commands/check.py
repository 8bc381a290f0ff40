"""`skyseam check`."""

import asyncio
import logging
import os
import tempfile

import click
import msgspec

from skyseam.device import control
from skyseam.device.commands.common import Summary, command
from skyseam.device.commands.options import rig_options
from skyseam.device.config.schema import Config
from skyseam.device.preflight import check_idle, check_running
from skyseam.device.verdicts import Verdict, verdict_lines


@command(
    "sudo -u skyseam skyseam check\nskyseam check --simulate --data data",
    lines=lambda summary: verdict_lines(msgspec.convert(summary["checks"], list[Verdict])),
)
@click.option("--wait-s", type=click.FloatRange(0), default=30.0, help="Seconds to wait for both fixes.")
@rig_options
def check(config: Config, wait_s: float) -> Summary:
    """Give one go or no-go: cameras, fixes and their agreement, clock, disk, voltage and calibration.

    A running daemon is asked; otherwise the devices are opened for the purpose. No-go exits 1.
    """
    try:
        checks = asyncio.run(check_running(config.storage.data, wait_s))
    except control.NotRunning:
        from skyseam.device.assembly import Assembly

        logging.getLogger("skyseam").addHandler(logging.NullHandler())  # the verdicts say it all
        devices = Assembly(config).devices()
        if devices.panel and "panel" not in devices.simulated:
            os.chdir(tempfile.gettempdir())  # lgpio writes in the working folder, which under sudo is another user's
        checks = asyncio.run(check_idle(config, wait_s, devices))
    failures = [each.name for each in checks if not each.ok]
    return {
        "go": not failures,
        "checks": msgspec.to_builtins(checks),
        "failed": [f"no-go: {', '.join(failures)}"] if failures else [],
    }
