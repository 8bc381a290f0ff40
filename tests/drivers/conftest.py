import importlib.util
import os
import shutil

import pytest
import simulated_libcamera

from skyseam.drivers.pi_camera import PiCamera


def _need(what, present):
    if not present:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"{what} is not installed")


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


@pytest.fixture(scope="session")
def gpsfake():
    _need("gpsfake", shutil.which("gpsfake") and shutil.which("gpsd"))
    return shutil.which("gpsfake")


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
