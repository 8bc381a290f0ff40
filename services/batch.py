"""One job over many inputs: in order, in bounded memory, here or on a cluster, and past a bad input."""

import json
import multiprocessing
import os
import signal
import sqlite3
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future, ProcessPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any, Generic, TypeVar

from skyseam.base.errors import SkyseamError, describe
from skyseam.services.extras import needs_extra

Item = TypeVar("Item")
Result = TypeVar("Result")
Row = dict[str, Any]


@dataclass(frozen=True)
class Workers:
    jobs: int = 1
    scheduler: str | None = None  # a Dask scheduler whose workers see the same paths


@dataclass(frozen=True)
class Outcome(Generic[Item, Result]):
    item: Item
    result: Result | None = None
    error: str | None = None
    resumed: bool = False


def run_batch(
    job: Callable[[Item], Result],
    items: Iterable[Item],
    workers: Workers,
    recall: Callable[[Item], Result | None] = lambda item: None,
) -> Iterator[Outcome[Item, Result]]:
    """`job` must pickle. An item whose result `recall` already knows is not run."""
    with _executor(workers) as (executor, window):
        pending: deque[Outcome[Item, Result] | Future[Outcome[Item, Result]]] = deque()
        for item in items:
            if (known := recall(item)) is not None:
                pending.append(Outcome(item, known, resumed=True))
            else:
                pending.append(executor.submit(_attempt, job, item) if executor else _attempt(job, item))
            while len(pending) > window:
                yield _finished(pending.popleft())
        yield from map(_finished, pending)


def run_resumable(
    job: Callable[[Path], Row],
    paths: Iterable[Path],
    workers: Workers,
    journal: Path,
    settings: str,
    output: Callable[[Path], Path] | None = None,
) -> Iterator[Outcome[Path, Row]]:
    """`run_batch` over files, with each row kept in a journal so that a second run skips what is done.

    A row is used again while its file, `settings` and the version are unchanged, and its `output` is its own.
    """
    made_with = f"{version('skyseam')} {settings}"

    def name(path: Path) -> str:
        return ascii((output(path) if output else path).resolve())

    def key(path: Path) -> str:
        stat = path.stat()
        return f"{stat.st_size} {stat.st_mtime_ns} {made_with} {path.resolve()!a}"

    def recall(path: Path) -> Row | None:
        if not path.exists() or (output and not output(path).exists()):
            return None
        found = done.execute("SELECT row FROM done WHERE name = ? AND key = ?", (name(path), key(path))).fetchone()
        return json.loads(found[0]) if found else None

    with _journal(journal) as done:
        for outcome in run_batch(job, paths, workers, recall):
            if outcome.result is not None and not outcome.resumed:
                row = (name(outcome.item), key(outcome.item), json.dumps(outcome.result))
                done.execute("REPLACE INTO done VALUES (?, ?, ?)", row)
            yield outcome


@contextmanager
def _journal(path: Path) -> Iterator[sqlite3.Connection]:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch()
    try:
        with closing(sqlite3.connect(path, isolation_level=None)) as done:
            done.executescript(
                "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
                "CREATE TABLE IF NOT EXISTS done (name TEXT PRIMARY KEY, key TEXT, row TEXT)"
            )
            yield done
    except sqlite3.Error as error:
        raise SkyseamError(f"{path}: {error}. It only lists what is done, so delete it to start afresh") from error


def _attempt(job: Callable[[Item], Result], item: Item) -> Outcome[Item, Result]:
    try:
        return Outcome(item, job(item))
    except Exception as error:
        reason = describe(error)
        return Outcome(item, error=reason if str(item) in reason else f"{item}: {reason}")


def _finished(entry: Outcome[Item, Result] | Future[Outcome[Item, Result]]) -> Outcome[Item, Result]:
    return entry if isinstance(entry, Outcome) else entry.result()


@contextmanager
def _executor(workers: Workers) -> Iterator[tuple[Executor | None, int]]:
    """The executor, and how many items to keep in flight."""
    if workers.scheduler:
        with needs_extra("cluster"):
            from distributed import Client
        try:
            client = Client(workers.scheduler, timeout=10)
        except (OSError, ValueError) as error:
            raise SkyseamError(f"no Dask scheduler answers at {workers.scheduler}: {error}") from error
        with client:
            yield client.get_executor(pure=False), 4 * max(sum(client.nthreads().values()), 1)
    elif workers.jobs > 1:
        pool = ProcessPoolExecutor(workers.jobs, multiprocessing.get_context("spawn"), _start_worker)
        try:
            yield pool, 4 * workers.jobs
        except BrokenExecutor as error:
            raise SkyseamError("a worker died, perhaps for lack of memory. Run it again with fewer --jobs") from error
        finally:
            pool.shutdown(cancel_futures=True)
    else:
        yield None, 0


def _start_worker() -> None:
    """Limit a worker to one core, leave Ctrl-C to its parent, and end it when the parent ends."""
    for name in ("OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"):
        os.environ.setdefault(name, "1")
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def end_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=end_with_parent, daemon=True).start()
