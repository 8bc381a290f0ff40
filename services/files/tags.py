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


@dataclass(frozen=True)
class PhotoTags:
    main: Mapping[int, Any] = field(default_factory=dict)
    exif: Mapping[int, Any] = field(default_factory=dict)
    gps: Mapping[int, Any] = field(default_factory=dict)
    xmp: Mapping[str, str] = field(default_factory=dict)  # by name without its prefix, such as PoseHeadingDegrees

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
        if not (stamp := tag_date(self.exif.get(Base.DateTimeOriginal) or self.exif.get(Base.DateTimeDigitized))):
            return ""
        fraction, offset = (tag_text(self.exif.get(tag)) for tag in (Base.SubsecTimeOriginal, Base.OffsetTimeOriginal))
        if fraction.isdecimal():
            stamp += f".{fraction}"
        return stamp + offset if re.fullmatch(r"[+-]\d\d:\d\d", offset) else stamp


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
                return _gathered(image.getexif(), image.info.get("xmp"))
        except Image.DecompressionBombError as error:
            raise InputError(f"{path}: {error}") from None
        except Exception:  # Pillow has no one error for bad data
            return PhotoTags()


def _gathered(tags: Image.Exif, packet: bytes | str | None) -> PhotoTags:
    xmp = {}
    text = packet.decode(errors="replace") if isinstance(packet, bytes) else packet or ""
    with suppress(ElementTree.ParseError):
        for element in ElementTree.fromstring(text[text.find("<") : text.rfind(">") + 1]).iter():
            for name, value in [*element.attrib.items(), (element.tag, element.text or "")]:
                if value.strip():
                    xmp[name.rpartition("}")[2]] = value.strip()
    return PhotoTags(dict(tags), tags.get_ifd(IFD.Exif), tags.get_ifd(IFD.GPSInfo), xmp)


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
