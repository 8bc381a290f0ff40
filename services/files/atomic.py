"""Files are written whole or not at all, and never over an input."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from skyseam.base.errors import InputError

PARTIAL_PREFIX = ".partial-"


class OverwriteError(InputError):
    """An output is also an input."""


def refuse_to_overwrite(outputs: Iterable[Path], inputs: Iterable[Path]) -> None:
    """Files are compared by inode, so a link or another letter case does not hide a match."""
    existing = {_inode(path): path for path in outputs if path.exists()}
    for path in inputs:
        if existing and path.exists() and (output := existing.get(_inode(path))):
            raise OverwriteError(f"{output} is also an input. Write the result somewhere else")


def _inode(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino


@contextmanager
def writing(path: Path) -> Iterator[Path]:
    """Yield a scratch path with the same suffix, which takes the place of `path` if the block succeeds."""
    scratch = path.with_name(f"{PARTIAL_PREFIX}{os.getpid()}-{path.name}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield scratch
        scratch.replace(path)
    except OSError as error:
        if error.errno and error.filename in (None, str(scratch)):
            raise OSError(error.errno, error.strerror, str(path)) from error
        raise
    finally:
        with suppress(OSError):
            scratch.unlink()


def write_bytes(path: Path, data: bytes, durable: bool = False) -> None:
    """`durable` also outlasts a power cut: the data reaches the disk before the name, and the name before return."""
    with writing(path) as scratch, scratch.open("wb") as file:
        file.write(data)
        if durable:
            file.flush()
            os.fsync(file.fileno())
    if durable:
        sync_folder(path.parent)


def sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
