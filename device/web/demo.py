"""The live page on the simulated rig, in real time."""

import asyncio
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

from skyseam.base.text import iso_time
from skyseam.device.operations import Unit
from skyseam.device.web.access import Access
from skyseam.device.web.server import serve

MORNING_UTC_S = 1_787_214_600.0  # 20 August 2026, 08:30
CONFIG = """\
[capture]
interval_s = 20

[sim]
size = [728, 544]
north_deg = 40
tilt_deg = 2
tilt_azimuth_deg = 120
"""


class DemoUnit(Unit):
    """Its daemon is a child of this process, and not systemd's."""

    def __init__(self, data: Path, config: Path) -> None:
        super().__init__(data, config)
        self._command = [sys.executable, "-P", "-c", "from skyseam.device.cli import main; main()", "run", "--simulate"]
        self._command += ["--config", str(config), "--data", str(data), "--set"]
        self._began_s = time.monotonic()
        self._start()

    def restart(self, name: str) -> None:
        if name != "daemon":
            super().restart(name)
            return
        self.stop()
        self._start()

    def stop(self) -> None:
        self._daemon.terminate()
        self._daemon.wait()

    def _start(self) -> None:
        start = iso_time(MORNING_UTC_S + time.monotonic() - self._began_s)
        self._daemon = subprocess.Popen([*self._command, f"sim.start={start}"], stdout=subprocess.DEVNULL)


def serve_demo(out: Path, announce: Callable[[Access], None]) -> None:
    """Until Ctrl-C. The rig is tilted, and does not face north. `out` is a new folder, for its config and data."""
    out.mkdir(parents=True)
    (out / "config.toml").write_text(CONFIG)
    unit = DemoUnit(out / "data", out / "config.toml")
    try:
        asyncio.run(serve(unit, "127.0.0.1:0", announce))
    finally:
        unit.stop()
