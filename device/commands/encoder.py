"""`skyseam encoder`."""

from pathlib import Path

import click

from skyseam.device.commands.common import EXISTING_FOLDER, NEW_FOLDER, Summary, command
from skyseam.services.scene import fetch_encoder

encoder_option = click.option("--encoder", type=EXISTING_FOLDER, help="A folder from `skyseam encoder --out`.")


@command("skyseam encoder\nskyseam encoder --out /opt/skyseam/encoder")
@click.option("--out", type=NEW_FOLDER, help="A folder for a copy, for the daemon or for a machine with no network.")
def encoder(out: Path | None) -> Summary:
    """Download the scene encoder (88 MB) from the model hub, unless it is here already.

    Photo commands do this themselves. Name a copy's folder with --encoder, or in SKYSEAM_ENCODER.
    """
    return {"wrote": [fetch_encoder(out)]}
