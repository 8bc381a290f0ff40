"""The HTTP side: who may ask, how much, and what each address answers."""

import asyncio
import gzip
import hmac
import io
import logging
import shutil
import signal
import socket
import tempfile
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from ipaddress import ip_address
from pathlib import Path
from typing import Any

import msgspec
from tornado.httpserver import HTTPServer
from tornado.iostream import IOStream, StreamClosedError
from tornado.netutil import bind_sockets
from tornado.web import Application, Finish, RequestHandler

from skyseam.base.errors import InputError, SkyseamError, describe
from skyseam.device.operations import Unit
from skyseam.device.web.access import Access, access_file, load_access, parse_listen
from skyseam.device.web.actions import ANY_ACTION, Action, Site
from skyseam.device.web.feed import Feed
from skyseam.device.web.jobs import DOWNLOADS, Jobs
from skyseam.services.report import SHARED, TEMPLATES, plotly_file

MOST_REQUEST_BYTES = 16_384  # of the headers, and of the body
MOST_CONNECTIONS, MOST_VIEWERS, MOST_ACTIONS = 64, 8, 12
SLOW_CLIENT_S = 20
STATIC = Path(__file__).with_name("static")
TYPES = {".html": "text/html; charset=utf-8", ".css": "text/css", ".js": "text/javascript; charset=utf-8"}
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; style-src 'self' 'unsafe-inline'; "
    "frame-ancestors 'none'; base-uri 'none'; form-action 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}

log = logging.getLogger("skyseam")


class Gate:
    def __init__(self, access: Access, names: Iterable[str]) -> None:
        self._key, self.actions = access.key, 0
        host, port = parse_listen(access.listen)
        own = socket.gethostname()
        self.cookie = f"skyseam{port}"  # browsers share cookies between a host's ports
        self._names = {name.lower() for name in ("localhost", own, f"{own.partition('.')[0]}.local", host, *names)}

    def is_ours(self, host: str) -> bool:
        """Another site can point its own name at this machine, but not an address."""
        with suppress(ValueError):
            return bool(ip_address(host.strip("[]")))
        return host in self._names

    def opens_for(self, key: str | None) -> bool:
        with suppress(OSError):  # a new key takes effect at once
            self._key = load_access().key
        return hmac.compare_digest((key or "").encode(errors="replace"), self._key.encode())


class Guarded(RequestHandler):
    SUPPORTED_METHODS = ("GET", "POST")

    def initialize(self, gate: Gate, site: Site, feed: Feed) -> None:
        self.gate, self.site, self.feed = gate, site, feed

    def set_default_headers(self) -> None:
        for name, value in HEADERS.items():
            self.set_header(name, value)

    def prepare(self) -> None:
        request, gate = self.request, self.gate
        if not gate.is_ours(request.host_name):
            self.refuse(403, "This is not one of the unit's names. Use its address, or start it with --host.")
        origin, fetched = request.headers.get("Origin"), request.headers.get("Sec-Fetch-Site", "none")
        is_foreign = (origin and origin.partition("://")[2] != request.host) or fetched not in ("none", "same-origin")
        if is_foreign and request.path != "/":
            self.refuse(403, "Requests from other sites are refused.")
        if request.path == "/" and gate.opens_for(key := self.get_query_argument("key", "")):
            self.set_cookie(gate.cookie, key, expires_days=365, httponly=True, samesite="Lax")
            self.redirect("/")  # which takes the key out of the address bar
        elif not gate.opens_for(self.get_cookie(gate.cookie)):
            self.refuse(401, "This page needs its key. Open the address that `skyseam web --address` prints.")

    def get(self, *path: str) -> Any:
        self.refuse(404, "There is no such page.")

    def refuse(self, status: int, reason: str) -> None:
        self.set_status(status)
        self.set_header("Content-Type", "text/plain; charset=utf-8")
        raise Finish(reason.encode(errors="backslashreplace"))

    def answer(self, value: object) -> None:
        self.set_header("Content-Type", "application/json")
        self.write(msgspec.json.encode(value))

    def log_exception(self, typ: Any, value: Any, tb: Any) -> None:
        """Without the request, which holds the key."""
        if not hasattr(value, "status_code"):
            log.error("a request failed", exc_info=value)


class Asset(Guarded):
    def get(self, *path: str) -> None:
        name = path[0] or "index.html"
        if name not in (files := _assets()):
            self.refuse(404, "There is no such page.")
        self.set_header("Content-Type", TYPES[files[name].suffix])
        self.set_header("Cache-Control", "private, no-cache")  # its ETag spares a second download
        is_packed = name == "plotly.js" and "gzip" in self.request.headers.get("Accept-Encoding", "")
        if is_packed:
            self.set_header("Content-Encoding", "gzip")
        self.write(_packed_plotly() if is_packed else files[name].read_bytes())


