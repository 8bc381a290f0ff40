"""`verify`, `collect` and `repair` as whole commands. Run as a module, it measures a year instead."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import numpy as np

from bench.measure import Row, cpu_ms
from bench.month import DAY_S, START_UTC_S, build_month, run_measured
from skyseam.base.messages import Bearing
from skyseam.services.store import Run, Stamp, StoreWriter, folder_problems, write_missing_journals

YEAR_SLOTS = 365 * 288


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        build_month(Path(scratch, "data"))
        yield from _commands(Path(scratch), "a month")
        yield from _bearings(Path(scratch, "bearings"))


def _commands(scratch: Path, span: str) -> Iterator[Row]:
    data = scratch / "data"
    shutil.rmtree(data / "journal")  # it has only the day that was really recorded
    run_measured("repair", data)
    write_missing_journals(data)
    yield Row(f"status's look for unknown files, {span}", cpu_ms(lambda: folder_problems(data)), goal="under 50")
    summary, seconds, _ = run_measured("verify", data)
    yield Row(f"verify {span} ({summary['files']} files)", seconds, "s", goal="linear")
    for name in ("collect", "collect again"):
        _, seconds, megabytes = run_measured("collect", data, "--out", scratch / "copy")
        yield Row(f"{name}, {span}", seconds, "s", goal="linear")
    yield Row(f"collect {span} again, peak memory", megabytes, "MB")
    for harm, spoilt in (("a spoilt first page", bytes(4096)), ("no catalogue", None)):
        with (data / "catalogue.sqlite").open("r+b") as file:
            file.write(spoilt) if spoilt else file.truncate(0)
        summary, seconds, megabytes = run_measured("repair", data)
        yield Row(f"repair {span} with {harm} ({summary['captures']} captures)", seconds, "s", goal="linear")
    yield Row(f"repair {span} with no catalogue, peak memory", megabytes, "MB")


def _bearings(folder: Path) -> Iterator[Row]:
    """The month's folder has few. A real one has one a second."""
    run, noise = Run("aaaa", "boot", "station", 300, "0", "{}", ""), np.random.default_rng(0).normal
    with closing(StoreWriter(folder, run, Stamp(0, START_UTC_S, "gps"), False)) as writer:
        for minute_s in range(0, DAY_S, 60):
            stamps = [
                Stamp(at_s + noise(0.1, 0.01), START_UTC_S + at_s, "gps") for at_s in range(minute_s, minute_s + 60)
            ]
            places = noise((52, 8, 100, 0.1), (1e-5, 1e-5, 1, 0.01), (60, 4)).tolist()
            bearings = [Bearing(*place, **vars(stamp)) for place, stamp in zip(places, stamps, strict=True)]
            writer.write(list(bearings), stamps[-1], "stopped")
    yield Row("journal of a day's bearings", sum(path.stat().st_size for path in folder.glob("journal/*")) / 1e6, "MB")
    with (folder / "catalogue.sqlite").open("r+b") as file:
        file.write(bytes(4096))
    summary, seconds, _ = run_measured("repair", folder)
    yield Row(f"repair a day's bearings ({summary['bearings']})", seconds, "s", goal="linear")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as year:
        build_month(Path(year, "data"), YEAR_SLOTS)
        for row in _commands(Path(year), "a year"):
            print(f"{row.name}: {row.ours:.4g} {row.unit}", flush=True)
