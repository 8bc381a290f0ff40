"""The client's side of the daemon's control socket. It is light enough for `status`.

The socket has an abstract name, so it works while the data disk does not, and each side checks who the other is.
A request goes one way, and `[error, answer]` comes back. Each is MessagePack, ended by closing that direction.
"""

import hashlib
import os
import socket
import struct
from contextlib import suppress
from pathlib import Path
from typing import Any, get_args

import msgspec

from skyseam.base.errors import SkyseamError
from skyseam.device.requests import Answer, GetStatus, Request

ANSWER_S = 5.0
CAMERA_S = 120.0  # for a request that may have to open a camera, or wait for the disk

encode = msgspec.msgpack.Encoder(enc_hook=lambda number: number.item()).encode  # the hook is for numpy's scalars


class NotRunning(SkyseamError):
    def __init__(self) -> None:
        super().__init__("the daemon is not running")


def address(folder: Path) -> str:
    return "\0skyseam-" + hashlib.sha256(os.fsencode(folder.resolve())).hexdigest()[:32]


def peer_uid(line: Any) -> int:
    _, uid, _ = struct.unpack("iII", line.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, struct.calcsize("iII")))
    return int(uid)


def ask(folder: Path, request: Request[Answer], timeout_s: float = ANSWER_S) -> Answer:
    with socket.socket(socket.AF_UNIX) as line:
        line.settimeout(timeout_s)
        try:
            line.connect(address(folder))
            if os.getuid() not in (0, peer_uid(line)):
                raise SkyseamError("the daemon answers only to its own user. Run this with: sudo -u skyseam")
            line.sendall(encode(request))
            line.shutdown(socket.SHUT_WR)
            with line.makefile("rb") as stream:
                error, packed = msgspec.msgpack.decode(stream.read(), type=tuple[str | None, msgspec.Raw])
            if error:
                raise SkyseamError(error)
            (kind,) = get_args(vars(type(request))["__orig_bases__"][0])
            answer: Answer = msgspec.msgpack.decode(packed, type=kind)
        except (ConnectionRefusedError, FileNotFoundError):
            raise NotRunning from None
        except (OSError, msgspec.DecodeError):
            raise SkyseamError("the daemon does not answer") from None
    return answer


def answers(folder: Path) -> bool:
    with suppress(SkyseamError):
        return bool(ask(folder, GetStatus()))
    return False
