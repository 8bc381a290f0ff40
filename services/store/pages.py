"""Rows read straight from the pages of a damaged SQLite file, by the layout in sqlite.org/fileformat.html.

SQLite reaches rows through the schema and each table's tree, so one bad page can hide all the rest, and Debian builds
its shell without what `.recover` needs. Here each leaf page is read alone.
"""

import os
import struct
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, BinaryIO, Self

PAGE_BYTES = 4096  # SQLite's default, which the catalogue keeps
_TABLE_LEAF = 13
_WAL_HEADER_BYTES, _FRAME_HEADER_BYTES = 32, 24
_INTEGER_BYTES = (0, 1, 2, 3, 4, 6, 8)  # by serial type
_MOST_LOCAL, _LEAST_LOCAL = PAGE_BYTES - 35, (PAGE_BYTES - 12) * 32 // 255 - 23
_MOST_ROW_BYTES = 2**24


class Pages:
    """A database as its write-ahead log last committed it. Neither file is changed."""

    def __init__(self, path: Path) -> None:
        with ExitStack() as stack:
            file = stack.enter_context(path.open("rb"))
            count = os.fstat(file.fileno()).st_size // PAGE_BYTES
            self._file, self._count, self._logged = file, count, dict[int, tuple[BinaryIO, int]]()
            with suppress(FileNotFoundError):
                self._read_log(stack.enter_context(Path(f"{path}-wal").open("rb")))
            self._held = stack.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: Any) -> None:
        self._held.close()

    def leaves(self) -> Iterator[int]:
        """The numbers of the pages that hold some table's rows. The first page holds only the schema."""
        numbers = sorted({*range(2, self._count + 1), *self._logged} - {1} - self._free())
        return (number for number in numbers if self._page(number)[0] == _TABLE_LEAF)

    def rows(self, number: int, only_ends: bool = False) -> Iterator[tuple[int, list[Any]]]:
        """The rowid and values of each row that holds together."""
        page = self._page(number)
        offsets = struct.unpack_from(f">{min(int.from_bytes(page[3:5]), PAGE_BYTES // 4)}H", page, 8)
        for offset in offsets[:1] + offsets[-1:] if only_ends else offsets:
            try:
                size, at = _varint(page, offset)
                rowid, at = _varint(page, at)
                values = _values(self._payload(page, at, size))
            except (IndexError, ValueError, struct.error):
                continue
            yield rowid, values

    def _page(self, number: int) -> bytes:
        file, offset = self._logged.get(number, (self._file, (number - 1) * PAGE_BYTES))
        with suppress(OSError):  # a bad sector
            return os.pread(file.fileno(), PAGE_BYTES, offset).ljust(PAGE_BYTES, b"\0")
        return bytes(PAGE_BYTES)

    def _read_log(self, log: BinaryIO) -> None:
        """Frames with other salts are left over from before the last checkpoint."""
        salts, uncommitted = log.read(_WAL_HEADER_BYTES)[16:24], {}
        while len(frame := log.read(_FRAME_HEADER_BYTES + PAGE_BYTES)) == _FRAME_HEADER_BYTES + PAGE_BYTES:
            if frame[8:16] == salts:
                uncommitted[int.from_bytes(frame[:4])] = log, log.tell() - PAGE_BYTES
                if any(frame[4:8]):
                    self._logged |= uncommitted
                    uncommitted.clear()

    def _free(self) -> set[int]:
        """Pages on the freelist, which may still hold old versions of rows."""
        first, free = self._page(1), set[int]()
        trunk = int.from_bytes(first[32:36]) if first.startswith(b"SQLite format 3") else 0
        while trunk and trunk not in free:
            following, count, *leaves = struct.unpack(f">{PAGE_BYTES // 4}I", self._page(trunk))
            free |= {trunk, *leaves[:count]}
            trunk = following
        return free

    def _payload(self, page: bytes, at: int, size: int) -> bytes:
        if size <= _MOST_LOCAL:
            return page[at : at + size]
        local = _LEAST_LOCAL + (size - _LEAST_LOCAL) % (PAGE_BYTES - 4)
        local = local if local <= _MOST_LOCAL else _LEAST_LOCAL
        payload, following = bytearray(page[at : at + local]), int.from_bytes(page[at + local : at + local + 4])
        while following and len(payload) < size <= _MOST_ROW_BYTES:
            if not any(overflow := self._page(following)):
                raise ValueError("an overflow page is blank")
            payload += overflow[4:]
            following = int.from_bytes(overflow[:4])
        if following:
            raise ValueError("the last overflow page points to another")
        return bytes(payload[:size])


def _varint(data: bytes, at: int) -> tuple[int, int]:
    """No row here is large enough for the ninth byte, which has other rules."""
    value = 0
    for end in range(at, at + 8):
        value = value << 7 | data[end] & 0x7F
        if data[end] < 0x80:
            return value, end + 1
    raise ValueError("too long a number")


def _values(record: bytes) -> list[Any]:
    header_end, at = _varint(record, 0)
    values, body = list[Any](), header_end
    while at < header_end:
        serial, at = (record[at], at + 1) if record[at] < 0x80 else _varint(record, at)
        size = _INTEGER_BYTES[serial] if serial < 7 else 8 if serial == 7 else max(serial - 12, 0) // 2
        cell, body = record[body : body + size], body + size
        if serial >= 12:
            values.append(cell.decode() if serial % 2 else cell)
        elif serial == 7:
            values.append(struct.unpack(">d", cell)[0])
        else:
            values.append(None if serial == 0 else serial - 8 if serial > 7 else int.from_bytes(cell, signed=True))
    if body != len(record):
        raise ValueError("the values do not fill the record")
    return values
