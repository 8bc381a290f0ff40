"""What the daemon hands to the store."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from skyseam.services.store.stored import StoredFile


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


@dataclass(frozen=True)
class Row:
    table: str
    stamp: Stamp
    values: Mapping[str, Any]


@dataclass(frozen=True)
class NewCapture:
    stamp: Stamp
    values: Mapping[str, Any]
    files: Sequence[StoredFile]
    skyline: Mapping[str, Any] | None


@dataclass(frozen=True)
class NewFile:
    """A small file that belongs to no capture, such as a calibration."""

    path: str
    kind: str
    data: bytes


@dataclass(frozen=True)
class Received:
    role: str
    data: bytes
    monotonic_s: float


@dataclass(frozen=True)
class ClockCorrection:
    """UTC has become known: this boot's records from weaker sources are stamped again."""

    offset_s: float  # UTC minus monotonic time
    time_source: str
    weaker_sources: tuple[str, ...]


Record: TypeAlias = Row | NewCapture | NewFile | Received | ClockCorrection
