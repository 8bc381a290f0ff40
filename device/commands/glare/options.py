"""Options that the glare commands share."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from skyseam.device.commands.common import EXISTING_FILE, Summary
from skyseam.services.glare import Mount

if TYPE_CHECKING:
    from skyseam.services.bearing import Wind

config_option = click.option("--config", type=EXISTING_FILE, help="The config whose [[mounts]] are the cameras.")
cloud_option = click.option("--cloud", type=click.FloatRange(0, 1), help="Cloud cover, 0 to 1. Clear if left out.")
model_option = click.option("--model", type=EXISTING_FILE, help="A model from 'skyseam glare train'.")


def wind_type(text: str) -> "Wind":
    from skyseam.services.bearing import Wind

    return Wind.parse(text)


def transect_options(function: Callable[..., Summary]) -> Callable[..., Summary]:
    """Passes `reading`, the keywords of `read_survey`."""

    @click.option(
        "--read-as",
        type=click.Choice(["lines", "pairs", "area"]),
        help="Take the file's points as lines, as transects' ends two by two, or as outlines.",
    )
    @click.option("--crs", metavar="EPSG:N", help="The coordinate system of transects that name none.")
    @click.option("--layer", help="Of the transects, in a file with several.")
    @functools.wraps(function)
    def gather(read_as: str | None, crs: str | None, layer: str | None, **arguments: Any) -> Summary:
        return function(reading={"read_as": read_as, "crs": crs, "layer": layer}, **arguments)

    return gather


def read_mounts(config: Path | None, names: tuple[str, ...] = ()) -> list[Mount]:
    """The config's cameras, or those of them that are named."""
    from skyseam.device.config.load import load_config

    mounts = {mount.name: Mount(**mount.model_dump()) for mount in load_config(config).mounts}
    if not mounts:
        raise click.UsageError("the config has no [[mounts]] to say where the cameras point")
    if strangers := [name for name in names if name not in mounts]:
        raise click.UsageError(f"no camera is named '{strangers[0]}'. The config has {', '.join(mounts)}")
    return [mounts[name] for name in names or mounts]
