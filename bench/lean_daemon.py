"""The real daemon on recorded frames and NMEA. Prints the peak memory of its processes, in MB."""

import asyncio
import os
import pickle
import sys
from pathlib import Path

from skyseam.device.assembly import Assembly
from skyseam.device.config.load import load_config
from skyseam.device.daemon.core import Daemon
from skyseam.drivers.sim.replay import ReplayLink

CAPTURES = 12


def megabytes(pid: object, field: str) -> float:
    return int(Path(f"/proc/{pid}/status").read_text().split(f"{field}:")[1].split()[0]) * 1024 / 1e6


async def main(scratch: Path) -> None:
    config = load_config(settings=["panel.driver=none", "storage.reserve_mb=0"], data=scratch / "data")
    devices = Assembly(config).devices()
    devices.cameras = pickle.loads((scratch / "cameras").read_bytes())
    devices.receivers = {role: ReplayLink(scratch / f"{role}.nmea") for role in devices.receivers}
    daemon = Daemon(config, devices)
    await daemon.start()
    for _ in range(CAPTURES):
        assert (await daemon.capturer.capture("asked")).skyline
    cameras = [pid for task in Path("/proc/self/task").iterdir() for pid in (task / "children").read_text().split()]
    # Peaks are added although they come at different times. The libraries that all three map are counted once.
    print(megabytes("self", "VmHWM"), sum(megabytes(pid, "VmHWM") - megabytes(pid, "RssFile") for pid in cameras))
    daemon.stop()
    await daemon.finish()


os.environ["PYTHONPATH"] = str(Path(__file__).parents[1])  # for the camera processes
asyncio.run(main(Path(sys.argv[1])))
