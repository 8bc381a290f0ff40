"""`skyseam config`."""

from importlib.resources import files
from pathlib import Path

import click

from skyseam.base.errors import InputError
from skyseam.device.commands.common import EXISTING_FILE, NEW_FILE, Summary, command, group
from skyseam.device.config.load import load_config
from skyseam.services.files import write_bytes


@command("skyseam config init --out config.toml")
@click.option("--out", type=NEW_FILE.of(".toml", ""), required=True, help="Where to write it.")
def init(out: Path) -> Summary:
    """Write the example config, which explains every key."""
    if out.exists():
        raise InputError(f"{out} exists, and is left as it is. Choose another name")
    write_bytes(out, files("skyseam.device").joinpath("config.toml").read_bytes())
    return {}


@command("skyseam config check /etc/skyseam/config.toml")
@click.argument("file", type=EXISTING_FILE)
def check(file: Path) -> Summary:
    """Name each unknown or wrong key."""
    return {"valid": True, "mode": load_config(file).mode}


config = group("config", "Write or check a config file.", "skyseam config init --out config.toml", [init, check])
