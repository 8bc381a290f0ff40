"""A picture of a station's view, and a first mask for someone to correct."""

from pathlib import Path

import numpy as np

from skyseam.base.errors import InputError
from skyseam.services.files import write_image
from skyseam.services.hdr.preview import preview
from skyseam.services.skyline import Default
from skyseam.services.study.items import Finder
from skyseam.services.study.reading import Reader
from skyseam.services.study.selection import unwrapped_alike

CAPTURES = 25
AGREEMENT = 0.8  # of the captures, for a pixel to get a label


def write_draft(data: Path, out: Path) -> int:
    """Write view.png and mask.png from captures spread over the deployment, and return how many were used."""
    if (out / "mask.png").exists():
        raise InputError(f"{out / 'mask.png'} exists, and may hold corrections. Move it, or choose another folder")
    items = [item for item in Finder().items(data) if item.capture]
    items = unwrapped_alike([item for item in items if item.path == data])
    if not (items := [item for item in items if item.capture and not item.capture.flags] or items):
        raise InputError(f"{data}: not a data folder with a skyline and both bands of some capture")
    with Reader() as reader:
        views = [reader.view(item) for item in items[:: -(-len(items) // CAPTURES)]]
    votes = np.mean([Default().sky(view) for view in views], axis=0)
    mask = np.select([~views[0].valid, votes >= AGREEMENT, votes <= 1 - AGREEMENT], [128, 255, 0], 128)
    write_image(out / "view.png", preview(np.median([view.uv - np.median(view.uv) for view in views], axis=0)))
    write_image(out / "mask.png", mask.astype(np.uint8))
    return len(views)
