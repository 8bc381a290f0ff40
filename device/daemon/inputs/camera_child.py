"""The inside of a camera's process: it is sent a worker, then calls to make on it, and sends back each outcome."""

import pickle
import signal
import socket
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from skyseam.base.errors import DeviceFault, SkyseamError, describe
from skyseam.device.daemon.memory import return_freed_images, trim_heap

CLOSE_S = 3


def send(line: socket.socket, message: Any) -> None:
    with line.makefile("wb") as stream:
        pickle.dump(message, stream, protocol=5)  # which streams an array without copying it


def serve(descriptor: int) -> None:
    """It ends when the daemon does, and not on the signals that the daemon is winding down for."""
    for each in (signal.SIGINT, signal.SIGTERM):
        signal.signal(each, signal.SIG_IGN)
    return_freed_images()
    with socket.socket(fileno=descriptor) as line, line.makefile("rb") as stream, suppress(EOFError, OSError):
        worker = pickle.load(stream)
        try:
            while True:
                send(line, _outcome(worker, *pickle.load(stream)))
                trim_heap()
        finally:
            signal.alarm(CLOSE_S)  # a camera can hang in closing, and the daemon may be gone
            worker.close()


def _outcome(worker: object, method: Callable[..., Any], arguments: tuple[Any, ...]) -> tuple[bool, Any]:
    try:
        return True, method(worker, *arguments)
    except Exception as error:
        return False, error if isinstance(error, SkyseamError) else DeviceFault(describe(error), "It was restarted")


if __name__ == "__main__":
    serve(int(sys.argv[1]))
