"""A camera worker that blocks for good, as libcamera can. It has a module of its own for a child process to import."""

import os
import signal
from types import SimpleNamespace


class HungCamera:
    camera = SimpleNamespace(remedy="Kick it")

    def pid(self):
        return os.getpid()

    def hang(self):
        signal.pause()

    def close(self):
        pass
