"""The base classes of the trackers."""

from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np

from skyseam.base.arrays import Array
from skyseam.services.trail.grid import COLUMNS, ROWS
from skyseam.services.trail.motion import Motion
from skyseam.services.trail.result import Branch, Trail, View
from skyseam.services.trail.swarm import Swarm

LEAST_CONFIDENCE = 0.5


class Tracker(ABC):
    """Frames are BGR uint8 of any size."""

    quick_motion: ClassVar[bool] = True

    def __init__(self, view: View | None = None) -> None:
        self._view = view or View()
        self.reset()

    def reset(self) -> None:
        """Forget every frame so far."""
        self._motion = Motion(self.quick_motion)
        self._far_end_x = 0.5

    @abstractmethod
    def update(self, frame: Array) -> Trail:
        """The trail in the next frame of a run."""

    def still(self, frame: Array) -> Trail:
        """The trail in a picture, whatever came before it."""
        self.reset()
        return self.update(frame)

    def _follow(self, branches: tuple[Branch, ...]) -> int:
        """At a fork, keep to the branch that ends nearest to where the trail last did."""
        far_ends_x = np.array([branch.centre_line[-1, 0] for branch in branches])
        followed = int(np.abs(far_ends_x - self._far_end_x).argmin())
        self._far_end_x = far_ends_x[followed]
        return followed


class SwarmTracker(Tracker):
    """A swarm, and a neural field that moves with the picture. `compiled` changes the speed and not the results."""

    ant_pairs: ClassVar[int]
    margin_cells: ClassVar[int]  # at each side, where no ant starts

    def __init__(self, view: View | None = None, seed: int = 0, compiled: bool | None = None) -> None:
        self._swarm = Swarm(self.ant_pairs, self.margin_cells, seed, compiled)
        super().__init__(view)

    def reset(self) -> None:
        super().reset()
        self._swarm.reseed()
        self.field: Array = np.zeros((ROWS, COLUMNS), np.float32)
