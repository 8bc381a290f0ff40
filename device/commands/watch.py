"""`skyseam watch`."""

from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

import click
import msgspec

from skyseam.base.messages import Stamped, streamed
from skyseam.base.text import printable
from skyseam.device import client
from skyseam.device.commands.common import epilog, unit_options

NOT_IN_LINES = ("type", "time", "cameras", "skyline", *Stamped.__struct_fields__)


@click.command(epilog=epilog("skyseam watch\nskyseam watch --data data --type bearing --type steering --json"))
@unit_options
@click.option("--type", "types", type=click.Choice(sorted(streamed()), False), multiple=True, help="Only these.")
@click.option("--count", type=click.IntRange(1), help="Stop after this many.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object a line.")
def watch(folder: Path, types: tuple[str, ...], count: int | None, as_json: bool) -> None:
    """Print the running daemon's messages as they happen, until Ctrl-C. Exits 1 when the daemon stops."""
    with suppress(KeyboardInterrupt):
        for message in islice(client.watch(folder, *(streamed()[name] for name in types)), count):
            fields = client.plain(message)
            click.echo(msgspec.json.encode(fields) if as_json else _line(fields))


def _line(fields: dict[str, Any]) -> str:
    shown = {name: value for name, value in fields.items() if name not in NOT_IN_LINES}
    if skyline := fields.get("skyline"):
        shown["flags"] = ",".join(skyline["flags"])
    pairs = (
        f"{name}={round(value, 6 if name in ('lat', 'lon') else 2) if isinstance(value, float) else value!r}"
        for name, value in shown.items()
        if value not in (None, "")
    )
    return printable(" ".join(filter(None, (fields.get("time"), fields["type"], *pairs))))
