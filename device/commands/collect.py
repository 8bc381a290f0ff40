"""`skyseam collect`."""

from functools import partial
from pathlib import Path

import click

from skyseam.device.commands.common import EXISTING_FOLDER, NEW_FOLDER, Summary, command, progress
from skyseam.services.recording import collect_folder
from skyseam.services.store import Remote, is_remote

EXAMPLE = """\
skyseam collect /var/lib/skyseam/data --out /media/stick/roof
skyseam collect pi@roof.local:/var/lib/skyseam/data --out roof
skyseam collect /var/lib/skyseam/data --out mybucket:roof"""


@command(EXAMPLE)
@click.argument("folder")
@click.option("--out", metavar="FOLDER", required=True, help="A new folder, or an earlier copy to bring up to date.")
def collect(folder: str, out: str) -> Summary:
    """Copy a data folder, even while it is being recorded. Each file is checked, and a second run resumes.

    Either folder can be remote: USER@HOST:PATH over SFTP, or NAME:PATH from `rclone config`.
    """
    source = _place(folder, EXISTING_FOLDER, is_remote(folder) and not Path(folder).is_dir())
    collected = collect_folder(source, _place(out, NEW_FOLDER, is_remote(out)), partial(progress, unit="files"))
    return {"files": collected.files, "wrote": [out], "notes": collected.notes, "failed": collected.failed}


def _place(text: str, kind: click.Path, is_elsewhere: bool) -> Path | Remote:
    return Remote.named_by_user(text) if is_elsewhere else Path(str(kind.convert(text, None, None)))
