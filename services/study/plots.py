"""The study's figures, one of each kind for a window."""

import math
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from skyseam.base.arrays import Array
from skyseam.services.files import new_figure
from skyseam.services.skyline import LEVELS, LinearSeparator
from skyseam.services.study.run import ALL, TEST, TRAINING, Case, Study
from skyseam.services.study.scoring import LOCAL_METHODS, METHODS
from skyseam.services.study.search import ANGLES_DEG, LAMBDAS, best_pair
from skyseam.services.study.training import GLOBAL_METHODS, density, sky_table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

CONTOURS = (0.01, 0.1)
GROUND_COLOUR, SKY_COLOUR, OTHER_COLOUR = (0.72, 0.40, 0.10), (0.10, 0.42, 0.80), "0.45"
LINES = {"uv": ("purple", "-"), "green": ("green", "-"), "contrast": ("0.3", ":"), "fisher": ("red", "--")}
MOST_PANELS = 24
SPARSE = 2e-5  # of a class's samples in a cell: too few to be worth drawing


def density_figure(study: Study, window: str) -> "Figure":
    """The paper's Figures 9, 10, 13 and 14. A group without sky is drawn over the ground and separators of all."""
    cases = [case for case in study.trials if case.window == window]
    pooled = Case(window, ALL)
    figure, panels = _panels(cases, 4.2, 4.2, 3)
    occupied = sum(density(each) for case in cases for each in study.classes(case, TEST)) > SPARSE
    for case, axes in panels:
        is_alone = study.trials[case].rates is None
        ground, sky = (density(each) for each in study.classes(case, TEST))
        peak = max(ground.max(), sky.max())
        axes.imshow(_shaded(ground / peak, sky / peak), origin="lower", aspect="auto", interpolation="bilinear")
        _contours(axes, ground / peak, GROUND_COLOUR, "ground")
        _contours(axes, sky / peak, SKY_COLOUR, "sky")
        if is_alone:
            _contours(axes, density(study.classes(pooled, TEST)[0]) / peak, OTHER_COLOUR, "ground of all skylines")
        shown = pooled if is_alone else case
        for name, separator in study.trials[shown].trained.items():
            if isinstance(separator, LinearSeparator):
                _line(axes, separator, name)
            else:
                is_empty = density(np.add(*study.classes(shown, TRAINING))) < SPARSE
                table = np.ma.masked_where(is_empty, sky_table(separator).astype(float))
                _contours(axes, table, "black", name, (0.5,))
        rows, columns = (np.flatnonzero(np.any(occupied, axis)) for axis in (1, 0))
        axes.set(xlim=(columns[0] - 8, columns[-1] + 8), ylim=(rows[0] - 8, rows[-1] + 8))
        axes.set(xlabel="log green (level)", ylabel="log UV (level)")
    handles = {str(line.get_label()): line for axes in figure.axes for line in axes.lines}
    figure.axes[0].legend(handles.values(), handles, loc="upper left", fontsize=7)
    figure.suptitle(f"Log UV and green, {window} h\ncontours at {CONTOURS[0]} and {CONTOURS[1]} of the peak")
    return figure


def box_figure(study: Study, window: str) -> "Figure":
    """The paper's Figure 11."""
    figure, panels = _panels(_with_sky(study, window), 6.0, 3.4, 2)
    colours = ["tan"] * len(GLOBAL_METHODS) + ["lightsteelblue"] * len(LOCAL_METHODS) + ["mediumseagreen"]
    marks = {"marker": "D", "markersize": 3.5, "markerfacecolor": "black", "markeredgecolor": "none"}
    for case, axes in panels:
        drawn = axes.boxplot(
            100 * np.asarray(study.trials[case].rates),
            whis=(0.135, 99.865),  # what three sigmas cover of a normal distribution
            showmeans=True,
            patch_artist=True,
            meanprops=marks,
            medianprops={"color": "black"},
            flierprops={"marker": ".", "markersize": 2},
        )
        for box, colour in zip(drawn["boxes"], colours, strict=True):
            box.set_facecolor(colour)
        axes.set_xticks(range(1, len(METHODS) + 1), METHODS, rotation=40, ha="right")
        axes.set_ylabel("pixels right (%)")
        axes.grid(axis="y", alpha=0.3)
    figure.suptitle(f"Rate on each image, {window} h\nquartiles, mean (diamond) and 99.7% of images")
    return figure


def grid_figure(study: Study, window: str) -> "Figure":
    figure, grids = new_figure(10, 4), np.asarray(study.trials[Case(window, ALL)].grids)
    titles = ("whole image", f"{study.settings.segments} segments")
    for axes, rates, title in zip(figure.subplots(1, 2, sharey=True), grids, titles, strict=True):
        mesh = axes.pcolormesh(ANGLES_DEG, LAMBDAS, 100 * rates.T, vmin=100 * grids.max() - 20, vmax=100 * grids.max())
        axes.plot(*best_pair(rates), "rx")
        axes.set(title=title, xlabel="alpha (degrees): 0 is green, 90 UV, 135 contrast", ylabel="lambda")
    figure.colorbar(mesh, label="pixels right (%)", extend="min")
    figure.suptitle(f"Grid search for NA(alpha, lambda), all groups, {window} h")
    return figure


def _with_sky(study: Study, window: str) -> list[Case]:
    return [case for case, trial in study.trials.items() if case.window == window and trial.rates is not None]


def _panels(
    cases: Sequence[Case], width_in: float, height_in: float, across: int
) -> tuple["Figure", Iterator[tuple[Case, Any]]]:
    cases = sorted(cases, key=lambda case: case.group != ALL)[:MOST_PANELS]
    across = min(across, len(cases))
    down = math.ceil(len(cases) / across)
    figure = new_figure(max(width_in * across, 6), height_in * down + 1.2)
    panels = [figure.add_subplot(down, across, place, title=case.group) for place, case in enumerate(cases, 1)]
    return figure, zip(cases, panels, strict=True)


def _shaded(ground: Array, sky: Array) -> Array:
    """Each class absorbs light like an ink, so that an overlap shows as dark."""
    classes = ((ground, GROUND_COLOUR), (sky, SKY_COLOUR))
    passed = [1 - 0.8 * shares[..., None] ** 0.4 * np.subtract(1, colour) for shares, colour in classes]
    return np.asarray(passed[0] * passed[1])


def _contours(axes: Any, values: Array, colour: Any, label: str, levels: Sequence[float] = CONTOURS) -> None:
    if reached := [level for level in levels if values.min() < level < values.max()]:
        axes.contour(values, reached, colors=[colour], linewidths=[0.6, 1.3][: len(reached)])
    axes.plot([], [], color=colour, linewidth=1, label=label)


def _line(axes: Any, separator: LinearSeparator, name: str) -> None:
    normal = np.array([math.cos(math.radians(separator.angle_deg)), math.sin(math.radians(separator.angle_deg))])
    ends = separator.threshold * normal + np.outer([-2 * LEVELS, 2 * LEVELS], [-normal[1], normal[0]])
    axes.plot(*ends.T, color=LINES[name][0], linestyle=LINES[name][1], linewidth=1.1, label=name)
