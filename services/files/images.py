"""Finding, reading and writing images. Colour is in OpenCV's order: blue, green, red."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import cv2
import numpy as np

from skyseam.base.arrays import Array
from skyseam.base.errors import InputError
from skyseam.services.files.atomic import write_bytes
from skyseam.services.files.kinds import HEIF_SUFFIXES, PLAIN_SUFFIXES, RAW_SUFFIXES, is_data_folder, is_image
from skyseam.services.files.limits import MAX_IMAGE_PIXELS, MAX_IMAGES, check_file_size

MAPPED_BYTES = 100 * 2**20  # a larger file is not read whole, so that one which is no image is refused at once
_TWIN_SUFFIXES = RAW_SUFFIXES | HEIF_SUFFIXES


def list_images(sources: Iterable[Path]) -> list[Path]:
    """Files as given, and each folder's images in name order."""
    paths: list[Path] = []
    for source in sources:
        if is_data_folder(source):
            raise InputError(f"{source}: this is a unit's data folder. `skyseam --help` lists the commands for one")
        found = _images_in(source) if source.is_dir() else [source]
        if not found and (below := unread_subfolders([source])):
            raise InputError(below[0])
        if not found:
            raise InputError(f"{source}: no images here (JPEG, PNG, TIFF, WebP, Radiance, HEIC, DNG or other raw)")
        paths += found
        if len(paths) > MAX_IMAGES:
            raise InputError(f"{source}: over the limit of {MAX_IMAGES} images at once. Split the folder")
    return paths


def _images_in(folder: Path) -> list[Path]:
    """A camera can save one shot twice, as a JPEG and as raw or HEIC. The JPEG then stands for both."""
    images = sorted(filter(is_image, folder.iterdir()))
    plain = {path.stem for path in images if path.suffix.lower() in PLAIN_SUFFIXES}
    return [path for path in images if path.stem not in plain or path.suffix.lower() not in _TWIN_SUFFIXES]


def unread_subfolders(sources: Iterable[Path]) -> list[str]:
    """A sentence for each folder that has images one level down, as on a camera's card."""
    notes = []
    for source in filter(Path.is_dir, sources):
        if inner := next(filter(is_image, source.glob("[!.]*/*")), None):
            notes.append(f"{source}: images in its subfolders, such as {inner.parent.name}, are not read. Name those.")
    return notes


def refuse_same_stems(paths: Iterable[Path]) -> None:
    """For commands that name each output after its input's stem."""
    seen: dict[str, Path] = {}
    for path in paths:
        if (first := seen.setdefault(path.stem.casefold(), path)) is not path:
            raise InputError(f"{first} and {path} would write the same output. Rename one, or run them apart")


def read_image(path: Path, flags: int = cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH) -> Array:
    """Upright by its EXIF tag and without alpha; by default grey or colour, and as deep as it was saved."""
    check_file_size(path)
    if path.suffix.lower() in RAW_SUFFIXES:
        image = _as_asked(_develop_raw(path), flags)
    elif is_heif(path):
        image = _as_asked(_decode_heif(path), flags)
    else:
        image = _decode(path, flags)
    if image is None:
        raise InputError(f"{path}: not a readable image (damaged, cut short or of an unknown format)")
    return image


def _decode(path: Path, flags: int) -> Array | None:
    data = np.memmap(path, np.uint8, "r") if path.stat().st_size > MAPPED_BYTES else np.fromfile(path, np.uint8)
    try:
        return cv2.imdecode(data, flags) if data.size else None
    except cv2.error as error:
        if "CV_IO_MAX_IMAGE" in str(error):
            raise _too_large(path) from error
        return None


def is_heif(path: Path) -> bool:
    """By content, since sharing a photo often changes its format and not its name, or the reverse."""
    with path.open("rb") as file:
        return file.read(12)[4:] in (b"ftypheic", b"ftypheix", b"ftypheim", b"ftypheis", b"ftypmif1", b"ftypmsf1")


def _decode_heif(path: Path) -> Array | None:
    import pillow_heif

    try:
        picture = pillow_heif.open_heif(path, convert_hdr_to_8bit=True)
        if picture.size[0] * picture.size[1] <= MAX_IMAGE_PIXELS:
            pixels = np.atleast_3d(np.asarray(picture))
            return pixels[..., [2, 1, 0] if pixels.shape[2] > 2 else [0, 0, 0]]
    except (ValueError, EOFError, SyntaxError, RuntimeError):
        return None
    raise _too_large(path)


def _develop_raw(path: Path) -> Array | None:
    """As 8-bit sRGB, with the camera's white balance."""
    import rawpy

    try:
        with path.open("rb") as file, rawpy.imread(file) as raw:
            if raw.sizes.width * raw.sizes.height > MAX_IMAGE_PIXELS:
                raise _too_large(path)
            return np.asarray(np.atleast_3d(raw.postprocess(use_camera_wb=True, gamma=(2.4, 12.92)))[..., ::-1])
    except (rawpy.LibRawError, OSError):
        return None


def _as_asked(colour: Array | None, flags: int) -> Array | None:
    if colour is None:
        return None
    colour = np.ascontiguousarray(np.broadcast_to(colour, (*colour.shape[:2], 3)))
    return (
        colour.copy() if flags & (cv2.IMREAD_COLOR | cv2.IMREAD_ANYCOLOR) else cv2.cvtColor(colour, cv2.COLOR_BGR2GRAY)
    )


def _too_large(path: Path) -> InputError:
    return InputError(f"{path}: over the limit of {MAX_IMAGE_PIXELS // 10**6} megapixels")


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
