"""`skyseam status`."""

from pathlib import Path

import click

from skyseam.device.commands.common import EXISTING_FILE, Summary, command
from skyseam.device.config.locate import data_folder
from skyseam.device.status import Status, gather_status
from skyseam.device.wording import status_lines


@command("skyseam status --data demo/station", lines=lambda plain: status_lines(Status.of(plain)))
@click.option("--data", type=click.Path(path_type=Path), help="The data folder, in place of the config's.")
@click.option("--config", type=EXISTING_FILE, help="The config; /etc/skyseam/config.toml if that exists.")
@click.option("--strict", is_flag=True, help="Exit 1 if there is any problem, as for cron.")
def status(data: Path | None, config: Path | None, strict: bool) -> Summary:
    """Say how a unit is doing, worst first. Works with or without a daemon."""
    found = gather_status(data_folder(data, config), may_be_finished=data is not None and not strict)
    failed = [f"{each.part}: {each.message}" for each in found.problems]
    return {**found.plain(), "failed": failed} if strict else found.plain()
