"""Timing, and the rows of the sheet."""

import time
import tracemalloc
from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Row:
    name: str
    ours: float
    unit: str = "ms"
    peer: str = ""
    theirs: float | None = None
    goal: str = ""


def cpu_ms(job: Callable[[], object], repeats: int = 5) -> float:
    """The least processor time of several runs, which other load on the machine disturbs least."""
    times = []
    for _ in range(repeats):
        start = time.process_time()
        job()
        times.append(time.process_time() - start)
    return 1e3 * min(times)


def peak_mb(job: Callable[[], object]) -> float:
    """The most that Python and numpy held at once during a job."""
    tracemalloc.start()
    try:
        job()
        return tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()
