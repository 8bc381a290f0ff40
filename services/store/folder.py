"""Reading a data folder's catalogue. `recording.DataFolder` adds its images, calibrations and bearings."""

import json
import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from skyseam.base.arrays import Array, column_azimuths_deg
from skyseam.base.errors import InputError
from skyseam.services.store.catalogue import ORIGINAL, reading
from skyseam.services.store.period import ALWAYS, Period
from skyseam.services.store.selection import Selection
from skyseam.services.store.slots import Stretch, completeness
from skyseam.services.store.stored import calibration_kind, calibration_path, checked_path

_STATION_SKYLINES = """
SELECT captures.id, captures.utc_s, lat, lon, captures.simulated, north_known, calibration, flags
FROM captures JOIN runs ON runs.id = run CROSS JOIN skylines ON capture = captures.id AND edition = ?
WHERE mode = 'station' ORDER BY captures.id"""
_CAPTURES = """
SELECT id, utc_s, time_source, lat, lon, cause, simulated, note, cameras, calibration, flags,
    (SELECT group_concat(kind) FROM files WHERE capture = captures.id AND kind IN ('uv', 'green') AND NOT deleted)
FROM captures LEFT JOIN skylines ON capture = id AND edition = ?"""


@dataclass(frozen=True)
class StoredCapture:
    id: int
    utc_s: float
    time_source: str  # "system" if nothing ever confirmed the time
    lat: float | None
    lon: float | None
    cause: str  # "slot", "asked" or "route"
    simulated: bool
    note: str  # what is missing from it, and why
    cameras: dict[str, Any]  # by band: id, model and reported exposures
    calibration: str | None  # the id of the one that its skyline was found with; None without a skyline
    flags: tuple[str, ...]  # of its skyline
    bands: tuple[str, ...]  # whose images are stored


@dataclass(frozen=True)
class StoredSkyline:
    capture: int
    utc_s: float
    elevation_deg: Array
    confidence: Array
    at_least: Array
    flags: tuple[str, ...]
    north_known: bool
    method: str
    calibration: str
    simulated: bool

    @property
    def azimuth_deg(self) -> Array:
        return column_azimuths_deg(len(self.elevation_deg))


@dataclass(frozen=True)
class Skylines:
    """A row a capture, a column an azimuth."""

    capture: Array
    utc_s: Array
    azimuth_deg: Array
    elevation_deg: Array
    confidence: Array
    at_least: Array
    flagged: Array
    north_known: Array


