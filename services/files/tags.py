"""A photo's EXIF and XMP tags."""

import re
import warnings
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from math import nan
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
from PIL import Image
from PIL.ExifTags import GPS, IFD, Base

from skyseam.base.errors import InputError
from skyseam.services.files.images import is_heif
from skyseam.services.files.kinds import RAW_SUFFIXES

_STAMP = re.compile(r"((?:19|20)\d\d)\D(0[1-9]|1[0-2])\D(0[1-9]|[12]\d|3[01])(?:\D(\d\d:\d\d:\d\d))?")
# Each time with its fraction and its zone. The last is the file's, which is all that some cameras write.
_TIMES = (
    (Base.DateTimeOriginal, Base.SubsecTimeOriginal, Base.OffsetTimeOriginal),
    (Base.DateTimeDigitized, Base.SubsecTimeDigitized, Base.OffsetTimeDigitized),
    (Base.DateTime, Base.SubsecTime, Base.OffsetTime),
)


@dataclass(frozen=True)
class PhotoTags:
    main: Mapping[int, Any] = field(default_factory=dict)
    exif: Mapping[int, Any] = field(default_factory=dict)
    gps: Mapping[int, Any] = field(default_factory=dict)
    xmp: Mapping[str, str] = field(default_factory=dict)  # by bare name, such as Yaw, and as {namespace}Yaw
    size: tuple[int, int] = (0, 0)  # width and height as stored; zeros for a raw file

    def number(self, name: str) -> float:
        """An XMP tag; NaN if it is absent. Some writers use their locale's decimal comma."""
        return tag_number(self.xmp.get(name, "").replace(",", "."))

    def position(self) -> tuple[float, float] | None:
        """None for a void fix, and for the zeros that cameras write without one."""
        lat, lon = (
            -abs(degrees) if tag_text(self.gps.get(side)).startswith(negative) else degrees
            for degrees, side, negative in (
                (sexagesimal(self.gps.get(GPS.GPSLatitude)), GPS.GPSLatitudeRef, "S"),
                (sexagesimal(self.gps.get(GPS.GPSLongitude)), GPS.GPSLongitudeRef, "W"),
            )
        )
        is_void = tag_text(self.gps.get(GPS.GPSStatus)) == "V" or lat == lon == 0
        return (lat, lon) if abs(lat) <= 90 and abs(lon) <= 180 and not is_void else None

    def shutter_time(self) -> str:
        """By the camera's clock, in ISO 8601, with its zone if it has one. Empty if unknown."""
        tags = {**self.main, **self.exif}
        kinds = _TIMES if Base.Make in tags else _TIMES[:-1]  # without a maker, that is when a program saved it
        if not (kind := next((kind for kind in kinds if tag_date(tags.get(kind[0]))), None)):
            return ""
        stamp = tag_date(tags[kind[0]]).replace("T24:", "T00:")  # some phones count the hours from 1 to 24
        fraction = tags.get(kind[1], "")
        fraction = (fraction.decode(errors="replace") if isinstance(fraction, bytes) else str(fraction)).rstrip(" \0")
        if (fraction := fraction.replace(" ", "0")).isdecimal():  # a GoPro writes leading zeros as spaces
            stamp += f".{fraction}"
        offset = tag_text(tags.get(kind[2])) or tag_text(tags.get(Base.OffsetTime))
        return stamp + offset if re.fullmatch(r"[+-](0\d|1[0-4]):[0-5]\d|Z", offset) else stamp


def read_tags(path: Path) -> PhotoTags:
    """A damaged photo gives no tags."""
    if is_heif(path):
        import pillow_heif

        pillow_heif.register_heif_opener()
    # Pillow warns of odd tags, and of sizes that we never decode.
    with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
        try:
            if path.suffix.lower() in RAW_SUFFIXES:
                tags = Image.Exif()
                tags.load_from_fp(file)
                return _gathered(tags, tags.get(Base.XMLPacket))
            with Image.open(file) as image:
                return _gathered(image.getexif(), image.info.get("xmp"), image.size)
        except Image.DecompressionBombError as error:
            raise InputError(f"{path}: {error}") from None
        except Exception:  # Pillow has no one error for bad data
            return PhotoTags()


def _gathered(tags: Image.Exif, packet: bytes | str | None, size: tuple[int, int] = (0, 0)) -> PhotoTags:
    xmp = {}
    text = packet.decode(errors="replace") if isinstance(packet, bytes) else packet or ""
    with suppress(ElementTree.ParseError):
        for element in ElementTree.fromstring(text[text.find("<") : text.rfind(">") + 1]).iter():
            for name, value in [*element.attrib.items(), (element.tag, element.text or "")]:
                if value.strip():
                    xmp[name] = xmp[name.rpartition("}")[2]] = value.strip()
    return PhotoTags(dict(tags), tags.get_ifd(IFD.Exif), tags.get_ifd(IFD.GPSInfo), xmp, size)


def tag_text(value: object) -> str:
    return (value.decode(errors="replace") if isinstance(value, bytes) else str(value or "")).strip(" \0").upper()


def tag_date(stamp: object) -> str:
    """In ISO 8601. Empty for the zeros or blanks of a clock that was never set."""
    parts = _STAMP.match(tag_text(stamp))
    return f"{parts[1]}-{parts[2]}-{parts[3]}T{parts[4] or '00:00:00'}" if parts else ""


def tag_number(value: Any) -> float:
    try:
        return float(value)
    except (TypeError, ValueError, ZeroDivisionError):
        return nan


def sexagesimal(value: object) -> float:
    """Degrees or hours, from a tag that also holds minutes and seconds."""
    parts = [tag_number(part) for part in value] if isinstance(value, tuple) else [tag_number(value)]
    return parts[0] + float(np.nansum([part / 60**place for place, part in enumerate(parts[1:3], 1)])) if parts else nan