class StatusNow(Guarded):
    async def get(self, *path: str) -> None:
        self.answer((await self.feed.status()).plain())


class Events(Guarded):
    """Server-sent events, for as long as the page is in sight."""

    async def get(self, *path: str) -> None:
        if self.feed.viewers >= MOST_VIEWERS:
            self.refuse(429, f"{MOST_VIEWERS} people are watching already.")
        self.set_header("Content-Type", "text/event-stream")
        with self.feed.viewer() as news, suppress(StreamClosedError, TimeoutError):
            while True:
                self.write(b"".join(b"data: %b\n\n" % each for each in await news()))
                await asyncio.wait_for(self.flush(), SLOW_CLIENT_S)


class Do(Guarded):
    async def post(self) -> None:
        if self.request.headers.get("Content-Type") != "application/json":  # which a form on another site cannot send
            self.refuse(415, "Send JSON.")
        if self.gate.actions >= MOST_ACTIONS:
            self.refuse(429, "The unit is busy. Try again in a moment.")
        self.gate.actions += 1
        try:
            action: Action = msgspec.json.decode(self.request.body, type=ANY_ACTION)
            self.answer(await asyncio.to_thread(action.run, self.site))
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            self.refuse(400, f"That cannot be understood: {error}")
        except (SkyseamError, OSError) as error:
            self.refuse(400 if isinstance(error, InputError) else 503, describe(error))
        finally:
            self.gate.actions -= 1


class Download(Guarded):
    async def get(self, *path: str) -> None:
        if (name := path[0]) not in self.site.jobs.downloads():
            self.refuse(404, "That has not been made yet.")
        self.set_header("Content-Type", "application/octet-stream")
        self.set_header("Content-Disposition", f'attachment; filename="{DOWNLOADS[name]}"')
        with self.site.jobs.path(name).open("rb") as file, suppress(StreamClosedError):
            while block := file.read(2**18):
                self.write(block)
                await self.flush()


class BoundedServer(HTTPServer):
    connections = 0

    def handle_stream(self, stream: IOStream, address: tuple[Any, ...]) -> None:
        if self.connections >= MOST_CONNECTIONS:
            stream.close()
        else:
            self.connections += 1
            super().handle_stream(stream, address)

    def on_close(self, server_conn: object) -> None:
        self.connections -= 1
        super().on_close(server_conn)


async def serve(unit: Unit, listen: str, announce: Callable[[Access], None], names: Iterable[str] = ()) -> None:
    """Until SIGTERM or Ctrl-C. `names` are further names by which the unit may be reached."""
    if access_file().resolve().is_relative_to(unit.folder().resolve()):
        raise InputError(
            f"the key's file, {access_file()}, would be copied with the data. Record in a folder of its own"
        )
    host, port = parse_listen(listen)
    try:
        sockets = bind_sockets(port, host)
    except OSError as error:
        raise SkyseamError(f"cannot listen on {listen}: {describe(error)}. Give another with --listen") from None
    access = load_access(f"{listen.rpartition(':')[0]}:{sockets[0].getsockname()[1]}")
    loop, stopping = asyncio.get_running_loop(), asyncio.Event()
    loop.set_default_executor(ThreadPoolExecutor(MOST_ACTIONS + 2))  # so that the status always finds a thread
    for each in (signal.SIGTERM, signal.SIGINT):
        loop.add_signal_handler(each, stopping.set)
    with tempfile.TemporaryDirectory(prefix="skyseam-web-") as scratch:
        site = Site(unit, Jobs(Path(scratch)))
        shared = {"gate": Gate(access, names), "site": site, "feed": Feed(site)}
        routes = {"/api/status": StatusNow, "/api/events": Events, "/api/do": Do, "/download/(.*)": Download}
        application = Application(
            [(pattern, handler, shared) for pattern, handler in {**routes, "/(.*)": Asset}.items()],
            log_function=lambda handler: None,  # an address can hold the key
        )
        server = BoundedServer(
            application,
            max_header_size=MOST_REQUEST_BYTES,
            max_body_size=MOST_REQUEST_BYTES,
            idle_connection_timeout=SLOW_CLIENT_S,
            body_timeout=SLOW_CLIENT_S,
        )
        server.add_sockets(sockets)
        announce(access)
        await stopping.wait()
        server.stop()
        site.jobs.stop()
        logging.disable()  # each request that is cut off now would be logged as an error


@cache
def _assets() -> dict[str, Path]:
    own = {path.name: path for path in STATIC.iterdir()}
    return own | {name: TEMPLATES / name for name in SHARED} | {"plotly.js": plotly_file()}


@cache
def _packed_plotly() -> bytes:
    packed = io.BytesIO()
    with plotly_file().open("rb") as source, gzip.GzipFile(None, "wb", 3, packed, mtime=0) as packing:
        shutil.copyfileobj(source, packing)  # without holding all of it
    return packed.getvalue()
