"""What tracks and bearings have in common."""

from dataclasses import dataclass, fields
from typing import Self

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
        return type(self)(*(getattr(self, column.name)[rows] for column in fields(self)))

    def columns(self) -> dict[str, Array]:
        """The arrays by column name, for `write_table`."""
        return {"time": self.utc_s} | {column.name: getattr(self, column.name) for column in fields(self)[1:]}
