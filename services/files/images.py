"""Finding, reading and writing images. Colour is in OpenCV's order: blue, green, red."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import cv2
import numpy as np

from skyseam.base.arrays import Array
from skyseam.base.errors import InputError
from skyseam.services.files.atomic import write_bytes
from skyseam.services.files.kinds import IMAGE_SUFFIXES, is_data_folder, is_image
from skyseam.services.files.limits import MAX_IMAGE_PIXELS, check_file_size

MAPPED_BYTES = 100 * 2**20  # a larger file is not read whole, so that one which is no image is refused at once


def list_images(sources: Iterable[Path]) -> list[Path]:
    """Files as given, and each folder's images in name order."""
    paths: list[Path] = []
    for source in sources:
        if is_data_folder(source):
            raise InputError(f"{source}: this is a unit's data folder. `skyseam --help` lists the commands for one")
        found = sorted(filter(is_image, source.iterdir())) if source.is_dir() else [source]
        if not found:
            raise InputError(f"{source}: no images here ({', '.join(sorted(IMAGE_SUFFIXES))})")
        paths += found
    return paths


def refuse_same_stems(paths: Iterable[Path]) -> None:
    """For commands that name each output after its input's stem."""
    seen: dict[str, Path] = {}
    for path in paths:
        if (first := seen.setdefault(path.stem.casefold(), path)) is not path:
            raise InputError(f"{first} and {path} would write the same output. Rename one, or run them apart")


def read_image(path: Path, flags: int = cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH) -> Array:
    """Upright by its EXIF tag and without alpha; by default grey or colour, and as deep as it was saved."""
    check_file_size(path)
    data = np.memmap(path, np.uint8, "r") if path.stat().st_size > MAPPED_BYTES else np.fromfile(path, np.uint8)
    try:
        image = cv2.imdecode(data, flags) if data.size else None
    except cv2.error as error:
        if "CV_IO_MAX_IMAGE" in str(error):
            raise InputError(f"{path}: over the limit of {MAX_IMAGE_PIXELS // 10**6} megapixels") from error
        image = None
    if image is None:
        raise InputError(f"{path}: not a readable image (damaged, cut short or of an unknown format)")
    return image


def read_mask(path: Path, shape: tuple[int, ...] | None = None, of: str = "the image") -> Array:
    """True where it is over half its highest value, so 0 and 1 serve as well as 0 and 255."""
    mask = read_image(path, cv2.IMREAD_GRAYSCALE | cv2.IMREAD_ANYDEPTH)
    if shape and mask.shape != shape[:2]:
        sizes = f"{mask.shape[1]}x{mask.shape[0]} pixels, but {of} is {shape[1]}x{shape[0]}"
        raise InputError(f"{path}: the mask is {sizes}")
    return np.asarray(mask > mask.max() / 2)


def encode_image(image: Array, suffix: str, options: Sequence[int] = ()) -> bytes:
    encoded, data = cv2.imencode(suffix, image, list(options)) if cv2.haveImageWriter(f"x{suffix}") else (False, None)
    if not encoded or data is None:
        raise InputError(f"cannot write this image as '{suffix}'. Use .png or .tif")
    return data.tobytes()


def write_image(path: Path, image: Array, options: Sequence[int] = ()) -> None:
    write_bytes(path, encode_image(image, path.suffix, options))


def eight_bit(image: Array) -> Array:
    """Any depth as an ordinary picture."""
    if image.dtype == np.uint8:
        return image
    if image.dtype.kind == "f":  # linear light, with 1 as white
        return np.asarray(np.rint(255 * np.nan_to_num(image).clip(0, 1) ** (1 / 2.2)), np.uint8)
    white = next((level for level in (1023, 4095, 16383) if image.max() <= level), 65535)  # sensors store fewer bits
    return cv2.convertScaleAbs(image, alpha=255 / white)
