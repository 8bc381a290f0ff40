"""What happened. A fault is recorded once, with a count, however often it repeats."""

import logging
from collections.abc import Callable
from itertools import count

from msgspec import structs

from skyseam.base.errors import DeviceFault, describe
from skyseam.base.messages import Event
from skyseam.base.text import printable, without_figures
from skyseam.device.daemon.timekeeper import Timekeeper

FOLD_WITHIN_S = 3600.0  # a fault that is back this soon is the same one
SETTLE_S = 120.0
LOSS_SHOWN_S = 3600.0
RECENT_EVENTS = 200
UNPLANNED = "It restarts by itself. If this goes on, send the console's bundle to the maintainers"

log = logging.getLogger("skyseam")


class Events:
    def __init__(self, time: Timekeeper, publish: Callable[[Event], None]) -> None:
        self.open: dict[str, Event] = {}  # by part
        self._time, self._publish = time, publish
        self._recent: dict[int, Event] = {}  # by number
        self._numbers = count(1)
        self._held_s: dict[str, float] = {}  # when each part's condition was last seen
        self._expires_s: dict[str, float] = {}

    def note(self, part: str, message: str, kind: str = "note") -> None:
        self._store(self._new(kind, part, message))

    def fault(self, part: str, cause: str, remedy: str = "") -> None:
        """One more failure of a part."""
        earlier = self._earlier(part, cause)
        event = (
            structs.replace(earlier, count=earlier.count + 1) if earlier else self._new("fault", part, cause, remedy)
        )
        if part in self.open and self.open[part].number != event.number:
            self._close(part)
        self.open[part] = self._store(structs.replace(event, open=True))

    def hold(self, part: str, cause: str, remedy: str = "") -> None:
        """A condition that lasts: it counts once until it clears."""
        self._held_s[part], held = self._time.monotonic_s(), self.open.get(part)
        if not held or (held.message != cause and without_figures(held.message) != without_figures(cause)):
            self.fault(part, cause, remedy)

    def settle(self, part: str) -> None:
        """Clear a condition once it has stayed away for a while, so that one which comes and goes is one problem."""
        if part in self.open and self._time.monotonic_s() - self._held_s.get(part, 0.0) >= SETTLE_S:
            self.clear(part)

    def loss(self, part: str, cause: str, remedy: str = "") -> None:
        """Something is gone for good. It is a problem for an hour, so that it is seen."""
        self.fault(part, cause, remedy)
        self._expires_s[part] = self._time.monotonic_s() + LOSS_SHOWN_S

    def expire(self) -> None:
        for part in [part for part, end_s in self._expires_s.items() if self._time.monotonic_s() >= end_s]:
            del self._expires_s[part]
            self.clear(part)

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

    def recent(self) -> list[Event]:
        return list(map(self._stamped, self._recent.values()))

    def problems(self) -> list[Event]:
        return list(map(self._stamped, self.open.values()))

    def _stamped(self, event: Event) -> Event:
        """By the clock as it is now, which may have been corrected since."""
        return structs.replace(event, **vars(self._time.stamp(event.monotonic_s)))

    def _new(self, kind: str, part: str, message: str, remedy: str = "") -> Event:
        message, remedy = (text[:500].encode(errors="backslashreplace").decode() for text in (message, remedy))
        event = Event(next(self._numbers), kind, part, message, remedy, monotonic_s=self._time.monotonic_s())
        self._recent[event.number] = event
        self._recent.pop(event.number - RECENT_EVENTS, None)
        text = ". ".join(filter(None, (f"{part}: {message}", remedy)))
        log.log(logging.WARNING if kind == "fault" else logging.INFO, "%s", printable(text))
        return event

    def _earlier(self, part: str, cause: str) -> Event | None:
        since_s = self._time.monotonic_s() - FOLD_WITHIN_S
        for event in (*self.open.values(), *reversed(self._recent.values())):
            is_current = event.open or event.monotonic_s + event.lasted_s > since_s
            if (
                event.kind == "fault"
                and event.part == part
                and is_current
                and without_figures(event.message) == without_figures(cause)
            ):
                return event
        return None

    def _close(self, part: str) -> None:
        if event := self.open.pop(part, None):
            self._store(structs.replace(event, open=False))

    def _store(self, event: Event) -> Event:
        event = self._stamped(structs.replace(event, lasted_s=self._time.monotonic_s() - event.monotonic_s))
        if event.number in self._recent:
            self._recent[event.number] = event
        self._publish(event)
        return event
