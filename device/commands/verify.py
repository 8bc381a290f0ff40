"""`skyseam verify`."""

from pathlib import Path

import click

from skyseam.device.commands.common import EXISTING_FOLDER, Summary, command, progress
from skyseam.services.store import check_catalogue, check_files, count_files


@command("skyseam verify demo/station")
@click.argument("folder", type=EXISTING_FOLDER)
def verify(folder: Path) -> Summary:
    """Check the catalogue, and every stored file against its checksum. Names each that is damaged."""
    count = count_files(folder)
    failed = [*check_catalogue(folder), *filter(None, progress(check_files(folder), "files", count))]
    return {"files": count, "sound": not failed, "failed": failed}
