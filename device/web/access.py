"""The page's key and address. They are kept in a file of their own, outside the config and the data folder."""

import fcntl
import io
import os
import secrets
import socket
from contextlib import suppress
from ipaddress import ip_address
from pathlib import Path
from urllib.parse import urlsplit

import msgspec

from skyseam.base.errors import InputError
from skyseam.device.config.locate import SYSTEM_DATA

DEFAULT_LISTEN = "127.0.0.1:8731"
SYSTEM_ACCESS = SYSTEM_DATA.with_name("web.json")
LEAST_KEY_LENGTH = 22  # 128 bits
SIOCGIFADDR = 0x8915


class Access(msgspec.Struct, frozen=True):
    key: str
    listen: str = DEFAULT_LISTEN  # where the server last listened

    @property
    def url(self) -> str:
        host, port = parse_listen(self.listen)
        if host in ("0.0.0.0", "::"):
            host = _own_address()
        return f"http://{f'[{host}]' if ':' in host else host}:{port}/?key={self.key}"

    @property
    def is_loopback(self) -> bool:
        host, _ = parse_listen(self.listen)
        with suppress(ValueError):
            return ip_address(host).is_loopback
        return host == "localhost"


def access_file() -> Path:
    """In the installed unit's state folder for its own user, and otherwise in the user's."""
    with suppress(OSError):
        if SYSTEM_ACCESS.parent.stat().st_uid == os.getuid():
            return SYSTEM_ACCESS
    return Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state") / "skyseam/web.json"


def load_access(listen: str | None = None, new_key: bool = False) -> Access:
    """It is made if it is missing or damaged, and records `listen`."""
    path, known = access_file(), None
    with suppress(FileNotFoundError, msgspec.DecodeError):
        known = msgspec.json.decode(path.read_bytes(), type=Access)
    keeps_key = known and len(known.key) >= LEAST_KEY_LENGTH and not new_key
    key = known.key if known and keeps_key else secrets.token_urlsafe(16)
    if (access := Access(key, listen or (known.listen if known else DEFAULT_LISTEN))) != known:
        path.parent.mkdir(parents=True, exist_ok=True)
        scratch = path.with_name(f".{path.name}-{os.getpid()}")
        scratch.touch(0o600)
        scratch.write_bytes(msgspec.json.encode(access))
        scratch.replace(path)
    return access


def parse_listen(listen: str) -> tuple[str, int]:
    with suppress(ValueError):
        parts = urlsplit(f"//{listen}")
        if parts.hostname and parts.port is not None and parts.netloc == listen:
            return parts.hostname, parts.port
    raise InputError(f"'{listen}' should be HOST:PORT, such as {DEFAULT_LISTEN} or 0.0.0.0:8731")


def address_lines(access: Access | None = None, ascii: bool = False) -> list[str]:
    """The address with its key, and that as a QR code for a terminal with a dark background. Never log them."""
    import segno

    access = access or load_access()
    code, drawing = segno.make(access.url, error="L", micro=False), io.StringIO()
    if ascii:
        drawing.writelines("".join("  " if dark else "##" for dark in row) + "\n" for row in code.matrix_iter(border=2))
    else:
        code.terminal(drawing, compact=True, border=2)
    only_here = ["It answers only on this machine. For a phone, see docs/web.md."] if access.is_loopback else []
    is_another = os.path.exists(SYSTEM_ACCESS) and access_file() != SYSTEM_ACCESS  # noqa: PTH110 (pathlib's can raise)
    not_the_units = ["This is your own key. For the installed unit's, use: sudo -u skyseam"] if is_another else []
    return [access.url, *drawing.getvalue().splitlines(), *only_here, *not_the_units]


def _own_address() -> str:
    """That of the Wi-Fi, or else of another interface; or the machine's name, where it has none or may not ask."""
    with suppress(OSError), socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
        for name in sorted((name for _, name in socket.if_nameindex()), key=lambda name: not name.startswith("wl")):
            with suppress(OSError):
                found = ip_address(fcntl.ioctl(probe, SIOCGIFADDR, name.encode().ljust(40, b"\0"))[20:24])
                if not found.is_loopback:
                    return str(found)
    return f"{socket.gethostname().partition('.')[0]}.local"
