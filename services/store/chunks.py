"""The chunks of a PNG file."""

import struct
from collections.abc import Iterator

from zlib_ng import zlib_ng

_SIGNATURE_BYTES = 8
HEADER_END = 33


def framed(kind: bytes, data: bytes) -> bytes:
    return b"".join((struct.pack(">I", len(data)), kind, data, struct.pack(">I", zlib_ng.crc32(kind + data))))


def sound_chunks(png: bytes) -> Iterator[tuple[bytes, memoryview]]:
    """Up to the first that fails its checksum."""
    view, at = memoryview(png), _SIGNATURE_BYTES
    while at + 12 <= len(png):
        end = at + 8 + int.from_bytes(view[at : at + 4])
        if zlib_ng.crc32(view[at + 4 : end]).to_bytes(4) != view[end : end + 4]:
            return
        yield png[at + 4 : at + 8], view[at + 8 : end]
        at = end + 4
