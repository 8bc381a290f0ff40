"""A process that holds one camera. A call that overruns is ended by killing it, which no driver can resist."""

import asyncio
import pickle
import socket
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, Concatenate, Generic, ParamSpec, Protocol, TypeVar, cast

from skyseam.base.errors import DeviceFault
from skyseam.device.daemon.inputs import camera_child
from skyseam.device.daemon.inputs.camera_workers import CameraWorker
from skyseam.drivers.protocols import Result

Worker = TypeVar("Worker", bound=CameraWorker, covariant=True)
Given = ParamSpec("Given")


class Host(Protocol[Worker]):
    """Where a worker's methods run."""

    async def call(
        self,
        timeout_s: float,
        method: Callable[Concatenate[Worker, Given], Result],
        /,
        *given: Given.args,
        **named: Given.kwargs,
    ) -> Result: ...

    async def stop(self) -> None:
        """The next call starts afresh."""


class InlineHost(Generic[Worker]):
    """For simulated time, where nothing can hang."""

    def __init__(self, worker: Worker) -> None:
        self._worker = worker

    async def call(self, timeout_s: float, method: Callable[..., Result], /, *given: Any, **named: Any) -> Result:
        return method(self._worker, *given, **named)

    async def stop(self) -> None:
        self._worker.close()


class ProcessHost(Generic[Worker]):
    def __init__(self, worker: Worker) -> None:
        self._worker = worker
        self._child: tuple[subprocess.Popen[bytes], socket.socket] | None = None

    async def call(self, timeout_s: float, method: Callable[..., Result], /, *given: Any, **named: Any) -> Result:
        messages: list[Any] = [(partial(method, **named), given)]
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
                remedy = f"It was restarted. {self._worker.camera.remedy}"
                raise DeviceFault(f"the camera hung for {timeout_s:.0f} s", remedy) from None
            if isinstance(error, OSError | EOFError | pickle.UnpicklingError):
                raise DeviceFault("the camera's process died", "It was restarted. Check the free memory") from error
            raise
        if not succeeded:
            raise value
        return cast(Result, value)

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
