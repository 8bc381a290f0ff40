"""What happened. A fault is recorded once, with a count, however often it repeats."""

import logging
import re
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from itertools import count
from typing import Any

from skyseam.base.errors import DeviceFault, describe
from skyseam.base.text import printable
from skyseam.device.daemon.timekeeper import Timekeeper
from skyseam.services.store.records import Row

FOLD_WITHIN_S = 3600.0  # a fault that is back this soon is the same one
RECENT_EVENTS = 200
UNPLANNED = "It restarts by itself. If this goes on, send the console's bundle to the maintainers"

log = logging.getLogger("skyseam")


@dataclass
class Event:
    number: int
    monotonic_s: float
    kind: str  # fault, note, mark or step
    part: str
    message: str
    remedy: str = ""
    count: int = 1
    lasted_s: float = 0.0
    open: bool = False


class Events:
    def __init__(self, time: Timekeeper, record: Callable[[Row], None]) -> None:
        self.open: dict[str, Event] = {}  # by part
        self._time, self._record = time, record
        self._recent: deque[Event] = deque(maxlen=RECENT_EVENTS)
        self._numbers = count(1)

    def note(self, part: str, message: str, kind: str = "note") -> None:
        self._store(self._new(kind, part, message))

    def fault(self, part: str, cause: str, remedy: str = "") -> None:
        """One more failure of a part."""
        if event := self._earlier(part, cause):
            event.count += 1
        event = event or self._new("fault", part, cause, remedy)
        if self.open.get(part) is not event:
            self._close(part)
        self.open[part], event.open = event, True
        self._store(event)

    def hold(self, part: str, cause: str, remedy: str = "") -> None:
        """A condition that lasts: it counts once until it clears."""
        if part not in self.open or _wording(self.open[part].message) != _wording(cause):
            self.fault(part, cause, remedy)

    def failure(self, part: str, error: Exception, remedy: str = UNPLANNED) -> None:
        if isinstance(error, DeviceFault):
            self.fault(part, error.cause, error.remedy)
        else:
            if remedy == UNPLANNED and not self._earlier(part, describe(error)):
                log.error("%s failed", part, exc_info=error)
            self.fault(part, describe(error), remedy)

    def clear(self, part: str) -> None:
        if part in self.open:
            log.info("%s: working again", part)
            self._close(part)

    def recent(self) -> list[dict[str, Any]]:
        return [self.plain(event) for event in self._recent]

    def plain(self, event: Event) -> dict[str, Any]:
        return {**vars(event), "utc_s": self._time.stamp(event.monotonic_s).utc_s}

    def _new(self, kind: str, part: str, message: str, remedy: str = "") -> Event:
        message = message[:500].encode(errors="backslashreplace").decode()
        self._recent.append(event := Event(next(self._numbers), self._time.monotonic_s(), kind, part, message, remedy))
        text = ". ".join(filter(None, (f"{part}: {message}", remedy)))
        log.log(logging.WARNING if kind == "fault" else logging.INFO, "%s", printable(text))
        return event

    def _earlier(self, part: str, cause: str) -> Event | None:
        since_s = self._time.monotonic_s() - FOLD_WITHIN_S
        for event in (*self.open.values(), *reversed(self._recent)):
            is_current = event.open or event.monotonic_s + event.lasted_s > since_s
            if (
                event.kind == "fault"
                and event.part == part
                and is_current
                and _wording(event.message) == _wording(cause)
            ):
                return event
        return None

    def _close(self, part: str) -> None:
        if event := self.open.pop(part, None):
            event.open = False
            self._store(event)

    def _store(self, event: Event) -> None:
        event.lasted_s = self._time.monotonic_s() - event.monotonic_s
        values = {name: value for name, value in vars(event).items() if name != "monotonic_s"}
        self._record(Row("events", self._time.stamp(event.monotonic_s), values))


def _wording(cause: str) -> str:
    """Causes that differ only in their figures are one."""
    return re.sub(r"[^A-Za-z]", "", cause[:300])
