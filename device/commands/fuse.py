"""`skyseam fuse`."""

from pathlib import Path

import click
import numpy as np

from skyseam.device.commands.common import EXISTING_FOLDER, NEW_FILE, Summary, command
from skyseam.services.files import write_image
from skyseam.services.hdr import find_listing, fuse_files, read_bracket
from skyseam.services.hdr.exif import has_exposure
from skyseam.services.hdr.output import SUFFIXES, write_irradiance
from skyseam.services.hdr.preview import preview


@command("skyseam fuse bracket --out scene.hdr --picture look.png\nskyseam fuse raw --black-level 60 --out log.tif")
@click.argument("folder", type=EXISTING_FOLDER)
@click.option(
    "--out", type=NEW_FILE.of(*SUFFIXES), required=True, help="Log irradiance as .tif, or linear as .hdr or .exr."
)
@click.option("--black-level", type=click.FloatRange(0, 65535), help="Of 16-bit frames. Estimated if left out.")
@click.option("--white-level", type=click.FloatRange(1, 65535), help="Of 16-bit frames. Estimated if left out.")
@click.option(
    "--clipped", type=NEW_FILE.of(".png", ".tif", ".tiff"), help="A mask that is 255 where every frame is saturated."
)
@click.option("--picture", type=NEW_FILE, help="An 8-bit picture to look at.")
@click.option("--still", is_flag=True, help="Neither the camera nor the scene moved: do not align or remove ghosts.")
def fuse(
    folder: Path,
    out: Path,
    black_level: float | None,
    white_level: float | None,
    clipped: Path | None,
    picture: Path | None,
    still: bool,
) -> Summary:
    """Fuse an exposure bracket into log irradiance.

    FOLDER holds the frames: JPEG, HEIC, raw, PNG or TIFF. Exposures come from their EXIF tags, or from an
    exposures.csv with the columns file and seconds.
    """
    outputs = [path for path in (out, clipped, picture) if path]
    bracket = read_bracket(folder, [path.resolve() for path in outputs], may_be_turned=True)
    taken = {path.resolve() for path in (*bracket.paths, find_listing(folder)) if path}
    for path in outputs:
        # An output may replace an earlier one, but never a picture with a camera's exposure in it.
        if path.resolve() in taken or (path.exists() and path.parent.samefile(folder) and has_exposure(path)):
            raise click.UsageError(f"{path} is part of the bracket. Write the result somewhere else")

    fused = fuse_files(bracket, black_level, white_level, still)
    summary = {
        "frames": len(bracket.paths),
        "size": f"{bracket.shape[1]}x{bracket.shape[0]}",
        "response": "linear" if fused.levels else "recovered",
        **dict(zip(("black_level", "white_level"), fused.levels or (), strict=False)),
        "range_stops": float(np.ptp(fused.log)) / np.log(2),
        "clipped_pixels": np.count_nonzero(fused.clipped),
        "aligned_by_px": fused.shift_px,
        "ghosts_percent": 100 * fused.moved_share,
        "notes": fused.notes,
    }
    if picture:
        write_image(picture, preview(fused.log))
    if clipped:
        write_image(clipped, fused.clipped.view(np.uint8) * 255)
    write_irradiance(out, fused.log)
    return summary
