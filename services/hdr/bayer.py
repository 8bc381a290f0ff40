"""One colour of a Bayer mosaic, filled in to the sensor's full size."""

import numpy as np

from skyseam.base.arrays import Array


def keep_colour(image: Array, pattern: str, colour: str) -> None:
    """Replace the other colours' sites, in place: by their neighbours' mean, or in a mask by any of them."""
    row, column = divmod(pattern.index(colour), 2)
    if colour == "G":
        _fill(image, row, 1 - column, (0, 1))
        _fill(image, 1 - row, column, (0, 1))
    else:
        _fill(image, row, 1 - column, (1,))
        _fill(image, 1 - row, column, (0,))
        _fill(image, 1 - row, 1 - column, (0,))


def _fill(image: Array, row: int, column: int, axes: tuple[int, ...]) -> None:
    """Fill one site of each cell from its two neighbours along each of `axes`."""
    sites = image[row::2, column::2]
    total = np.zeros(sites.shape, image.dtype)
    for axis in axes:
        beside = image[row::2, 1 - column :: 2].T if axis else image[1 - row :: 2, column::2]
        lines, comes_second = (total.T, column) if axis else (total, row)
        before, after = (lines, lines) if comes_second else (lines[1:], lines)
        following = beside[1:] if comes_second else beside
        before += beside[: len(before)]
        after[: len(following)] += following[: len(after)]
        # A site on the edge has one neighbour, which counts twice.
        if not comes_second:
            lines[0] += beside[0]
        if len(following) < len(lines):
            lines[-1] += beside[-1]
    sites[...] = total if image.dtype == bool else total * np.float32(0.5 / len(axes))
