"""The daemon's side of the control socket."""

import asyncio
import json
import os
from collections.abc import Awaitable, Callable
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from skyseam.base.errors import describe
from skyseam.device.control import ANSWER_S, address, peer_uid

LONGEST_REQUEST_BYTES = 8192


async def serve(folder: Path, answer: Callable[..., Awaitable[dict[str, Any]]], on_ready: Callable[[], None]) -> None:
    async def converse(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with closing(writer), suppress(OSError, ValueError, asyncio.CancelledError):
            if peer_uid(writer.get_extra_info("socket")) not in (0, os.getuid()):
                return
            request = json.loads(await asyncio.wait_for(reader.readline(), ANSWER_S))
            try:
                reply = json.dumps(await answer(**request))
            except Exception as error:
                reply = json.dumps({"error": describe(error)})
            writer.write(reply.encode() + b"\n")
            await asyncio.wait_for(writer.drain(), ANSWER_S)

    with closing(await asyncio.start_unix_server(converse, address(folder), limit=LONGEST_REQUEST_BYTES)):
        on_ready()
        await asyncio.Future()
