"""ZIP files, .npz among them, that may be damaged or far larger than they look."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO
from zipfile import ZipFile

from skyseam.base.errors import InputError


@contextmanager
def reading_archive(source: Path | BinaryIO, limit_bytes: int, complaint: str, remedy: str) -> Iterator[ZipFile]:
    """Any failure within the block becomes `complaint`, with its cause."""
    try:
        with ZipFile(source) as archive:
            if sum(member.file_size for member in archive.infolist()) > limit_bytes:
                raise ValueError(f"it unpacks to over {limit_bytes >> 20} MiB")
            yield archive
    except Exception as error:  # zipfile, zlib, json and numpy each have several ways to say "damaged"
        raise InputError(f"{complaint} ({error}). {remedy}") from error
