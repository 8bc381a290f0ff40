"""Fast time: an event loop that jumps over every wait, and the clock of a simulated board."""

import asyncio
import selectors
import uuid
from collections.abc import Callable, Coroutine
from typing import Any, TypeVar, TypeVarTuple

Result = TypeVar("Result")
Arguments = TypeVarTuple("Arguments")


class _JumpingSelector(selectors.DefaultSelector):
    now_s = 0.0

    def select(self, timeout: float | None = None) -> list[tuple[selectors.SelectorKey, int]]:
        ready = super().select(None if timeout is None else 0)
        if timeout and not ready:
            self.now_s += timeout
        return ready


class FastLoop(asyncio.SelectorEventLoop):
    """Work takes no time here, and work meant for a thread runs in line, so that a run repeats exactly."""

    def __init__(self) -> None:
        self._jumping = _JumpingSelector()
        super().__init__(self._jumping)
        self._clock_resolution = 1e-6  # a month of seconds in a float is coarser than the default nanosecond

    def time(self) -> float:
        return self._jumping.now_s

    def run_in_executor(
        self, executor: Any, func: Callable[[*Arguments], Result], *args: *Arguments
    ) -> asyncio.Future[Result]:
        future: asyncio.Future[Result] = self.create_future()
        try:
            future.set_result(func(*args))
        except Exception as error:
            future.set_exception(error)
        return future


def run_fast(main: Coroutine[Any, Any, Result]) -> Result:
    with asyncio.Runner(loop_factory=FastLoop) as runner:
        return runner.run(main)


class SimClock:
    """One boot of a board. `true_utc_s` is the world's time; the system clock is `error_s` away from it."""

    def __init__(
        self, start_utc_s: float, monotonic_s: Callable[[], float], error_s: float = 0.0, is_synchronised: bool = False
    ) -> None:
        self.boot_id = uuid.uuid4().hex
        self.monotonic_s = monotonic_s
        self.error_s = error_s
        self._is_synchronised = is_synchronised
        self._boot_utc_s = start_utc_s - monotonic_s()

    def true_utc_s(self) -> float:
        return self._boot_utc_s + self.monotonic_s()

    def system_utc_s(self) -> float:
        return self.true_utc_s() + self.error_s

    def synchronised(self) -> bool:
        return self._is_synchronised
