"""From a bracket's files to one image: steadied, cleared of ghosts, and fused."""

import functools
from dataclasses import dataclass, field

import cv2
import numpy as np

from skyseam.base.arrays import Array
from skyseam.base.errors import InputError
from skyseam.services.hdr import steadying
from skyseam.services.hdr.exif import orientation
from skyseam.services.hdr.frames import Bracket
from skyseam.services.hdr.ghosts import remove_ghosts
from skyseam.services.hdr.levels import estimate_black_level, estimate_white_level, has_tone_curve
from skyseam.services.hdr.linear import Reading, Stack
from skyseam.services.hdr.raw import is_raw, log_white_balance
from skyseam.services.hdr.response import WHITEST, Response, fuse_with_response, recover_response, sample_pixels

STRIP_PIXELS = 500_000
RAW_TRUSTED_SHARE = 0.9  # of the white level; demosaicing mixes clipped sites into their neighbours


@dataclass(eq=False)
class Fused:
    log: Array = field(init=False)
    clipped: Array = field(init=False)  # where every frame is saturated in some channel
    levels: tuple[float, float] | None = None  # black and white, of linear frames
    response: Response | None = None  # of the others
    shift_px: float = 0.0  # the most that a frame was moved by
    moved_share: float = 0.0  # the most of a frame that was taken for a ghost
    notes: list[str] = field(default_factory=list)


def fuse_files(
    bracket: Bracket, black_level: float | None = None, white_level: float | None = None, is_still: bool = False
) -> Fused:
    """Levels that are not given are estimated. Unless all `is_still`, the bracket's frames are changed."""
    fused, exposures_s = Fused(), bracket.exposures_s
    _refuse_wrong_order(bracket)
    if bracket.dtype == np.uint8 and (black_level, white_level) != (None, None):
        raise InputError(f"{bracket.paths[0]}: has 8 bits, so its response is recovered. Leave out the levels")
    if bracket.dtype == np.uint16:
        fused.levels = _linear_levels(bracket, black_level, white_level, fused.notes)
    may_be_mosaic = bracket.dtype == np.uint16 and len(bracket.shape) == 2  # whose sites must not be blended
    outsides = _steady(bracket, fused, aligns=not (is_still or may_be_mosaic))
    if fused.levels:
        channels, (black, white) = len(bracket.shape) * 2 - 3, fused.levels
        light = np.repeat((np.arange(int(white) + 1.0) - black).clip(0)[:, None], channels, axis=1)
    else:
        samples = [sample_pixels(frame) for frame in bracket]
        # Levels of equal rank stand for equal light, wherever things have moved to.
        samples = samples if is_still else [np.sort(each, axis=0) for each in samples]
        fused.response = recover_response(samples, exposures_s)
        light = fused.response.light()[: WHITEST + 1]
    for near, index in () if is_still else steadying.outward(exposures_s)[1]:
        frame, outside = bracket[index], outsides.pop(index, None)
        if outside is not None:
            outside = np.unpackbits(outside, axis=1, count=frame.shape[1])
        moved = remove_ghosts(frame, bracket[near], exposures_s[index] / exposures_s[near], light, outside)
        bracket[index], fused.moved_share = frame, max(fused.moved_share, moved)
        del frame, outside
    _merge(bracket, fused)
    if is_raw(bracket.paths[0]) and fused.log.ndim == 3:
        fused.log += log_white_balance(bracket.paths[0])
    return fused


def bracket_levels(bracket: Bracket, black_level: float | None, white_level: float | None) -> tuple[float, float]:
    """The levels as given, or else as the frames show them."""
    if black_level is not None and white_level is not None:
        return black_level, white_level
    samples, peaks = zip(*((sample_pixels(frame), int(frame.max())) for frame in bracket), strict=True)
    if white_level is None:
        white_level = estimate_white_level(samples, bracket.exposures_s, max(peaks))
    if black_level is None:
        black_level = estimate_black_level(samples, bracket.exposures_s, white_level)
    return black_level, white_level


def _linear_levels(
    bracket: Bracket, black_level: float | None, white_level: float | None, notes: list[str]
) -> tuple[float, float] | None:
    """None for frames that an editor has bent, which are then made 8-bit."""
    if is_raw(bracket.paths[0]):  # a sensor may saturate below the level that its file names
        brightest = max(int(frame.max()) for frame in bracket)
        return black_level or 0, white_level or RAW_TRUSTED_SHARE * (brightest if brightest > 2**15 else 65_535)
    is_given = (black_level, white_level) != (None, None)
    levels = bracket_levels(bracket, black_level, white_level)
    if is_given or not has_tone_curve([sample_pixels(frame) for frame in bracket], bracket.exposures_s, levels[1]):
        return levels
    notes.append("These 16-bit frames are not linear, so their curve was recovered from their top 8 bits.")
    for index, frame in enumerate(bracket):
        bracket[index] = cv2.convertScaleAbs(frame, alpha=255 / levels[1])
    return None


def _steady(bracket: Bracket, fused: Fused, aligns: bool) -> dict[int, Array]:
    """Returns, as packed bits, where each frame that was moved holds nothing."""
    previews = [steadying.preview(frame, *(fused.levels or (0, 255))) for frame in bracket]
    poses = steadying.find_poses(previews, bracket.exposures_s, list(map(orientation, bracket.paths)), aligns)
    is_hand_held, outsides = any(pose.homography is not None for pose in poses), {}
    for index, (pose, path) in enumerate(zip(poses, bracket.paths, strict=True)):
        if pose.quarter_turns:
            fused.notes.append(f"{path.name} was turned by {90 * pose.quarter_turns} degrees, to match the others.")
        if is_hand_held and not pose.is_measured:
            fused.notes.append(f"{path.name} has too little detail to align, and was moved as its neighbour was.")
        if pose.quarter_turns or pose.homography is not None:
            bracket[index], outside, shift_px = steadying.steadied(bracket[index], pose, previews[index].size)
            fused.shift_px = max(fused.shift_px, shift_px)
            if outside is not None:
                outsides[index] = np.packbits(outside, axis=1)
    return outsides


def _merge(bracket: Bracket, fused: Fused) -> None:
    """In strips, so that only the result is ever whole."""
    fused.log, fused.clipped = np.empty(bracket.shape, np.float32), np.empty(bracket.shape[:2], bool)
    count = max(STRIP_PIXELS // bracket.shape[1], 1)
    for rows in (slice(top, top + count) for top in range(0, bracket.shape[0], count)):
        strips = (bracket.rows(index, rows) for index in range(len(bracket.paths)))
        if fused.levels:
            stack = Stack(fused.levels[1])
            for strip, exposure_s in zip(strips, bracket.exposures_s, strict=True):
                stack.add(Reading(strip, exposure_s, fused.levels[0]))
            fused.log[rows], clipped = stack.log_irradiance(), stack.clipped()
        elif fused.response:
            fused.log[rows], clipped = fuse_with_response(strips, bracket.exposures_s, fused.response)
        fused.clipped[rows] = functools.reduce(np.logical_or, np.moveaxis(np.atleast_3d(clipped), 2, 0))


def _refuse_wrong_order(bracket: Bracket) -> None:
    shortest, longest = (bracket.exposures_s.index(pick(bracket.exposures_s)) for pick in (min, max))
    if sample_pixels(bracket[longest]).mean() < 0.9 * sample_pixels(bracket[shortest]).mean():
        raise InputError(
            f"{bracket.paths[longest]}: darker than {bracket.paths[shortest].name}, but frames should get brighter "
            "with exposure. Check that they are one bracket, and that exposures.csv has seconds, not reciprocals"
        )
