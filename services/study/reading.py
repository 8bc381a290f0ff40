"""An item's pixels and labels, and one job over many items."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TypeVar

import cv2
import numpy as np

from skyseam.base.arrays import Array
from skyseam.base.errors import InputError, SkyseamError, describe
from skyseam.services.batch import Workers, run_batch
from skyseam.services.files import read_image
from skyseam.services.recording import DataFolder
from skyseam.services.skyline import Projection, View, panorama_view, read_view, upright
from skyseam.services.study.items import Item

GROUND, SKY, IGNORED = 0, 1, 2
HDR_SUFFIXES = (".hdr", ".tif", ".tiff")
ITEMS_A_BATCH = 64  # enough to repay opening a data folder
Task = TypeVar("Task")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Picture:
    view: View
    labels: Array  # GROUND, SKY or IGNORED at each pixel; IGNORED wherever the view is not valid
    is_hdr: bool = True  # so that the sun shows as far brighter than any cloud

    @property
    def green(self) -> Array:
        """A grey image counts as one whose bands are equal."""
        return self.view.uv if self.view.green is None else self.view.green


def read_labels(path: Path) -> Array:
    """A mask of white for sky, black for ground and mid-grey for neither. Soft edges count as neither."""
    image = read_image(path, cv2.IMREAD_GRAYSCALE | cv2.IMREAD_ANYDEPTH)
    if image.dtype == np.uint16:
        image = (image >> 8 if image.max() > 255 else image).astype(np.uint8)
    if image.dtype == np.uint8:
        counts = cv2.calcHist([image], [0], None, [256], [0, 256]).ravel()
        strays = counts[20:110].sum() + counts[146:236].sum()
        if strays < 0.1 * image.size and not 0 < image.max() < 110:
            return cv2.LUT(image, np.repeat(np.array([GROUND, IGNORED, SKY], np.uint8), [64, 128, 64]))
    raise InputError(f"{path}: not a mask. Paint the sky white (255), the ground black (0) and the rest grey (128)")


class Reader(ExitStack):
    """Keeps data folders open, and the last mask, which a fixed view uses again and again."""

    def __init__(self) -> None:
        super().__init__()
        self._folders: dict[Path, DataFolder] = {}
        self._last: tuple[tuple[Path, tuple[int, ...]], Array] | None = None

    def view(self, item: Item) -> View:
        """A capture's panorama, or an image as its file has it."""
        if item.capture:
            if item.path not in self._folders:
                self._folders[item.path] = self.enter_context(DataFolder(item.path))
            view = panorama_view(self._folders[item.path].panorama(item.capture))
            if view.green is None:
                raise InputError(f"{item}: green is not registered to UV. Run `skyseam calibrate`, then `reprocess`")
            return view
        view = read_view(item.path)
        if item.green_path is None:
            return view
        other = read_view(item.green_path)
        if other.uv.shape != view.uv.shape:
            raise InputError(f"{item.green_path}: not the size of {item.path.name}. Register the two bands first")
        return replace(view, green=other.uv if other.green is None else other.green)

    def picture(self, item: Item) -> Picture:
        view = self.view(item)
        labels = self._labels(item.mask, view.uv.shape, item) if item.mask else np.full(view.uv.shape, GROUND, np.uint8)
        if not item.capture:
            view, labels = _upright(view, labels, Projection(item.projection))
        labels = np.where(view.valid, labels, np.uint8(IGNORED))
        if (labels == IGNORED).all():
            raise InputError(f"{item}: its mask leaves no pixel as sky or ground")
        is_hdr = bool(item.capture) or (item.path.suffix.lower() in HDR_SUFFIXES and not view.clipped.any())
        return Picture(view, labels, is_hdr)

    def _labels(self, path: Path, shape: tuple[int, ...], item: Item) -> Array:
        if self._last is None or self._last[0] != (path, shape):
            labels = read_labels(path)
            (rows, columns), (height, width) = labels.shape, shape
            if abs(rows / columns - height / width) > 1 / min(columns, width):
                raise InputError(f"{path} is {columns}x{rows}, which is not the shape of {item}, {width}x{height}")
            self._last = (path, shape), cv2.resize(labels, (width, height), interpolation=cv2.INTER_NEAREST_EXACT)
        return self._last[1]


def _upright(image: View, labels: Array, projection: Projection) -> tuple[View, Array]:
    """The view that `skyseam skyline` would search, and its labels."""
    view = upright(image, projection).view
    if view.uv is image.uv:
        return view, labels
    # The geometry follows from UV alone, so the labels can make the same journey in green's place.
    votes = upright(replace(image, green=np.array([-1, 1, 0], np.float32)[labels]), projection).view.green
    assert votes is not None
    return view, np.select([votes > 0.5, votes < -0.5], [SKY, GROUND], IGNORED).astype(np.uint8)


def each_picture(
    job: Callable[[Picture, Task], Result], tasks: Sequence[tuple[Item, Task]], workers: Workers
) -> Iterator[Result | SkyseamError]:
    """A result for each task in order, or the error of an item that cannot be read. `job` must pickle."""
    batches = (tasks[start : start + ITEMS_A_BATCH] for start in range(0, len(tasks), ITEMS_A_BATCH))
    for outcome in run_batch(partial(_run, job), map(_Batch, batches), workers):
        if outcome.result is None:
            raise SkyseamError(outcome.error)
        yield from outcome.result


class _Batch(tuple[tuple[Item, Task], ...]):
    def __str__(self) -> str:
        return f"at or after {self[0][0]}"


def _run(job: Callable[[Picture, Task], Result], tasks: Iterable[tuple[Item, Task]]) -> list[Result | SkyseamError]:
    results: list[Result | SkyseamError] = []
    with Reader() as reader:
        for item, task in tasks:
            try:
                results.append(job(reader.picture(item), task))
            except (SkyseamError, OSError) as error:
                results.append(InputError(describe(error)))
    return results
