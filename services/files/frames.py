"""Frames in the order filmed, from a video or from image files."""

import math
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2

from skyseam.base.arrays import Array
from skyseam.base.errors import InputError
from skyseam.services.files.images import eight_bit, list_images, read_image
from skyseam.services.files.limits import MAX_VIDEO_PIXELS

VIDEO_SUFFIXES = frozenset(
    {".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".mpg", ".mpeg", ".mts", ".ts", ".wmv", ".h264", ".mjpeg"}
)
USUAL_FRAMES_PER_S = 10.0  # for playing back frames that have no times


@dataclass(frozen=True)
class SourceFrame:
    """One frame of the input. An image is read only when it is wanted, perhaps in another process."""

    index: int
    path: Path
    stem: str  # names its outputs
    time_s: float | None = None
    decoded: Array | None = None

    @property
    def name(self) -> str:
        """The image's file name, or for a video's frame its stem."""
        return self.path.name if self.time_s is None else self.stem

    def read(self) -> Array:
        """As 8-bit BGR."""
        if self.decoded is not None:
            return self.decoded
        return eight_bit(read_image(self.path, cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH))


class Images:
    """Files as given, and each folder's in counting order."""

    frames_per_s = USUAL_FRAMES_PER_S
    shortfall = None

    def __init__(self, sources: Sequence[Path]) -> None:
        self.paths = [path for source in sources for path in sorted(list_images([source]), key=counting_order)]
        self.count: int | None = len(self.paths)

    def __iter__(self) -> Iterator[SourceFrame]:
        return (SourceFrame(index, path, path.stem) for index, path in enumerate(self.paths))


class Video:
    """After its frames have been read, `shortfall` says if some were missing."""

    def __init__(self, path: Path) -> None:
        self.paths, self.stem = [path], path.stem
        self.shortfall: str | None = None
        os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")  # its complaints would only repeat ours
        self._capture = cv2.VideoCapture(str(path.resolve()), cv2.CAP_FFMPEG)
        self._capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)
        width, height = (self._capture.get(side) for side in (cv2.CAP_PROP_FRAME_WIDTH, cv2.CAP_PROP_FRAME_HEIGHT))
        if width * height > MAX_VIDEO_PIXELS:
            raise InputError(f"{path}: its frames are over the limit of {MAX_VIDEO_PIXELS // 10**6} megapixels")
        if not self._capture.grab():
            raise InputError(f"{path}: not a readable video (damaged, or an MP4 that was cut short before its index)")
        count, rate = self._capture.get(cv2.CAP_PROP_FRAME_COUNT), self._capture.get(cv2.CAP_PROP_FPS)
        self.count = int(count) if 0 < count < 1e9 else None  # a bare stream does not say
        self.frames_per_s = rate if 0 < rate < 1000 else USUAL_FRAMES_PER_S

    def __iter__(self) -> Iterator[SourceFrame]:
        read, time_s = 0, -math.inf
        try:
            got, image = self._capture.retrieve()
            while got:
                stamp_s = self._capture.get(cv2.CAP_PROP_POS_MSEC) / 1e3
                time_s = stamp_s if stamp_s > time_s else time_s + 1 / self.frames_per_s
                yield SourceFrame(read, self.paths[0], f"{self.stem}-{read:06}", time_s, image)
                read += 1
                got, image = self._capture.read()
        finally:
            self._capture.release()
        # Some formats only estimate their count from the duration, so the last frame's time has a say too.
        if self.count and max(read, time_s * self.frames_per_s + 1) < self.count - 1.5:
            self.shortfall = f"{self.paths[0]} is cut short or damaged: {read} of its {self.count} frames could be read"


def is_video(path: Path) -> bool:
    return path.suffix.lower() in VIDEO_SUFFIXES and not path.is_dir()


def open_frames(sources: Sequence[Path]) -> Images | Video:
    videos = list(filter(is_video, sources))
    if videos and len(sources) > 1:
        raise InputError(f"{videos[0]}: give one video at a time, with nothing else")
    return Video(videos[0]) if videos else Images(sources)


def counting_order(path: Path) -> tuple[list[str | float], str]:
    """Name order in any letter case, but with frame9 before frame10. A name that is only a number may have decimals."""
    if re.fullmatch(r"[0-9]+\.[0-9]+", path.stem):
        return ["", float(path.stem), ""], path.name
    parts = re.split(r"([0-9]+)", path.stem.casefold())
    return [int(part) if odd % 2 else part for odd, part in enumerate(parts)], path.name
