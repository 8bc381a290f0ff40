"""What the program needs of each kind of device. Real and simulated drivers both meet these.

A device that is missing or misbehaves raises `DeviceFault`, and nothing else.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol, TypeVar

from skyseam.base.devices import BoardHealth as BoardHealth
from skyseam.base.devices import SensorInfo as SensorInfo

if TYPE_CHECKING:  # the console and the web page do without numpy
    from skyseam.base.arrays import Array

Result = TypeVar("Result")


class Clock(Protocol):
    """Time as the operating system tells it. `monotonic_s` is the event loop's time, so waits are asyncio's."""

    @property
    def boot_id(self) -> str: ...

    def monotonic_s(self) -> float: ...

    def system_utc_s(self) -> float:
        """Unix time by the system clock, which may be wrong and may step."""

    def synchronised(self) -> bool:
        """Whether the system clock is being kept right, by NTP for instance."""


@dataclass(frozen=True)
class Frame:
    pixels: "Array"  # raw uint16, (height, width), right-aligned whatever the board
    exposure_s: float  # as the sensor reports it
    gain: float
    black_level: float  # on the scale of `pixels`
    started_s: float  # monotonic time at which the exposure began


class Camera(Protocol):
    """A streaming sensor. Calls block, so the daemon makes them in a process of their own."""

    remedy: str  # what a person can do when it misbehaves and a restart has not helped

    def open(self) -> SensorInfo: ...

    def request(self, exposure_s: float) -> None:
        """Ask for an exposure. It arrives some frames later, and only the last request before a frame counts."""

    def next_frame(self, timeout_s: float) -> Frame: ...

    def close(self) -> None:
        """Safe in any state; the camera can be opened again."""


class Link(Protocol):
    """A stream of bytes: a receiver's NMEA, the console's cable, or the output to survey software."""

    async def open(self, baud: int) -> None: ...

    async def read(self) -> bytes:
        """Wait for at least one byte. Safe to cancel."""

    def write(self, data: bytes) -> int:
        """Send what the line takes without waiting, and return how many bytes that was."""

    def close(self) -> None:
        """Safe in any state; the link can be opened again."""


class Panel(Protocol):
    """The status LED and the button."""

    def open(self, on_button: Callable[[bool], None]) -> None:
        """`on_button(pressed)` is called at each edge, from any thread."""

    def set_led(self, lit: bool) -> None: ...

    def close(self) -> None: ...


class Board(Protocol):
    def health(self) -> BoardHealth:
        """Its `undervoltage` covers the time since the last call."""

    def power_off(self) -> None: ...

    def reboot(self) -> None: ...

    def reboots(self) -> int | None:
        """How many since they were last forgotten, whatever the boot. None if this process may not reboot."""

    def forget_reboots(self) -> None: ...


class Hygrometer(Protocol):
    def read(self) -> tuple[float, float]:
        """Degrees Celsius, and the relative humidity in percent, above 0. It blocks."""


class Heater(Protocol):
    """It is off after a fault, after `close`, and once this process has ended in any way."""

    def switch(self, on: bool) -> None: ...

    def close(self) -> None:
        """Safe in any state; the heater can be switched again."""


class Pulses(Protocol):
    """A receiver's pulse-per-second line."""

    def last_pulse_s(self) -> float | None:
        """The monotonic time of the latest pulse; None before the first."""


class Disk(Protocol):
    """The disk that holds the data folder."""

    def free_bytes(self) -> int: ...

    async def perform(self, work: Callable[[], Result]) -> Result:
        """Do file work off the event loop, unless the disk is not mounted. The work's own errors pass through."""
