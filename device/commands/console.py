"""`skyseam console`."""

import asyncio
from pathlib import Path

import click

from skyseam.device.commands.common import Summary, command
from skyseam.device.config.locate import config_file
from skyseam.device.console.session import serve_port, serve_terminal
from skyseam.device.console.shell import Shell

ANY_PATH = click.Path(path_type=Path)  # the console must start whatever is missing


@command("skyseam console --port /dev/serial0\nskyseam console --data demo/station")
@click.option("--port", metavar="DEVICE", help="A serial port, at 115200 8N1; this terminal if not given.")
@click.option("--data", type=ANY_PATH, help="The data folder, in place of the config's.")
@click.option("--config", type=ANY_PATH, help="The config; /etc/skyseam/config.toml if that exists.")
def console(port: str | None, data: Path | None, config: Path | None) -> Summary:
    """Serve the diagnostic console. It works while the daemon is dead or the config is broken."""
    shell = Shell(data, config_file(config))
    asyncio.run(serve_port(port, shell) if port else serve_terminal(shell))
    return {}
