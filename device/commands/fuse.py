"""`skyseam fuse`."""

import functools
from pathlib import Path

import click
import cv2
import numpy as np

from skyseam.device.commands.common import EXISTING_FOLDER, NEW_FILE, Summary, command
from skyseam.services.files import encode_image, write_bytes
from skyseam.services.hdr import find_listing, fuse_files, read_bracket
from skyseam.services.hdr.preview import preview

# OpenCV would otherwise store three float channels as LogLuv, which cannot hold a negative number.
EXACT_TIFF = (cv2.IMWRITE_TIFF_COMPRESSION, cv2.IMWRITE_TIFF_COMPRESSION_NONE)


@command("skyseam fuse bracket --black-level 60 --white-level 1023 --out log.tif --picture look.png")
@click.argument("folder", type=EXISTING_FOLDER)
@click.option(
    "--out", type=NEW_FILE.of(".tif", ".tiff"), required=True, help="A TIFF of float32 natural-log irradiance."
)
@click.option("--black-level", type=click.FloatRange(0, 65535), help="Of 16-bit frames. Estimated if left out.")
@click.option("--white-level", type=click.FloatRange(1, 65535), help="Of 16-bit frames. Estimated if left out.")
@click.option(
    "--clipped", type=NEW_FILE.of(".png", ".tif", ".tiff"), help="A mask that is 255 where every frame is saturated."
)
@click.option("--picture", type=NEW_FILE, help="An 8-bit picture to look at.")
def fuse(
    folder: Path,
    out: Path,
    black_level: float | None,
    white_level: float | None,
    clipped: Path | None,
    picture: Path | None,
) -> Summary:
    """Fuse an exposure bracket into log irradiance.

    FOLDER holds the frames and exposures.csv, with the columns file and seconds. 16-bit frames are taken as linear.
    For 8-bit frames the camera's response is recovered.
    """
    outputs = [path for path in (out, clipped, picture) if path]
    bracket = read_bracket(folder, [path.resolve() for path in outputs])
    taken = {path.resolve() for path in (*bracket.paths, find_listing(folder)) if path}
    for path in outputs:
        if path.resolve() in taken:
            raise click.UsageError(f"{path} is part of the bracket. Write the result somewhere else")

    fused = fuse_files(bracket, black_level, white_level)
    summary = {"frames": len(bracket.paths), "size": f"{bracket.shape[1]}x{bracket.shape[0]}"}
    del bracket  # and the frames that it keeps, before the result is encoded
    saturated = functools.reduce(np.logical_or, np.moveaxis(np.atleast_3d(fused.clipped), 2, 0))
    files = {}
    if clipped:
        files[clipped] = encode_image(saturated.astype(np.uint8) * 255, clipped.suffix)
    if picture:
        files[picture] = encode_image(preview(fused.log), picture.suffix)
    files[out] = encode_image(fused.log, ".tif", EXACT_TIFF)
    for path, data in files.items():
        write_bytes(path, data)

    levels = {"black_level": fused.black_level, "white_level": fused.white_level}
    return {
        **summary,
        **({"response": "linear", **levels} if fused.response is None else {"response": "recovered"}),
        "range_stops": float(np.ptp(fused.log)) / np.log(2),
        "clipped_pixels": np.count_nonzero(saturated),
    }
