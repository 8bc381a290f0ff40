"""The report, the horizon and reprocessing as whole commands. Run as a module, it measures a year instead."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from bench.measure import Row
from bench.month import build_month, run_measured
from skyseam.drivers.sim.grid import Grid
from skyseam.drivers.sim.world import World

YEAR_SLOTS = 365 * 288


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        build_month(scratch / "data")
        yield from _commands(scratch, "a tenth of a month", "--end", "2026-06-04")
        yield from _commands(scratch, "a month")
        summary, seconds, megabytes = run_measured("reprocess", scratch / "data", "--end", "2026-06-04")
        yield Row(f"reprocess, each of {summary['reprocessed']} captures", 1e3 * seconds / summary["reprocessed"])
        yield Row("reprocess, peak memory", megabytes, "MB", goal="bounded")
        yield from _accuracy(scratch)


def _commands(scratch: Path, span: str, *options: str) -> Iterator[Row]:
    for command, out in (("report", "report.html"), ("horizon", "horizon")):
        arguments = command, scratch / "data", "--north-deg", 0, "--out", scratch / out, *options
        summary, seconds, megabytes = run_measured(*arguments)
        yield Row(f"{command} of {span} ({summary['captures']} captures)", seconds, "s", goal="linear")
        yield Row(f"{command} of {span}, peak memory", megabytes, "MB", goal="bounded")
        if command == "report":
            yield Row(f"report of {span}, file", summary["megabytes"], "MB", goal="under 25")


def _accuracy(scratch: Path) -> Iterator[Row]:
    build_month(scratch / "day", 288, "sim.size=[400, 300]")
    summary, _, _ = run_measured("horizon", scratch / "day", "--out", scratch / "horizon")
    found_deg = np.genfromtxt(scratch / "horizon/horizon.csv", delimiter=",", skip_header=1, usecols=1)
    true_deg = World().skyline_deg(len(found_deg))
    grid = Grid(180, 720, 90, 0)
    true_factor = np.average(
        World().sky_fraction(grid).mean(axis=1), weights=np.sin(np.radians(2 * grid.elevations_deg))
    )
    yield Row("horizon of a simulated day, median error", float(np.nanmedian(abs(found_deg - true_deg))), "deg")
    yield Row("its sky-view factor, error", abs(summary["sky_view_factor"] - true_factor), "")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as year:
        build_month(Path(year, "data"), YEAR_SLOTS)
        for row in _commands(Path(year), "a year"):
            print(f"{row.name}: {row.ours:.4g} {row.unit}")
