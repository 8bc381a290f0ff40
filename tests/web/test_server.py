"""Who the page answers, and how much."""

import io
import json
import re
import socket
import subprocess
import zipfile
from contextlib import ExitStack, closing
from http.client import HTTPConnection
from itertools import islice
from pathlib import Path
from urllib.parse import urlsplit

import cv2
import numpy as np
import pytest
from recordings import record
from served_page import served, started

from skyseam.device import control
from skyseam.device.web import access
from skyseam.device.web.access import Access, address_lines
from skyseam.device.web.server import MOST_REQUEST_BYTES, MOST_VIEWERS


class Visitor:
    def __init__(self, url):
        parts = urlsplit(url)
        self.address, self.key = (parts.hostname, parts.port), parts.query.removeprefix("key=")
        self.cookie = {"Cookie": f"skyseam{parts.port}={self.key}"}

    def send(self, path, headers, body=None):
        line = HTTPConnection(*self.address, timeout=90)
        line.request("GET" if body is None else "POST", path, body, headers)
        return line, line.getresponse()

    def fetch(self, path, headers=None, body=None):
        line, reply = self.send(path, self.cookie if headers is None else headers, body)
        with closing(line):
            self.headers = reply.headers
            return reply.status, reply.read()

    def do(self, action, headers=(), **fields):
        headers = self.cookie | {"Content-Type": "application/json"} | dict(headers)
        status, body = self.fetch("/api/do", headers, json.dumps({"do": action, **fields}))
        return status, json.loads(body) if status == 200 else body.decode()


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """Its daemon has died."""
    record(
        (home := tmp_path_factory.mktemp("unit")) / "data", "2026-06-21T09:59Z", 400, "sim.size=[320, 240]", killed=True
    )
    return home


@pytest.fixture(scope="module")
def page(home):
    with (home / "log").open("w") as log, served(home, stderr=log) as (process, url):
        visitor = Visitor(url)
        visitor.pid = process.pid
        yield visitor


@pytest.mark.parametrize(
    "path", ["/", "/?key=wrong", "/?key=%C3%BC", "/api/status", "/api/events", "/chart.js", "/download/report"]
)
def test_everything_needs_the_key(page, path):
    assert page.fetch(path, {})[0] == page.fetch(path, {"Cookie": page.cookie["Cookie"][:-1]})[0] == 401


def test_the_address_sets_a_cookie_and_the_status_explains_a_dead_daemon(page):
    assert page.fetch(f"/?key={page.key}", {})[0] == 302 and page.headers["Location"] == "/"
    assert page.headers["Set-Cookie"].startswith(page.cookie["Cookie"]) and "HttpOnly" in page.headers["Set-Cookie"]
    status = json.loads(page.fetch("/api/status")[1])
    assert (status["running"], status["captures"], status["problems"][0]["message"]) == (False, 2, "not running")
    assert page.do("capture") == (503, "the daemon is not running")
    assert page.do("panorama")[1]["capture"]["time"].startswith("2026-06-21T10:05:00")
    assert re.search("Nothing has been recorded since 2026-06-21 10:05.*2 of 2 daylight", page.do("day")[1], re.S)


@pytest.mark.parametrize(
    "header",
    [
        ("Host", "other.example"),
        ("Origin", "http://other.example"),
        ("Origin", "null"),
        ("Sec-Fetch-Site", "same-site"),
    ],
)
def test_other_sites_are_refused_even_with_the_cookie(page, header):
    assert page.do("settings", [header])[0] == page.fetch("/api/status", page.cookie | dict([header]))[0] == 403


def test_bad_requests_are_refused(page):
    assert page.do("settings", {"Content-Type": "text/plain"})[0] == 415
    for action, fields in [("shell", {}), ("make", {"what": "../x"}), ("frame", {"camera": "uv", "x": 2, "y": 0})]:
        assert page.do(action, **fields)[0] == 400
    for path in ("/../server.py", "/%2e%2e/server.py", "/download/../config.toml", "/download/%ff"):
        assert page.fetch(path)[0] in (400, 404)
    with socket.create_connection(page.address, timeout=10) as line:  # at the header, without waiting for the body
        head = f"POST /api/do HTTP/1.1\r\nHost: localhost\r\nContent-Length: {MOST_REQUEST_BYTES + 1}\r\n\r\n"
        line.sendall(head.encode())
        assert line.recv(99).startswith(b"HTTP/1.1 400")


def test_viewers_are_bounded(page):
    with ExitStack() as stack:
        for _ in range(MOST_VIEWERS):
            line, reply = page.send("/api/events", page.cookie)
            stack.callback(line.close)
        assert page.fetch("/api/events")[0] == 429 and page.fetch("/api/status")[0] == 200
        assert next(each for each in reply if b'"type":"status"' in each).startswith(b"data: {")


