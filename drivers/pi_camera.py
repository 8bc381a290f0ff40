"""Raw frames from a Raspberry Pi camera, through picamera2."""

import fcntl
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from skyseam.base.arrays import Array
from skyseam.base.errors import DeviceFault, describe
from skyseam.drivers.protocols import Frame, SensorInfo

BUFFER_COUNT = 4  # fewer drop frames; each one more adds a frame of lag
SHORTEST_FRAME_US = 33_333  # libcamera skips the exposure requests of frames under 30 ms apart
FIRST_EXPOSURE_US = 1000
MAX_DEFAULT_PIXELS = 4_000_000
LOCK_WAIT_S = 15.0  # a process that holds the lock for longer has hung, and must not cost the other camera
_UNUSED_MAIN_SIZE = (320, 240)  # picamera2 insists on a processed stream
_UNPACKED_FORMAT = re.compile(r"(?:R|S(?P<bayer>[RGB]{4}))(?P<bits>\d+)")


@dataclass(frozen=True)
class AttachedCamera:
    camera_id: str
    model: str


def list_cameras() -> list[AttachedCamera]:
    """In picamera2's order. A process keeps its first list for as long as it has a camera open."""
    with _one_process_at_a_time():
        return _list_cameras()


def _list_cameras() -> list[AttachedCamera]:
    with _as_fault("the cameras cannot be listed", "Check that rpicam-hello --list-cameras works"):
        return [AttachedCamera(each["Id"], each["Model"]) for each in _picamera2().Picamera2.global_camera_info()]


class PiCamera:
    """`camera_id` is any part of the libcamera id that only one camera has, such as "i2c@88000".

    `mono` is for a sensor whose colour filter has been removed, which still reports one. Without a `size` the mode
    is the largest, up to 4 megapixels, that sees the whole sensor.
    """

    remedy = "If a restart does not cure it, power off and reseat both ends of its ribbon cable"

    def __init__(
        self, camera_id: str, gain: float = 1.0, mono: bool = False, size: tuple[int, int] | None = None
    ) -> None:
        self._camera_id = camera_id
        self._gain = gain
        self._mono = mono
        self._size = size
        self._device: Any = None

    def open(self) -> SensorInfo:
        self.close()
        with _one_process_at_a_time():
            return self._open()

    def _open(self) -> SensorInfo:
        cameras = _list_cameras()
        position = _find(self._camera_id, cameras)
        try:
            with _as_fault(f"camera {self._camera_id} cannot be opened", "Stop any other program that uses it"):
                self._device = _picamera2().Picamera2(position)
            remedy = "If memory is short, choose a smaller sensor size, or raise cma in /boot/firmware/config.txt"
            with _as_fault(f"camera {self._camera_id} cannot be started", remedy):
                return self._start(cameras[position])
        except DeviceFault:
            self.close()
            raise

    def request(self, exposure_s: float) -> None:
        # picamera2 hands controls over under this lock, and forgets any that are set meanwhile.
        with self._streaming() as device, device.request_lock:
            # Zero would switch to automatic exposure.
            device.set_controls({"ExposureTime": max(1, round(exposure_s * 1e6)), "AnalogueGain": self._fixed_gain})

    def next_frame(self, timeout_s: float) -> Frame:
        with self._streaming() as device:
            job = device.capture_request(wait=False)
            try:
                request = device.wait(job, timeout_s)
            except TimeoutError:
                self.close()  # the abandoned job would swallow a buffer, and libcamera has stopped anyway
                cause = f"camera {self._camera_id} hangs: no frame for {timeout_s:.3g} s"
                raise DeviceFault(cause, self.remedy) from None
            try:
                metadata = request.get_metadata()
                with _picamera2().MappedArray(request, "raw", write=False) as mapped:
                    pixels = self._layout.unpack(mapped.array)
            finally:
                request.release()
            exposure_s = metadata["ExposureTime"] / 1e6
            black_level = float(np.mean(metadata["SensorBlackLevels"])) / 2 ** (16 - self._layout.sensor_bits)
            started_s = metadata["SensorTimestamp"] / 1e9 - exposure_s
            return Frame(pixels, exposure_s, float(metadata["AnalogueGain"]), black_level, started_s)

    def close(self) -> None:
        device, self._device = self._device, None
        if device is not None:
            with suppress(Exception):  # a camera that has gone cannot be stopped, and need not be
                device.cancel_all_and_flush()  # or stopping waits for ever behind a capture
                device.close()

    def _start(self, attached: AttachedCamera) -> SensorInfo:
        device = self._device
        mode = _choose_mode(device.sensor_modes, self._size, attached)
        device.configure(
            device.create_video_configuration(
                main={"size": _UNUSED_MAIN_SIZE},
                raw={"format": mode["unpacked"], "size": mode["size"]},
                sensor={"output_size": mode["size"], "bit_depth": mode["bit_depth"]},
                buffer_count=BUFFER_COUNT,
                display=None,
                encode=None,
            )
        )
        self._layout = layout = _Layout.granted(device.camera_configuration())
        limits = device.camera_controls
        shortest_us, longest_us, _ = limits["ExposureTime"]
        fastest_frame_us, slowest_frame_us, _ = limits["FrameDurationLimits"]
        lowest_gain, highest_gain, _ = limits["AnalogueGain"]
        self._fixed_gain = float(min(max(self._gain, lowest_gain), highest_gain))
        # The longest frame silently caps the exposure, so allow the sensor's own longest.
        device.set_controls({"FrameDurationLimits": (max(SHORTEST_FRAME_US, fastest_frame_us), slowest_frame_us)})
        self.request(FIRST_EXPOSURE_US / 1e6)
        device.start()
        return SensorInfo(
            attached.camera_id,
            attached.model,
            layout.width,
            layout.height,
            white_level=2**layout.sensor_bits - 1,
            min_exposure_s=shortest_us / 1e6,
            max_exposure_s=min(longest_us, slowest_frame_us) / 1e6,
            bayer=None if self._mono else layout.bayer,
        )

    @contextmanager
    def _streaming(self) -> Iterator[Any]:
        if self._device is None:
            raise DeviceFault(f"camera {self._camera_id} is not open", "Restart it")
        with _as_fault(f"camera {self._camera_id} failed", self.remedy):
            yield self._device


