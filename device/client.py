"""The running daemon's messages, as they happen. This is the Python API; docs/link.md has an example."""

import asyncio
import json
import operator
from array import array
from collections.abc import AsyncIterator, Iterator
from contextlib import closing
from functools import reduce
from pathlib import Path
from typing import Any

import msgspec

from skyseam.base.errors import SkyseamError
from skyseam.base.messages import Capture, Lost, Message, Stamped, streamed
from skyseam.base.text import iso_time
from skyseam.device.control import FRAME_LENGTH, SIGN_OF_LIFE_S, NotRunning, asking
from skyseam.device.requests import Watch

SILENCE_S = 6 * SIGN_OF_LIFE_S


def watch(folder: Path | str, *kinds: type[Stamped]) -> Iterator[Message]:
    """Those of the given kinds, or all, and `Lost` if the reader falls behind. Raises `NotRunning` when it ends."""
    request, decode = _subscription(kinds)
    with asking(Path(folder), request, SILENCE_S) as line, line.makefile("rb") as stream:
        _require_greeting(stream.read(FRAME_LENGTH.size))
        while len(header := stream.read(FRAME_LENGTH.size)) == FRAME_LENGTH.size:
            if packed := stream.read(*FRAME_LENGTH.unpack(header)):
                yield decode(packed)
    raise NotRunning


async def watch_async(folder: Path | str, *kinds: type[Stamped]) -> AsyncIterator[Message]:
    """The same, for asyncio."""
    request, decode = _subscription(kinds)
    with asking(Path(folder), request, SILENCE_S) as line:
        reader, writer = await asyncio.open_unix_connection(sock=line.dup())
        with closing(writer):
            _require_greeting(await asyncio.wait_for(reader.read(FRAME_LENGTH.size), SILENCE_S))
            while True:
                try:
                    async with asyncio.timeout(SILENCE_S):
                        packed = await reader.readexactly(
                            *FRAME_LENGTH.unpack(await reader.readexactly(FRAME_LENGTH.size))
                        )
                except asyncio.IncompleteReadError:
                    raise NotRunning from None
                if packed:
                    yield decode(packed)


def plain(message: Message) -> dict[str, Any]:
    """As `watch --json` and MQTT give it: with an ISO `time`, and a capture's skyline as numbers."""
    fields: dict[str, Any] = msgspec.to_builtins(message)
    fields.pop("record", None)
    if isinstance(message, Capture):
        fields["cameras"] = json.loads(message.cameras)
        if cells := message.skyline:
            fields["skyline"] |= {
                "flags": cells.flags.split(),
                "elevation_deg": [round(each, 2) for each in array("f", cells.elevation_deg)],
                "confidence": [round(each / 255, 2) for each in cells.confidence],
                "at_least": [bool(cells.at_least[i // 8] >> (7 - i % 8) & 1) for i in range(len(cells.confidence))],
            }
    return (
        {"type": fields["type"], "time": iso_time(message.utc_s), **fields} if isinstance(message, Stamped) else fields
    )


def _subscription(kinds: tuple[type[Stamped], ...]) -> tuple[Watch, Any]:
    chosen = {name: kind for name, kind in streamed().items() if not kinds or kind in kinds}
    return Watch(tuple(chosen)), msgspec.msgpack.Decoder(reduce(operator.or_, chosen.values(), Lost)).decode


def _require_greeting(first: bytes) -> None:
    if first != FRAME_LENGTH.pack(0):
        raise SkyseamError("the daemon refused the stream: it has too many readers, or is of another version")
