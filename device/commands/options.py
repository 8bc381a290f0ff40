"""Options that several commands share. Each gathers its flags into one argument."""

import functools
import math
from collections.abc import Callable
from datetime import UTC, datetime, tzinfo
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import click

from skyseam.device.commands.common import EXISTING_FILE, NEW_FOLDER, Summary
from skyseam.services.batch import Workers
from skyseam.services.files import BadCell, TimeHints, parse_times
from skyseam.services.store import FAR_S, ORIGINAL, Period

edition_option = click.option("--edition", default=ORIGINAL, help="Which skylines: the daemon's, or reprocessed ones.")
seed_option = click.option(
    "--seed", type=click.IntRange(0, 2**32 - 1), default=0, help="Equal seeds give equal results."
)
north_option = click.option(
    "--north-deg", type=click.FloatRange(-360, 360), help="The azimuth, as the skylines count it, of true north."
)
site_option = click.option(
    "--site",
    type=(click.FloatRange(-90, 90), click.FloatRange(-180, 180)),
    metavar="LAT LON",
    help="By default where the captures were taken.",
)
date_order_option = click.option(
    "--date-order",
    "day_first",
    type=click.Choice(["dmy", "mdy"]),
    callback=lambda context, option, order: None if order is None else order == "dmy",
    help="For dates such as 01/02/2026.",
)


def worker_options(function: Callable[..., Summary]) -> Callable[..., Summary]:
    """Passes `workers`. A cluster's have working folders of their own, so its paths are made absolute."""

    @click.option("--jobs", type=click.IntRange(1, 256), default=1, help="Processes on this machine.")
    @click.option("--scheduler", metavar="ADDRESS", help="A Dask scheduler whose workers see the same paths.")
    @functools.wraps(function)
    def gather(jobs: int, scheduler: str | None, **arguments: Any) -> Summary:
        if scheduler:
            arguments = {name: _absolute(value) for name, value in arguments.items()}
        return function(workers=Workers(jobs, scheduler), **arguments)

    return gather


def _absolute(value: Any) -> Any:
    if type(value) is tuple:
        return tuple(map(_absolute, value))
    return value.absolute() if isinstance(value, Path) else value


def time_zone(name: str | tzinfo) -> tzinfo:
    """An option type: an offset such as +02:00, or a zone such as Europe/Berlin."""
    if isinstance(name, tzinfo):
        return name
    try:
        return (datetime.strptime(name, "%z").tzinfo or UTC) if name.startswith(("+", "-")) else ZoneInfo(name)
    except (ValueError, ZoneInfoNotFoundError, OSError):
        raise ValueError(f"'{name}' is neither an offset such as +02:00 nor a zone such as Europe/Berlin") from None


def time_options(function: Callable[..., Summary]) -> Callable[..., Summary]:
    """Passes `hints`, and adds what the readers had to assume to the summary's notes."""

    @click.option("--timezone", type=time_zone, metavar="ZONE", help="Of times that name none.  [default: UTC]")
    @date_order_option
    @functools.wraps(function)
    def gather(timezone: tzinfo | None, day_first: bool | None, **arguments: Any) -> Summary:
        assumed: list[str] = []
        summary = function(hints=TimeHints(timezone, day_first, assumed), **arguments)
        return summary | {"notes": [*assumed, *summary.get("notes", ())]} if assumed else summary

    return gather


def period_between(start: str | None, end: str | None, hints: TimeHints) -> Period:
    try:
        start_s, end_s = parse_times([start or "", end or ""], hints).tolist()
    except BadCell as bad:
        raise click.UsageError(f"{('--start', '--end')[bad.index]} {bad}") from None
    if start_s > end_s:
        raise click.UsageError("--start is after --end")
    return Period(-FAR_S if math.isnan(start_s) else start_s, FAR_S if math.isnan(end_s) else end_s)


def period_options(function: Callable[..., Summary]) -> Callable[..., Summary]:
    """Passes `period`."""

    @click.option("--start", metavar="TIME", help="Leave out what is earlier.")
    @click.option("--end", metavar="TIME", help="Leave out what is later.")
    @time_options
    @functools.wraps(function)
    def gather(start: str | None, end: str | None, hints: TimeHints, **arguments: Any) -> Summary:
        return function(period=period_between(start, end, hints), **arguments)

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
