"""`skyseam web` and a simulated daemon, as real processes on loopback."""

import json
import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

SKYSEAM = Path(sys.executable).with_name("skyseam")
MORNING = "2026-08-20T08:30:00Z"


@contextmanager
def started(home, *arguments, **pipes):
    environment = os.environ | {"XDG_STATE_HOME": str(home / "state")}
    with subprocess.Popen([SKYSEAM, *map(str, arguments)], env=environment, **pipes) as process:
        try:
            yield process
        finally:
            process.terminate()


@contextmanager
def served(home, config="", **pipes):
    """Gives the process and its address. The config and the data folder are in `home`."""
    (home / "config.toml").write_text(config)
    where = "--data", home / "data", "--config", home / "config.toml"
    with started(home, "web", *where, "--listen", "127.0.0.1:0", "--json", stdout=subprocess.PIPE, **pipes) as process:
        yield process, json.loads(process.stdout.readline())["url"]


def simulated(home, *settings):
    words = [word for each in (f"sim.start={MORNING}", *settings) for word in ("--set", each)]
    return started(home, "run", "--simulate", "--data", home / "data", "--config", home / "config.toml", *words)
