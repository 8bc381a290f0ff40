"""A real `rclone serve` on loopback."""

import socket
import subprocess
import time
from contextlib import closing

PASSWORD = "hunter2-of-the-roof"


class RcloneServer:
    def __init__(self, root, protocol, *options):
        self.root, self.process = root, None
        with closing(socket.create_server(("127.0.0.1", 0))) as probe:
            self.port = probe.getsockname()[1]
        self._command = ["rclone", "serve", protocol, root, f"--addr=127.0.0.1:{self.port}", "--config=/dev/null"]
        self._command += ["--user=roof", f"--pass={PASSWORD}", "--dir-cache-time=0s", *options]
        root.mkdir()

    def start(self):
        self.process = subprocess.Popen(self._command, stderr=subprocess.DEVNULL)
        wait_until(self._answers)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def _answers(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


def wait_until(holds):
    deadline = time.monotonic() + 60
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.02)
