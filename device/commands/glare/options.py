"""Options that the glare commands share."""

from pathlib import Path

import click

from skyseam.device.commands.common import EXISTING_FILE
from skyseam.services.glare import Mount

config_option = click.option("--config", type=EXISTING_FILE, help="The config whose [[mounts]] are the cameras.")
cloud_option = click.option("--cloud", type=click.FloatRange(0, 1), help="Cloud cover, 0 to 1. Clear if left out.")
model_option = click.option("--model", type=EXISTING_FILE, help="A model from 'skyseam glare train'.")


def read_mounts(config: Path | None, names: tuple[str, ...] = ()) -> list[Mount]:
    """The config's cameras, or those of them that are named."""
    from skyseam.device.config.load import load_config

    mounts = {mount.name: Mount(**mount.model_dump()) for mount in load_config(config).mounts}
    if not mounts:
        raise click.UsageError("the config has no [[mounts]] to say where the cameras point")
    if strangers := [name for name in names if name not in mounts]:
        raise click.UsageError(f"no camera is named '{strangers[0]}'. The config has {', '.join(mounts)}")
    return [mounts[name] for name in names or mounts]
