"""What every service of the daemon is handed."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from skyseam.base.errors import InputError, describe
from skyseam.device.config.schema import Config
from skyseam.device.daemon.events import Events
from skyseam.device.daemon.recorder import Recorder
from skyseam.device.daemon.supervisor import Supervisor
from skyseam.device.daemon.timekeeper import Timekeeper
from skyseam.drivers.protocols import Result
from skyseam.services.store.records import Row


@dataclass(frozen=True)
class Context:
    config: Config
    time: Timekeeper
    events: Events
    recorder: Recorder
    supervisor: Supervisor

    def record(self, table: str, monotonic_s: float | None = None, **values: Any) -> None:
        self.recorder.add(Row(table, self.time.stamp(monotonic_s), values))

    def load(self, key: str, read: Callable[[], Result]) -> Result | None:
        """The file that a key of the config names. One that cannot be used must not stop the recording."""
        try:
            return read()
        except (InputError, OSError) as error:
            self.events.fault(key, describe(error), "Recording goes on without it. Mend it, and restart the daemon")
            return None
