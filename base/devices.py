"""The names of the unit's devices, and what they say of themselves."""

from dataclasses import dataclass

BANDS: tuple[str, ...] = ("uv", "green")
LENSES = ("equidistant", "equisolid", "stereographic", "orthographic", "fc-e8", "nikkor-10.5", "sigma-4.5")
ROLES: tuple[str, ...] = ("outside", "inside")


@dataclass(frozen=True)
class SensorInfo:
    camera_id: str
    model: str
    width: int
    height: int
    white_level: int
    min_exposure_s: float
    max_exposure_s: float
    bayer: str | None = None  # colours of the top-left 2x2 cell, such as "BGGR"; None for mono


@dataclass(frozen=True)
class BoardHealth:
    """None where this board cannot tell."""

    temperature_c: float | None = None
    undervoltage: bool | None = None
    undervoltage_since_boot: bool | None = None
    throttled: bool | None = None
    throttled_since_boot: bool | None = None
    memory_available_mb: float | None = None
