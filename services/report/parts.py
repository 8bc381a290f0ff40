"""A folder's runs of the daemon, gathered into one deployment and separate flights and drives."""

import json
import sqlite3
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from skyseam.base.arrays import Array
from skyseam.services.report.chart import Axis
from skyseam.services.store.period import Period
from skyseam.services.store.reader import DataFolder

UNCONFIRMED = "system"
SAME_TRIP_S = 1800.0  # a restart within this time, as after a brown-out, carries on the same flight
SHORTEST_UNDATED_S = 300.0  # a shorter run that never learnt the time was only a false start
BINS = 600


@dataclass(frozen=True)
class Binned:
    """One quantity over time, with NaN in its gaps."""

    utc_s: Array
    low: Array
    mean: Array
    high: Array


@dataclass(frozen=True)
class Part:
    folder: DataFolder
    period: Period
    runs: list[sqlite3.Row]

    @property
    def mode(self) -> str:
        return str(self.runs[0]["mode"])

    @property
    def where(self) -> str:
        return f"run IN ({', '.join(str(run['id']) for run in self.runs)}) AND {self.period.sql}"

    @property
    def config(self) -> dict[str, Any]:
        return dict(json.loads(self.runs[-1]["config"]))

    @cached_property
    def time(self) -> Axis:
        times = [run[name] for run in self.runs for name in ("utc_s", "last_utc_s")]
        return Axis.of_time(max(min(times), self.period.start_utc_s), min(max(times), self.period.end_utc_s))

    def rows(self, cells: str, table: str, where: str = "true") -> list[sqlite3.Row]:
        query = f"SELECT {cells} FROM {table} WHERE {self.where} AND {where} ORDER BY utc_s"
        return self.folder.database.execute(query).fetchall()

    def binned(self, table: str, *cells: str, where: str = "true", values: tuple[Any, ...] = ()) -> list[Binned]:
        """The catalogue does the work, so a year takes no more memory than an hour."""
        bin_s = (self.time.high - self.time.low) / BINS
        figures = ", ".join(f"min({cell}), avg({cell}), max({cell})" for cell in cells)
        query = f"""SELECT avg(utc_s), {figures} FROM {table} WHERE {self.where} AND {where}
            GROUP BY CAST((utc_s - {self.time.low:f}) / {bin_s:f} AS INTEGER) ORDER BY 1"""
        found = np.array([tuple(row) for row in self.folder.database.execute(query, values)], float)
        utc_s, *columns = with_gaps(found.reshape(-1, 1 + 3 * len(cells))).T
        return [Binned(utc_s, *columns[start : start + 3]) for start in range(0, len(columns), 3)]


def with_gaps(rows: Array) -> Array:
    """Rows that start with their time, and a row of NaN wherever they pause for much longer than usual."""
    steps = np.diff(rows[:, 0])
    return np.insert(rows, np.flatnonzero(steps > 3 * np.median(steps)) + 1, np.nan, axis=0) if len(steps) else rows


def runs_within(folder: DataFolder, period: Period) -> list[sqlite3.Row]:
    query = "SELECT * FROM runs WHERE max(utc_s, last_utc_s) >= ? AND min(utc_s, last_utc_s) <= ? ORDER BY id"
    return folder.database.execute(query, (period.start_utc_s, period.end_utc_s)).fetchall()


def find_parts(folder: DataFolder, period: Period) -> list[Part]:
    """A run that never learnt the time cannot be drawn on the same axis as those that did."""
    runs = runs_within(folder, period)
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
