"""The real daemon on recorded frames and NMEA, for its memory to be measured from outside."""

import asyncio
import os
import pickle
import sys
from pathlib import Path

from skyseam.device.assembly import Assembly, Devices, ReceiverLine
from skyseam.device.config.load import load_config
from skyseam.device.config.schema import Config
from skyseam.device.daemon.core import Daemon
from skyseam.device.daemon.memory import return_freed_images
from skyseam.device.requests import TakeCapture
from skyseam.drivers.sim.replay import ReplayLink

CAPTURES = 12


async def main(config: Config, devices: Devices) -> None:
    daemon = Daemon(config, devices)
    await daemon.start()
    for _ in range(CAPTURES):
        assert (await daemon.bus.ask(TakeCapture())).skyline
    daemon.stop()
    await daemon.finish()


scratch = Path(sys.argv[1])
config = load_config(settings=["panel.driver=none", "storage.reserve_mb=0"], data=scratch / "data")
devices = Assembly(config).devices()
devices.cameras = pickle.loads((scratch / "cameras").read_bytes())
devices.receivers = {
    role: ReceiverLine(ReplayLink(scratch / f"{role}.nmea"), "", (9600,)) for role in devices.receivers
}
os.environ["PYTHONPATH"] = str(Path(__file__).parents[1])  # for the cameras' processes
return_freed_images()
asyncio.run(main(config, devices))
