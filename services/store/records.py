"""What the daemon hands to the store."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from skyseam.base.messages import Capture, Message, Stored
from skyseam.services.store.stored import StoredFile

POWER_CUT, CRASH = "power cut or reset", "crashed or killed"  # how a run ended, if it could not say so itself


@dataclass(frozen=True)
class Stamp:
    monotonic_s: float
    utc_s: float
    time_source: str


@dataclass(frozen=True)
class Run:
    """One start of the daemon. The random token keeps its files' names apart, whatever the clock says."""

    token: str
    boot_id: str
    mode: str
    interval_s: float | None  # between slots; None where there are none
    version: str
    config: str  # JSON
    simulated: str  # the simulated devices, with commas between


class NewCapture(Message, frozen=True):
    capture: Capture
    files: Sequence[StoredFile]  # already on the disk


class NewFile(Message, frozen=True):
    """An image of a capture, or a small file that belongs to none, such as a calibration."""

    path: str
    kind: str
    data: bytes
    details: Mapping[str, Any] = {}


class Received(Message, frozen=True):
    role: str
    data: bytes
    monotonic_s: float


class ClockChange(Message, frozen=True):
    source: str
    offset_s: float  # UTC minus monotonic time
    step_s: float
    doubted_sources: tuple[str, ...]  # this boot's records from these are stamped again
    since_s: float | None = None  # only from this monotonic time on


Record: TypeAlias = Stored | NewCapture | NewFile | Received | ClockChange
