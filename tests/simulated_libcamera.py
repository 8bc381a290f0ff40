"""A stand-in for the libcamera binding, on which the unmodified picamera2 runs.

It models what a driver can get wrong: each board's raw formats, padded rows, Bayer order, exposures in whole lines,
the frame-duration cap, requests lost on fast frames, lag, automatic gain, and a camera that dies without a word.
Frames come every few milliseconds, whatever their nominal length.
"""

import enum
import importlib
import mmap
import os
import sys
import threading
import time
import types
from collections import deque, namedtuple
from contextlib import nullcontext
from dataclasses import dataclass, field
from types import SimpleNamespace
from unittest.mock import MagicMock

import numpy as np

FRAME_EVERY_S = 0.003
SENSOR_LAG_FRAMES = 3
Control = namedtuple("Control", "name type", defaults=[None])
Size = namedtuple("Size", "width height")
Limits = namedtuple("Limits", "min max default", defaults=[None])
Mode = namedtuple("Mode", "size bits crop")


class Rectangle:
    def __init__(self, x, y, width, height):
        self.x, self.y, self.width, self.height = x, y, width, height


class Transform:
    def __init__(self, other=None, hflip=0, vflip=0, transpose=0):
        self.__dict__.update(vars(other) if other else {"hflip": hflip, "vflip": vflip, "transpose": transpose})

    def __str__(self):
        return f"Transform({vars(self)})"


class ColorSpace:
    YcbcrEncoding = SimpleNamespace(Null="null")
    Range = SimpleNamespace(Full="full")

    def __init__(self, source):
        self.primaries = self.transferFunction = self.ycbcrEncoding = self.range = getattr(source, "primaries", source)

    def __str__(self):
        return self.primaries

    Sycc = classmethod(lambda cls: cls("sYCC"))
    Smpte170m = classmethod(lambda cls: cls("SMPTE170M"))
    Rec709 = classmethod(lambda cls: cls("Rec709"))
    Raw = classmethod(lambda cls: cls("RAW"))


class Request:
    Status = SimpleNamespace(Complete="complete")

    def __init__(self, cookie):
        self.cookie, self.buffers = cookie, {}
        self.reuse()

    def reuse(self):
        self.asked, self.metadata, self.status = {}, {}, "pending"

    def add_buffer(self, stream, buffer):
        self.buffers[stream] = buffer

    def set_control(self, control, value):
        self.asked[control.name] = value


