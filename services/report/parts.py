"""A folder's runs of the daemon, gathered into one deployment and separate flights and drives."""

import json
import sqlite3
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from skyseam.base.arrays import Array
from skyseam.services.recording import DataFolder
from skyseam.services.report.chart import Axis
from skyseam.services.store import Period, Selection

UNCONFIRMED = "system"
SAME_TRIP_S = 1800.0  # a restart within this time, as after a brown-out, carries on the same flight
SHORTEST_UNDATED_S = 300.0  # a shorter run that never learnt the time was only a false start
BINS = 3000


@dataclass(frozen=True)
class Binned:
    """One quantity over time, with NaN in its gaps."""

    utc_s: Array
    low: Array
    mean: Array
    high: Array

    def scaled(self, factor: float) -> "Binned":
        return Binned(self.utc_s, self.low * factor, self.mean * factor, self.high * factor)


@dataclass(frozen=True)
class Part:
    folder: DataFolder
    period: Period
    runs: list[sqlite3.Row]

    @property
    def mode(self) -> str:
        return str(self.runs[0]["mode"])

    @cached_property
    def selection(self) -> Selection:
        return self.folder.select(self.period, [run["id"] for run in self.runs])

    @property
    def config(self) -> dict[str, Any]:
        return dict(json.loads(self.runs[-1]["config"]))

    @cached_property
    def time(self) -> Axis:
        times = [run[name] for run in self.runs for name in ("utc_s", "last_utc_s")]
        return Axis.of_time(max(min(times), self.period.start_utc_s), min(max(times), self.period.end_utc_s))

    @property
    def bin_s(self) -> float:
        return (self.time.high - self.time.low) / BINS

    def binned(self, table: str, *names: str, **equal: Any) -> list[Binned]:
        """Binned by the catalogue, so a year takes no more memory than an hour."""
        utc_s, *columns = with_gaps(self.selection.binned(table, names, self.time.low, self.bin_s, **equal)).T
        return [Binned(utc_s, *columns[start : start + 3]) for start in range(0, len(columns), 3)]


def with_gaps(rows: Array) -> Array:
    """Rows that start with their time, and a row of NaN wherever they pause for much longer than usual."""
    steps = np.diff(rows[:, 0])
    return np.insert(rows, np.flatnonzero(steps > 3 * np.median(steps)) + 1, np.nan, axis=0) if len(steps) else rows


def find_parts(folder: DataFolder, period: Period) -> list[Part]:
    """Group the runs into parts. Runs with no confirmed time stay apart from those with one."""
    runs = folder.runs(period)
    station = [run for run in runs if run["mode"] == "station"]
    groups = [[run for run in station if _is_dated(run)] or station] if station else []
    for mode in ("flight", "route"):
        own = [run for run in runs if run["mode"] == mode]
        last = None
        for run in [run for run in own if _is_dated(run) or lasted_s(run) >= SHORTEST_UNDATED_S] or own:
            if last and _is_dated(last) == _is_dated(run) and abs(run["utc_s"] - last["last_utc_s"]) < SAME_TRIP_S:
                groups[-1].append(run)
            else:
                groups.append([run])
            last = run
    return [Part(folder, period, group) for group in sorted(groups, key=lambda group: group[0]["id"])]


def lasted_s(run: sqlite3.Row) -> float:
    return float(run["last_monotonic_s"] - run["monotonic_s"])


def _is_dated(run: sqlite3.Row) -> bool:
    return bool(run["time_source"] != UNCONFIRMED)
