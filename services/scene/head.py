"""A small network from the encoder's features to the log odds of one class."""

from collections.abc import Mapping
from dataclasses import dataclass, fields

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from skyseam.base.arrays import Array

SPLIT = 2  # each patch is judged in this many parts each way


@dataclass(frozen=True)
class Head:
    """A layer on each patch, one on each three by three patches, and an output that sees both."""

    patch: Array
    patch_bias: Array
    around: Array
    around_bias: Array
    output: Array
    output_bias: Array

    @classmethod
    def named(cls, name: str, arrays: Mapping[str, Array]) -> "Head":
        return cls(*(arrays[f"{name}.{field.name}"].astype(np.float32) for field in fields(cls)))

    def __call__(self, features: Array) -> Array:
        rows, columns, _ = features.shape
        own = np.maximum(features.reshape(rows * columns, -1) @ self.patch + self.patch_bias, 0)
        padded = np.pad(own.reshape(rows, columns, -1), ((1, 1), (1, 1), (0, 0)), "edge")
        windows = sliding_window_view(padded, (3, 3), axis=(0, 1)).reshape(rows * columns, -1)
        around = np.maximum(windows @ self.around + self.around_bias, 0)
        parts = (np.hstack([own, around]) @ self.output + self.output_bias).reshape(rows, columns, SPLIT, SPLIT)
        return np.asarray(parts.swapaxes(1, 2).reshape(SPLIT * rows, SPLIT * columns))
