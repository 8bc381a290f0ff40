"""The daemon's side of the control socket."""

import asyncio
import os
from contextlib import closing, suppress
from typing import Any

import msgspec

from skyseam.base.errors import describe
from skyseam.base.text import printable
from skyseam.device.control import ANSWER_S, address, encode, peer_uid
from skyseam.device.daemon.context import Context
from skyseam.device.requests import Outside, Request

LONGEST_REQUEST_BYTES = 8192


def control_socket(context: Context) -> None:
    async def converse(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with closing(writer), suppress(OSError, asyncio.CancelledError):
            if peer_uid(writer.get_extra_info("socket")) not in (0, os.getuid()):
                return
            try:
                packed = await asyncio.wait_for(_read_request(reader), ANSWER_S)
                request: Request[Any] = msgspec.msgpack.decode(packed, type=Outside)
                reply = encode((None, await context.bus.ask(request)))
            except Exception as error:
                reply = encode((printable(describe(error)), None))
            writer.write(reply)
            await asyncio.wait_for(writer.drain(), ANSWER_S)

    async def run() -> None:
        with closing(await asyncio.start_unix_server(converse, address(context.config.storage.data))):
            context.events.clear("control")
            await asyncio.Future()

    context.supervisor.start("control", run)


async def _read_request(reader: asyncio.StreamReader) -> bytes:
    try:
        return await reader.readexactly(LONGEST_REQUEST_BYTES)  # cut short, so it will not decode
    except asyncio.IncompleteReadError as ended:
        return ended.partial