def test_a_setting_is_shown_before_it_is_changed_and_no_path_can_be_set(page, home):
    values = {"site.latitude_deg": "52", "site.longitude_deg": "8"}
    assert "+ latitude_deg = 52" in page.do("set", values=values)[1]["lines"] and not (home / "config.toml").read_text()
    page.do("set", values=values, applies=True)
    assert page.do("settings")[1]["site.longitude_deg"] == 8
    for key, value in [("optics.calibration", "x"), ("optics", "{calibration='x'}"), ("skyline.method", "config.toml")]:
        assert "names a file" in page.do("set", values={key: value}, applies=True)[1]
    assert "capture.interval_s" in page.do("set", values={"capture.interval_s": "-1"})[1]


def test_downloads_hold_no_key_and_load_no_numpy(page, home):
    made = {}
    for what in ("report", "horizon", "bundle"):
        assert page.do("make", what=what, days=1)[0] == 200
        made[what] = page.fetch(f"/download/{what}")[1]
    assert b"2 of 2 daylight slots" in made["report"]
    assert "horizon.csv" in zipfile.ZipFile(io.BytesIO(made["horizon"])).namelist()
    bundle = zipfile.ZipFile(io.BytesIO(made["bundle"]))
    assert page.fetch(f"/?key={page.key}&key=%ff", {})[0] == 400
    files = [path for path in home.rglob("*") if path.is_file()]
    (holder,) = [path for path in files if page.key.encode() in path.read_bytes()]
    assert holder.name == "web.json" and holder.stat().st_mode & 0o777 == 0o600
    assert not any(page.key.encode() in each for each in (made["report"], *map(bundle.read, bundle.namelist())))
    assert "numpy" not in Path(f"/proc/{page.pid}/maps").read_text()


def test_a_log_gets_no_key_and_a_new_key_shuts_out_the_old(tmp_path):
    def address(*flags):
        with started(tmp_path, "web", "--address", "--json", *flags, stdout=subprocess.PIPE) as process:
            return Visitor(json.loads(process.stdout.read())["url"])

    with started(
        tmp_path, "web", "--data", tmp_path / "none", "--listen", "127.0.0.1:0", stdout=subprocess.PIPE
    ) as web:
        said, old = web.stdout.readline().decode(), address()
        assert said.startswith(f"Listening on 127.0.0.1:{old.address[1]}") and old.key not in said
        assert old.fetch("/api/status")[0] == address("--new-key").fetch("/api/status")[0] == 200
        assert old.fetch("/api/status")[0] == 401


def test_wrong_places_are_named(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    assert "should be HOST:PORT" in cli.error("web", "--listen", "8731")
    assert "would be copied with the data" in cli.error("web", "--data", tmp_path)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        listen = f"127.0.0.1:{taken.getsockname()[1]}"
        assert "cannot listen" in cli.error("web", "--data", tmp_path / "data", "--listen", listen)


def test_the_qr_code_reads_as_the_address():
    url, *rows = address_lines(Access("k" * 22, "10.42.0.1:8731"), ascii=True)
    assert url == f"http://10.42.0.1:8731/?key={'k' * 22}" and all(re.fullmatch("[# ]{1,79}", row) for row in rows)
    picture = np.kron([[255 * (cell == "#") for cell in row] for row in rows], np.ones((8, 4))).astype(np.uint8)
    assert cv2.QRCodeDetector().detectAndDecode(np.pad(picture, 20, constant_values=255))[0] == url


def test_the_demo_restarts_its_own_daemon_and_takes_it_along_when_it_ends(tmp_path):
    def wait_for_start(number):
        line, reply = page.send("/api/events", page.cookie)
        with closing(line):
            assert any(b'"running":true' in each and b'"starts":%d' % number in each for each in islice(reply, 1000))

    with started(tmp_path, "demo", "--web", "--out", tmp_path / "demo", stdout=subprocess.PIPE) as demo:
        page = Visitor(demo.stdout.readline().decode().strip())
        wait_for_start(1)
        assert page.do("restart", name="daemon")[0] == 200
        wait_for_start(2)
        demo.terminate()
        demo.communicate()
    assert demo.returncode == 0 and not control.answers(tmp_path / "demo/live/data")


def test_another_users_key_is_not_taken_for_the_installed_units(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    monkeypatch.setattr(access, "SYSTEM_ACCESS", tmp_path / "web.json")
    units = address_lines()
    monkeypatch.setattr(access.os, "getuid", lambda: tmp_path.stat().st_uid + 1)
    own = address_lines()
    assert own[0] != units[0] and "sudo -u skyseam" in own[-1] and "sudo" not in units[-1]
