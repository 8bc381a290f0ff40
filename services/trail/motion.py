"""(16): how the picture moved between two frames, as a homography."""

import cv2
import numpy as np

from skyseam.drivers.arrays import Array
from skyseam.services.trail.grid import COLUMNS, ROWS, halve

_TO_GRID = np.diag([0.5, 0.5, 1.0])


class Motion:
    """`robust` leaves out corners that disagree with the rest, where the paper fits them all."""

    def __init__(self, robust: bool) -> None:
        self._method = cv2.RANSAC if robust else 0
        self._previous: Array | None = None

    def follow(self, image: Array, remembered: Array) -> Array:
        """Move a grid-sized map from the previous frame to this work image."""
        grey = cv2.cvtColor(halve(image), cv2.COLOR_BGR2GRAY)
        previous, self._previous = self._previous, grey
        homography = None if previous is None else self._homography(previous, grey)
        if homography is None:
            return remembered
        return cv2.warpPerspective(remembered, _TO_GRID @ homography @ np.linalg.inv(_TO_GRID), (COLUMNS, ROWS))

    def _homography(self, previous: Array, current: Array) -> Array | None:
        corners = cv2.goodFeaturesToTrack(previous, maxCorners=50, qualityLevel=0.01, minDistance=5)
        if corners is None:
            return None
        moved, status, _ = cv2.calcOpticalFlowPyrLK(
            previous, current, corners, np.empty_like(corners), winSize=(10, 10), maxLevel=4
        )
        tracked = status.ravel() == 1
        if tracked.sum() < 4:
            return None
        fitted: Array | None = cv2.findHomography(corners[tracked], moved[tracked], self._method, 2.0, maxIters=30)[0]
        return fitted
