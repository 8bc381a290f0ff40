"""What every tracker gives for a frame, and the camera geometry that turns a centre line into a steering angle."""

import math
from dataclasses import dataclass, field

import cv2
import numpy as np

from skyseam.base.arrays import Array
from skyseam.base.errors import InputError
from skyseam.services.trail.grid import COLUMNS, ROWS, blur

AIM_FRACTION = 0.6  # of the way up the visible trail, when distances are unknown
FEWEST_WHOLE_ROWS = 8  # to tell how the trail widens


@dataclass(frozen=True)
class View:
    """A pinhole camera with no roll. The default is the width of a Raspberry Pi Camera Module 2."""

    hfov_deg: float = 62.2
    depression_deg: float = 0.0
    height_m: float | None = None
    look_ahead_m: float = 4.0

    def __post_init__(self) -> None:
        if not (0 < self.hfov_deg < 180 and -45 <= self.depression_deg <= 60):
            raise InputError("the field of view must be between 0 and 180 degrees, and the depression -45 to 60")
        if not (0 < self.look_ahead_m < math.inf and (self.height_m is None or 0 < self.height_m < math.inf)):
            raise InputError("the camera's height and the look-ahead distance must be positive")

    def aim(self, centre_line: Array, aspect: float) -> tuple[float, float]:
        """The point of a centre line to steer for. `aspect` is the frame's height over its width."""
        x, y = centre_line[::-1].T
        if self.height_m is None:
            row = y[-1] + AIM_FRACTION * (y[0] - y[-1])
        else:
            below_axis = math.atan2(self.height_m, self.look_ahead_m) - math.radians(self.depression_deg)
            row = np.clip(0.5 + self._focal() * math.tan(min(below_axis, 1.5)) / aspect, y[0], y[-1])
        return float(np.interp(row, y, x)), float(row)

    def azimuth_deg(self, point: tuple[float, float], aspect: float) -> float:
        """The azimuth of a point in the frame, from the camera's axis and positive to the right."""
        tilt = math.radians(self.depression_deg)
        ahead = self._focal() * math.cos(tilt) - (point[1] - 0.5) * aspect * math.sin(tilt)
        return math.degrees(math.atan2(point[0] - 0.5, ahead))

    def horizon(self, aspect: float) -> float:
        """The horizon's place in the frame, as a fraction from the top."""
        return 0.5 - self._focal() * math.tan(math.radians(self.depression_deg)) / aspect

    def _focal(self) -> float:
        """The focal length, in frame widths."""
        return 0.5 / math.tan(math.radians(self.hfov_deg / 2))


@dataclass(frozen=True, eq=False)
class Branch:
    """Points are x and y as fractions of the frame's width and height."""

    centre_line: Array  # (points, 2), near to far
    aim: tuple[float, float]
    steering_deg: float

    @classmethod
    def through(cls, cells: Array, view: View, aspect: float) -> "Branch":
        """The branch that runs up the middle of some cells of the grid."""
        rows = np.flatnonzero(cells.any(axis=1))[::-1]
        middles = blur(_middles(cells[rows])[:, None], 2)[:, 0]
        line = np.column_stack([middles / COLUMNS, (rows + 0.5) / ROWS])
        aim = view.aim(line, aspect)
        return cls(line, aim, view.azimuth_deg(aim, aspect))


def _no_cells() -> Array:
    return np.zeros((ROWS, COLUMNS), bool)


@dataclass(frozen=True, eq=False)
class Trail:
    """With no branches, there is no trail."""

    confidence: float | None  # 0..1; None from a method that has none
    cells: Array = field(default_factory=_no_cells)
    blob: Array = field(default_factory=_no_cells)  # the neural field's peak, which is all that the paper gives
    branches: tuple[Branch, ...] = ()  # left to right
    followed: int = 0  # which of the branches to steer for

    @property
    def found(self) -> bool:
        return bool(self.branches)

    @property
    def steering_deg(self) -> float | None:
        return self.branches[self.followed].steering_deg if self.found else None

    @property
    def centre_line(self) -> Array:
        return self.branches[self.followed].centre_line if self.found else np.empty((0, 2))

    def mask(self, width: int, height: int) -> Array:
        """uint8, 255 on the trail."""
        enlarged = cv2.resize(self.cells.astype(np.uint8) * 255, (width, height))
        return cv2.threshold(enlarged, 127, 255, cv2.THRESH_BINARY)[1]


def _middles(rows: Array) -> Array:
    """Halfway between the edges of each row, near to far, allowing for what the side of the frame cuts off."""
    left, right = rows.argmax(axis=1), COLUMNS - rows[:, ::-1].argmax(axis=1)
    left_seen, right_seen = left > 0, right < COLUMNS
    whole = np.flatnonzero(left_seen & right_seen)
    if len(whole) < FEWEST_WHOLE_ROWS or len(whole) == len(rows):
        return np.asarray((left + right) / 2)
    # On flat ground, width in the picture is linear in the row. The far tip is left out, being blunted.
    whole, index = whole[: -len(whole) // 4], np.arange(len(rows))
    width = np.maximum(np.polyval(np.polyfit(whole, (right - left)[whole], 1), index), right - left)
    middles = np.select([~left_seen, ~right_seen], [right - width / 2, left + width / 2], (left + right) / 2)
    known = left_seen | right_seen
    return np.asarray(np.interp(index, index[known], middles[known]))
