"""A bracket's frames: each decoded once, and then kept on the disk, so that memory does not grow with their number."""

import tempfile
import weakref
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from skyseam.base.arrays import Array
from skyseam.base.errors import InputError
from skyseam.services.files import read_image
from skyseam.services.hdr.raw import is_raw, read_linear

KEPT_BYTES = 32 * 2**20  # a smaller bracket stays in memory


class Bracket:
    def __init__(self, paths: list[Path], exposures_s: list[float], may_be_turned: bool = False) -> None:
        """Frames are checked against the first. If they `may_be_turned`, width and height may be swapped."""
        self.paths, self.exposures_s, self._may_be_turned = paths, exposures_s, may_be_turned
        self._file = tempfile.SpooledTemporaryFile(KEPT_BYTES)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._kept: dict[int, tuple[int, tuple[int, ...], np.dtype]] = {}  # offset, shape and type
        self[0] = first = _read(paths[0])
        self._first = described(first), described(first.swapaxes(0, 1))
        if first.dtype not in (np.uint8, np.uint16):
            raise InputError(f"{paths[0]}: frames must have 8 or 16 bits, and this one holds {first.dtype}")

    @property
    def shape(self) -> tuple[int, ...]:
        return self._kept[0][1]

    @property
    def dtype(self) -> np.dtype:
        return self._kept[0][2]

    def __iter__(self) -> Iterator[Array]:
        return (self[index] for index in range(len(self.paths)))

    def __getitem__(self, index: int) -> Array:
        if index in self._kept:
            return self.rows(index, slice(None))
        frame = _read(path := self.paths[index])
        if described(frame) not in (self._first if self._may_be_turned else self._first[:1]):
            raise InputError(f"{path}: {described(frame)}, but {self.paths[0].name} {self._first[0]}")
        self[index] = frame
        return frame

    def __setitem__(self, index: int, frame: Array) -> None:
        """In the place of one that is no smaller."""
        offset = self._file.seek(self._kept[index][0]) if index in self._kept else self._file.seek(0, 2)
        self._file.write(np.ascontiguousarray(frame).data)
        self._kept[index] = offset, frame.shape, frame.dtype

    def rows(self, index: int, rows: slice) -> Array:
        """Of a frame that has been read."""
        offset, (height, *rest), dtype = self._kept[index]
        top, bottom, _ = rows.indices(height)
        strip = np.empty((bottom - top, *rest), dtype)
        self._file.seek(offset + top * strip[0].nbytes)
        self._file.readinto(strip.data)
        return strip


def described(frame: Array) -> str:
    colour = "grey" if frame.ndim == 2 else "colour"
    return f"is {frame.shape[1]}x{frame.shape[0]} in {8 * frame.itemsize}-bit {colour}"


def _read(path: Path) -> Array:
    return read_linear(path) if is_raw(path) else read_image(path)
