"""A bracket as files: a folder of frames and their exposures.csv."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path, PureWindowsPath

import numpy as np

from skyseam.base.arrays import Array
from skyseam.base.errors import InputError
from skyseam.services.files import Table, list_images, read_image, read_table
from skyseam.services.hdr.levels import estimate_black_level, estimate_white_level
from skyseam.services.hdr.linear import MAX_FRAMES, Reading, Stack
from skyseam.services.hdr.response import Response, fuse_with_response, recover_response, sample_pixels

LISTING = "exposures.csv"
KEPT_BYTES = 256 * 2**20  # frames may be needed twice; this much is kept between the readings rather than decoded again
_ALIASES = {"file": ("filename", "file_name", "name", "image"), "seconds": ("exposure_s", "exposure_seconds")}


@dataclass(frozen=True, eq=False)
class Fused:
    log: Array
    clipped: Array
    black_level: float | None = None  # these two for linear frames,
    white_level: float | None = None
    response: Response | None = None  # and this for 8-bit ones


class Bracket:
    """Frames that are read when asked for, and checked against the first."""

    def __init__(self, paths: list[Path], exposures_s: list[float]) -> None:
        self.paths, self.exposures_s = paths, exposures_s
        self._kept = {0: read_image(paths[0])}
        self.dtype, self.shape = self._kept[0].dtype, self._kept[0].shape
        if self.dtype not in (np.uint8, np.uint16):
            raise InputError(f"{paths[0]}: frames must have 8 or 16 bits, and this one holds {self.dtype}")

    def __iter__(self) -> Iterator[Array]:
        return (self[index] for index in range(len(self.paths)))

    def __getitem__(self, index: int) -> Array:
        if index in self._kept:
            return self._kept[index]
        frame = read_image(path := self.paths[index])
        if (frame.dtype, frame.shape) != (self.dtype, self.shape):
            raise InputError(f"{path}: {_described(frame)}, but {self.paths[0].name} {_described(self._kept[0])}")
        if (len(self._kept) + 1) * frame.nbytes <= KEPT_BYTES:
            self._kept[index] = frame
        return frame


def find_listing(folder: Path) -> Path | None:
    return next((path for path in sorted(folder.iterdir()) if path.name.lower() == LISTING), None)


def read_bracket(folder: Path, outputs: Collection[Path] = ()) -> Bracket:
    """An unlisted image that looks like one of the frames is a missing exposure, unless it is one of `outputs`."""
    if (listing := find_listing(folder)) is None:
        raise InputError(f"{folder}: no {LISTING} here. It lists each frame under the headings file,seconds")
    table = read_table(listing, ["file", "seconds"], _ALIASES)
    if not 0 < len(table) <= MAX_FRAMES:
        raise InputError(f"{listing}: lists {len(table)} frames, and a bracket has 1 to {MAX_FRAMES}")
    paths: list[Path] = []
    for row, name in enumerate(table.text("file")):
        path = folder / PureWindowsPath(name).as_posix()
        if not path.is_file():
            raise table.error(row, "file", "does not exist")
        if path in paths:
            raise table.error(row, "file", "is listed twice")
        paths.append(path)
    bracket = Bracket(paths, [_seconds(table, row) for row in range(len(table))])
    for path in sorted(set(list_images([paths[0].parent])) - set(paths)):
        is_candidate = path.suffix == paths[0].suffix and path.resolve() not in outputs
        if is_candidate and _described(read_image(path)) == _described(bracket[0]):
            raise InputError(f"{path}: has no exposure in {listing.name}. List it there, or move it away")
    return bracket


def fuse_files(bracket: Bracket, black_level: float | None = None, white_level: float | None = None) -> Fused:
    """16-bit frames are linear, and levels that are not given are estimated. 8-bit frames have a response recovered."""
    _refuse_wrong_order(bracket)
    if bracket.dtype == np.uint8:
        if black_level is not None or white_level is not None:
            raise InputError(f"{bracket.paths[0]}: has 8 bits, so its response is recovered. Leave out the levels")
        response = recover_response([sample_pixels(frame) for frame in bracket], bracket.exposures_s)
        return Fused(*fuse_with_response(bracket, bracket.exposures_s, response), response=response)
    black_level, white_level = bracket_levels(bracket, black_level, white_level)
    stack = Stack(white_level)
    for frame, exposure_s in zip(bracket, bracket.exposures_s, strict=True):
        stack.add(Reading(frame, exposure_s, black_level))
    return Fused(stack.log_irradiance(), stack.clipped(), black_level, white_level)


def bracket_levels(bracket: Bracket, black_level: float | None, white_level: float | None) -> tuple[float, float]:
    """The levels as given, or else as the frames show them."""
    if black_level is not None and white_level is not None:
        return black_level, white_level
    samples, peaks = zip(*((sample_pixels(frame), int(frame.max())) for frame in bracket), strict=True)
    if white_level is None:
        white_level = estimate_white_level(samples, bracket.exposures_s, max(peaks))
    if black_level is None:
        black_level = estimate_black_level(samples, bracket.exposures_s, white_level)
    return black_level, white_level


def _refuse_wrong_order(bracket: Bracket) -> None:
    shortest, longest = (bracket.exposures_s.index(pick(bracket.exposures_s)) for pick in (min, max))
    if sample_pixels(bracket[longest]).mean() < 0.9 * sample_pixels(bracket[shortest]).mean():
        raise InputError(
            f"{bracket.paths[longest]}: darker than {bracket.paths[shortest].name}, but frames should get brighter "
            f"with exposure. Check {LISTING}, which wants seconds and not their reciprocals"
        )


def _seconds(table: Table, row: int) -> float:
    """A decimal, or a fraction as on a camera's dial."""
    text = table.text("seconds")[row].replace(",", ".")
    try:
        seconds = float(Fraction(text) if "/" in text else text)
    except (ValueError, ZeroDivisionError, OverflowError):
        seconds = np.nan
    if not 1e-9 <= seconds <= 1e6:
        raise table.error(row, "seconds", "is not an exposure in seconds, such as 0.004 or 1/250")
    return seconds


def _described(frame: Array) -> str:
    colour = "grey" if frame.ndim == 2 else "colour"
    return f"is {frame.shape[1]}x{frame.shape[0]} in {8 * frame.itemsize}-bit {colour}"
