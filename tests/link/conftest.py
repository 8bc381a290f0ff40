"""Real servers on loopback, for the link to talk to."""

import json
import socket
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from system_programs import require_programs


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1,localhost")


@pytest.fixture
def settings_file(tmp_path):
    def write(text):
        (path := tmp_path / "link.toml").write_text(f'name = "roof"\n{text}')
        path.chmod(0o600)
        return path

    return write


@pytest.fixture
def desk():
    """Takes Apprise's json:// alerts, and heartbeats. It hangs up while it `is_down`, and on over `most_bytes`."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            if not server.is_down and len(body) <= server.most_bytes:
                server.alerts.append(json.loads(body)) if body else server.beats.append(self.path)
                self.send_response(200)
                self.end_headers()

        do_GET = do_POST

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.alerts, server.beats, server.is_down, server.most_bytes = [], [], False, 1e9
        server.address = f"127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


class Mosquitto:
    """With TLS and a password."""

    def __init__(self, folder):
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.certificate, self._config = folder / "broker.pem", folder / "mosquitto.conf"
        key, passwords = folder / "broker.key", folder / "passwords"
        make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost -days 2"
        names = ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", self.certificate]
        subprocess.run([*make.split(), *names], check=True, capture_output=True)
        subprocess.run(["mosquitto_passwd", "-b", "-c", passwords, "unit", "hunter@2go"], check=True)
        self._config.write_text(
            f"user root\nlistener {self.port} 127.0.0.1\ncertfile {self.certificate}\nkeyfile {key}\n"
            f"password_file {passwords}\n"
        )
        self.start()

    def start(self):
        self._process = subprocess.Popen(["mosquitto", "-c", self._config], stderr=subprocess.PIPE, text=True)
        assert any(line.endswith("running\n") for line in self._process.stderr)

    def stop(self):
        self._process.kill()
        self._process.communicate()


@pytest.fixture
def mosquitto(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("PATH", "/usr/sbin", prepend=":")
    require_programs("mosquitto", "openssl")
    broker = Mosquitto(tmp_path_factory.mktemp("broker"))
    yield broker
    broker.stop()
