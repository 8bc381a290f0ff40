"""A coarse grid over an image, and the small operations on masks that the default method is made of."""

from dataclasses import dataclass

import cv2
import numpy as np

from skyseam.base.arrays import Array

FEWEST_ACROSS = 4
WIDER_WEIGHT = 0.05  # of each coarser level in `extrapolate`, so that it counts only where the finer one is empty


@dataclass(frozen=True)
class Cells:
    """Squares of `side` pixels."""

    shape: tuple[int, int]
    side: int

    @classmethod
    def over(cls, height: int, width: int, count: int) -> "Cells":
        """A grid of about `count` cells over the image."""
        side = max(round((height * width / count) ** 0.5), 2)
        return cls((max(-(-height // side), FEWEST_ACROSS), max(-(-width // side), FEWEST_ACROSS)), side)

    @property
    def size_px(self) -> tuple[int, int]:
        """Width and height."""
        return self.shape[1] * self.side, self.shape[0] * self.side

    def padded(self, image: Array) -> Array:
        """The image with its last row and column repeated, to fill whole cells."""
        width, height = self.size_px
        return np.pad(image, ((0, height - image.shape[0]), (0, width - image.shape[1])), "edge")

    @property
    def depth(self) -> Array:
        """A column of each row's distance from the top, from 0 to 1."""
        return (np.arange(self.shape[0], dtype=np.float32)[:, None] + 0.5) / self.shape[0]

    def mean(self, image: Array) -> Array:
        return cv2.resize(image.astype(np.float32, copy=False), self.shape[::-1], interpolation=cv2.INTER_AREA)

    def peak(self, image: Array) -> Array:
        middle = self.side // 2
        return dilate(image, self.side)[middle :: self.side, middle :: self.side]

    def to_pixels(self, cells: Array) -> Array:
        """Values are interpolated; a mask keeps its blocks."""
        if cells.dtype == bool:
            return cv2.resize(cells.view(np.uint8), self.size_px, interpolation=cv2.INTER_NEAREST_EXACT).view(bool)
        return cv2.resize(cells, self.size_px, interpolation=cv2.INTER_LINEAR)


def dilate(image: Array, side: int) -> Array:
    """The maximum of the square around each pixel. This grows a mask."""
    plain = image.view(np.uint8) if image.dtype == bool else image
    return cv2.dilate(plain, np.ones((side, side), np.uint8)).view(image.dtype)


def erode(image: Array, side: int) -> Array:
    return ~dilate(~image, side) if image.dtype == bool else cv2.erode(image, np.ones((side, side), np.uint8))


def resized_mask(mask: Array, shape: tuple[int, ...]) -> Array:
    """With smooth edges."""
    if mask.shape == shape:
        return mask.copy()
    levels = cv2.resize(mask.view(np.uint8) * np.uint8(255), shape[::-1], interpolation=cv2.INTER_LINEAR)
    return cv2.threshold(levels, 127, 1, cv2.THRESH_BINARY, levels)[1].view(bool)


def seeded_regions(mask: Array, seeds: Array, connectivity: int = 8) -> Array:
    """The connected regions of a mask that contain a seed."""
    count, found = cv2.connectedComponents(mask.view(np.uint8), connectivity=connectivity)
    kept, labels = np.zeros(count, bool), np.asarray(found, np.int32)
    kept[labels[seeds & mask]] = True
    return np.asarray(kept.take(labels))


def extrapolate(planes: list[Array], weights: Array) -> list[Array]:
    """Extrapolate up to three planes smoothly, from where they have weight to where they have none."""

    def widened(sums: Array) -> Array:
        if min(sums.shape[:2]) <= 2:
            return np.asarray(sums + 0.1 * sums.mean(axis=(0, 1)))
        wider = cv2.pyrUp(widened(cv2.pyrDown(sums)), dstsize=sums.shape[1::-1])
        return cv2.scaleAdd(wider, WIDER_WEIGHT, sums)

    weights = weights.astype(np.float32) + np.float32(1e-9)
    *sums, total = cv2.split(widened(cv2.merge([*(plane * weights for plane in planes), weights])))
    return [each / total for each in sums]


def quantile(values: Array, share: float) -> float:
    """A quantile without interpolation, which is several times as fast as numpy's."""
    index = int(share * (values.size - 1))
    return float(np.partition(values, index, axis=None)[index])
