import importlib.util
import json
import os
import signal
import socket
import subprocess
import time
from contextlib import suppress
from types import SimpleNamespace

import pytest
import simulated_libcamera
from system_programs import require_programs

from skyseam.drivers.nmea_out import rmc
from skyseam.drivers.pi_camera import PiCamera


@pytest.fixture
def pi_camera():
    """Plug in simulated sensors, and make the real driver for one of them."""
    if importlib.util.find_spec("picamera2") is None:
        pytest.skip("picamera2 is not installed")
    made = []

    def make(*sensors, camera_id="i2c@88000", **options):
        simulated_libcamera.attach(*sensors)
        made.append(PiCamera(camera_id, **options))
        return made[-1]

    yield make
    for camera in made:
        camera.close()


@pytest.fixture(scope="module")
def gpsd(tmp_path_factory):
    """A real gpsd on a free loopback port, with two receivers: one at 10 degrees north and one at 20."""
    require_programs("gpsfake", "gpsd")
    folder = tmp_path_factory.mktemp("gpsd")
    logs = [folder / "10.nmea", folder / "20.nmea"]
    for log in logs:
        log.write_bytes(b"".join(rmc(1.78e9 + n, int(log.stem), 5.0, 0.0, 0.0) for n in range(3000)))
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = ["gpsfake", "--quiet", "--nowait", "--cycle", "0.02", "--timeout", "0", "--port", str(port), *logs]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL, start_new_session=True) as gpsfake:
        try:
            yield SimpleNamespace(port=port, devices=_wait_for_devices(port, len(logs)))
        finally:
            os.killpg(gpsfake.pid, signal.SIGTERM)


def _wait_for_devices(port, count):
    for _ in range(300):
        with suppress(ConnectionError), socket.create_connection(("127.0.0.1", port), 10) as connection:
            connection.sendall(b"?DEVICES;\n")
            with connection.makefile() as lines:
                listed = next(report for report in map(json.loads, lines) if report["class"] == "DEVICES")["devices"]
            if sum("driver" in device for device in listed) == count:
                return [device["path"] for device in listed]
        time.sleep(0.1)
    raise TimeoutError("gpsfake did not start")


class Cable:
    """A pseudo-terminal behind a stable name, as udev gives a USB adapter."""

    def __init__(self, port):
        self.port, self.far_end = port, None
        self.plug_in()

    def plug_in(self):
        self.far_end, near_end = os.openpty()
        self.port.symlink_to(os.ttyname(near_end))
        os.close(near_end)

    def unplug(self):
        if self.far_end is not None:
            os.close(self.far_end)
            self.port.unlink()
            self.far_end = None


@pytest.fixture
def cable(tmp_path):
    cable = Cable(tmp_path / "ttyUSB0")
    yield cable
    cable.unplug()
