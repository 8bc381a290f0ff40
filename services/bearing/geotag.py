"""Writing directions into a copy of a photo.

The new GPS directory is appended to the EXIF block. Libraries rebuild the block, which drops the thumbnail or breaks
the offsets in a maker's notes; here the picture and every other tag keep their bytes.
"""

import math
import struct
from pathlib import Path

from PIL.ExifTags import GPS, IFD

from skyseam.base.errors import InputError
from skyseam.services.files import check_file_size, refuse_to_overwrite, write_bytes

BYTE, ASCII, LONG, RATIONAL = 1, 2, 4, 5
_ORDERS = {b"II*\0": "<", b"MM\0*": ">"}
_EXIF = b"Exif\0\0"
_Tags = dict[int, str | list[float]]


def copy_with_direction(
    source: Path, target: Path, azimuth_deg: float, course_deg: float, lat: float, lon: float
) -> None:
    """A photo keeps a position of its own. The course may be NaN."""
    refuse_to_overwrite([target], [source])
    tags: _Tags = {GPS.GPSImgDirectionRef: "T", GPS.GPSImgDirection: [round(azimuth_deg, 2) % 360]}
    if math.isfinite(course_deg):
        tags |= {GPS.GPSTrackRef: "T", GPS.GPSTrack: [round(course_deg, 2) % 360]}
    place: _Tags = {GPS.GPSLatitudeRef: "S" if lat < 0 else "N", GPS.GPSLatitude: _sexagesimal(lat)}
    place |= {GPS.GPSLongitudeRef: "W" if lon < 0 else "E", GPS.GPSLongitude: _sexagesimal(lon)}
    check_file_size(source)
    data = source.read_bytes()
    try:
        tagged = _tagged_tiff(data, tags, place) if data[:4] in _ORDERS else _tagged_jpeg(data, tags, place)
    except (struct.error, KeyError):
        raise InputError(f"{source}: not a JPEG or TIFF with sound EXIF and room for more tags") from None
    write_bytes(target, tagged)


def _sexagesimal(angle_deg: float) -> list[float]:
    degrees, seconds = divmod(round(abs(angle_deg) * 3600, 4), 3600)
    return [degrees, *divmod(seconds, 60)]


def _tagged_jpeg(data: bytes, tags: _Tags, place: _Tags) -> bytes:
    start = 2
    while True:
        marker, length = struct.unpack_from(">HH", data, start)
        if marker < 0xFF00:
            raise KeyError(marker)
        if marker == 0xFFE1 and data.startswith(_EXIF, start + 4):
            break
        start += 2 + length
    end = start + 2 + length
    block = _EXIF + _tagged_tiff(data[start + 4 + len(_EXIF) : end], tags, place)
    return data[:start] + struct.pack(">HH", marker, len(block) + 2) + block + data[end:]


def _tagged_tiff(data: bytes, tags: _Tags, place: _Tags) -> bytes:
    tiff = _Tiff(data)
    first, following = tiff.directory(tiff.number(data[4:8]))
    gps = {GPS.GPSVersionID.value: tiff.entry(GPS.GPSVersionID, BYTE, 4, bytes([2, 3, 0, 0]))}
    if IFD.GPSInfo in first:
        gps |= tiff.directory(tiff.number(first[IFD.GPSInfo][8:]))[0]
    for tag, value in (tags if GPS.GPSLatitude in gps else tags | place).items():
        if isinstance(value, str):
            gps[tag] = tiff.entry(tag, ASCII, 2, value.encode())
        else:
            fractions = b"".join(tiff.pack("II", round(part * 10_000), 10_000) for part in value)
            gps[tag] = tiff.entry(tag, RATIONAL, len(value), tiff.append(fractions))
    first[IFD.GPSInfo] = tiff.entry(IFD.GPSInfo, LONG, 1, tiff.append_directory(gps, bytes(4)))
    tiff.data[4:8] = tiff.append_directory(first, following)
    return bytes(tiff.data)


class _Tiff:
    def __init__(self, data: bytes) -> None:
        self.data, self._order = bytearray(data), _ORDERS[data[:4]]

    def pack(self, layout: str, *values: object) -> bytes:
        return struct.pack(self._order + layout, *values)

    def number(self, packed: bytes | bytearray) -> int:
        return int(struct.unpack(self._order + ("H" if len(packed) == 2 else "I"), packed)[0])

    def entry(self, tag: int, kind: int, count: int, value: bytes) -> bytes:
        return self.pack("HHI4s", tag, kind, count, value)

    def directory(self, start: int) -> tuple[dict[int, bytes], bytes]:
        """Its entries by tag, and its link to the next."""
        count = self.number(self.data[start : start + 2])
        *entries, following = struct.unpack_from("12s" * count + "4s", self.data, start + 2)
        return {self.number(entry[:2]): entry for entry in entries}, following

    def append(self, block: bytes) -> bytes:
        """Returns its offset, which must be even."""
        self.data += bytes(len(self.data) % 2)
        offset = self.pack("I", len(self.data))
        self.data += block
        return offset

    def append_directory(self, entries: dict[int, bytes], following: bytes) -> bytes:
        return self.append(
            self.pack("H", len(entries)) + b"".join(map(entries.__getitem__, sorted(entries))) + following
        )
