"""The live focus score, for aiming over a terminal."""

from collections import deque
from contextlib import suppress
from itertools import count, islice

import click
import numpy as np

from skyseam.base.errors import InputError
from skyseam.device.commands.calibrate.session import Session, step_options
from skyseam.device.commands.common import Summary, command
from skyseam.services.calibrate import Sources, view
from skyseam.services.files import save_figure
from skyseam.services.hdr import Hdr
from skyseam.services.optics import Lens, draw_focus, fit_fisheye, fit_ring, focus_score

BAR_WIDTH = 20
KEPT_READINGS = 1000


@command("skyseam calibrate focus\nskyseam calibrate focus --readings 1 --json")
@click.option("--readings", type=click.IntRange(1), help="Stop after this many; by default at Ctrl-C.")
@step_options
def focus(session: Session, readings: int | None) -> Summary:
    """A live focus score, and how far the ring is off centre.

    Turn each lens until its score peaks. UV focuses elsewhere than the eye does. Compare scores of one scene only.
    """
    with session.sources() as sources:
        return watch_focus(session, sources, 1 if session.files else readings)


def watch_focus(session: Session, sources: Sources, readings: int | None) -> Summary:
    """Print a line for each reading, on standard error and in plain ASCII for a serial terminal."""
    calibration = session.load()
    views: dict[str, Hdr] = {}
    scores: dict[str, deque[float | None]] = {band: deque(maxlen=KEPT_READINGS) for band in sources}

    def best(band: str) -> float | None:
        return max((score for score in scores[band] if score is not None), default=None)

    with suppress(KeyboardInterrupt):
        for _ in islice(count(), readings):
            for band in sources:
                hdr = view(calibration, sources, band)[1]
                scores[band].append(score := focus_score(hdr))
                views[band] = hdr
                bar = "#" * min(round((score or 0) * BAR_WIDTH / 100), BAR_WIDTH)
                reading = "no edges" if score is None else f"{score:5.1f} (best {best(band):5.1f})"
                click.echo(f"{band:5} [{bar:{BAR_WIDTH}}] {reading:18}  {_aim(hdr, calibration.lens)}", err=True)
    if not views:
        raise click.Abort
    save_figure(draw_focus(views, scores), picture := session.picture_path("focus"))
    return {**{band: {"score": scores[band][-1], "best": best(band)} for band in views}, "wrote": [picture]}


def _aim(hdr: Hdr, lens: Lens | None) -> str:
    try:
        mirror = fit_fisheye(hdr, lens)[0] if lens else fit_ring(hdr).mirror
    except InputError:
        return "no ring"
    right, down = np.array([mirror.centre_x, mirror.centre_y]) - (np.array(hdr.log.shape[::-1]) - 1) / 2
    return (
        f"ring {abs(right):.0f} px {'right' if right > 0 else 'left'}, {abs(down):.0f} {'down' if down > 0 else 'up'}"
    )
