"""The daemon in real time, with signals, the control socket and systemd's watchdog."""

import asyncio
import signal
from functools import partial

from skyseam.base.devices import BANDS, ROLES
from skyseam.base.errors import InputError, SkyseamError
from skyseam.device import control
from skyseam.device.assembly import Assembly
from skyseam.device.config.locate import SYSTEM_DATA
from skyseam.device.config.schema import Config
from skyseam.device.daemon.core import Daemon
from skyseam.device.daemon.memory import return_freed_images
from skyseam.device.daemon.outputs.control_socket import ControlSocket
from skyseam.drivers.notify import Notifier
from skyseam.services.store import FolderInUse


async def run_daemon(config: Config) -> str:
    """Until SIGTERM, Ctrl-C or the button. Returns how it ended."""
    folder, notifier = config.storage.data, Notifier()
    if control.answers(folder):  # the folder's lock says the same, but not while the disk is away
        raise FolderInUse(folder)
    return_freed_images()
    devices = Assembly(config).devices()
    if folder == SYSTEM_DATA and not {*BANDS, *ROLES}.isdisjoint(devices.simulated):
        raise InputError(f"{folder} is kept for real data. Give simulated devices another folder, with --data")
    daemon = Daemon(config, devices)
    for each in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(each, daemon.stop)
    await daemon.start(survives_bad_folder=notifier.is_supervised)
    supervisor = daemon.supervisor
    ControlSocket(daemon.context)
    if notifier.watchdog_interval_s:
        supervisor.start("watchdog", partial(supervisor.feed_watchdog, notifier, notifier.watchdog_interval_s))
    notifier.ready()
    try:
        ending = await daemon.finish()
        if daemon.recorder.unstored:
            raise SkyseamError(daemon.recorder.unstored)
        return ending
    finally:
        notifier.stopping()
