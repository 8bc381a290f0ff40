"""The daemon's control socket: one JSON line each way. This side asks; it is light enough for `status`.

The socket has an abstract name, so it works while the data disk does not, and each side checks who the other is.
"""

import hashlib
import json
import os
import socket
import struct
from contextlib import suppress
from pathlib import Path
from typing import Any

from skyseam.base.errors import SkyseamError

ANSWER_S = 5.0


class NotRunning(SkyseamError):
    def __init__(self) -> None:
        super().__init__("the daemon is not running")


def address(folder: Path) -> str:
    return "\0skyseam-" + hashlib.sha256(os.fsencode(folder.resolve())).hexdigest()[:32]


def peer_uid(line: Any) -> int:
    _, uid, _ = struct.unpack("iII", line.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, struct.calcsize("iII")))
    return int(uid)


def ask(folder: Path, request: str, timeout_s: float = ANSWER_S, **arguments: Any) -> dict[str, Any]:
    with socket.socket(socket.AF_UNIX) as line:
        line.settimeout(timeout_s)
        try:
            line.connect(address(folder))
            if os.getuid() not in (0, peer_uid(line)):
                raise SkyseamError("the daemon answers only to its own user. Run this with: sudo -u skyseam")
            line.sendall(json.dumps({"request": request, **arguments}).encode() + b"\n")
            with line.makefile("rb") as stream:
                answer: dict[str, Any] = json.loads(stream.readline())
        except (ConnectionRefusedError, FileNotFoundError):
            raise NotRunning from None
        except (OSError, ValueError):
            raise SkyseamError("the daemon does not answer") from None
    if "error" in answer:
        raise SkyseamError(answer["error"])
    return answer


def answers(folder: Path) -> bool:
    with suppress(SkyseamError):
        return bool(ask(folder, "status"))
    return False
