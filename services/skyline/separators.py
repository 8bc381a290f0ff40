"""The separators that `skyseam study` trains, and their files."""

import json
import math
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from skyseam.base.arrays import Array
from skyseam.base.errors import InputError
from skyseam.services.files import check_file_size, write_bytes
from skyseam.services.skyline.thresholds import LEVELS, local_sky, to_levels
from skyseam.services.skyline.view import View

FORMAT = "skyseam separator"
VERSION = 1
MAX_SEGMENTS = 360
MAX_FILE_BYTES = 2**20


@dataclass(frozen=True)
class Scale:
    """The log irradiances that levels 0 and 255 stand for."""

    uv_low: float
    uv_high: float
    green_low: float
    green_high: float

    def __post_init__(self) -> None:
        if not (0 <= self.uv_high - self.uv_low < math.inf and 0 <= self.green_high - self.green_low < math.inf):
            raise InputError("a scale runs from a finite low to a finite high")

    def levels(self, uv: Array, green: Array | None) -> tuple[Array, Array]:
        """Both bands as uint8. A missing green is level 0, which suits only an angle of 90 degrees."""
        uv = to_levels(uv, self.uv_low, self.uv_high)
        return uv, np.zeros_like(uv) if green is None else to_levels(green, self.green_low, self.green_high)


def project(uv: Array, green: Array, angle_deg: float) -> Array:
    """Levels along a direction: 0 degrees is green, 90 is UV and 135 is the 1:1 contrast."""
    angle = math.radians(angle_deg)
    return np.asarray(uv * round(math.sin(angle), 12) + green * round(math.cos(angle), 12))


def projected_levels(uv: Array, green: Array, angle_deg: float) -> Array:
    """`project`, with all that it can give brought back to 0..255."""
    corners = project(np.array([0, 0, 255, 255]), np.array([0, 255, 0, 255]), angle_deg)
    return to_levels(project(uv, green, angle_deg), corners.min(), corners.max())


@dataclass(frozen=True)
class LinearSeparator:
    """Sky is where `project` reaches the threshold."""

    scale: Scale
    angle_deg: float
    threshold: float

    def __post_init__(self) -> None:
        if not math.isfinite(self.angle_deg + self.threshold):
            raise InputError("the angle and the threshold must be finite")

    def classify(self, uv: Array, green: Array) -> Array:
        return project(uv, green, self.angle_deg) >= self.threshold


@dataclass(frozen=True, eq=False)
class MaskSeparator:
    """Sky is where `table[uv, green]` is true."""

    scale: Scale
    table: Array

    def __post_init__(self) -> None:
        if self.table.shape != (LEVELS, LEVELS):
            raise InputError(f"the table must be {LEVELS} by {LEVELS}")

    def classify(self, uv: Array, green: Array) -> Array:
        return np.asarray(self.table[uv, green], bool)


@dataclass(frozen=True)
class LocalSeparator:
    """NA(alpha, lambda) on `projected_levels`, or Otsu's threshold if `lambda_` is None."""

    scale: Scale
    angle_deg: float
    lambda_: float | None
    segments: int = 1

    def __post_init__(self) -> None:
        if not math.isfinite(self.angle_deg):
            raise InputError("the angle must be finite")
        check_local_options(self.segments, self.lambda_)


Separator: TypeAlias = LinearSeparator | MaskSeparator | LocalSeparator
KINDS: dict[str, type[Separator]] = {"linear": LinearSeparator, "mask": MaskSeparator, "local": LocalSeparator}


def check_local_options(segments: int, lambda_: float | None) -> None:
    if not (isinstance(segments, int) and 1 <= segments <= MAX_SEGMENTS):
        raise InputError(f"segments must be a whole number from 1 to {MAX_SEGMENTS}, not {segments}")
    if lambda_ is not None and not 0 <= lambda_ < math.inf:
        raise InputError(f"lambda must be a finite number from 0 up, not {lambda_}")


def needs_green(separator: Separator) -> bool:
    return isinstance(separator, MaskSeparator) or separator.angle_deg % 180 != 90


def separate(view: View, separator: Separator) -> Array:
    uv, green = separator.scale.levels(view.uv, view.green)
    if isinstance(separator, LocalSeparator):
        levels = projected_levels(uv, green, separator.angle_deg)
        return local_sky(levels, view.valid, separator.segments, separator.lambda_, view.wraps)
    return np.asarray(view.valid & separator.classify(uv, green))


def separator_json(separator: Separator) -> str:
    kind = next(name for name, each in KINDS.items() if isinstance(separator, each))
    fields = {name.rstrip("_"): value for name, value in asdict(separator).items()}
    if isinstance(separator, MaskSeparator):
        fields["table"] = ["".join(row) for row in np.where(separator.table, "1", "0")]
    return json.dumps({"format": FORMAT, "version": VERSION, "kind": kind, **fields}, indent=1, default=float) + "\n"


def save_separator(path: Path, separator: Separator) -> None:
    write_bytes(path, separator_json(separator).encode())


def load_separator(path: Path) -> Separator:
    check_file_size(path, MAX_FILE_BYTES)
    try:
        return _from_fields(json.loads(path.read_bytes()))
    except KeyError as error:
        raise InputError(f"{path}: not a usable separator: it lacks {error}") from error
    except (ValueError, TypeError, OverflowError, RecursionError) as error:
        raise InputError(f"{path}: not a usable separator: {error}") from error


def _from_fields(fields: Any) -> Separator:
    if not isinstance(fields, dict) or fields.get("format") != FORMAT:
        raise InputError("`skyseam study` did not write it")
    if fields["version"] != VERSION:
        raise InputError(f"it is of version {fields['version']!r}, and this program reads version {VERSION}")
    scale = Scale(**fields["scale"])
    match fields["kind"]:
        case "linear":
            return LinearSeparator(scale, fields["angle_deg"], fields["threshold"])
        case "local":
            return LocalSeparator(scale, fields["angle_deg"], fields["lambda"], fields["segments"])
        case "mask":
            return MaskSeparator(scale, np.array([[int(digit, 2) for digit in row] for row in fields["table"]], bool))
    raise InputError(f"its kind is none of {', '.join(KINDS)}")
