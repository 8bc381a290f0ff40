"""Drawing a trail over its frame."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np

from skyseam.base.arrays import Array
from skyseam.base.errors import SkyseamError
from skyseam.services.files import writing
from skyseam.services.trail.result import Trail

TINT, FOLLOWED, OTHER = (255, 120, 0), (0, 255, 255), (255, 255, 255)
LONGEST_SIDE_PX = 960


def draw_overlay(frame: Array, trail: Trail) -> Array:
    """The mask in blue, the followed centre line and its aim in yellow, another branch in white, and a caption."""
    if (shrink := LONGEST_SIDE_PX / max(frame.shape)) < 1:
        frame = cv2.resize(frame, [max(round(side * shrink), 1) for side in frame.shape[1::-1]])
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


@contextmanager
def overlay_video(path: Path, frames_per_s: float, first: Array) -> Iterator[Callable[[Array], None]]:
    """Yields a function that adds a picture to an MP4, at the size of `first`."""
    size = [side + side % 2 for side in first.shape[1::-1]]  # the codec takes only even sizes
    added = 0

    def add(picture: Array) -> None:
        nonlocal added
        writer.write(cv2.resize(picture, size))
        added += 1

    with writing(path) as scratch:
        name = str(scratch.resolve())
        writer = cv2.VideoWriter(name, cv2.CAP_FFMPEG, cv2.VideoWriter.fourcc(*"mp4v"), frames_per_s, size)
        try:
            yield add
        finally:
            writer.release()
        if cv2.VideoCapture(name, cv2.CAP_FFMPEG).get(cv2.CAP_PROP_FRAME_COUNT) != added:  # the writer never complains
            raise SkyseamError(f"{path}: could not be written. Check the free space, or use --overlay pictures")


def _caption(trail: Trail) -> str:
    words = [f"steer {trail.steering_deg:+.1f} deg" if trail.found else "no trail"]
    if trail.confidence is not None:
        words.append(f"confidence {trail.confidence:.2f}")
    if len(trail.branches) > 1:
        words.append("fork")
    return "   ".join(words)
