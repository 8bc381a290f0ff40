"""A part of a recording, chosen by time."""

from dataclasses import dataclass

from skyseam.base.arrays import Array

FAR_S = 1e15


@dataclass(frozen=True)
class Period:
    start_utc_s: float = -FAR_S
    end_utc_s: float = FAR_S

    def holds(self, utc_s: Array) -> Array:
        return (utc_s >= self.start_utc_s) & (utc_s <= self.end_utc_s)


ALWAYS = Period()
