"""Restarting the daemon's tasks when they fail, and feeding the watchdog while they keep their deadlines."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress

from skyseam.device.daemon.events import Events
from skyseam.device.daemon.timekeeper import Timekeeper
from skyseam.drivers.notify import Notifier

FIRST_PAUSE_S, LONGEST_PAUSE_S = 1.0, 30.0


class Backoff:
    def __init__(self) -> None:
        self._pause_s = 0.0

    def failed(self) -> float:
        """How long to wait before trying again."""
        self._pause_s = min(max(2 * self._pause_s, FIRST_PAUSE_S), LONGEST_PAUSE_S)
        return self._pause_s

    def worked(self) -> None:
        self._pause_s = 0.0


async def wait_for(event: asyncio.Event, seconds: float) -> bool:
    """Whether the event came within the time. It is left clear."""
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
    came = event.is_set()
    event.clear()
    return came


class Supervisor:
    def __init__(self, time: Timekeeper, events: Events, inject_fault: Callable[[str], None]) -> None:
        self._time, self._events, self._inject_fault = time, events, inject_fault
        self.closers: list[Callable[[], Awaitable[None]]] = []  # run once every task has been stopped
        self._jobs: dict[str, Callable[[], Awaitable[None]]] = {}
        self._tasks: dict[str, asyncio.Task[None]] = {}
        self._due_s: dict[str, float] = {}

    def start(self, name: str, job: Callable[[], Awaitable[None]]) -> None:
        """A task runs until cancelled. If it raises, that is recorded and it starts again; it clears its fault."""
        self._jobs[name] = job
        self._tasks[name] = asyncio.create_task(self._keep_going(name), name=name)

    async def restart(self, name: str) -> None:
        await self.stop(name)
        self.start(name, self._jobs[name])

    async def stop(self, *names: str) -> None:
        tasks = [self._tasks.pop(name) for name in names if name in self._tasks]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    def running(self) -> list[str]:
        return [name for name, task in self._tasks.items() if not task.done()]

    def expect(self, name: str, within_s: float) -> None:
        """Set a deadline for the next call of this or of `rest`. The watchdog is not fed while one is overdue."""
        self._inject_fault(name)
        self._due_s[name] = self._time.monotonic_s() + within_s

    def rest(self, name: str) -> None:
        self._due_s.pop(name, None)

    async def feed_watchdog(self, notifier: Notifier, interval_s: float) -> None:
        while True:
            if stuck := [name for name, due_s in self._due_s.items() if self._time.monotonic_s() > due_s]:
                self._events.hold("watchdog", f"stuck: {', '.join(stuck)}", "systemd is about to restart the daemon")
            else:
                self._events.clear("watchdog")
                notifier.watchdog()
            notifier.status("; ".join(f"{e.part}: {e.message}" for e in self._events.open.values()) or "all is well")
            await asyncio.sleep(interval_s / 2)

    async def _keep_going(self, name: str) -> None:
        backoff = Backoff()
        while True:
            began_s = self._time.monotonic_s()
            try:
                return await self._jobs[name]()
            except Exception as error:
                if name not in self._events.open and self._time.monotonic_s() - began_s > LONGEST_PAUSE_S:
                    backoff.worked()
                self._events.failure(name, error)
            finally:
                self.rest(name)
            await asyncio.sleep(backoff.failed())
