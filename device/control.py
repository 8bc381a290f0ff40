"""The client's side of the daemon's control socket. It is light enough for `status`.

The socket has an abstract name, so it works while the data disk does not, and each side checks who the other is.
A request goes one way, and `[error, answer]` comes back. Each is MessagePack, ended by closing that direction.
`Watch` is answered with frames instead: four bytes of length, then a message, or nothing as a sign of life.
"""

import hashlib
import os
import socket
import struct
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, get_args

import msgspec

from skyseam.base.errors import SkyseamError
from skyseam.device.requests import Answer, GetStatus, Request

ANSWER_S = 5.0
SIGN_OF_LIFE_S = 5.0
FRAME_LENGTH = struct.Struct(">I")
CAMERA_S = 120.0  # for a request that may have to open a camera, or wait for the disk

encode = msgspec.msgpack.Encoder(enc_hook=lambda number: number.item()).encode  # the hook is for numpy's scalars


class NotRunning(SkyseamError):
    def __init__(self) -> None:
        super().__init__("the daemon is not running")


def address(folder: Path) -> str:
    return "\0skyseam-" + hashlib.sha256(os.fsencode(folder.resolve())).hexdigest()[:32]


def peer_ids(line: Any) -> tuple[int, int]:
    """The user and the group of the process at the other end."""
    _, uid, gid = struct.unpack("iII", line.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, struct.calcsize("iII")))
    return uid, gid


@contextmanager
def asking(folder: Path, request: Request[Any], timeout_s: float) -> Iterator[socket.socket]:
    """The line on which the request has been sent. Its failures are raised in plain words."""
    with socket.socket(socket.AF_UNIX) as line:
        line.settimeout(timeout_s)
        try:
            line.connect(address(folder))
            uid, gid = peer_ids(line)
            if os.geteuid() not in (0, uid) and gid not in (os.getegid(), *os.getgroups()):
                raise SkyseamError("the daemon answers only to its own user and group. Run this with: sudo -u skyseam")
            line.sendall(encode(request))
            line.shutdown(socket.SHUT_WR)
            yield line
        except (ConnectionRefusedError, FileNotFoundError):
            raise NotRunning from None
        except (OSError, msgspec.DecodeError):
            raise SkyseamError("the daemon does not answer") from None


def ask(folder: Path, request: Request[Answer], timeout_s: float = ANSWER_S) -> Answer:
    with asking(folder, request, timeout_s) as line, line.makefile("rb") as stream:
        error, packed = msgspec.msgpack.decode(stream.read(), type=tuple[str | None, msgspec.Raw])
        if error:
            raise SkyseamError(error)
        (kind,) = get_args(vars(type(request))["__orig_bases__"][0])
        answer: Answer = msgspec.msgpack.decode(packed, type=kind)
    return answer


def answers(folder: Path) -> bool:
    with suppress(SkyseamError):
        return bool(ask(folder, GetStatus()))
    return False