class Configuration(list):
    at = list.__getitem__
    sensor_config = None

    def __init__(self, camera, roles):
        modes = camera.modes
        formats = SimpleNamespace(
            pixel_formats=list(dict.fromkeys(camera.listed_format(mode) for mode in modes)),
            sizes=lambda name: [Size(*mode.size) for mode in modes if camera.listed_format(mode) == name],
        )
        super().__init__(SimpleNamespace(role=role, stream=object(), formats=formats) for role in roles)
        self.camera = camera

    def validate(self):
        asked = (tuple(self.sensor_config.output_size), self.sensor_config.bit_depth)
        self.mode = next(mode for mode in self.camera.modes if (mode.size, mode.bits) == asked)
        for stream in self:
            pixel_bytes = 4
            if stream.role == "Raw":
                stream.size = Size(*self.mode.size)
                stream.pixel_format = self.camera.granted_format(self.mode, stream.pixel_format.endswith("_CSI2P"))
                pixel_bytes = 1 if stream.pixel_format.endswith("8") else 2
            stream.stride = -(-stream.size.width * pixel_bytes // 64) * 64
            stream.frame_size = stream.stride * stream.size.height
        return "adjusted"


@dataclass(eq=False)
class Camera:
    id: str
    board: str = "pi5"
    model: str = "imx296"
    modes: tuple = (Mode((100, 48), 10, (0, 0, 100, 48)),)
    bayer: str = ""  # as delivered; the listed order is the reverse, as on an IMX219
    line_us: float = 14.815
    shortest_us: int = 29
    black_of_65536: int = 3840
    light: float = 1.0
    dead: bool = False
    frozen: bool = False
    deaf: bool = False
    acquired: bool = False
    configure_error: Exception | None = None
    noise: np.random.Generator = field(default_factory=lambda: np.random.default_rng(1))

    @property
    def properties(self):
        return {Control("Model"): self.model, Control("ColorFilterArrangement"): 0 if self.bayer else 5}

    @property
    def controls(self):
        crop = Rectangle(*getattr(self, "mode", self.modes[0]).crop)
        return {
            Control("ExposureTime"): Limits(self.shortest_us, 11_000_000),
            Control("AnalogueGain"): Limits(1.0, 16.0),
            Control("FrameDurationLimits"): Limits(8_000, 11_000_100),
            Control("NoiseReductionMode"): Limits(0, 4),
            Control("ScalerCrop"): Limits(crop, crop, crop),
        }

    def listed_format(self, mode):
        return ("S" + self.bayer[::-1] if self.bayer else "R") + ("8" if mode.bits == 8 else f"{mode.bits}_CSI2P")

    def granted_format(self, mode, packed):
        colours = "S" + self.bayer if self.bayer else "R"
        if self.board == "pi5":
            return f"{self.bayer or 'MONO'}_PISP_COMP1" if packed else f"{colours}16"
        return f"{colours}{mode.bits}" + "_CSI2P" * packed

    def acquire(self):
        if self.acquired:
            raise RuntimeError("Failed to acquire camera: Device or resource busy")
        self.acquired = True

    def release(self):
        self.acquired = False

    def generate_configuration(self, roles):
        return Configuration(self, roles)

    def configure(self, configuration):
        if self.configure_error:
            raise self.configure_error
        self.mode, self.raw = configuration.mode, configuration[-1]

    create_request = Request

    def queue_request(self, request):
        self.queued.append(request)

    def start(self, controls):
        self.settings = {"ExposureTime": 20_000} | {control.name: value for control, value in controls.items()}
        self.queued, self.stopping = deque(), threading.Event()
        self.thread = threading.Thread(target=self.stream, daemon=True)
        self.thread.start()

    def stop(self):
        self.stopping.set()
        self.thread.join()

    def scene(self):
        """Full scales a second, rising from left to right."""
        width, height = self.mode.size
        return self.light * np.tile(np.geomspace(1, 2000, width), (height, 1))

    def stream(self):
        in_sensor = deque([self.exposure_us()] * SENSOR_LAG_FRAMES)
        since_algorithm_us = 0
        while not self.stopping.wait(FRAME_EVERY_S):
            if self.dead or not self.queued:
                continue
            request = self.queued.popleft()
            if not self.deaf:
                self.settings |= request.asked
            exposure_us = in_sensor.popleft()
            since_algorithm_us += max(exposure_us, self.settings["FrameDurationLimits"][0])
            if since_algorithm_us >= 30_000:
                since_algorithm_us = 0
                in_sensor.append(self.exposure_us())
            else:
                in_sensor.append(in_sensor[-1])
            self.complete(request, exposure_us)

    def exposure_us(self):
        capped = min(self.settings["ExposureTime"], self.settings["FrameDurationLimits"][1] - 100)
        return max(self.shortest_us, int(capped // self.line_us * self.line_us))

    def complete(self, request, exposure_us):
        gain = self.settings["AnalogueGain"] if self.settings.get("AnalogueGainMode") else self.noise.uniform(1, 8)
        if not self.frozen:
            level = self.scene() * exposure_us / 1e6 * gain + self.black_of_65536 / 65536
            counts = level * 2**self.mode.bits + self.noise.normal(0, 0.7, level.shape)
            self.pixels = np.clip(np.rint(counts), 0, 2**self.mode.bits - 1).astype(np.uint16)
        depth = np.uint8 if self.raw.pixel_format.endswith("8") else np.uint16
        rows = np.frombuffer(request.buffers[self.raw.stream].memory, depth).reshape(len(self.pixels), -1)
        rows[:] = np.iinfo(depth).max
        rows[:, : self.mode.size[0]] = self.pixels << (16 - self.mode.bits if self.board == "pi5" else 0)
        request.metadata = {
            Control("ExposureTime"): exposure_us,
            Control("AnalogueGain"): gain,
            Control("SensorBlackLevels"): (self.black_of_65536,) * 4,
            Control("SensorTimestamp"): time.monotonic_ns() + 1000 * exposure_us,
        }
        request.status = Request.Status.Complete
        MANAGER.completed.append(request)
        os.eventfd_write(MANAGER.event_fd, 1)


class Manager:
    def __init__(self):
        self.cameras, self.completed = [], deque()
        self.event_fd = os.eventfd(0, os.EFD_NONBLOCK)

    def get_ready_requests(self):
        os.eventfd_write(self.event_fd, 1)  # so that the read never finds it empty
        os.eventfd_read(self.event_fd)
        return [self.completed.popleft() for _ in range(len(self.completed))]


MANAGER = Manager()


class Buffer:
    metadata = SimpleNamespace(status="success")

    def __init__(self, size):
        self.memory = mmap.mmap(-1, size)


class PlainAllocator:
    """Ordinary memory in place of the Pi's DMA heap."""

    def allocate(self, configuration, use_case):
        self.buffers = {s.stream: [Buffer(s.frame_size) for _ in range(s.buffer_count)] for s in configuration}.get

    def sync(self, allocator, buffer, write):
        return nullcontext(buffer.memory)

    def acquire(self, buffers):
        pass

    release = acquire


def attach(*cameras):
    """Import picamera2 over this module, and plug these cameras in."""
    if "libcamera" not in sys.modules:
        sys.modules.update(libcamera=_binding(), kms=MagicMock(), prctl=MagicMock())
        importlib.import_module("picamera2.picamera2").DmaAllocator = PlainAllocator
    MANAGER.cameras = list(cameras)


def _binding():
    turns = [f"Rotate{angle}{mirror}" for angle in (0, 90, 180, 270) for mirror in ("", "Mirror")]
    manual = ("ExposureTime", "ExposureTimeMode", "AnalogueGain", "AnalogueGainMode")
    denoising = enum.IntEnum("NoiseReductionModeEnum", "Off Fast HighQuality Minimal", start=0)
    module = types.ModuleType("libcamera")
    vars(module).update(
        {kind.__name__: kind for kind in (Size, Rectangle, Transform, ColorSpace, Request, Camera)},
        _libcamera=module,
        PixelFormat=str,
        SensorConfiguration=SimpleNamespace,
        Orientation=enum.Enum("Orientation", turns),
        ControlType=enum.Enum("ControlType", "Rectangle Size"),
        StreamRole=SimpleNamespace(**{r: r for r in ("Raw", "StillCapture", "VideoRecording", "Viewfinder")}),
        CameraManager=SimpleNamespace(singleton=lambda: MANAGER),
        CameraConfiguration=SimpleNamespace(Status=SimpleNamespace(Adjusted="adjusted", Invalid="invalid")),
        FrameMetadata=SimpleNamespace(Status=SimpleNamespace(Success="success")),
        controls=SimpleNamespace(
            **{name: Control(name) for name in manual}, draft=SimpleNamespace(NoiseReductionModeEnum=denoising)
        ),
    )
    return module
