"""A camera's raw files as linear frames."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from skyseam.base.arrays import Array
from skyseam.base.errors import InputError
from skyseam.services.files.kinds import RAW_SUFFIXES
from skyseam.services.files.limits import MAX_IMAGE_PIXELS, check_file_size


def is_raw(path: Path) -> bool:
    return path.suffix.lower() in RAW_SUFFIXES


def read_linear(path: Path) -> Array:
    """In the sensor's own colours, from black at 0 to white at 65535, so that every channel clips at one level."""
    import rawpy

    with _opened(path) as raw:
        colour = raw.postprocess(
            demosaic_algorithm=rawpy.DemosaicAlgorithm.LINEAR,  # the others let a clipped channel spoil the rest
            output_color=rawpy.ColorSpace.raw,
            user_wb=[1, 1, 1, 1],
            gamma=(1, 1),
            no_auto_bright=True,
            adjust_maximum_thr=0,
            output_bps=16,
        )
    return np.ascontiguousarray(np.atleast_3d(colour)[..., ::-1].squeeze())


def log_white_balance(path: Path) -> Array:
    """To add to blue, green and red: the camera's as shot, or else for daylight."""
    with _opened(path) as raw:
        gains = next(
            (each[2::-1] for each in (raw.camera_whitebalance, raw.daylight_whitebalance) if min(each[:3]) > 0), [1] * 3
        )
    return np.asarray(np.log(np.divide(gains, gains[1])), np.float32)


def shot_settings(path: Path) -> tuple[float, float, float]:
    """Seconds, f-number and ISO; 0 where unknown. Before rawpy 0.27 none is known."""
    with _opened(path) as raw:
        return (
            (raw.other.shutter_speed, raw.other.aperture, raw.other.iso_speed) if hasattr(raw, "other") else (0, 0, 0)
        )


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    import rawpy

    check_file_size(path)
    try:
        with path.open("rb") as file, rawpy.imread(file) as raw:
            if raw.sizes.width * raw.sizes.height > MAX_IMAGE_PIXELS:
                raise InputError(f"{path}: over the limit of {MAX_IMAGE_PIXELS // 10**6} megapixels")
            yield raw
    except rawpy.LibRawError as error:
        raise InputError(f"{path}: not a readable raw file (damaged, cut short or of an unknown camera)") from error
