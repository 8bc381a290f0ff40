"""What every part of the daemon is handed, and what a mode is."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, TypeAlias, TypeVar

from msgspec import structs

from skyseam.base.errors import InputError, describe
from skyseam.base.messages import Stamped
from skyseam.device.assembly import Devices
from skyseam.device.config.schema import Config
from skyseam.device.daemon.bus import Bus
from skyseam.device.daemon.events import Events
from skyseam.device.daemon.supervisor import Supervisor
from skyseam.device.daemon.timekeeper import Timekeeper
from skyseam.device.daemon.whereabouts import FRESH_S, Whereabouts
from skyseam.device.state import Outing, Paused
from skyseam.drivers.protocols import Result
from skyseam.services.store import Run

Kind = TypeVar("Kind", bound=Stamped)
Part: TypeAlias = Callable[["Context"], object]  # it subscribes, answers and starts its tasks
Motion: TypeAlias = Literal["still", "air", "ground"]


@dataclass(frozen=True)
class Mode:
    motion: Motion
    cameras: dict[str, list[float]]  # each with its bracket, in milliseconds
    parts: tuple[Part, ...]  # besides those of every mode
    outing: Outing
    interval_s: float | None = None  # between slots, if it has any

    @property
    def moves(self) -> bool:
        return self.motion != "still"


@dataclass(frozen=True)
class Context:
    config: Config
    mode: Mode
    devices: Devices
    run: Run
    bus: Bus
    time: Timekeeper
    place: Whereabouts
    events: Events
    supervisor: Supervisor
    stop: Callable[[str], None]  # with how the run ended

    def publish(self, message: Kind, monotonic_s: float | None = None) -> Kind:
        """Stamped by the daemon's clock, as of now unless another moment is given."""
        self.bus.publish(stamped := structs.replace(message, **vars(self.time.stamp(monotonic_s))))
        return stamped

    def fresh(self, message: Kind | None) -> Kind | None:
        return message if message and self.time.monotonic_s() - message.monotonic_s < FRESH_S else None

    def paused_s(self) -> float:
        pause = self.bus.latest(Paused)
        return max(pause.until_s - self.time.monotonic_s(), 0.0) if pause else 0.0

    def load(self, key: str, read: Callable[[], Result]) -> Result | None:
        """The file that a key of the config names. One that cannot be used must not stop the recording."""
        try:
            return read()
        except (InputError, OSError) as error:
            self.events.fault(key, describe(error), "Recording goes on without it. Mend it, and restart the daemon")
            return None
