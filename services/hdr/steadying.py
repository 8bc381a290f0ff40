"""Bringing hand-held frames, and those with a stray orientation tag, onto the middle exposure."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import cv2
import numpy as np

from skyseam.base.arrays import Array

PREVIEW_PIXELS = 1_000_000
CLIPPED_BELOW, CLIPPED_ABOVE = 12, 245
CORNERS, LEAST_CORNERS = 400, 20
STILL_PX = 0.35  # of the preview
STILL_SHARE = 0.3  # of the corners. If so many stay put, the camera did too, and it is the clouds that moved
LEAST_GAIN = 4.0  # the corners must have moved this many times further than the fit misses them by
CLEARLY_TURNED = 0.4  # a lead in correlation, for a frame whose tag does not differ


@dataclass(frozen=True)
class Pose:
    quarter_turns: int = 0
    homography: Array | None = None  # from the reference's pixels to the turned frame's; None if it did not move
    is_measured: bool = True


@dataclass(frozen=True)
class _Step:
    homography: Array
    clear_px: float  # how far the camera moved; 0 if that is within the noise


def outward(exposures_s: Sequence[float]) -> tuple[int, list[tuple[int, int]]]:
    """The middle exposure, and each other frame after its neighbour towards the middle: (neighbour, frame)."""
    order = np.argsort(exposures_s, kind="stable").tolist()
    longer, shorter = order[len(order) // 2 :], order[len(order) // 2 :: -1]
    return longer[0], [*pairwise(longer), *pairwise(shorter)]


def preview(frame: Array, black_level: float, white_level: float) -> Array:
    """Small, grey and 8-bit. Linear levels are bent by a square root."""
    scale = min((PREVIEW_PIXELS / frame.shape[0] / frame.shape[1]) ** 0.5, 1)
    grey = cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY) if frame.ndim == 3 else frame
    small: Array = cv2.resize(grey, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    if small.dtype == np.uint8:
        return small
    share = (np.arange(65_536) - black_level) / (white_level - black_level)
    return np.asarray(np.rint(255 * np.sqrt(share.clip(0, 1))).astype(np.uint8)[small])


def find_poses(previews: list[Array], exposures_s: Sequence[float], tags: Sequence[object], aligns: bool) -> list[Pose]:
    """Each frame is compared with the one next in exposure, which looks most like it."""
    reference, pairs = outward(exposures_s)
    turns = {reference: 0}
    for near, index in pairs:
        turns[index] = _quarter_turns(np.rot90(previews[near], turns[near]), previews[index], len(set(tags)) > 1)
    usual = max(turns.values(), key=list(turns.values()).count)
    poses = {index: Pose((turn - usual) % 4) for index, turn in turns.items()}
    upright = [np.rot90(each, poses[index].quarter_turns) for index, each in enumerate(previews)]
    steps = {(near, index): _step(*_comparable(upright[near], upright[index])) for near, index in pairs if aligns}
    # All steps are taken or none: the small ones add up, and one frame's error cancels between its two.
    clear_px = [step.clear_px for step in steps.values() if step]
    if clear_px and (max(clear_px) > 1 or np.median(clear_px) > 0):
        for (near, index), step in steps.items():
            so_far = poses[near].homography
            if step:
                so_far = step.homography if so_far is None else step.homography @ so_far
            poses[index] = Pose(poses[index].quarter_turns, so_far, step is not None)
    return [poses[index] for index in range(len(previews))]


def steadied(frame: Array, pose: Pose, preview_size: int) -> tuple[Array, Array | None, float]:
    """The frame on the reference's pixels, where it holds nothing, and how far its corners moved in pixels."""
    frame = np.ascontiguousarray(np.rot90(frame, pose.quarter_turns))
    if pose.homography is None:
        return frame, None, 0.0
    height, width = frame.shape[:2]
    scale = (height * width / preview_size) ** 0.5
    enlarge = np.array([[scale, 0, (scale - 1) / 2], [0, scale, (scale - 1) / 2], [0, 0, 1]])
    homography = enlarge @ pose.homography @ np.linalg.inv(enlarge)
    corners = np.array([[[0, 0], [width - 1, 0], [width - 1, height - 1], [0, height - 1]]], float)
    covered = cv2.perspectiveTransform(corners, np.linalg.inv(homography))
    outside = cv2.fillConvexPoly(np.ones((height, width), np.uint8), np.rint(covered).astype(np.int32), 0)
    flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
    warped = cv2.warpPerspective(frame, homography, (width, height), flags=flags, borderMode=cv2.BORDER_REPLICATE)
    return warped, outside, float(np.linalg.norm(covered - corners, axis=2).max())


