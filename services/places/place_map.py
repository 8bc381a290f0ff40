"""Stored places. The map grows a place at a time, and is saved whole or not at all."""

import os
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO

import numpy as np

from skyseam.base.arrays import Array
from skyseam.base.errors import InputError
from skyseam.services.files import MAX_FILE_BYTES, sync_folder, writing
from skyseam.services.places.descriptors import Description
from skyseam.services.places.features import FRAMES, kind_of
from skyseam.services.places.grid_similarity import lengths

FORMAT = "skyseam-places-1"
MAX_PLACES = 100_000
_MOST_BYTES = 2 * 10**9  # within what can be read back
_MEAN_DAMPING = 3  # the mean of very few places is mostly those places themselves
_MEAN_LOAN = 10


class PlaceMap:
    def __init__(self) -> None:
        self.names: list[str] = []
        self.headings_deg: list[float] = []  # of the nose at each place, NaN where unknown
        self.kind = FRAMES
        self._rows: Description = {}  # with room to spare
        self._sums: Description = {}
        self._means: Description = {}
        self._squared_lengths: Description = {}  # of the descriptors that are vectors

    def __len__(self) -> int:
        return len(self.names)

    def __getitem__(self, descriptor: str) -> Array:
        """One descriptor of every place."""
        return self._rows[descriptor][: len(self)]

    def description(self, place: int) -> Description:
        return {name: rows[place] for name, rows in self._rows.items()}

    def check_fits(self, description: Description) -> None:
        own = {name: rows.shape[1:] for name, rows in self._rows.items()}
        given = {name: values.shape for name, values in description.items()}
        if own and own != given:
            unlike = sorted({name for name, _ in own.items() ^ given.items()})
            raise InputError(
                f"the map and the views differ in these descriptors: {', '.join(unlike)}. "
                "Give both the same projection and extra features"
            )

    def add(self, name: str, description: Description, heading_deg: float = np.nan) -> None:
        self.check_fits(description)
        if (place := len(self)) >= MAX_PLACES:
            raise InputError(f"a map holds at most {MAX_PLACES} places. Split the route")
        if not self._rows:
            self.kind = kind_of(description)
            self._rows = {key: np.empty((0, *values.shape), values.dtype) for key, values in description.items()}
            self._sums = {key: np.zeros(values.shape) for key, values in description.items()}
            self._squared_lengths = {f.descriptor: np.empty(0, np.float32) for f in self.kind.features if not f.compare}
        for key, values in description.items():
            self._rows[key] = _with_row(self._rows[key], place, values)
            self._sums[key] += values
        for key, known in self._squared_lengths.items():
            self._squared_lengths[key] = _with_row(known, place, description[key] @ description[key])
        self.names.append(name)
        self.headings_deg.append(heading_deg)
        self._means = {}

    def keep(self, places: Array) -> None:
        """Forget all but these, which are in order. It is done in place, so it needs no second copy."""
        for key, rows in self._rows.items():
            for gone in np.setdiff1d(np.arange(len(self)), places):
                self._sums[key] -= rows[gone]
        for rows in (*self._rows.values(), *self._squared_lengths.values()):
            for new, old in enumerate(places):
                rows[new] = rows[old]
        self.names = [self.names[place] for place in places]
        self.headings_deg = [self.headings_deg[place] for place in places]
        self._means = {}

    def mean(self, descriptor: str) -> Array:
        if descriptor not in self._means:
            self._means[descriptor] = (self._sums[descriptor] / (len(self) + _MEAN_DAMPING)).astype(np.float32)
        return self._means[descriptor]

    def mean_like(self, other: "PlaceMap") -> Description:
        """This traversal's mean view, blended with the other's while this one is short."""
        return {
            key: ((total + _MEAN_LOAN * other.mean(key)) / (len(self) + _MEAN_LOAN)).astype(np.float32)
            for key, total in self._sums.items()
        }

    def cosines(self, descriptor: str, probes: Array, places: Array | slice) -> Array:
        """The best cosine of any centred probe with each place's centred vector, without a centred copy of the map."""
        mean, units = self.mean(descriptor), probes / lengths(probes)[:, None]
        products = np.vstack([units, mean]) @ self[descriptor][places].T
        own_squared = self._squared_lengths[descriptor][: len(self)][places]
        squared = own_squared - 2 * products[-1] + mean @ mean
        best = (products[:-1] - (units @ mean)[:, None]).max(0) * (own_squared > 0)  # all zeros stands for unknown
        return np.asarray(best / np.sqrt(np.maximum(squared, 1e-6 * (mean @ mean) + 1e-12)))

    def write(self, file: IO[bytes]) -> None:
        """A NumPy archive, which carries a checksum, of one table that is named after the format."""
        columns = {"name": np.array(self.names, str), "heading_deg": np.array(self.headings_deg)}
        columns |= {name: self[name] for name in self._rows}
        table = np.empty(len(self), [(name, values.dtype, values.shape[1:]) for name, values in columns.items()])
        if table.nbytes > _MOST_BYTES:
            raise InputError(f"a map of over {_MOST_BYTES // 10**9} GB cannot be saved. Split the route")
        for name, values in columns.items():
            table[name] = values
        np.savez(file, **{FORMAT: table})  # type: ignore[arg-type]

    def save(self, path: Path) -> None:
        with writing(path) as scratch, scratch.open("wb") as file:
            self.write(file)
            file.flush()
            os.fsync(file.fileno())
        sync_folder(path.parent)

    @classmethod
    def load(cls, path: Path) -> "PlaceMap":
        places = cls()
        with path.open("rb") as file:
            try:
                for place in read_places(file):
                    places.add(*place)
            except InputError as error:
                raise InputError(f"{path}: {error}") from error
        return places


def read_places(file: IO[bytes]) -> Iterator[tuple[str, Description, float]]:
    """The name, description and heading of each place that `PlaceMap.write` wrote."""
    try:
        with zipfile.ZipFile(file) as archive:
            if archive.namelist() != [f"{FORMAT}.npy"]:
                raise KeyError(FORMAT)
            if archive.infolist()[0].file_size > MAX_FILE_BYTES:
                raise ValueError("larger than any map")
            with archive.open(f"{FORMAT}.npy") as member:
                table = np.lib.format.read_array(member, allow_pickle=False)
        names, headings_deg = table["name"].tolist(), table["heading_deg"].tolist()
        descriptors = {name: table[name] for name in (table.dtype.names or ())[2:]}
        if names and not {feature.descriptor for feature in kind_of(descriptors).features} <= set(descriptors):
            raise KeyError(FORMAT)
    except KeyError as error:
        raise InputError(f"not a map in the format '{FORMAT}'. Make it again from its images") from error
    except Exception as error:  # damage shows as any of a dozen errors from zipfile and NumPy's header parser
        raise InputError("not a map of places, or a damaged one") from error
    for place, name in enumerate(names):
        yield name, {key: rows[place] for key, rows in descriptors.items()}, headings_deg[place]


def _with_row(rows: Array, index: int, values: Array) -> Array:
    if index == len(rows):
        grown = np.empty((index + index // 4 + 16, *rows.shape[1:]), rows.dtype)
        grown[:index] = rows
        rows = grown
    rows[index] = values
    return rows
