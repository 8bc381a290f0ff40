"""One receiver's NMEA, through gpsd."""

import asyncio
import json
import os
from contextlib import suppress
from typing import Any

from skyseam.base.errors import DeviceFault, describe

ANSWER_WITHIN_S = 5.0


class GpsdLink:
    """`device` is the receiver's port as gpsd knows it. It may be empty if gpsd has only one."""

    def __init__(self, device: str = "", host: str = "127.0.0.1", port: int = 2947) -> None:
        self._device = device
        self._host = host
        self._port = port
        self._streams: tuple[asyncio.StreamReader, asyncio.StreamWriter] | None = None

    async def open(self, baud: int) -> None:
        """gpsd finds the baud rate itself."""
        self.close()
        try:
            async with asyncio.timeout(ANSWER_WITHIN_S):
                self._streams = await asyncio.open_connection(self._host, self._port)
                listed = await self._ask("DEVICES", ";")
                path = self._choose([each["path"] for each in listed.get("devices", ()) if "path" in each])
                watch = json.dumps({"enable": True, "nmea": True, "device": path}, separators=(",", ":"))
                await self._ask("WATCH", f"={watch};")
        except OSError as error:
            self.close()
            raise self._lost("does not answer") from error
        except BaseException:
            self.close()
            raise

    async def read(self) -> bytes:
        while (line := await self._next_line()).startswith(b"{"):
            _report(line)
        return line

    def write(self, data: bytes) -> int:
        """Nothing reaches a receiver through gpsd."""
        self._open_streams()
        return 0

    def close(self) -> None:
        streams, self._streams = self._streams, None
        if streams is not None:
            with suppress(RuntimeError):  # its event loop has already closed
                streams[1].transport.abort()

    async def _ask(self, kind: str, rest: str) -> dict[str, Any]:
        self._open_streams()[1].write(f"?{kind}{rest}\n".encode())
        while (report := _report(await self._next_line())).get("class") != kind:
            pass
        return report

    async def _next_line(self) -> bytes:
        try:
            return await self._open_streams()[0].readuntil()
        except (OSError, EOFError) as error:
            raise self._lost("closed the connection") from error
        except asyncio.LimitOverrunError as error:
            raise self._lost(f"is not speaking gpsd's protocol ({describe(error)})") from error

    def _choose(self, paths: list[str]) -> str:
        """Watching every device would mix two receivers into one stream."""
        wanted = os.path.realpath(self._device)
        fitting = [path for path in paths if not self._device or os.path.realpath(path) == wanted]
        if len(fitting) == 1:
            return fitting[0]
        if fitting:
            raise DeviceFault(f"gpsd has several receivers: {', '.join(paths)}", "Set this one's port in the config")
        raise DeviceFault(
            f"gpsd has no receiver {self._device}".rstrip() + f" (it has: {', '.join(paths) or 'none'})",
            "Plug it in, and list it under DEVICES in /etc/default/gpsd",
        )

    def _open_streams(self) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
        if self._streams is None:
            raise DeviceFault("the link to gpsd is not open", "Restart the device")
        return self._streams

    def _lost(self, what: str) -> DeviceFault:
        remedy = "Run sudo systemctl restart gpsd, or set this receiver's driver to serial"
        return DeviceFault(f"gpsd at {self._host}:{self._port} {what}", remedy)


def _report(line: bytes) -> dict[str, Any]:
    """gpsd's own message on this line, if it holds one."""
    try:
        report: dict[str, Any] = json.loads(line) if line.startswith(b"{") else {}
    except ValueError:
        return {}
    if report.get("class") == "ERROR":
        raise DeviceFault(f"gpsd refuses: {report.get('message')}", "Check the receiver's port in the config")
    return report
