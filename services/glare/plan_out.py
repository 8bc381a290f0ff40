"""A plan as a GPX route, and as a picture."""

from datetime import datetime, tzinfo
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from skyseam.base.arrays import Array
from skyseam.base.text import iso_time
from skyseam.base.units import DAY_S
from skyseam.services.files import gpx, new_figure
from skyseam.services.glare.planner import Chart, Plan
from skyseam.services.glare.survey import Survey

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def plan_gpx(plan: Plan) -> str:
    """One route, with each leg's start and end in turn: L1A, L1B, L2A and so on, short enough for any navigator."""
    route = [f"<rte><name>Survey</name><desc>Expected to lose {plan.lost_share:.1%} of the view to glare</desc>\n"]
    for leg, end in np.ndindex(plan.utc_s.shape):
        utc_s, lat, lon = (float(values[leg, end]) for values in (plan.utc_s, plan.lat, plan.lon))
        fields = {"time": iso_time(round(utc_s), "seconds"), "name": f"L{leg + 1}{'AB'[end]}"}
        if end == 0:
            fields["desc"] = f"Course {plan.course_deg[leg]:.0f}, heading {plan.heading_deg[leg]:.0f}"
        route.append(gpx.point("rtept", round(lat, 6), round(lon, 6), fields))
    return "".join(gpx.document("1.1", [*route, "</rte>\n"]))


def plan_figure(
    survey: Survey, chart: Chart, given: Plan, best: Plan, window_s: tuple[float, float], zone: tzinfo
) -> "Figure":
    """Glare against time and heading with both plans on it, beside a map of the better one."""

    def dates(utc_s: ArrayLike) -> Array:
        return np.rint(utc_s).astype(np.int64).astype("datetime64[s]")

    figure = new_figure(13.0, 5.5)
    day, area = figure.subplots(1, 2, width_ratios=(2, 1))
    mesh = day.pcolormesh(dates(chart.utc_s), chart.course_deg, 100 * chart.level, cmap="YlOrRd", vmin=0)
    figure.colorbar(mesh, label="view lost to glare, %")
    for plan, name, colour, width in ((given, "given", "0.35", 6), (best, "best", "tab:blue", 3)):
        label = f"{name}: {plan.lost_share:.1%} lost"
        day.hlines(plan.course_deg, *dates(plan.utc_s.T), colors=colour, linewidth=width, label=label, clip_on=False)
    for limit in dates(window_s):
        day.axvline(limit, color="0.3", linestyle=":")
    shown_s = [min(window_s[0], given.utc_s.min()) - 3600, max(window_s[1], given.utc_s.max()) + 3600]
    day.xaxis.set_major_formatter(lambda days, _: f"{datetime.fromtimestamp(round(days * DAY_S), zone):%H:%M}")
    day.xaxis_date(zone)
    day.set(xlim=dates(shown_s), ylim=(0, 360), yticks=range(0, 361, 45), xlabel=f"time ({zone})")
    day.set(
        ylabel="direction of flight, degrees", title=f"Gain: {100 * (given.lost_share - best.lost_share):.1f} points"
    )
    day.legend(loc="upper right")

    for ring in survey.rings:
        area.fill(ring.imag / 1e3, ring.real / 1e3, fill=False, edgecolor="0.6")
    ends_km = survey.plane.project(best.lat, best.lon)[0] / 1e3
    area.plot(ends_km.imag.ravel(), ends_km.real.ravel(), ":", color="0.5", linewidth=0.8)
    starts, moves = ends_km[:, 0], ends_km[:, 1] - ends_km[:, 0]
    area.quiver(
        starts.imag,
        starts.real,
        moves.imag,
        moves.real,
        angles="xy",
        scale_units="xy",
        scale=1,
        color="tab:blue",
        width=0.005,
    )
    area.plot(starts[0].imag, starts[0].real, "go", label="start")
    area.set(aspect="equal", xlabel="km east", ylabel="km north", title="Best plan")
    area.legend()
    return figure
