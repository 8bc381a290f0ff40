"""A process that holds one camera. A call that overruns is ended by killing it, which no driver can resist."""

import asyncio
import pickle
import socket
import subprocess
import sys
from contextlib import suppress
from typing import Any, Protocol

from skyseam.base.errors import DeviceFault
from skyseam.device.daemon import camera_child


class Worker(Protocol):
    def close(self) -> None: ...


class Host(Protocol):
    """Where a worker's methods run."""

    async def call(self, method: str, *arguments: Any, timeout_s: float) -> Any: ...

    async def stop(self) -> None:
        """The next call starts afresh."""


class InlineHost:
    """For fast time, where nothing can hang."""

    def __init__(self, worker: Worker) -> None:
        self._worker = worker

    async def call(self, method: str, *arguments: Any, timeout_s: float) -> Any:
        return getattr(self._worker, method)(*arguments)

    async def stop(self) -> None:
        self._worker.close()


class ProcessHost:
    def __init__(self, worker: Worker) -> None:
        self._worker = worker
        self._child: tuple[subprocess.Popen[bytes], socket.socket] | None = None

    async def call(self, method: str, *arguments: Any, timeout_s: float) -> Any:
        messages: list[Any] = [(method, arguments)]
        if self._child is None:
            self._child, messages = await asyncio.to_thread(_spawn), [self._worker, *messages]
        process, line = self._child
        try:
            async with asyncio.timeout(timeout_s):
                succeeded, value = await asyncio.to_thread(_exchange, line, messages)
        except BaseException as error:
            process.kill()  # also when cancelled: its answer would be taken for the next call's
            await self.stop()
            if isinstance(error, TimeoutError):
                remedy = "It was restarted. If this repeats, power off and reseat its ribbon cable"
                raise DeviceFault(f"the camera hung for {timeout_s:.0f} s", remedy) from None
            if isinstance(error, OSError | EOFError | pickle.UnpicklingError):
                raise DeviceFault("the camera's process died", "It was restarted. Check the free memory") from error
            raise
        if not succeeded:
            raise value
        return value

    async def stop(self) -> None:
        child, self._child = self._child, None
        if child:
            await asyncio.to_thread(_end, *child)


def _spawn() -> tuple[subprocess.Popen[bytes], socket.socket]:
    ours, theirs = socket.socketpair()
    with theirs:
        command = [sys.executable, "-P", "-m", camera_child.__name__, str(theirs.fileno())]
        # Standard output is kept clear for the daemon's own summary.
        return subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=2, pass_fds=[theirs.fileno()]), ours


def _exchange(line: socket.socket, messages: list[Any]) -> Any:
    for message in messages:
        camera_child.send(line, message)
    with line.makefile("rb") as stream:
        return pickle.load(stream)


def _end(process: subprocess.Popen[bytes], line: socket.socket) -> None:
    with line, suppress(OSError):
        line.shutdown(socket.SHUT_RDWR)
    for _ in range(2):  # one stuck in the kernel outlasts even the kill, and is left behind
        try:
            process.wait(camera_child.CLOSE_S)
            return
        except subprocess.TimeoutExpired:
            process.kill()
