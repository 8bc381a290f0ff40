"""From users' files to maps: images, saved maps, descriptors computed elsewhere, and weights."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from skyseam.base.arrays import Array
from skyseam.base.errors import InputError
from skyseam.services.batch import Workers, run_batch
from skyseam.services.files import Images, SourceFrame, Video, check_file_size, open_frames, read_table
from skyseam.services.places.features import EXTRA_PREFIX, Kind
from skyseam.services.places.place_map import MAX_PLACES, PlaceMap
from skyseam.services.places.views import describe_frame_file, describe_panorama_file

MAP_SUFFIX = ".npz"
COMBINED = "combined"  # the row of a table of features that rates their weighted sum
MAX_EXTRA_LENGTH = 65_536


@dataclass(frozen=True)
class Traversal:
    places: PlaceMap = field(default_factory=PlaceMap)
    paths: list[Path | None] = field(
        default_factory=list
    )  # None for a place from a saved map; a video for each of its frames
    failed: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Reader:
    projection: str
    workers: Workers
    progress: Callable[[Iterable[Any], int | None], Iterable[Any]]

    def read(self, sources: Sequence[Path], extras: Sequence[Path] = ()) -> Traversal:
        """Images, folders, videos and saved maps, in the order given. Each array in `extras` has a row an image."""
        listed = {source: open_frames([source]) for source in sources if source.suffix.lower() != MAP_SUFFIX}
        if (count := sum(frames.count or 0 for frames in listed.values())) > MAX_PLACES:
            raise InputError(f"{count} images are over the limit of {MAX_PLACES} places. Split the route")
        if extras and any(isinstance(frames, Video) for frames in listed.values()):
            raise InputError("extra descriptors need image files, since a video's count of frames is not certain")
        rows = {f"{EXTRA_PREFIX}{n}": iter(_read_vectors(path, count)) for n, path in enumerate(extras, 1) if count}
        traversal, taken = Traversal(), set[str]()
        for source in sources:
            if isinstance(frames := listed.get(source), Images):
                names = _unique_names([path.name for path in frames.paths], frames.paths[0].parent, taken)
                self._add_images(traversal, frames, names, rows)
            elif frames:
                (stem,) = _unique_names([frames.stem], source.parent, taken)
                self._add_images(traversal, frames, (f"{stem}-{index:06}" for index in itertools.count()), rows)
            else:
                saved = PlaceMap.load(source)
                for place, name in enumerate(_unique_names(saved.names, source, taken)):
                    traversal.places.add(name, saved.description(place), saved.headings_deg[place])
                traversal.paths.extend([None] * len(saved))
        if not len(traversal.places):
            raise InputError(traversal.failed[0] if traversal.failed else f"{sources[0]}: this map is empty")
        return traversal

    def _add_images(
        self, traversal: Traversal, frames: Images | Video, names: Iterable[str], rows: Mapping[str, Iterator[Array]]
    ) -> None:
        job = describe_panorama_file if self.projection == "panorama" else describe_frame_file
        items: Iterable[Path | SourceFrame] = frames if isinstance(frames, Video) else frames.paths
        for outcome, name in zip(self.progress(run_batch(job, items, self.workers), frames.count), names, strict=False):
            extra = {key: next(each) for key, each in rows.items()}
            if outcome.result is None:
                traversal.failed.append(str(outcome.error))
            else:
                traversal.places.add(name, outcome.result | extra)
                traversal.paths.append(outcome.item if isinstance(frames, Images) else frames.paths[0])
        traversal.failed.extend(filter(None, [frames.shortfall]))


def _unique_names(names: list[str], source: Path, taken: set[str]) -> list[str]:
    """Make names unique by prefixing the folder's, since two folders often number their frames alike."""
    if not taken.isdisjoint(names):
        names = [f"{source.resolve().name}/{name}" for name in names]
    if not taken.isdisjoint(names):
        raise InputError(f"{source}: its names, such as {min(taken.intersection(names))}, are taken. Rename it")
    taken.update(names)
    return names


def _read_vectors(path: Path, count: int) -> Array:
    check_file_size(path)
    try:
        stored = np.lib.format.open_memmap(path, mode="r")
    except Exception as error:  # NumPy's header parser raises whatever Python's tokenizer does
        raise InputError(f"{path}: not an array saved by numpy.save") from error
    if stored.dtype.kind not in "biuf" or stored.ndim != 2 or not 1 < stored.shape[1] <= MAX_EXTRA_LENGTH:
        raise InputError(f"{path}: needs rows of 2 to {MAX_EXTRA_LENGTH} numbers, not {stored.dtype} {stored.shape}")
    if len(stored) != count:
        raise InputError(f"{path}: {len(stored)} rows for {count} images. Give one row an image, in name order")
    if not np.isfinite(stored).all():
        raise InputError(f"{path}: row {np.isfinite(stored).all(1).argmin()} has a value that is not a number")
    vectors = np.empty(stored.shape, np.float32)
    for vector, row in zip(vectors, stored, strict=True):
        vector[:] = row / (np.linalg.norm(row.astype(float)) or 1.0)
    return vectors


def read_weights(path: Path, kind: Kind) -> Array:
    """A table of `feature,weight`. A feature that it leaves out has no weight."""
    table, names = read_table(path, ["feature", "weight"]), [feature.name.casefold() for feature in kind.features]
    weights = np.zeros(len(names))
    for row, (name, weight) in enumerate(zip(table.text("feature"), table.numbers("weight"), strict=True)):
        if name.casefold() == COMBINED:
            continue
        if name.casefold() not in names:
            raise table.error(row, "feature", f"is not one of {', '.join(names)}")
        if not 0 <= weight < 1e9:
            raise table.error(row, "weight", "must be a number, 0 or more")
        weights[names.index(name.casefold())] = weight
    if not weights.any():
        raise InputError(f"{path}: no feature has any weight")
    return np.asarray(weights / np.linalg.norm(weights))