def _comparable(first: Array, second: Array) -> Iterator[Array]:
    """Each as its levels' ranks, within the ranks that neither has clipped. Those do not depend on the exposure."""
    counts = [np.bincount(each.ravel(), minlength=256) / each.size for each in (first, second)]
    low = max(each[:CLIPPED_BELOW].sum() for each in counts)
    span = max(min(each[:CLIPPED_ABOVE].sum() for each in counts) - low, 1e-6)
    for image, shares in zip((first, second), counts, strict=True):
        ranks = (np.cumsum(shares) - shares / 2 - low) / span
        yield np.rint(255 * ranks.clip(0, 1)).astype(np.uint8)[image]


def _quarter_turns(near: Array, image: Array, tags_differ: bool) -> int:
    fitting = [turns for turns in range(4) if np.rot90(image, turns).shape == near.shape]
    small = [
        cv2.resize(each, (32, 32), interpolation=cv2.INTER_AREA).astype(float) for each in _comparable(near, image)
    ]
    fixed, turned = ((each - each.mean()) / max(float(each.std()), 1) for each in small)
    lead = 0.02 if tags_differ else CLEARLY_TURNED
    return max(fitting, key=lambda turns: np.mean(fixed * np.rot90(turned, turns)) + (0 if turns else lead))


def _step(near: Array, image: Array) -> _Step | None:
    """None if there is too little detail to tell."""
    near, image = (cv2.GaussianBlur(each, (0, 0), 1) for each in (near, image))
    spacing = max(max(near.shape) // 50, 3)  # so that no one patch of detail outvotes the rest
    corners = cv2.goodFeaturesToTrack(near, CORNERS, 0.01, spacing, blockSize=5)
    if corners is None:
        return None
    there, found, _ = cv2.calcOpticalFlowPyrLK(near, image, corners, corners.copy(), maxLevel=5)
    back, found_back, _ = cv2.calcOpticalFlowPyrLK(image, near, there, there.copy(), maxLevel=5)
    sure = np.logical_and(found, found_back).ravel() & (np.linalg.norm(back - corners, axis=2).ravel() < 0.5)
    if sure.sum() < max(LEAST_CORNERS, len(corners) / 3):
        return None
    corners, there = corners[sure], there[sure]
    moves = np.linalg.norm(there - corners, axis=2)
    if np.mean(moves < STILL_PX) > STILL_SHARE:
        return _Step(np.eye(3), 0)
    # Corners in one patch of the picture fix a shift and a turn, but would throw a perspective far off elsewhere.
    if cv2.contourArea(cv2.convexHull(corners)) > 0.3 * near.size:
        fitted, agree = cv2.findHomography(corners, there, cv2.RANSAC, 1.0)
    else:
        fitted, agree = cv2.estimateAffinePartial2D(corners, there, ransacReprojThreshold=1.0)
        fitted = fitted if fitted is None else np.vstack([fitted, [0, 0, 1]])
    if fitted is None or agree.sum() < max(LEAST_CORNERS, len(corners) / 2):
        return None
    misses = np.linalg.norm(cv2.perspectiveTransform(corners, fitted) - there, axis=2)
    moved_px = float(np.median(moves))
    return _Step(fitted, moved_px if moved_px > LEAST_GAIN * np.median(misses) else 0)
