"""A bracket as files: a folder of frames, whose exposures are in exposures.csv or in their own tags."""

from collections.abc import Collection
from fractions import Fraction
from pathlib import Path

import numpy as np

from skyseam.base.errors import InputError
from skyseam.services.files import Table, list_images, listed_path, read_image, read_table
from skyseam.services.hdr.exif import exposures_from_tags
from skyseam.services.hdr.frames import Bracket, described
from skyseam.services.hdr.linear import MAX_FRAMES
from skyseam.services.hdr.raw import is_raw

LISTING = "exposures.csv"
_ALIASES = {"file": ("filename", "file_name", "name", "image"), "seconds": ("exposure_s", "exposure_seconds")}


def find_listing(folder: Path) -> Path | None:
    return next((path for path in sorted(folder.iterdir()) if path.name.lower() == LISTING), None)


def read_bracket(folder: Path, outputs: Collection[Path] = (), may_be_turned: bool = False) -> Bracket:
    """An unlisted image that looks like one of the frames is a missing exposure, unless it is one of `outputs`."""
    if (listing := find_listing(folder)) is None:
        return _from_tags(folder, outputs, may_be_turned)
    table = read_table(listing, ["file", "seconds"], _ALIASES)
    if not 0 < len(table) <= MAX_FRAMES:
        raise InputError(f"{listing}: lists {len(table)} frames, and a bracket has 1 to {MAX_FRAMES}")
    paths: list[Path] = []
    for row, name in enumerate(table.text("file")):
        path = listed_path(folder, name)
        if not path.is_file():
            raise table.error(row, "file", "does not exist")
        if path in paths:
            raise table.error(row, "file", "is listed twice")
        paths.append(path)
    bracket = Bracket(paths, [_seconds(table, row) for row in range(len(table))], may_be_turned)
    for path in sorted(set(list_images([paths[0].parent])) - set(paths)):
        is_candidate = path.suffix == paths[0].suffix and path.resolve() not in outputs
        if is_candidate and (is_raw(path) or described(read_image(path)) == described(bracket[0])):
            raise InputError(f"{path}: has no exposure in {listing.name}. List it there, or move it away")
    return bracket


def _from_tags(folder: Path, outputs: Collection[Path], may_be_turned: bool) -> Bracket:
    """Of a camera that saves each shot twice, the raw files. Results of earlier runs are no frames."""
    paths = sorted(filter(is_raw, folder.glob("[!.]*"))) or list_images([folder])
    paths = [path for path in paths if path.resolve() not in outputs and path.suffix.lower() not in (".hdr", ".exr")]
    if not 0 < len(paths) <= MAX_FRAMES:
        raise InputError(f"{folder}: holds {len(paths)} frames, and a bracket has 1 to {MAX_FRAMES}")
    remedy = f"If it is no frame, move it away; or write an {LISTING}, with the headings file,seconds"
    return Bracket(paths, exposures_from_tags(paths, remedy), may_be_turned)


def _seconds(table: Table, row: int) -> float:
    """A decimal, or a fraction as on a camera's dial."""
    text = table.text("seconds")[row].replace(",", ".")
    try:
        seconds = float(Fraction(text) if "/" in text else text)
    except (ValueError, ZeroDivisionError, OverflowError):
        seconds = np.nan
    if not 1e-9 <= seconds <= 1e6:
        raise table.error(row, "seconds", "is not an exposure in seconds, such as 0.004 or 1/250")
    return seconds
