"""How much input is accepted. Each limit is far above real use."""

from pathlib import Path

from skyseam.base.errors import InputError

MAX_IMAGE_PIXELS = 200_000_000
MAX_VIDEO_PIXELS = 80_000_000  # of a frame. An 11K sphere has 56 million
MAX_IMAGES = 500_000  # in one call
MAX_FILE_BYTES = 2 * 1024**3
MAX_LINE_CHARACTERS = 65_536


def check_file_size(path: Path, limit_bytes: int = MAX_FILE_BYTES) -> None:
    if (size := path.stat().st_size) > limit_bytes:
        raise InputError(f"{path}: {size / 2**20:.0f} MiB is over the limit of {limit_bytes / 2**20:.0f} MiB")
