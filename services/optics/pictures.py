"""The picture by which each step of a calibration is checked."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import cv2
import numpy as np

from skyseam.base.arrays import Array, angles_deg
from skyseam.services.files import new_figure
from skyseam.services.hdr import Hdr
from skyseam.services.hdr.preview import preview
from skyseam.services.optics.calibration import Calibration
from skyseam.services.optics.darks import DarkFit
from skyseam.services.optics.flat import FlatFit
from skyseam.services.optics.linearity import LinearityFit
from skyseam.services.optics.north import NorthFit
from skyseam.services.optics.planes import sample, transform
from skyseam.services.optics.similarity import Registration
from skyseam.services.optics.unwrap import Unwrapper

if TYPE_CHECKING:
    from matplotlib.figure import Figure

CHECKER_SQUARES = 16  # across the shorter side


def draw_darks(fits: Mapping[str, DarkFit]) -> "Figure":
    figure = new_figure(11, 4 * len(fits))
    for (band, fit), row in zip(fits.items(), figure.subplots(len(fits), 2, squeeze=False), strict=True):
        limit = max(float(np.percentile(np.abs(fit.before), 99.5)), 1.0)
        titles = f"{band}: as read, with hot pixels ringed", "corrected: only noise should be left"
        for axes, image, title in zip(row, (fit.before, fit.after), titles, strict=True):
            shown = axes.imshow(image, cmap="coolwarm", vmin=-limit, vmax=limit)
            axes.set_title(title)
        _ring_pixels(row[0], fit.hot_pixels, "black")
        figure.colorbar(shown, ax=row[1], label="counts above black")
    return figure


def draw_flats(fits: Mapping[str, FlatFit]) -> "Figure":
    figure = new_figure(6 * len(fits), 4.5)
    for (band, fit), axes in zip(fits.items(), figure.subplots(1, len(fits), squeeze=False)[0], strict=True):
        figure.colorbar(axes.imshow(np.where(fit.lit, np.exp(fit.log_flat), np.nan)), label="relative sensitivity")
        _ring_pixels(axes, fit.dead_pixels, "red")
        axes.set_title(f"{band}: smooth but for dust; dead pixels ringed")
    return figure


def draw_linearity(fits: Mapping[str, LinearityFit]) -> "Figure":
    figure = new_figure(6 * len(fits), 4.5)
    for (band, fit), axes in zip(fits.items(), figure.subplots(1, len(fits), squeeze=False)[0], strict=True):
        axes.axhline(0, color="grey")
        axes.plot(100 * fit.shares, 100 * fit.before, "x", label="as read")
        axes.plot(100 * fit.shares, 100 * fit.after, ".", label="corrected")
        axes.set(title=f"{band}: saturates at {fit.white_level:g}", xlabel="level of the longer frame, % of the range")
        axes.set_ylabel("error in the ratio of two exposures, %")
        axes.legend()
    return figure


def draw_registration(uv: Hdr, green: Hdr, registration: Registration) -> "Figure":
    x, y = np.meshgrid(*(np.arange(size, dtype=np.float32) for size in uv.log.shape[::-1]))
    ours, theirs = preview(uv.log), preview(sample(green.log, *transform(registration.matrix(), x, y)))
    square_px = min(ours.shape) // CHECKER_SQUARES
    figure = new_figure(15, 6)
    overlay, checker = figure.subplots(1, 2)
    overlay.imshow(np.dstack([ours, theirs, ours]))
    overlay.set_title("UV in magenta over green: edges should have no coloured fringe")
    checker.imshow(np.where((x // square_px + y // square_px) % 2, ours, theirs), cmap="gray")
    checker.set_title("the bands in turn: edges should run on from square to square")
    return figure


def draw_geometry(uv: Hdr, calibration: Calibration, north: NorthFit | None = None) -> "Figure":
    """The ring with its rims, horizon and struts, over the panorama that they give."""
    unwrapper, mirror = Unwrapper(calibration), calibration.mirror
    assert mirror is not None
    figure = new_figure(12, 10)
    ring, band = figure.subplots(2, 1, height_ratios=[3, 1])
    ring.imshow(_tinted(uv.log, calibration.struts))
    turn_deg = np.linspace(0, 360, 361)
    for elevation_deg, style in ((mirror.top_deg, "c-"), (0.0, "y:"), (mirror.bottom_deg, "c-")):
        ring.plot(*mirror.to_pixels(turn_deg, elevation_deg), style, linewidth=0.8)
    ring.plot(mirror.centre_x, mirror.centre_y, "c+")
    ring.set(title="the sensor: rims in blue, horizon dotted, struts in red", xlabel="x, pixels", ylabel="y, pixels")
    ring.set(xlim=(-0.5, uv.log.shape[1] - 0.5), ylim=(uv.log.shape[0] - 0.5, -0.5))

    panorama = unwrapper(uv)
    band.imshow(_tinted(panorama.uv, ~panorama.valid), extent=(0, 360, mirror.bottom_deg, mirror.top_deg))
    band.axhline(0, color="y", linestyle=":", linewidth=0.8)
    kind = "true" if calibration.north_known else "relative"
    band.set(xlabel=f"{kind} azimuth, degrees", ylabel="elevation", xticks=range(0, 361, 30))
    if north is not None:
        for chosen, style in ((north.used, "o"), (~north.used, "x")):
            band.plot(
                *angles_deg(north.seen[chosen]), style, color="orange", fillstyle="none", scalex=False, scaley=False
            )
        band.set_title("sightings: rings were used, crosses set aside")
    return figure


def draw_sun_path(uv: Hdr, calibration: Calibration, north: NorthFit, sun_directions: Array) -> "Figure":
    figure = draw_geometry(uv, calibration, north)
    band = figure.axes[1]
    band.plot(*angles_deg(sun_directions), "b.", markersize=3, scalex=False, scaley=False)
    band.set_title("the sun: each ring (as seen) should hold a dot (where it was); crosses were set aside")
    return figure


def draw_focus(views: Mapping[str, Hdr], scores: Mapping[str, Sequence[float | None]]) -> "Figure":
    figure = new_figure(6 * len(views), 7)
    grid = figure.subplots(2, len(views), squeeze=False, height_ratios=[3, 1])
    for (band, hdr), (image, history) in zip(views.items(), grid.T, strict=True):
        image.imshow(preview(hdr.log), cmap="gray")
        image.set_title(f"{band}: the last view")
        history.plot(np.array(scores[band], float), ".-")
        history.set(xlabel="reading", ylabel="focus score", ylim=(0, 110))
    return figure


def _ring_pixels(axes: Any, pixels: Array, colour: str) -> None:
    axes.plot(pixels[:, 1], pixels[:, 0], "o", color=colour, fillstyle="none", markersize=5, markeredgewidth=0.5)


def _tinted(log: Array, mask: Array | None) -> Array:
    image = cv2.cvtColor(preview(log), cv2.COLOR_GRAY2RGB)
    if mask is not None:
        image[mask] = image[mask] // 2 + np.array([127, 0, 0], np.uint8)
    return image
