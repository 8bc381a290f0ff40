"""The encoder with its three heads."""

import functools
import multiprocessing
import os
from dataclasses import dataclass, fields
from pathlib import Path

import cv2
import numpy as np
from safetensors.numpy import load_file

from skyseam.base.arrays import Array
from skyseam.services.scene.head import Head

HEADS = Path(__file__).with_name("heads.safetensors")
PATCH_PX = 14
FEWEST_ACROSS = 4


@dataclass(frozen=True)
class Scene:
    """Coarse maps of log odds, each spanning the whole picture."""

    sky: Array
    trail: Array
    water: Array


class SceneModel:
    def __init__(self, encoder: Path, threads: int = 1, heads: Path = HEADS) -> None:
        from skyseam.services.scene.encoder import Encoder

        self._encoder = Encoder(encoder, threads)
        arrays = load_file(heads)
        self._heads = [Head.named(field.name, arrays) for field in fields(Scene)]

    def look(self, picture: Array, patches: int) -> Scene:
        """`picture` is BGR uint8 of any size. The time goes with the number of patches, and the detail too."""
        features = self._encoder(fit_patches(picture, patches))
        return Scene(*(head(features) for head in self._heads))


@functools.cache
def scene_model(encoder: Path) -> SceneModel:
    """Loaded once in each process. A batch's worker keeps to one core, and a lone process takes them all."""
    return SceneModel(encoder, 1 if multiprocessing.parent_process() else os.cpu_count() or 1)


def fit_patches(picture: Array, patches: int) -> Array:
    """The picture resized to about this many whole patches, keeping its shape."""
    height, width = picture.shape[:2]
    rows = int(np.clip(round((patches * height / width) ** 0.5), FEWEST_ACROSS, patches // FEWEST_ACROSS))
    size = PATCH_PX * round(patches / rows), PATCH_PX * rows
    return cv2.resize(picture, size, interpolation=cv2.INTER_AREA if size[0] < width else cv2.INTER_CUBIC)
