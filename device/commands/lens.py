"""The options that describe a fisheye lens."""

import functools
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import click

from skyseam.base.devices import LENSES
from skyseam.base.errors import InputError
from skyseam.device.commands.common import Summary
from skyseam.services.optics import Lens


def lens_options(function: Callable[..., Summary]) -> Callable[..., Summary]:
    """Passes `lens`, which is None if neither flag is given."""

    @click.option("--lens", "name", metavar="NAME", help=f"{', '.join(LENSES)}, or terms a,b,c.  [default: the first]")
    @click.option(
        "--fov-deg", type=float, help="Across the fisheye's circle, or a full frame's diagonal.  [default: 180]"
    )
    @functools.wraps(function)
    def gather(name: str | None, fov_deg: float | None, **arguments: Any) -> Summary:
        stated = {key: value for key, value in {"projection": name, "fov_deg": fov_deg}.items() if value is not None}
        try:
            lens = replace(Lens(), **stated) if stated else None  # type: ignore[arg-type]
        except InputError as error:
            raise click.UsageError(str(error)) from None
        return function(lens=lens, **arguments)

    return gather
