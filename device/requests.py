"""What can be asked of a daemon, by its own parts or through its socket. Each request names the type of its answer."""

from typing import Generic, Literal, TypeAlias, TypeVar

from msgspec import Struct

from skyseam.base.devices import SensorInfo
from skyseam.base.messages import Capture, Event
from skyseam.device.state import Live

Answer = TypeVar("Answer")


class Request(Struct, Generic[Answer], frozen=True, tag=True):
    @property
    def subject(self) -> str:
        """Which part answers, where several can."""
        return ""


class DeviceRequest(Request[Answer], frozen=True):
    name: str

    @property
    def subject(self) -> str:
        return self.name


class BracketStep(Struct, frozen=True):
    asked_s: float
    actual_s: float
    mean: float  # as a share of the sensor's range
    histogram: list[float]


class BracketTest(Struct, frozen=True):
    sensor: SensorInfo
    steps: list[BracketStep]  # shortest first


class LiveFrame(Struct, frozen=True):
    whole: bytes  # JPEG, with clipped pixels in red; from the forward camera, with the trail drawn on it
    magnified: bytes  # JPEG of the sensor's own pixels in `window`
    window: tuple[float, float, float, float]  # left, top, width and height, as shares of the frame
    focus: float | None  # of the window; None if it has no edges
    clipped: float  # a share of the frame
    exposure_s: float


class RawFrame(Struct, frozen=True):
    pixels: bytes  # uint16, row by row
    exposure_s: float
    gain: float
    black_level: float


class Rig(Struct, frozen=True):
    """What a calibration from outside the daemon needs to know."""

    calibration_file: str
    sensors: dict[str, SensorInfo]  # of the sky cameras that are open; one that is taken as mono has no Bayer pattern
    exposures_s: dict[str, list[float]]
    site: tuple[float, float] | None
    fisheye: tuple[str, float] | None = None  # its projection, and its field of view in degrees


class PanoramaPicture(Struct, frozen=True):
    capture: Capture
    jpeg: bytes
    bottom_deg: float
    top_deg: float


class Freed(Struct, frozen=True):
    images: int
    mb: float
    until_utc_s: float | None  # of the newest capture among them
    not_copied: int  # those with no checked copy off site


class GetStatus(Request[Live], frozen=True):
    pass


class GetEvents(Request[list[Event]], frozen=True):
    pass


class GetSkyline(Request[Capture | None], frozen=True):
    """The last capture that has one."""


class GetPanorama(Request[PanoramaPicture | None], frozen=True):
    """The last one since the daemon started."""

    draws_skyline: bool = True


class GetRig(Request[Rig], frozen=True):
    pass


class GetLiveFrame(DeviceRequest[LiveFrame], frozen=True):
    x: float = 0.5  # the magnifier's centre, as shares of the frame
    y: float = 0.25
    exposure_s: float | None = None  # by default the bracket's longest that hardly clips


class GetRawFrames(DeviceRequest[list[RawFrame]], frozen=True):
    exposures_s: list[float]
    cover: Literal["cap", "diffuser", "nothing"] = "nothing"  # only a simulated lens is covered for the asker


class CheckCamera(DeviceRequest[BracketTest], frozen=True):
    pass


class Restart(DeviceRequest[None], frozen=True):
    pass


class TakeCapture(Request[Capture], frozen=True):
    """Raises `DeviceFault` if neither camera gave anything."""

    cause: str = "asked"


class Flush(Request[bool], frozen=True):
    """Whether all that has been published is now on the disk."""


class FreeSpace(Request[Freed], frozen=True):
    """Delete images: first those with a checked copy off site, and the oldest first."""

    wanted_mb: float
    dry_run: bool = False


class Mark(Request[None], frozen=True):
    text: str


class Pause(Request[None], frozen=True):
    minutes: float  # 0 resumes


class SetTime(Request[None], frozen=True):
    utc_s: float


class Watch(Request[None], frozen=True):
    types: tuple[str, ...]


# Those that change nothing, and so are open to the daemon's group.
READING = (GetStatus, GetEvents, GetSkyline, GetPanorama, Watch)
# Those that the socket takes.
Outside: TypeAlias = (
    GetStatus
    | GetEvents
    | GetSkyline
    | CheckCamera
    | Restart
    | TakeCapture
    | Flush
    | FreeSpace
    | Mark
    | Pause
    | SetTime
    | Watch
    | GetPanorama
    | GetRig
    | GetLiveFrame
    | GetRawFrames
)
