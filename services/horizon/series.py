"""A station's sound skylines in the order of recording. Their times are held, and their profiles read as needed."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from skyseam.base.arrays import Array
from skyseam.base.errors import InputError
from skyseam.services.recording import DataFolder

_ROW = np.dtype(
    [
        ("id", int),
        ("utc_s", float),
        ("lat", float),
        ("lon", float),
        ("simulated", bool),
        ("north_known", bool),
        ("frame", int),
    ]
)


@dataclass(frozen=True)
class Series:
    folder: DataFolder
    edition: str
    rows: Array  # of _ROW. Skylines of one frame were unwrapped with the same north and tilt
    frames: list[object]  # what each number stands for
    flagged: dict[str, int]  # how many were left out, by their flags

    @classmethod
    def read(cls, folder: DataFolder, edition: str) -> "Series":
        flagged, frames, numbers = Counter[str](), list[object](), dict[str, int]()
        rows = np.empty(folder.select().count("captures"), _ROW)
        count = 0
        for *values, calibration, flags in folder.station_skylines(edition):
            if doubts := sorted(set(flags.split()) - {"no_green"}):
                flagged[" ".join(doubts)] += 1
                continue
            if calibration not in numbers:
                frames.append(_frame(folder, calibration))
                numbers[calibration] = frames.index(frames[-1])
            rows[count], count = (*values, numbers[calibration]), count + 1
        return cls(folder, edition, rows[:count], frames, dict(flagged))

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, rows: Array | slice) -> "Series":
        return replace(self, rows=self.rows[rows])

    def thinned(self, most: int) -> "Series":
        return self[spread_evenly(len(self), most)]

    def profiles(self, columns: int | None = None) -> Array:
        """Elevation, confidence and `at_least` as 3 x captures x columns. By default as wide as the last skyline."""
        ids = self.rows["id"].tolist()
        columns = columns or len(self.folder.profile(ids[-1], self.edition)[0])
        profiles = np.empty((3, len(ids), columns), np.float32)
        for index, capture_id in enumerate(ids):
            for layer, values in zip(profiles, self.folder.profile(capture_id, self.edition), strict=True):
                layer[index] = at_columns(values, columns)
        return profiles


def at_columns(values: Array, columns: int) -> Array:
    """A profile's values nearest to the centres of some other number of columns."""
    if len(values) == columns:
        return values
    return values[(2 * np.arange(columns) + 1) * len(values) // (2 * columns)]


def spread_evenly(count: int, most: int) -> Array:
    """Up to `most` indices, from the first to the last."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)


def quantiles(values: Array, *shares: float) -> Array:
    """Down each column, leaving out NaN. `np.nanquantile` gives the same, but a column at a time."""
    ordered, last = np.sort(values, axis=0), np.maximum(np.isfinite(values).sum(axis=0) - 1, 0)
    places, columns = np.multiply.outer(shares, last), np.arange(values.shape[1])
    below, above = ordered[np.floor(places).astype(int), columns], ordered[np.ceil(places).astype(int), columns]
    return np.asarray(below + (above - below) * (places % 1))


def _frame(folder: DataFolder, calibration_id: str) -> object:
    """What fixes a calibration's directions. New darks or a new registration leave it unchanged."""
    with suppress(InputError):
        calibration = folder.calibration(calibration_id)
        return calibration.attitude, calibration.mirror and calibration.mirror.clockwise
    return calibration_id
