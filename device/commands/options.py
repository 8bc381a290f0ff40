"""Options that several commands share. Each gathers its flags into one argument."""

import functools
from collections.abc import Callable
from datetime import UTC, datetime, tzinfo
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import click

from skyseam.device.commands.common import EXISTING_FILE, NEW_FOLDER, Summary
from skyseam.services.batch import Workers
from skyseam.services.files.times import TimeHints
from skyseam.services.store.catalogue import ORIGINAL

edition_option = click.option("--edition", default=ORIGINAL, help="Which skylines: the daemon's, or reprocessed ones.")


def worker_options(function: Callable[..., Summary]) -> Callable[..., Summary]:
    """Passes `workers`."""

    @click.option("--jobs", type=click.IntRange(1, 256), default=1, help="Processes on this machine.")
    @click.option("--scheduler", metavar="ADDRESS", help="A Dask scheduler whose workers see the same paths.")
    @functools.wraps(function)
    def gather(jobs: int, scheduler: str | None, **arguments: Any) -> Summary:
        return function(workers=Workers(jobs, scheduler), **arguments)

    return gather


def time_zone(name: str | tzinfo) -> tzinfo:
    """An option type: an offset such as +02:00, or a zone such as Europe/Berlin."""
    if isinstance(name, tzinfo):
        return name
    try:
        return (datetime.strptime(name, "%z").tzinfo or UTC) if name.startswith(("+", "-")) else ZoneInfo(name)
    except (ValueError, ZoneInfoNotFoundError, OSError):
        raise ValueError(f"'{name}' is neither an offset such as +02:00 nor a zone such as Europe/Berlin") from None


def time_options(function: Callable[..., Summary]) -> Callable[..., Summary]:
    """Passes `hints`."""

    @click.option("--timezone", type=time_zone, default=UTC, metavar="ZONE", help="Of times that name none.")
    @click.option("--date-order", type=click.Choice(["dmy", "mdy"]), help="For dates such as 01/02/2026.")
    @functools.wraps(function)
    def gather(timezone: tzinfo, date_order: str | None, **arguments: Any) -> Summary:
        return function(hints=TimeHints(timezone, None if date_order is None else date_order == "dmy"), **arguments)

    return gather


def rig_options(function: Callable[..., Summary]) -> Callable[..., Summary]:
    """Passes `config`, for commands that open the devices."""

    @click.option("--config", "file", type=EXISTING_FILE, help="The config; /etc/skyseam/config.toml if that exists.")
    @click.option("--simulate", is_flag=True, help="Use the simulated driver for every device.")
    @click.option("--data", type=NEW_FOLDER, help="The data folder, in place of the config's.")
    @click.option("--set", "settings", metavar="KEY=VALUE", multiple=True, help="Override a key of the config.")
    @functools.wraps(function)
    def gather(file: Path | None, simulate: bool, data: Path | None, settings: list[str], **arguments: Any) -> Summary:
        from skyseam.device.config.load import load_config

        return function(config=load_config(file, simulate, settings, data), **arguments)

    return gather
