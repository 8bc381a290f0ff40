"""Drawing a trail over its frame."""

import cv2
import numpy as np

from skyseam.drivers.arrays import Array
from skyseam.services.trail.result import Trail

TINT, FOLLOWED, OTHER = (255, 120, 0), (0, 255, 255), (255, 255, 255)


def draw_overlay(frame: Array, trail: Trail) -> Array:
    """The mask in blue, the followed centre line and its aim in yellow, another branch in white, and a caption."""
    height, width = frame.shape[:2]
    scale = max(width / 640, 0.6)
    thickness = round(2 * scale)
    picture = frame.copy()
    tinted = cv2.transform(frame, np.column_stack([0.6 * np.eye(3), 0.4 * np.array(TINT)]))
    cv2.copyTo(tinted, trail.mask(width, height), picture)
    for index, branch in enumerate(trail.branches):
        colour = FOLLOWED if index == trail.followed else OTHER
        line = np.rint(branch.centre_line * (width, height)).astype(np.int32)
        cv2.polylines(picture, [line], False, colour, thickness, cv2.LINE_AA)
        aim = round(branch.aim[0] * width), round(branch.aim[1] * height)
        cv2.circle(picture, aim, 3 * thickness, colour, cv2.FILLED, cv2.LINE_AA)
    picture[: round(28 * scale)] //= 3
    corner = round(8 * scale), round(20 * scale)
    cv2.putText(picture, _caption(trail), corner, cv2.FONT_HERSHEY_SIMPLEX, 0.6 * scale, OTHER, 1, cv2.LINE_AA)
    return picture


def _caption(trail: Trail) -> str:
    words = [f"steer {trail.steering_deg:+.1f} deg" if trail.found else "no trail"]
    if trail.confidence is not None:
        words.append(f"confidence {trail.confidence:.2f}")
    if len(trail.branches) > 1:
        words.append("fork")
    return "   ".join(words)
