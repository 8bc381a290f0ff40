"""`skyseam units`: the files that run an installed skyseam under systemd."""

import re
import sysconfig
from importlib.resources import files
from pathlib import Path

import click

from skyseam.base.errors import InputError
from skyseam.device.commands.common import NEW_FOLDER, Summary, command
from skyseam.services.files import write_bytes

USUAL_PROGRAM = "/opt/skyseam/bin/skyseam"


@command("skyseam units --out units/")
@click.option("--out", type=NEW_FOLDER, required=True, help="The folder to write them to.")
@click.option(
    "--program",
    type=click.Path(dir_okay=False, path_type=Path),
    help="The skyseam command that the units start.  [default: this one]",
)
def units(out: Path, program: Path | None) -> Summary:
    """Write the systemd units, with the rules, users and settings that they need, and say where each belongs.

    On a Raspberry Pi, `sudo make install` in a checkout does all of this for you.
    """
    start = _exec_word((program or Path(sysconfig.get_path("scripts")) / "skyseam").absolute())
    sources = files("skyseam.device") / "systemd"
    destinations = dict(line.split() for line in (sources / "files.txt").read_text(encoding="utf-8").splitlines())
    for name in destinations:
        text = (sources / name).read_text(encoding="utf-8")
        write_bytes(out / name, text.replace(USUAL_PROGRAM, start).encode())
    return {"files": [{"file": out / name, "belongs_in": folder} for name, folder in destinations.items()]}


def _exec_word(program: Path) -> str:
    path = str(program)
    if not path.isprintable() or re.search(r"""["'\\$]""", path):
        raise InputError(f"{path}: systemd starts no program with a quote, a backslash or $ in its path. Move it")
    path = path.replace("%", "%%")
    return f'"{path}"' if " " in path else path
