"""`skyseam web`."""

import json
import sys
from functools import partial
from pathlib import Path

import click

from skyseam.device.commands.common import epilog
from skyseam.device.config.locate import config_file
from skyseam.device.web.access import DEFAULT_LISTEN, Access, address_lines, load_access, parse_listen

ANY_PATH = click.Path(path_type=Path)  # the page must start whatever is missing


@click.command(epilog=epilog("skyseam web --data data\nskyseam web --listen 0.0.0.0:8731\nskyseam web --address"))
@click.option("--data", type=ANY_PATH, help="The data folder, in place of the config's.")
@click.option("--config", type=ANY_PATH, help="The config; /etc/skyseam/config.toml if that exists.")
@click.option(
    "--listen", metavar="HOST:PORT", default=DEFAULT_LISTEN, show_default=True, help="0.0.0.0 is every network."
)
@click.option("--host", "names", metavar="NAME", multiple=True, help="Another name by which the unit is reached.")
@click.option("--address", is_flag=True, help="Only print the page's address, with its key and a QR code.")
@click.option("--new-key", is_flag=True, help="Replace the key, which shuts out everybody who had it.")
@click.option("--json", "as_json", is_flag=True, help="Print the address as one JSON object.")
def web(
    data: Path | None,
    config: Path | None,
    listen: str,
    names: tuple[str, ...],
    address: bool,
    new_key: bool,
    as_json: bool,
) -> None:
    """Serve the live page, until SIGTERM or Ctrl-C. It works while the daemon is dead or the config is broken."""
    parse_listen(listen)
    access = load_access(new_key=True) if new_key else None
    if address:
        announce(access or load_access(), as_json, is_asked=True)
        return
    import asyncio

    from skyseam.device.operations import Unit
    from skyseam.device.web.server import serve

    asyncio.run(serve(Unit(data, config_file(config)), listen, partial(announce, as_json=as_json), names))


def announce(access: Access, as_json: bool = False, is_asked: bool = False) -> None:
    """Unasked, the key goes only to a terminal, since anything else may be a log."""
    if as_json:
        click.echo(json.dumps({"url": access.url}))
    elif is_asked or sys.stdout.isatty():
        click.echo("\n".join(address_lines(access, ascii=sys.stdout.encoding.lower() != "utf-8")))
    else:
        click.echo(f"Listening on {access.listen}. `skyseam web --address` prints the page's address with its key.")
