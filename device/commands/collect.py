"""`skyseam collect`."""

from pathlib import Path

import click

from skyseam.device.commands.common import EXISTING_FOLDER, NEW_FOLDER, Summary, command, progress
from skyseam.services.store import copy_folder, count_files


@command("skyseam collect /var/lib/skyseam/data --out /media/stick/roof")
@click.argument("folder", type=EXISTING_FOLDER)
@click.option("--out", type=NEW_FOLDER, required=True, help="A new folder, or an earlier copy to bring up to date.")
def collect(folder: Path, out: Path) -> Summary:
    """Copy a data folder, even while it is being recorded. Each file is checked, and a second run resumes."""
    failed = list(filter(None, progress(copy_folder(folder, out), "files", count_files(folder))))
    return {"files": count_files(out), "failed": failed}
