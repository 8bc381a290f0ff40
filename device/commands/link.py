"""`skyseam link`."""

import os
from collections.abc import Callable
from functools import partial
from importlib.resources import files
from pathlib import Path

import click

from skyseam.base.errors import InputError, SkyseamError
from skyseam.device.commands.common import NEW_FILE, Summary, command, group, unit_options
from skyseam.device.link.destinations import alert_destinations, beat
from skyseam.device.link.offsite import check_remote
from skyseam.device.link.settings import SYSTEM_SETTINGS, load_settings
from skyseam.device.link.state import SYSTEM_LINK_STATE, LinkState, Notice, link_lines

settings_option = click.option(
    "--settings", "file", type=click.Path(path_type=Path), default=SYSTEM_SETTINGS, help="The link's own file."
)
state_option = click.option(
    "--state",
    type=click.Path(file_okay=False, path_type=Path),
    default=SYSTEM_LINK_STATE,
    help="Where it keeps its state.",
)


@command("skyseam link\nskyseam link --data data --settings link.toml --state link-state")
@unit_options
@settings_option
@state_option
def run(folder: Path, file: Path, state: Path) -> Summary:
    """Run the link until SIGTERM or Ctrl-C. With no destination it sends nothing."""
    from skyseam.device.link.run import Link, run_link
    from skyseam.drivers.clock import SystemClock

    state.mkdir(parents=True, exist_ok=True)
    clock, kept = SystemClock(), LinkState(state)
    try:
        settings = load_settings(file, folder)
        running = Link(folder, settings, kept, clock)
    except SkyseamError as error:
        kept.report("settings", f"FAILED: {error}")  # for the console
        kept.save(clock.system_utc_s())
        raise
    run_link(running, settings)
    return {}


@command("skyseam link init --out link.toml")
@click.option("--out", type=NEW_FILE.of(".toml"), required=True, help="Where to write it.")
def init(out: Path) -> Summary:
    """Write the link's file, with no destination, for only its owner to read."""
    if out.exists():
        raise InputError(f"{out} exists, and is left as it is. Choose another name")
    with open(out, "xb", opener=partial(os.open, mode=0o600)) as file:
        file.write(files("skyseam.device.link").joinpath("link.toml").read_bytes())
    return {}


@command("sudo -u skyseam-link skyseam link test", "test")
@unit_options
@settings_option
def try_each(folder: Path, file: Path) -> Summary:
    """Try each destination, and say what failed."""
    settings = load_settings(file, folder)
    notice = Notice("test", "a test", "Alerts from this unit will arrive here.", "info")
    trials: dict[str, Callable[[], str | None]] = {
        each.name: partial(each.send, notice) for each in alert_destinations(settings)
    }
    if settings.alerts.heartbeat_url:
        trials["heartbeat"] = partial(beat, settings, settings.alerts.heartbeat_url)
    if settings.mqtt.url:
        from skyseam.device.link.mqtt import try_broker

        trials["mqtt"] = partial(try_broker, settings)
    if offsite := settings.copy.offsite(SYSTEM_LINK_STATE):
        trials["copy"] = partial(check_remote, offsite)
    reached, failed = [], [] if trials else [f"{file} names no destination"]
    for name, trial in trials.items():
        try:
            failure = trial()
        except SkyseamError as error:
            failure = str(error)
        if failure:
            failed.append(f"{name}: {failure}")
        else:
            reached.append(name)
    return {"reached": reached, "failed": failed}


@command("skyseam link status", lines=lambda summary: summary["link"])
@state_option
def status(state: Path) -> Summary:
    """Say how each destination is doing."""
    return {"link": list(link_lines(state))}


link = group(
    "link",
    "Send status, alerts and a copy of the data away from the unit.",
    "sudo -u skyseam-link skyseam link test",
    [run, init, try_each, status],
    default="run",
)
