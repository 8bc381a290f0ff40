"""What every open page is told: the status, and the newest of each kind in the daemon's stream."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import msgspec

from skyseam.base.errors import SkyseamError
from skyseam.base.messages import Bearing, Capture, Glare, Revisit, Steering
from skyseam.device import client
from skyseam.device.operations import RESTARTABLE
from skyseam.device.status import Status
from skyseam.device.web.actions import Site
from skyseam.device.wording import status_lines

STATUS_S, NEWS_S = 2.0, 0.2


class Feed:
    """It asks nothing of the unit while nobody looks. A slow page misses all but the newest, and delays nobody."""

    def __init__(self, site: Site) -> None:
        self.viewers, self._site = 0, site
        self._latest: dict[tuple[str, str], bytes] = {}
        self._tasks: list[asyncio.Task[None]] = []
        self._asking: asyncio.Future[Status] | None = None

    async def status(self) -> Status:
        """Those who ask at once share an answer."""
        if not self._asking or self._asking.done():
            self._asking = asyncio.ensure_future(asyncio.to_thread(self._site.unit.status))
        return await asyncio.shield(self._asking)

    @contextmanager
    def viewer(self) -> Iterator[Callable[[], Awaitable[list[bytes]]]]:
        """Gives a function that waits for what this viewer has not seen."""
        sent: dict[tuple[str, str], bytes] = {}

        async def news() -> list[bytes]:
            await asyncio.sleep(NEWS_S)
            fresh = {key: each for key, each in self._latest.items() if sent.get(key) is not each}
            sent.update(fresh)
            return list(fresh.values()) or [b"{}"]  # a write is what shows that a viewer has gone

        if not self.viewers:
            self._tasks = [asyncio.create_task(each()) for each in (self._follow_status, self._follow_stream)]
        self.viewers += 1
        try:
            yield news
        finally:
            self.viewers -= 1
            if not self.viewers:
                self._latest.clear()
                for task in self._tasks:
                    task.cancel()

    async def _follow_status(self) -> None:
        while True:
            status = await self.status()
            shown = {"rows": _rows(status), "downloads": self._site.jobs.downloads(), "restartable": RESTARTABLE}
            self._keep({**status.plain(), **shown, "type": "status"})
            await asyncio.sleep(STATUS_S)

    async def _follow_stream(self) -> None:
        while True:
            with suppress(SkyseamError, OSError):  # the status says why
                folder = await asyncio.to_thread(self._site.unit.folder)
                async for message in client.watch_async(folder, Bearing, Capture, Glare, Revisit, Steering):
                    if not isinstance(message, Revisit) or message.accepted:
                        self._keep(client.plain(message) | {"skyline": None}, message.subject)
            self._latest = {key: each for key, each in self._latest.items() if key[0] == "status"}
            await asyncio.sleep(STATUS_S)

    def _keep(self, fields: dict[str, Any], subject: str = "") -> None:
        self._latest[fields["type"], subject] = msgspec.json.encode(fields)


def _rows(status: Status) -> list[tuple[str, str]]:
    """The console's lines as labels and texts, without the problems."""
    rows: list[tuple[str, str]] = []
    for line in status_lines(status):
        label, text = line[:10].strip(), line[11:]
        rows.append((label, text) if label else ((last := rows.pop())[0], f"{last[1]} {text}"))
    return [row for row in rows if row[0] not in ("PROBLEM", "No problem")]
