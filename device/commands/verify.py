"""`skyseam verify`."""

from pathlib import Path

import click

from skyseam.device.commands.common import EXISTING_FOLDER, Summary, command, progress
from skyseam.services.store import (
    CatalogueDamaged,
    check_catalogue,
    check_files,
    count_files,
    foreign_files,
    is_offsite_copy,
    name_some,
)

OFFSITE = "This is the link's copy. Its newest files, and most of a station's bearings, show once it is collected."


@command("skyseam verify demo/station")
@click.argument("folder", type=EXISTING_FOLDER)
def verify(folder: Path) -> Summary:
    """Check the catalogue, and every stored file against its checksum. Names each that is damaged or unknown."""
    failed, count = check_catalogue(folder), 0
    try:
        count = count_files(folder)
        failed += filter(None, progress(check_files(folder), "files", count))
    except CatalogueDamaged as error:
        failed = failed or [str(error)]
    notes = [f"Not skyseam's, and not checked: {name_some(foreign, 10)}"] if (foreign := foreign_files(folder)) else []
    notes += [OFFSITE] if is_offsite_copy(folder) else []
    return {"files": count, "sound": not failed, "notes": notes, "failed": failed}
