"""(16): how the picture moved between two frames, as a homography."""

import cv2
import numpy as np

from skyseam.base.arrays import Array
from skyseam.services.trail.grid import COLUMNS, ROWS, halve


class Motion:
    """The paper fits every corner. `quick` works at half its size, and leaves out corners that disagree."""

    def __init__(self, quick: bool) -> None:
        self._quick = quick
        self._previous: Array | None = None

    def follow(self, image: Array, remembered: Array) -> Array:
        """Move a grid-sized map from the previous frame to this work image."""
        return cv2.warpPerspective(remembered, self.step(image), (COLUMNS, ROWS))

    def step(self, image: Array) -> Array:
        """The homography of the grid from the previous frame to this work image; the identity if none is found."""
        grey = halve(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY))
        grey = halve(grey) if self._quick else grey
        previous, self._previous = self._previous, grey
        homography = None if previous is None else self._homography(previous, grey)
        if homography is None:
            return np.eye(3)
        to_grid = np.diag([ROWS / len(grey), ROWS / len(grey), 1])
        return np.asarray(to_grid @ homography @ np.linalg.inv(to_grid))

    def _homography(self, previous: Array, current: Array) -> Array | None:
        most_corners, fitting = (25, cv2.RHO) if self._quick else (50, 0)
        corners = cv2.goodFeaturesToTrack(previous, most_corners, qualityLevel=0.01, minDistance=5)
        if corners is None:
            return None
        moved, status, _ = cv2.calcOpticalFlowPyrLK(
            previous, current, corners, np.empty_like(corners), winSize=(10, 10), maxLevel=4
        )
        tracked = status.ravel() == 1
        if tracked.sum() < 4:
            return None
        fitted: Array | None = cv2.findHomography(corners[tracked], moved[tracked], fitting, 1.5, maxIters=50)[0]
        return fitted
