"""The choice of how to find the sky."""

import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import numpy as np

from skyseam.base.arrays import Array
from skyseam.base.errors import InputError
from skyseam.services import scene
from skyseam.services.skyline import separators
from skyseam.services.skyline.default import default_sky
from skyseam.services.skyline.thresholds import PAPER_LAMBDA, PAPER_SEGMENTS, local_sky, to_levels
from skyseam.services.skyline.view import View


@dataclass(frozen=True)
class Default:
    """The physical method. With an encoder, the scene's verdict on a photo takes the place of its guesses."""

    encoder: Path | None = None
    for_every_image: bool = False  # the instrument's own too
    needs_green = False

    @property
    def label(self) -> str:
        return "learnt" if self.for_every_image else "default"

    def sky(self, view: View) -> Array:
        return default_sky(view)


@dataclass(frozen=True)
class Segmented:
    """The paper's method, on UV alone."""

    segments: int = PAPER_SEGMENTS
    lambda_: float = PAPER_LAMBDA
    needs_green = False

    def __post_init__(self) -> None:
        separators.check_local_options(self.segments, self.lambda_)

    @property
    def label(self) -> str:
        return f"segmented({self.segments},{self.lambda_:g})"

    def sky(self, view: View) -> Array:
        if not view.valid.any():
            return view.valid
        levels = to_levels(view.uv, *np.percentile(view.uv[view.valid], [0.1, 99.9]).tolist())
        return local_sky(levels, view.valid, self.segments, self.lambda_, view.wraps)


@dataclass(frozen=True)
class Trained:
    separator: separators.Separator
    name: str

    @property
    def label(self) -> str:
        """The file's name and checksum, so that two files of one name are told apart."""
        return f"{self.name}@{zlib.crc32(separators.separator_json(self.separator).encode()):08x}"

    @property
    def needs_green(self) -> bool:
        return separators.needs_green(self.separator)

    def sky(self, view: View) -> Array:
        return separators.separate(view, self.separator)


Method: TypeAlias = Default | Segmented | Trained


def make_method(
    name: str | Path = "default", segments: int | None = None, lambda_: float | None = None, encoder: Path | None = None
) -> Method:
    """`default`, `learnt`, `segmented` or the path of a separator. An option that is None keeps the paper's value."""
    if name == "segmented":
        return Segmented(PAPER_SEGMENTS if segments is None else segments, PAPER_LAMBDA if lambda_ is None else lambda_)
    if segments is not None or lambda_ is not None:
        raise InputError(f"segments and lambda belong to the method 'segmented', not to '{name}'")
    if name == "default":
        return Default()
    if name == "learnt":
        return Default(scene.find_encoder(encoder), for_every_image=True)
    if not (path := Path(name)).is_file():
        raise InputError(f"the method '{name}' is not default, learnt, segmented or a separator from `skyseam study`")
    return Trained(separators.load_separator(path), path.stem)
