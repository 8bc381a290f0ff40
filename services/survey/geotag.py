"""Writing a place and a direction into a copy of a photo.

The new GPS directory is appended to the EXIF block. Libraries rebuild the block, which drops the thumbnail or breaks
the offsets in a maker's notes; here the picture and every other tag keep their bytes.
"""

import math
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from PIL.ExifTags import GPS, IFD, Base

from skyseam.base.errors import InputError
from skyseam.services.files import check_file_size, refuse_to_overwrite, write_bytes

BYTE, ASCII, LONG, RATIONAL = 1, 2, 4, 5
APP1, START_OF_SCAN = 0xFFE1, 0xFFDA
_ORDERS = {b"II*\0": "<", b"MM\0*": ">"}
_EXIF, _XMP = b"Exif\0\0", b"http://ns.adobe.com/xap/1.0/\0"
_EMPTY_XMP = (
    b'<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
    b"</rdf:RDF></x:xmpmeta>"
)
_Tags = dict[int, str | bytes | list[float]]


@dataclass(frozen=True)
class Geotag:
    """What is NaN is not written. The yaw, pitch and roll are Pix4D's."""

    utc_s: float
    lat: float
    lon: float
    alt_m: float
    course_deg: float
    direction_deg: float
    yaw_deg: float
    pitch_deg: float
    roll_deg: float

    def gps(self) -> _Tags:
        tags: _Tags = {}
        if math.isfinite(self.lat):
            when = datetime.fromtimestamp(round(self.utc_s, 3), UTC)
            tags |= {GPS.GPSLatitudeRef: "S" if self.lat < 0 else "N", GPS.GPSLatitude: _sexagesimal(self.lat)}
            tags |= {GPS.GPSLongitudeRef: "W" if self.lon < 0 else "E", GPS.GPSLongitude: _sexagesimal(self.lon)}
            tags |= {GPS.GPSStatus: "A", GPS.GPSDateStamp: f"{when:%Y:%m:%d}"}
            tags[GPS.GPSTimeStamp] = [when.hour, when.minute, when.second + when.microsecond / 1e6]
        if math.isfinite(self.alt_m):
            tags |= {GPS.GPSAltitudeRef: bytes([int(self.alt_m < 0)]), GPS.GPSAltitude: [round(abs(self.alt_m), 2)]}
        if math.isfinite(self.course_deg):
            tags |= {GPS.GPSTrackRef: "T", GPS.GPSTrack: [round(self.course_deg, 2) % 360]}
        if math.isfinite(self.direction_deg):
            tags |= {GPS.GPSImgDirectionRef: "T", GPS.GPSImgDirection: [round(self.direction_deg, 2) % 360]}
        return tags

    def xmp(self, packet: bytes) -> bytes:
        """The packet, which may be empty, with the angles added."""
        if math.isnan(self.yaw_deg + self.pitch_deg + self.roll_deg):
            return packet
        before, end, after = (packet or _EMPTY_XMP).rpartition(b"</rdf:RDF>")
        if not end:
            raise KeyError("rdf:RDF")
        angles = (
            '<rdf:Description rdf:about="" xmlns:Camera="http://pix4d.com/camera/1.0/" '
            f'Camera:Yaw="{self.yaw_deg:.2f}" Camera:Pitch="{self.pitch_deg:.2f}" Camera:Roll="{self.roll_deg:.2f}"/>'
        )
        return before + angles.encode() + end + after


def copy_with_geotag(source: Path, target: Path, geotag: Geotag) -> None:
    refuse_to_overwrite([target], [source])
    check_file_size(source)
    data = source.read_bytes()
    try:
        tagged = _tagged_tiff(data, geotag, with_xmp=True) if data[:4] in _ORDERS else _tagged_jpeg(data, geotag)
    except (struct.error, KeyError):
        raise InputError(f"{source}: not a JPEG or TIFF with sound EXIF and room for more tags") from None
    write_bytes(target, tagged)


def _sexagesimal(angle_deg: float) -> list[float]:
    degrees, seconds = divmod(round(abs(angle_deg) * 3600, 4), 3600)
    return [degrees, *divmod(seconds, 60)]


def _segments(data: bytes) -> Iterator[tuple[int, bytes]]:
    """A JPEG's markers before its picture, each with what follows its length."""
    start = 2
    while (header := struct.unpack_from(">HH", data, start))[0] != START_OF_SCAN:
        marker, length = header
        if marker < 0xFF00 or length < 2:
            raise KeyError(marker)
        yield marker, data[start + 4 : (start := start + 2 + length)]


def _tagged_jpeg(data: bytes, geotag: Geotag) -> bytes:
    segments = list(_segments(data))
    picture_start = 2 + sum(4 + len(body) for _, body in segments)
    places = {
        kind: at
        for at, (marker, body) in reversed(list(enumerate(segments)))
        for kind in (_EXIF, _XMP)
        if marker == APP1 and body.startswith(kind)
    }
    segments[places[_EXIF]] = APP1, _EXIF + _tagged_tiff(segments[places[_EXIF]][1][len(_EXIF) :], geotag)
    if _XMP in places:
        segments[places[_XMP]] = APP1, _XMP + geotag.xmp(segments[places[_XMP]][1][len(_XMP) :])
    elif packet := geotag.xmp(b""):
        segments.insert(places[_EXIF] + 1, (APP1, _XMP + packet))
    parts = (struct.pack(">HH", marker, len(body) + 2) + body for marker, body in segments)
    return b"".join([data[:2], *parts, memoryview(data)[picture_start:]])


def _tagged_tiff(data: bytes, geotag: Geotag, with_xmp: bool = False) -> bytes:
    tiff = _Tiff(data)
    first, following = tiff.directory(tiff.number(data[4:8]))
    gps = {GPS.GPSVersionID.value: tiff.entry(GPS.GPSVersionID, BYTE, 4, bytes([2, 3, 0, 0]))}
    if IFD.GPSInfo in first:
        gps |= tiff.directory(tiff.number(first[IFD.GPSInfo][8:]))[0]
    for tag, value in geotag.gps().items():
        if isinstance(value, str):
            gps[tag] = tiff.entry(tag, ASCII, len(value) + 1, value.encode() + b"\0")
        elif isinstance(value, bytes):
            gps[tag] = tiff.entry(tag, BYTE, len(value), value)
        else:
            fractions = b"".join(tiff.pack("II", round(part * 10_000), 10_000) for part in value)
            gps[tag] = tiff.entry(tag, RATIONAL, len(value), fractions)
    if with_xmp and (packet := geotag.xmp(tiff.long_value(first.get(Base.XMLPacket, bytes(12))))):
        first[Base.XMLPacket] = tiff.entry(Base.XMLPacket, BYTE, len(packet), packet)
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
        return self.pack("HHI4s", tag, kind, count, value if len(value) <= 4 else self.append(value))

    def long_value(self, entry: bytes) -> bytes:
        """Of an entry whose bytes lie outside it."""
        return bytes(self.data[(start := self.number(entry[8:])) : start + self.number(entry[4:8])])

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
