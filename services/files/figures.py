"""Charts, drawn without a screen."""

import io
from pathlib import Path
from typing import TYPE_CHECKING

from skyseam.base.errors import InputError
from skyseam.services.files.atomic import write_bytes

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def new_figure(width_in: float = 10.0, height_in: float = 5.0) -> "Figure":
    import matplotlib  # half a second, so only when a chart is drawn
    from matplotlib.figure import Figure

    matplotlib.rcParams["text.parse_math"] = False  # a dollar sign in a user's name for something stays one
    return Figure(figsize=(width_in, height_in), dpi=110, layout="constrained")


def encode_figure(figure: "Figure", suffix: str = ".png") -> bytes:
    if (kind := suffix.lstrip(".").lower()) not in figure.canvas.get_supported_filetypes():
        raise InputError(f"cannot write a picture as '{suffix}'. Use .png, .svg or .pdf")
    buffer = io.BytesIO()
    figure.savefig(buffer, format=kind)
    return buffer.getvalue()


def save_figure(figure: "Figure", path: Path) -> None:
    write_bytes(path, encode_figure(figure, path.suffix))
