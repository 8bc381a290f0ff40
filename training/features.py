"""The encoder's features of every shot, kept on disk, since they take most of the time."""

import hashlib
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import numpy as np

from skyseam.base.arrays import Array
from skyseam.services.scene import find_encoder
from skyseam.services.scene.encoder import Encoder
from training.collages import COLLAGES, collage
from training.drawn import drawn_shots
from training.shots import Shot, shoot
from training.sources import Source

SHOTS = {"town": 20, "indoor": 16, "trail": 8, "sea": 8, "drone": 8}  # of each source of a kind
USUAL_SHOTS = 10


def encoded_shots(sources: list[Source], cache: Path) -> Iterator[tuple[Shot, Array]]:
    encoder = Encoder(find_encoder())
    cache.mkdir(parents=True, exist_ok=True)
    shots = (shoot(each, number) for each in sources for number in range(SHOTS.get(each.kind, USUAL_SHOTS)))
    for shot in chain(shots, (collage(sources, number) for number in range(COLLAGES)), drawn_shots()):
        path = cache / f"{hashlib.sha1(shot.picture).hexdigest()}.npy"
        if not path.exists():
            np.save(path, encoder(shot.picture).astype(np.float16))
        yield shot, np.load(path)