class StoredFolder:
    """The folder as it stood when opened. `edition` names the skylines to read: the daemon's, or reprocessed ones."""

    def __init__(self, path: Path | str, edition: str = ORIGINAL) -> None:
        self.path, self.edition = Path(path), edition
        with ExitStack() as stack:
            self.database = stack.enter_context(reading(self.path))
            if edition != ORIGINAL and edition not in (editions := self.editions()):
                raise InputError(f"{path} has no skylines named '{edition}'. It has: {', '.join(editions) or 'none'}")
            self._held = stack.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: Any) -> None:
        self._held.__exit__(*exception)

    def editions(self) -> list[str]:
        return [row[0] for row in self.database.execute("SELECT DISTINCT edition FROM skylines")]

    def config(self) -> dict[str, Any]:
        """The config of the last run."""
        row = self.database.execute("SELECT config FROM runs ORDER BY id DESC LIMIT 1").fetchone()
        return json.loads(row["config"]) if row else {}

    def runs(self, period: Period = ALWAYS) -> list[sqlite3.Row]:
        """The daemon's runs that overlap the period."""
        query = "SELECT * FROM runs WHERE max(utc_s, last_utc_s) >= ? AND min(utc_s, last_utc_s) <= ? ORDER BY id"
        return self.database.execute(query, (period.start_utc_s, period.end_utc_s)).fetchall()

    def site(self) -> tuple[float, float] | None:
        """The median latitude and longitude of the captures."""
        places = self.database.execute("SELECT lat, lon FROM captures WHERE lat IS NOT NULL").fetchall()
        if not places:
            return None
        lat, lon = (sorted(values)[len(places) // 2] for values in zip(*places, strict=True))
        return lat, lon

    def captures(self) -> list[StoredCapture]:
        """In time order."""
        return [_capture(row) for row in self.database.execute(f"{_CAPTURES} ORDER BY utc_s", (self.edition,))]

    def capture(self, capture_id: int) -> StoredCapture:
        if not (row := self.database.execute(f"{_CAPTURES} WHERE id = ?", (self.edition, capture_id)).fetchone()):
            raise InputError(f"{self.path} has no capture {capture_id}")
        return _capture(row)

    def capture_ids(self, period: Period = ALWAYS) -> list[int]:
        """In the order of recording."""
        return sorted(row[0] for row in self.select(period).rows("captures", "id"))

    def best_lit_captures(self, count: int) -> list[StoredCapture]:
        """Those with the largest UV files."""
        query = "SELECT capture FROM files WHERE kind = 'uv' AND NOT deleted ORDER BY size DESC LIMIT ?"
        return [self.capture(number) for (number,) in self.database.execute(query, (count,)).fetchall()]

    def capture_files(self, capture_id: int) -> dict[str, dict[str, Any]]:
        """The catalogue's rows for a capture's files, by kind."""
        rows = self.database.execute("SELECT * FROM files WHERE capture = ? AND NOT deleted", (capture_id,))
        return {row["kind"]: dict(row) for row in rows}

    def calibration_file(self, calibration_id: str) -> Path:
        query, path = "SELECT * FROM files WHERE path = ? AND NOT deleted", calibration_path(calibration_id)
        if not (file := self.database.execute(query, (path,)).fetchone()):
            raise InputError(f"{self.path}: no calibration is stored for {path}")
        return checked_path(self.path, file)

    def found_calibration_ids(self, given_id: str) -> list[str]:
        """Of those that the daemon completed from the one that it was given: the latest, then the stopgaps since."""
        query = """SELECT path FROM files WHERE capture IS NULL AND kind IN (:kind, :stopgap)
            AND id >= (SELECT ifnull(max(id), 0) FROM files WHERE capture IS NULL AND kind = :kind) ORDER BY id"""
        kinds = {"kind": calibration_kind(given_id), "stopgap": calibration_kind(given_id, is_stopgap=True)}
        return [Path(path).stem for (path,) in self.database.execute(query, kinds)]

    def nearest_calibration_id(self, capture_id: int) -> str | None:
        """That of a capture's own skyline, or else of the next skyline, or else of the one before."""
        for side in (">= ? ORDER BY capture", "< ? ORDER BY capture DESC"):
            query = f"SELECT calibration FROM skylines WHERE edition = ? AND capture {side} LIMIT 1"
            if row := self.database.execute(query, (self.edition, capture_id)).fetchone():
                return str(row[0])
        return None

    def place_times(self) -> dict[str, float]:
        """When each place was put on the map, by name."""
        return dict(self.database.execute("SELECT name, utc_s FROM revisits WHERE record IS NOT NULL").fetchall())

    def place_records(self) -> Iterator[bytes]:
        """The places that route mode has put on its map, oldest first."""
        return (row[0] for row in self.database.execute("SELECT record FROM revisits WHERE record IS NOT NULL"))

    def each_skyline(self) -> Iterator[StoredSkyline]:
        """In time order, one at a time."""
        query = "SELECT * FROM captures CROSS JOIN skylines ON capture = id AND edition = ? ORDER BY utc_s"
        return map(stored_skyline, self.database.execute(query, (self.edition,)))

    def skylines(self, columns: int | None = None) -> Skylines:
        """All of them as arrays: at their usual width, or sampled at fewer azimuths to save memory."""
        query = "SELECT length(confidence) FROM skylines WHERE edition = ?"
        widths = Counter(width for (width,) in self.database.execute(query, (self.edition,)))
        count, columns = widths.total(), columns or max(widths, key=widths.__getitem__, default=360)
        azimuth_deg = column_azimuths_deg(columns)
        grid = [np.empty((count, columns), kind) for kind in (np.float32, np.float32, bool)]
        capture, utc_s, flagged, north_known = (np.empty(count, kind) for kind in (int, float, bool, bool))
        for row, each in enumerate(self.each_skyline()):
            nearest = (azimuth_deg * len(each.elevation_deg) / 360).astype(int)
            for array, values in zip(grid, (each.elevation_deg, each.confidence, each.at_least), strict=True):
                array[row] = values[nearest]
            capture[row], utc_s[row] = each.capture, each.utc_s
            flagged[row], north_known[row] = bool(set(each.flags) - {"no_green"}), each.north_known
        return Skylines(capture, utc_s, azimuth_deg, grid[0], grid[1], grid[2], flagged, north_known)

    def station_skylines(self, edition: str) -> Iterator[sqlite3.Row]:
        """All but the profiles of station mode's skylines, in the order of recording."""
        return self.database.execute(_STATION_SKYLINES, (edition,))

    def profile(self, capture_id: int, edition: str) -> tuple[Array, Array, Array]:
        """Elevation, confidence and `at_least` of a capture that has a skyline."""
        query = "SELECT elevation_deg, confidence, at_least FROM skylines WHERE edition = ? AND capture = ?"
        return skyline_arrays(self.database.execute(query, (edition, capture_id)).fetchone())

    def select(self, period: Period = ALWAYS, runs: Iterable[int] | None = None) -> Selection:
        return Selection(self.database, period, runs)

    def table(self, name: str) -> dict[str, Array]:
        """Any table with times, as columns in time order: numbers as floats (NaN if unknown), text as strings."""
        return self.select().table(name)

    def blocks(self, name: str) -> Iterator[dict[str, Array]]:
        """The same, some rows at a time."""
        return self.select().blocks(name)

    def completeness(self, period: Period = ALWAYS) -> list[Stretch]:
        return completeness(self.database, period)

    def nmea_logs(self, role: str) -> list[Path]:
        """The raw logs of the "outside" or "inside" receiver, oldest first. Each start of the daemon begins one."""
        return sorted((self.path / "nmea").glob(f"*-{role}.nmea"))


def skyline_arrays(cells: Mapping[str, Any]) -> tuple[Array, Array, Array]:
    """Elevation, confidence and `at_least`."""
    elevation_deg = np.frombuffer(cells["elevation_deg"], "<f4")
    at_least = np.unpackbits(np.frombuffer(cells["at_least"], np.uint8), count=len(elevation_deg)).astype(bool)
    return elevation_deg, np.frombuffer(cells["confidence"], np.uint8) / np.float32(255), at_least


def stored_skyline(row: sqlite3.Row) -> StoredSkyline:
    flags, north_known, simulated = tuple(row["flags"].split()), bool(row["north_known"]), bool(row["simulated"])
    arrays = skyline_arrays(dict(row))
    return StoredSkyline(
        row["id"], row["utc_s"], *arrays, flags, north_known, row["method"], row["calibration"], simulated
    )


def _capture(row: sqlite3.Row) -> StoredCapture:
    number, utc_s, time_source, lat, lon, cause, simulated, note, cameras, calibration, flags, bands = row
    flags, bands = tuple((flags or "").split()), tuple(bands.split(",") if bands else ())
    return StoredCapture(
        number,
        utc_s,
        time_source,
        lat,
        lon,
        cause,
        bool(simulated),
        note,
        json.loads(cameras),
        calibration,
        flags,
        bands,
    )
