"""What a stored PNG says of itself: JSON in a compressed text chunk named "skyseam", whatever encoded the pixels."""

import json
import zlib
from contextlib import suppress
from dataclasses import replace
from typing import Any

import msgspec

from skyseam.base.messages import Capture, SkylineCells
from skyseam.services.store.chunks import HEADER_END, framed, sound_chunks
from skyseam.services.store.journal import plain_number
from skyseam.services.store.records import NewFile, Run

_KEYWORD = b"skyseam\0\0"  # then deflate, the only method


class Description(msgspec.Struct, frozen=True, omit_defaults=True):
    kind: str
    details: dict[str, Any] = {}  # the levels that decode it
    run: Run | None = None  # without its config
    capture: Capture | None = None  # stamped as the clock then stood, and without its skyline
    calibration: str | None = None
    skyline: SkylineCells | None = None  # in a mask


def describe_png(png: bytes, description: Description) -> bytes:
    chunk = framed(b"zTXt", _KEYWORD + zlib.compress(_ascii_json(description)))
    return b"".join((png[:HEADER_END], chunk, memoryview(png)[HEADER_END:]))


def described(file: NewFile, run: Run, capture: Capture) -> NewFile:
    """One of a capture's files, with all that the catalogue will say of it."""
    if not file.path.endswith(".png"):
        return file
    skyline = capture.skyline
    description = Description(
        file.kind,
        dict(file.details),
        replace(run, config="{}"),
        msgspec.structs.replace(capture, skyline=None),
        skyline.calibration if skyline else None,
        skyline if file.kind.startswith("mask") else None,
    )
    return msgspec.structs.replace(file, data=describe_png(file.data, description))


def description_of(png: bytes) -> Description | None:
    """None if it has none, as in format 1, or a damaged one."""
    for kind, data in sound_chunks(png):
        if kind == b"zTXt" and data[: len(_KEYWORD)] == _KEYWORD:
            with suppress(zlib.error, msgspec.DecodeError):
                return msgspec.json.decode(zlib.decompress(data[len(_KEYWORD) :]), type=Description)
    return None


def is_whole_png(png: bytes) -> bool:
    return any(kind == b"IEND" for kind, _ in sound_chunks(png))


def _ascii_json(description: Description) -> bytes:
    """A text chunk is Latin-1, which agrees with UTF-8 only in ASCII."""
    return json.dumps(msgspec.to_builtins(description, enc_hook=plain_number)).encode()
