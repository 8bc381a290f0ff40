"""A plan as a picture."""

from collections.abc import Sequence
from datetime import datetime
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from skyseam.base.arrays import Array
from skyseam.base.units import DAY_S
from skyseam.services.files import new_figure
from skyseam.services.survey.sorties import Scheduler, Sortie, lost_share

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def plan_figure(scheduler: Scheduler, given: Sequence[Sortie], best: Sequence[Sortie]) -> "Figure":
    """Glare against time and heading with both plans' first day on it, beside a map of the better one."""
    survey, zone, first = scheduler.survey, scheduler.limits.zone, best[0]
    chart, window_s = scheduler.chart(first.plan.legs, first.noon_s), first.window_s

    def dates(utc_s: ArrayLike) -> Array:
        return np.rint(utc_s).astype(np.int64).astype("datetime64[s]")

    figure = new_figure(13.0, 5.5)
    day, area = figure.subplots(1, 2, width_ratios=(2, 1))
    mesh = day.pcolormesh(dates(chart.utc_s), chart.course_deg, 100 * chart.level, cmap="YlOrRd", vmin=0)
    figure.colorbar(mesh, label="view lost to glare, %")
    shown_s = list(window_s)
    for sorties, name, colour, width in ((given, "given", "0.35", 6), (best, "best", "tab:blue", 3)):
        plans = [sortie.plan for sortie in sorties if sortie.day == first.day]
        course_deg, utc_s = (
            np.concatenate([getattr(plan, each) for plan in plans]) for each in ("course_deg", "utc_s")
        )
        label = f"{name}: {lost_share(sorties):.1%} lost"
        day.hlines(course_deg, *dates(utc_s.T), colors=colour, linewidth=width, label=label, clip_on=False)
        shown_s = [min(shown_s[0], utc_s.min() - 1800), max(shown_s[1], utc_s.max() + 1800)]
    for limit in dates(window_s):
        day.axvline(limit, color="0.3", linestyle=":")
    day.xaxis.set_major_formatter(lambda days, _: f"{datetime.fromtimestamp(round(days * DAY_S), zone):%H:%M}")
    day.xaxis_date(zone)
    day.set(xlim=dates(shown_s), ylim=(0, 360), yticks=range(0, 361, 45), xlabel=f"time on {first.day} ({zone})")
    day.set(
        ylabel="direction of flight, degrees", title=f"Gain: {100 * (lost_share(given) - lost_share(best)):.1f} points"
    )
    day.legend(loc="upper right")

    for ring in survey.rings:
        area.fill(ring.imag / 1e3, ring.real / 1e3, fill=False, edgecolor="0.6")
    for number, sortie in enumerate(best):
        ends_km = sortie.plan.legs.ends / 1e3
        starts, moves = ends_km[:, 0], ends_km[:, 1] - ends_km[:, 0]
        area.plot(ends_km.imag.ravel(), ends_km.real.ravel(), ":", color="0.5", linewidth=0.8)
        arrows = starts.imag, starts.real, moves.imag, moves.real
        area.quiver(*arrows, angles="xy", scale_units="xy", scale=1, color=f"C{number % 10}", width=0.005)
        area.plot(starts[0].imag, starts[0].real, "ko", markersize=4, label="" if number else "a sortie starts")
    area.set(aspect="equal", xlabel="km east", ylabel="km north", title="Best plan")
    area.legend()
    return figure
