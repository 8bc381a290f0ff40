"""What tracks and bearings have in common."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from skyseam.base.arrays import Array


@dataclass(frozen=True, eq=False)
class Series:
    """Places in time order. A subclass adds its own arrays of the same length."""

    utc_s: Array
    lat: Array
    lon: Array
    alt_m: Array
    speed_mps: Array
    course_deg: Array

    def __len__(self) -> int:
        return len(self.utc_s)

    def __getitem__(self, rows: Array | slice) -> Self:
        return replace(self, **{name: values[rows] for name, values in self._arrays().items()})

    def columns(self) -> dict[str, Array]:
        """The arrays by column name, for `write_table`."""
        return {"time" if name == "utc_s" else name: values for name, values in self._arrays().items()}

    def _arrays(self) -> dict[str, Any]:
        return {name: values for name, values in vars(self).items() if isinstance(values, np.ndarray)}
