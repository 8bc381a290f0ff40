"""What can be asked of a daemon, by its own parts or through its socket. Each request names the type of its answer."""

from typing import Generic, TypeAlias, TypeVar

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


class GetStatus(Request[Live], frozen=True):
    pass


class GetEvents(Request[list[Event]], frozen=True):
    pass


class GetSkyline(Request[Capture | None], frozen=True):
    """The last capture that has one."""


class CheckCamera(DeviceRequest[BracketTest], frozen=True):
    pass


class Restart(DeviceRequest[None], frozen=True):
    pass


class TakeCapture(Request[Capture], frozen=True):
    """Raises `DeviceFault` if neither camera gave anything."""

    cause: str = "asked"


class Flush(Request[bool], frozen=True):
    """Whether all that has been published is now on the disk."""


class Mark(Request[None], frozen=True):
    text: str


class Pause(Request[None], frozen=True):
    minutes: float  # 0 resumes


class SetTime(Request[None], frozen=True):
    utc_s: float


class Watch(Request[None], frozen=True):
    types: tuple[str, ...]


# Those that change nothing, and so are open to the daemon's group.
READING = (GetStatus, GetEvents, GetSkyline, Watch)
# Those that the socket takes.
Outside: TypeAlias = (
    GetStatus | GetEvents | GetSkyline | CheckCamera | Restart | TakeCapture | Flush | Mark | Pause | SetTime | Watch
)