@dataclass(frozen=True)
class _Layout:
    """How pixels lie in a raw buffer. A Pi 5 grants 16 bits, left-aligned, whatever was asked for."""

    width: int
    height: int
    buffer_bits: int
    sensor_bits: int
    bayer: str | None

    @classmethod
    def granted(cls, configuration: dict[str, Any]) -> "_Layout":
        raw = configuration["raw"]
        if not (parts := _UNPACKED_FORMAT.fullmatch(raw["format"])):
            raise DeviceFault(f"the camera gives only packed frames ({raw['format']})", "Update libcamera with apt")
        width, height = raw["size"]
        return cls(width, height, int(parts["bits"]), configuration["sensor"]["bit_depth"], parts["bayer"])

    def unpack(self, padded_rows: Array) -> Array:
        """A right-aligned copy, made in one pass."""
        pixels = padded_rows.view(np.uint8 if self.buffer_bits == 8 else np.uint16)[:, : self.width]
        return np.asarray(np.right_shift(pixels, self.buffer_bits - self.sensor_bits, dtype=np.uint16))


@contextmanager
def _one_process_at_a_time() -> Iterator[None]:
    """As it starts, libcamera clears the flips of every sensor that is not streaming.

    That would turn the image of a camera which another process has configured and not yet started.
    The lock is on this file, which every user and every unit's sandbox can open.
    """
    _picamera2()  # slow, and it touches no sensor
    deadline_s = time.monotonic() + LOCK_WAIT_S
    with Path(__file__).open("rb") as lock:
        while time.monotonic() < deadline_s:
            with suppress(BlockingIOError):
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            time.sleep(0.02)
        yield


def _picamera2() -> Any:
    try:
        import picamera2
    except ImportError as error:
        remedy = "On a Pi, run sudo make install, which brings apt's python3-picamera2. Elsewhere use --simulate"
        raise DeviceFault(f"picamera2 cannot be imported ({error})", remedy) from error
    except ValueError as error:
        remedy = "The numpy in use is not the one that apt's picamera2 was built for. Run sudo make install again"
        raise DeviceFault(f"picamera2 cannot be imported ({error})", remedy) from error
    return picamera2


def _find(camera_id: str, cameras: list[AttachedCamera]) -> int:
    positions = [position for position, each in enumerate(cameras) if camera_id in each.camera_id]
    if len(positions) == 1:
        return positions[0]
    present = ", ".join(each.camera_id for each in cameras) or "none"
    if positions:
        raise DeviceFault(f"'{camera_id}' fits several cameras: {present}", "Set more of its id in the config")
    raise DeviceFault(
        f"no camera has the id '{camera_id}' (present: {present})",
        "Check its ribbon cable, its dtoverlay line in /boot/firmware/config.txt, and its id in the config",
    )


def _choose_mode(modes: list[dict[str, Any]], size: tuple[int, int] | None, camera: AttachedCamera) -> dict[str, Any]:
    def pixels(mode: dict[str, Any]) -> int:
        return int(np.prod(mode["size"]))

    def view(mode: dict[str, Any]) -> int:
        return int(np.prod(mode["crop_limits"][2:]))

    if not (modes := [mode for mode in modes if "unpacked" in mode]):
        raise DeviceFault(f"{camera.model} gives no raw frames", "Use a camera on a ribbon connector")
    if size:
        fitting = [mode for mode in modes if mode["size"] == tuple(size)]
        if not fitting:
            sizes = ", ".join(dict.fromkeys("{}x{}".format(*mode["size"]) for mode in modes))
            raise DeviceFault(f"{camera.model} has no {size[0]}x{size[1]} mode", f"Set its size to one of {sizes}")
    else:
        whole = [mode for mode in modes if view(mode) >= 0.95 * max(map(view, modes))]
        fitting = [mode for mode in whole if pixels(mode) <= max(MAX_DEFAULT_PIXELS, min(map(pixels, whole)))]
    return max(fitting, key=lambda mode: (pixels(mode), mode["bit_depth"]))


@contextmanager
def _as_fault(cause: str, remedy: str) -> Iterator[None]:
    """picamera2 and libcamera have no error type of their own."""
    try:
        yield
    except DeviceFault:
        raise
    except Exception as error:
        raise DeviceFault(f"{cause}: {describe(error.__cause__ or error)}", remedy) from error
