"""The base class of the trackers: a swarm, and a neural field that moves with the picture."""

from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np

from skyseam.base.arrays import Array
from skyseam.services.trail.grid import COLUMNS, ROWS
from skyseam.services.trail.motion import Motion
from skyseam.services.trail.result import Trail, View
from skyseam.services.trail.swarm import Swarm


class Tracker(ABC):
    """Frames are BGR uint8 of any size. `compiled` is as for `Swarm`: it changes the speed and not the results."""

    ant_pairs: ClassVar[int]
    margin_cells: ClassVar[int]  # at each side, where no ant starts
    quick_motion: ClassVar[bool]

    def __init__(self, view: View | None = None, seed: int = 0, compiled: bool | None = None) -> None:
        self._view = view or View()
        self._swarm = Swarm(self.ant_pairs, self.margin_cells, seed, compiled)
        self.reset()

    def reset(self) -> None:
        """Forget every frame so far."""
        self._swarm.reseed()
        self._motion = Motion(self.quick_motion)
        self.field: Array = np.zeros((ROWS, COLUMNS), np.float32)

    @abstractmethod
    def update(self, frame: Array) -> Trail:
        """The trail in the next frame of a run."""

    def still(self, frame: Array) -> Trail:
        """The trail in a picture, whatever came before it."""
        self.reset()
        return self.update(frame)
