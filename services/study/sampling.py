"""Seeded samples of log UV and green, drawn evenly from all labelled pixels in one reading of the images."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from skyseam.base.arrays import Array
from skyseam.services.skyline import LEVELS, Scale
from skyseam.services.study.reading import GROUND, IGNORED, SKY, Picture

SUN_OVER_SKY = np.log(30.0)  # no cloud is this much brighter than the typical sky


class Pool(NamedTuple):
    """The pixels of one class, in one window, in the images that go by one name."""

    window: str
    label: int
    name: str


@dataclass(frozen=True)
class ImageSample:
    """What the first pass keeps of an image."""

    low: Array  # UV and green
    high: Array
    pixels: tuple[Array, Array]  # of ground and of sky, (count, 2), in random order
    sun: str  # "covered" or "direct"; empty if the image cannot show which


def allot(counts: Array, members: Mapping[Pool, Sequence[int]], size: int, seed: int) -> dict[Pool, Array]:
    """How many pixels each image gives to each of its pools, when `size` are drawn from a pool without replacement."""
    rng, allotted = np.random.default_rng([seed, 0]), {}
    for pool, images in members.items():
        pixels = counts[list(images), pool.label]
        if pixels.sum() < 10**9:
            allotted[pool] = rng.multivariate_hypergeometric(pixels, min(size, pixels.sum()))
        else:  # numpy's limit, beyond which replacement makes no difference
            allotted[pool] = rng.multinomial(size, pixels / pixels.sum())
    return allotted


def sample_image(picture: Picture, task: tuple[Sequence[int], Sequence[int]]) -> ImageSample:
    """`task` is the seed, and the pixels wanted of each class."""
    seed, wanted = task
    rng, bands = np.random.default_rng(seed), (picture.view.uv, picture.green)
    labelled = (picture.labels != IGNORED).view(np.uint8)
    low, high = np.transpose([cv2.minMaxLoc(band, labelled)[:2] for band in bands])

    def draw(label: int) -> Array:
        places = np.flatnonzero(picture.labels == label)
        chosen = rng.choice(places, min(wanted[label], len(places)), replace=False)
        return np.column_stack([band.take(chosen) for band in bands])

    return ImageSample(low, high, (draw(GROUND), draw(SKY)), _sun(picture))


def _sun(picture: Picture) -> str:
    view, is_sky = picture.view, picture.labels[::2, ::2] == SKY
    if not (picture.is_hdr and is_sky.any()):
        return ""
    above = view.valid & (picture.labels != GROUND)
    glare = max(band[above].max() - np.median(band[::2, ::2][is_sky]) for band in (view.uv, picture.green))
    return "direct" if glare > SUN_OVER_SKY or view.clipped[above].any() else "covered"


def split_histograms(pixels: Array, scale: Scale, rng: np.random.Generator) -> Array:
    """A training and a test histogram, [uv, green], from two halves that share no pixel. Each sums to 1."""
    uv, green = scale.levels(*pixels.T)
    halves = np.array_split(rng.permutation(uv.astype(np.intp) * LEVELS + green), 2)
    shares = [np.bincount(half, minlength=LEVELS**2) / len(half) for half in halves]
    return np.reshape(shares, (2, LEVELS, LEVELS))
