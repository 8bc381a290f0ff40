"""One picture of an alignment: the map, course and heading, the clock offset and the residuals."""

from typing import TYPE_CHECKING, Any

import numpy as np

from skyseam.base.arrays import Array
from skyseam.base.text import iso_time
from skyseam.services.bearing.plane import Plane, cartesian_m, geodetic_deg, towards
from skyseam.services.bearing.result import Alignment
from skyseam.services.bearing.rows import Bearings
from skyseam.services.files import new_figure

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MOST_POINTS = 10_000
MOST_SPANS = 200
COLOURS = {"outside": "#0072b2", "inside": "#e69f00", "leg": "#009e73", "gap": "#d55e00", "heading": "#cc79a7"}
_DOTS: dict[str, Any] = {"linestyle": "", "marker": ".", "markersize": 2, "rasterized": True}


def alignment_figure(alignment: Alignment) -> "Figure":
    figure = new_figure(13, 7)
    axes = figure.subplot_mosaic([["map", "course"], ["map", "offset"], ["map", "residuals"]])
    timeline = _Timeline(alignment)
    _draw_map(axes["map"], alignment)
    timeline.draw_course(axes["course"])
    timeline.draw_offset(axes["offset"])
    timeline.draw_residuals(axes["residuals"])
    return figure


def _thinned(count: int) -> slice:
    return slice(None, None, count // MOST_POINTS + 1)


def _draw_map(axes: "Axes", alignment: Alignment) -> None:
    rows = alignment.bearings
    plane = Plane.about(*geodetic_deg(cartesian_m(rows.lat, rows.lon).mean(0)))
    path_km, north = plane.project(rows.lat, rows.lon)
    path_km = path_km / 1e3

    def draw(pieces: list[Array], label: str, **style: Any) -> None:
        if pieces:
            joined = np.concatenate([np.append(piece, complex(np.nan, np.nan)) for piece in pieces])
            axes.plot(joined.imag, joined.real, label=label, **style)

    def between(start_s: float, end_s: float) -> Array:
        return np.asarray(path_km[np.searchsorted(rows.utc_s, start_s) : np.searchsorted(rows.utc_s, end_s) + 1])

    legs, gaps = (
        [between(span.start_utc_s, span.end_utc_s) for span in each] for each in (alignment.legs, alignment.gaps)
    )
    draw(legs, f"straight legs ({len(legs)})", color=COLOURS["leg"], linewidth=5, alpha=0.5)
    draw([path_km[part] for part in rows.stretches()], "path", color="black", linewidth=0.8)
    draw(gaps, f"gaps ({len(gaps)})", color=COLOURS["gap"], linestyle="--")
    draw([path_km[:1]], "start", color="black", marker="o", linestyle="")
    noses = np.flatnonzero(np.isfinite(rows.heading_deg))
    if len(noses := noses[:: len(noses) // 40 + 1]):
        at, nose = path_km[noses], towards(rows.heading_deg[noses] + np.angle(north[noses], deg=True))
        axes.quiver(at.imag, at.real, nose.imag, nose.real, color=COLOURS["heading"], width=0.004, scale=30, zorder=3)
    axes.set(
        xlabel="km east", ylabel="km north", title="Path, with arrows for the heading", adjustable="datalim", aspect=1
    )
    axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.08), ncols=4, frameon=False)


class _Timeline:
    def __init__(self, alignment: Alignment) -> None:
        self._alignment = alignment
        self._rows: Bearings = alignment.bearings[_thinned(len(alignment.bearings))]

    def _minutes(self, utc_s: Any) -> Any:
        return (utc_s - self._rows.utc_s[0]) / 60

    def _finish(self, axes: "Axes", **labels: Any) -> None:
        for gap in self._alignment.gaps[:MOST_SPANS]:
            axes.axvspan(self._minutes(gap.start_utc_s), self._minutes(gap.end_utc_s), color=COLOURS["gap"], alpha=0.15)
        axes.set(xlim=(0, self._minutes(self._alignment.bearings.utc_s[-1] + 1)), **labels)
        if axes.get_legend_handles_labels()[0]:
            axes.legend(loc="upper left", bbox_to_anchor=(1, 1), markerscale=4, frameon=False)

    def draw_course(self, axes: "Axes") -> None:
        minutes = self._minutes(self._rows.utc_s)
        axes.plot(minutes, self._rows.heading_deg, color=COLOURS["heading"], label="heading", **_DOTS)
        axes.plot(minutes, self._rows.course_deg, color="black", label="course", **_DOTS)
        self._finish(axes, ylabel="degrees true", ylim=(0, 360), yticks=range(0, 361, 90), title="Course and heading")

    def draw_offset(self, axes: "Axes") -> None:
        """Each inside fix suggests an offset of its own, by how far along the path from its fitted place it lies."""
        clock = self._alignment.clock
        if not clock.known:
            axes.text(0.5, 0.5, f"Unknown: {clock.doubt}", ha="center", transform=axes.transAxes)
            self._finish(axes, title="Inside clock minus outside clock", yticks=[])
            return
        receiver = self._alignment.receivers["inside"]
        fixes = receiver.track[receiver.accepted][_thinned(len(receiver.track))]
        fitted = self._alignment.bearings.at(fixes.utc_s)
        fixes, fitted = fixes[np.isfinite(fitted.course_deg)], fitted[np.isfinite(fitted.course_deg)]
        miss_m, north = Plane.about(fitted.lat, fitted.lon).project(fixes.lat, fixes.lon)
        ahead_s = (miss_m / north / towards(fitted.course_deg)).real / fitted.speed_mps
        axes.plot(
            self._minutes(fixes.utc_s), fitted.offset_s - ahead_s, color=COLOURS["inside"], label="each fix", **_DOTS
        )
        axes.plot(self._minutes(self._rows.utc_s), self._rows.offset_s, color="black", label="fitted")
        if len(fixes):
            reach_s = 0.05 + 2 * np.percentile(abs(ahead_s), 90)
            axes.set_ylim(self._rows.offset_s.min() - reach_s, self._rows.offset_s.max() + reach_s)
        self._finish(axes, ylabel="s", title=f"Inside clock minus outside clock: {clock.offset_s:+.2f} s")

    def draw_residuals(self, axes: "Axes") -> None:
        for role, receiver in reversed(self._alignment.receivers.items()):
            minutes, residuals_m = self._minutes(receiver.track.utc_s), receiver.residuals_m.clip(0.01)
            kept, rejected = (np.flatnonzero(receiver.accepted == wanted) for wanted in (True, False))
            kept, rejected = kept[_thinned(len(kept))], rejected[_thinned(len(rejected))]
            axes.plot(minutes[kept], residuals_m[kept], color=COLOURS[role], label=role, **_DOTS)
            if len(rejected):
                crosses: dict[str, Any] = _DOTS | {"marker": "x", "markersize": 3, "color": COLOURS[role]}
                axes.plot(minutes[rejected], residuals_m[rejected], **crosses)
        axes.set(ylim=(0.01, 1000), yscale="log")
        axes.yaxis.set_major_formatter("{x:g}")
        since = f"minutes since {iso_time(self._rows.utc_s[0], 'seconds')}"
        self._finish(axes, xlabel=since, ylabel="m", title="Distance of fixes from the path; crosses are rejected")
