"""Reading a data folder as arrays. This is the Python API; docs/data.md has an example."""

import json
import sqlite3
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from skyseam.base.arrays import Array, column_azimuths_deg
from skyseam.base.errors import InputError
from skyseam.services.bearing.rows import Bearings
from skyseam.services.files.images import read_image
from skyseam.services.hdr import Hdr
from skyseam.services.optics.calibration import Calibration
from skyseam.services.optics.panorama import Panorama
from skyseam.services.optics.unwrap import Unwrapper
from skyseam.services.store.catalogue import ORIGINAL, reading
from skyseam.services.store.codec import decode_log_image, skyline_arrays
from skyseam.services.store.slots import Stretch, completeness
from skyseam.services.store.stored import damage

ROWS_AT_ONCE = 20_000

_CAPTURES = """
SELECT id, utc_s, time_source, lat, lon, cause, simulated, note, cameras, calibration, flags,
    (SELECT group_concat(kind) FROM files WHERE capture = captures.id AND kind IN ('uv', 'green') AND NOT deleted)
FROM captures LEFT JOIN skylines ON capture = id AND edition = ?"""


@dataclass(frozen=True)
class Capture:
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


class DataFolder:
    """The folder as it stood when opened. `edition` names the skylines to read: the daemon's, or reprocessed ones."""

    def __init__(self, path: Path | str, edition: str = ORIGINAL) -> None:
        self.path, self.edition = Path(path), edition
        self._unwrappers: dict[str, Unwrapper] = {}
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

    def site(self) -> tuple[float, float] | None:
        """The median latitude and longitude of the captures."""
        places = self.database.execute("SELECT lat, lon FROM captures WHERE lat IS NOT NULL").fetchall()
        if not places:
            return None
        lat, lon = (sorted(values)[len(places) // 2] for values in zip(*places, strict=True))
        return lat, lon

    def captures(self) -> list[Capture]:
        """In time order."""
        return [_capture(row) for row in self.database.execute(f"{_CAPTURES} ORDER BY utc_s", (self.edition,))]

    def capture(self, capture_id: int) -> Capture:
        if not (row := self.database.execute(f"{_CAPTURES} WHERE id = ?", (self.edition, capture_id)).fetchone()):
            raise InputError(f"{self.path} has no capture {capture_id}")
        return _capture(row)

    def image(self, capture: Capture, band: str = "uv") -> Hdr:
        """Log irradiance on the sensor's own pixels."""
        return load_image(self.path, self._file("capture = ? AND kind = ?", (capture.id, band), f"{band} image"))

    def panorama(self, capture: Capture, calibration: Calibration | None = None) -> Panorama:
        """Both bands unwrapped, by the calibration of the capture's skyline unless another is given."""
        name = calibration.id if calibration else capture.calibration
        if name is None:
            raise InputError(f"capture {capture.id} has no skyline, and so no calibration to unwrap it with")
        if name not in self._unwrappers:
            self._unwrappers = {name: Unwrapper(calibration or self.calibration(name))}
        green = self.image(capture, "green") if "green" in capture.bands else None
        return self._unwrappers[name](self.image(capture), green)

    def mask(self, capture: Capture) -> Array:
        """True for sky, on the panorama's pixels."""
        file = self._file("capture = ? AND kind = ?", (capture.id, f"mask-{self.edition}"), "mask")
        return read_image(_checked(self.path, file)) > 0

    def calibration(self, calibration_id: str) -> Calibration:
        file = self._file("path = ?", (calibration_path(calibration_id),), "calibration")
        return Calibration.load(_checked(self.path, file))

    def last_calibration(self, given_id: str) -> Calibration | None:
        """The latest that the daemon completed from the one that it was given."""
        query = "SELECT path FROM files WHERE capture IS NULL AND kind = ? ORDER BY id DESC"
        row = self.database.execute(query, (calibration_kind(given_id),)).fetchone()
        return self.calibration(Path(row["path"]).stem) if row else None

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

    def bearings(self) -> Bearings:
        """As the daemon worked them out live. `skyseam align` does better, with hindsight."""
        return Bearings.of(self.table("bearings"))

    def table(self, name: str, where: str = "true") -> dict[str, Array]:
        """Any table with times, as columns in time order: numbers as floats (NaN if unknown), text as strings."""
        blocks = list(self.blocks(name, where))
        return {column: np.concatenate([block[column] for block in blocks]) for column in blocks[0]}

    def blocks(self, name: str, where: str = "true") -> Iterator[dict[str, Array]]:
        """The same, some rows at a time. There is always one block, which may be empty."""
        described = self.database.execute("SELECT name, type FROM pragma_table_info(?) WHERE type != 'BLOB'", (name,))
        if "utc_s" not in (kinds := dict(described.fetchall())):
            raise InputError(f"the catalogue has no table '{name}' with times")
        cursor = self.database.cursor()
        cursor.row_factory = None
        cells = ", ".join(f"coalesce({column}, '')" if kind == "TEXT" else column for column, kind in kinds.items())
        cursor.execute(f"SELECT {cells} FROM {name} WHERE {where} ORDER BY utc_s")
        while True:
            rows = cursor.fetchmany(ROWS_AT_ONCE)
            columns = zip(kinds.items(), zip(*rows, strict=True) if rows else [()] * len(kinds), strict=True)
            yield {column: np.array(values, str if kind == "TEXT" else float) for (column, kind), values in columns}
            if len(rows) < ROWS_AT_ONCE:
                return

    def completeness(self) -> list[Stretch]:
        return completeness(self.database)

    def nmea_logs(self, role: str) -> list[Path]:
        """The raw logs of the "outside" or "inside" receiver, oldest first. Each start of the daemon begins one."""
        return sorted((self.path / "nmea").glob(f"*-{role}.nmea"))

    def _file(self, where: str, values: tuple[Any, ...], what: str) -> dict[str, Any]:
        if not (file := self.database.execute(f"SELECT * FROM files WHERE {where} AND NOT deleted", values).fetchone()):
            raise InputError(f"{self.path}: no {what} is stored for {values[0]}")
        return dict(file)


def load_image(folder: Path, file: dict[str, Any]) -> Hdr:
    """From its row in the catalogue."""
    details = json.loads(file["details"])
    return Hdr(*decode_log_image(read_image(_checked(folder, file)), details["knee_log"]), details["noise_floor"])


def _checked(folder: Path, file: dict[str, Any]) -> Path:
    if fault := damage(folder, file):
        raise InputError(f"{folder / file['path']}: {fault}")
    return folder / str(file["path"])


def calibration_path(calibration_id: str) -> str:
    return f"calibrations/{calibration_id}.npz"


def calibration_kind(given_id: str) -> str:
    return f"calibration-from-{given_id}"


def stored_skyline(row: sqlite3.Row) -> StoredSkyline:
    flags, north_known, simulated = tuple(row["flags"].split()), bool(row["north_known"]), bool(row["simulated"])
    arrays = skyline_arrays(dict(row))
    return StoredSkyline(
        row["id"], row["utc_s"], *arrays, flags, north_known, row["method"], row["calibration"], simulated
    )


def _capture(row: sqlite3.Row) -> Capture:
    number, utc_s, time_source, lat, lon, cause, simulated, note, cameras, calibration, flags, bands = row
    flags, bands = tuple((flags or "").split()), tuple(bands.split(",") if bands else ())
    return Capture(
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
