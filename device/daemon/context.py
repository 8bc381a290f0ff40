"""What every service of the daemon is handed."""

from dataclasses import dataclass
from typing import Any

from skyseam.device.config.schema import Config
from skyseam.device.daemon.events import Events
from skyseam.device.daemon.recorder import Recorder
from skyseam.device.daemon.supervisor import Supervisor
from skyseam.device.daemon.timekeeper import Timekeeper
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
