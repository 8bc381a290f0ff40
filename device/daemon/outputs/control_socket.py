"""The daemon's side of the control socket: answers to requests, and the stream."""

import asyncio
import os
import pwd
from contextlib import ExitStack, closing, suppress
from typing import Any

import msgspec

from skyseam.base.errors import SkyseamError, describe
from skyseam.base.messages import Lost, Message, Revisit, streamed
from skyseam.base.text import printable
from skyseam.device.control import ANSWER_S, FRAME_LENGTH, SIGN_OF_LIFE_S, address, encode, peer_ids
from skyseam.device.daemon.bus import Inbox
from skyseam.device.daemon.context import Context
from skyseam.device.requests import READING, Outside, Request, Watch

LONGEST_REQUEST_BYTES = 8192
MOST_READERS = 32
WAITING_MESSAGES = 500  # for each reader


class ControlSocket:
    def __init__(self, context: Context) -> None:
        self._context, self._readers = context, 0
        context.supervisor.start("control", self._run)

    async def _run(self) -> None:
        with closing(await asyncio.start_unix_server(self._converse, address(self._context.config.storage.data))):
            self._context.events.clear("control")
            await asyncio.Future()

    async def _converse(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with closing(writer), suppress(OSError, asyncio.CancelledError):
            uid, gid = peer_ids(writer.get_extra_info("socket"))
            may_command = uid in (0, os.getuid())
            if not (may_command or await asyncio.to_thread(_is_in_our_group, uid, gid)):
                return
            try:
                packed = await asyncio.wait_for(_read_request(reader), ANSWER_S)
                request: Request[Any] = msgspec.msgpack.decode(packed, type=Outside)
                if isinstance(request, Watch):
                    await self._stream(request, writer)
                    return
                if not (may_command or isinstance(request, READING)):
                    raise SkyseamError("only the daemon's own user may do that. Run this with: sudo -u skyseam")
                reply = encode((None, await self._context.bus.ask(request)))
            except Exception as error:
                reply = encode((printable(describe(error)), None))
            writer.write(reply)
            await asyncio.wait_for(writer.drain(), ANSWER_S)

    async def _stream(self, request: Watch, writer: asyncio.StreamWriter) -> None:
        """Until the reader goes, which the next write shows."""
        bus, inbox = self._context.bus, Inbox[Message](WAITING_MESSAGES)
        if self._readers >= MOST_READERS:
            return
        self._readers += 1
        try:
            with ExitStack() as subscriptions, suppress(OSError):
                for kind in (kind for name, kind in streamed().items() if name in request.types):
                    bus.subscribe(kind, inbox.put)
                    subscriptions.callback(bus.unsubscribe, kind, inbox.put)
                messages: list[Message] = []
                while True:
                    writer.write(b"".join(map(_frame, messages)) or FRAME_LENGTH.pack(0))
                    await writer.drain()
                    messages = []
                    with suppress(TimeoutError):
                        async with asyncio.timeout(SIGN_OF_LIFE_S):
                            messages = await inbox.take()
                    if inbox.lost:
                        messages, inbox.lost = [Lost(inbox.lost), *messages], 0
        finally:
            self._readers -= 1


def _frame(message: Message) -> bytes:
    packed = encode(msgspec.structs.replace(message, record=None) if isinstance(message, Revisit) else message)
    return FRAME_LENGTH.pack(len(packed)) + packed


def _is_in_our_group(uid: int, gid: int) -> bool:
    """Root's group does not count: it is not the daemon's own."""
    groups = [gid]
    with suppress(KeyError):
        groups = os.getgrouplist(pwd.getpwuid(uid).pw_name, gid)
    return os.getgid() != 0 and os.getgid() in groups


async def _read_request(reader: asyncio.StreamReader) -> bytes:
    try:
        return await reader.readexactly(LONGEST_REQUEST_BYTES)  # cut short, so it will not decode
    except asyncio.IncompleteReadError as ended:
        return ended.partial
